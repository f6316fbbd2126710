"""An estimator's `learner` and `embedding` parameters, as the package's own classes."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from forelearn.embeddings.base import Embedding
from forelearn.embeddings.calendar import HOUR
from forelearn.embeddings.periods import Periods
from forelearn.errors import InputError
from forelearn.kinds import KINDS
from forelearn.learners.base import Learner
from forelearn.learners.scikit import ScikitLearner
from forelearn.plugins import Plugin, build
from forelearn.tables.times import duration

# What the embeddings need to know when t is in seconds since 1970.
SETTINGS_FOR_DATES: dict[str, dict[str, Any]] = {"auto": {"clock": True}, "fourier": {"unit": HOUR}}


@dataclass
class UsersLearner(ScikitLearner):
    template: Any

    def estimator(self, classify: bool, seed: int) -> Any:
        if (is_regressor if classify else is_classifier)(self.template):
            needed = "classifier" if classify else "regressor"
            raise InputError(f"learner must be a {needed}, which {self.template!r} is not.")
        estimator = clone(self.template)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return estimator.set_params(**dict.fromkeys(unseeded, seed))


class UsersCompleteLearner(UsersLearner):
    """An estimator that needs its missing values filled in."""

    accepts_missing = False


def make_learner(learner: Any) -> Learner:
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str) or not hasattr(learner, "get_params"):
        return _named("learner", learner, {})
    first = learner
    while isinstance(first, Pipeline):
        first = first[0]
    takes_nan = hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.allow_nan
    # A pipeline's first step may pass missing values on to a later step that refuses them.
    passes_nan_on = first is not learner and "impute" not in type(first).__module__
    return (UsersLearner if takes_nan and not passes_nan_on else UsersCompleteLearner)(learner)


def make_embedding(embedding: Any, dated: bool) -> Embedding:
    if isinstance(embedding, Embedding):
        return embedding
    if isinstance(embedding, list | tuple):
        periods = tuple(duration(period, dated, "A period") for period in embedding)
        if not periods or not all(periods):
            raise InputError(f"embedding={embedding!r} must list periods above zero.")
        return Periods(periods=periods)
    if embedding == "calendar" and not dated:
        raise InputError(
            "embedding='calendar' needs dates, and the time column holds numbers. Convert it, "
            "or pass Calendar(unit=...) from forelearn.embeddings.calendar."
        )
    if embedding == "periods":
        raise InputError("Give the periods themselves, as in embedding=['24h', '7d'].")
    settings = SETTINGS_FOR_DATES.get(str(embedding), {}) if dated else {}
    return _named("embedding", embedding, settings)


def _named(role: str, name: Any, settings: dict[str, Any]) -> Any:
    if not isinstance(name, str) or name not in KINDS[role]:
        raise InputError(f"Unknown {role} {name!r}; the names are {', '.join(KINDS[role])}.")
    return build(Plugin(target=KINDS[role][name], settings=settings))
