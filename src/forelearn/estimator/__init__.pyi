from .prospective import ProspectiveClassifier as ProspectiveClassifier
from .prospective import ProspectiveRegressor as ProspectiveRegressor
from .validation import TimeSplit as TimeSplit
from .validation import prospective_risk as prospective_risk
