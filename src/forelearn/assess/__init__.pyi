from .api import Assessment as Assessment
from .api import assess as assess
from .updating import Update as Update
from .updating import update as update
