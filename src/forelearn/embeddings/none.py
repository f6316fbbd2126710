"""No time: the learner becomes Follow-the-Leader."""

from typing import ClassVar

from forelearn.embeddings.base import Embedding
from forelearn.rows import Array
from forelearn.settings import settings


@settings
class NoTime(Embedding):
    """The features as they are, so that the learner ignores time."""

    learns: ClassVar[bool] = False

    def transform(self, X: Array, t: Array) -> Array:
        return X
