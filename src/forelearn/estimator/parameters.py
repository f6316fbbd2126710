"""Resolving an estimator's `learner`, `embedding` and `holidays` parameters to objects."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from forelearn.embeddings.auto import Auto
from forelearn.embeddings.base import Embedding
from forelearn.embeddings.calendar import HOUR
from forelearn.embeddings.fourier import Fourier
from forelearn.embeddings.none import NoTime
from forelearn.embeddings.periods import Periods
from forelearn.errors import InputError, option
from forelearn.estimator.schedule import Schedule
from forelearn.kinds import KINDS
from forelearn.learners.base import Learner
from forelearn.learners.one_pass import OnePass
from forelearn.learners.scikit import ScikitLearner
from forelearn.plugins import Plugin, build
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.times import Times, duration, read_times
from forelearn.terms.holidays import Holidays, HolidaySpec, is_package_calendar, years_needed
from forelearn.terms.learner import Terms
from forelearn.terms.timeline import dates_of


@dataclass
class UserEstimator(ScikitLearner):
    """A scikit-learn estimator that the user passed as the learner."""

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


class ImputedUserEstimator(UserEstimator):
    """An estimator that needs missing values imputed."""

    accepts_missing = False


def is_default_model(learner: Any, embedding: Any) -> bool:
    """Return whether the parameters select the default model, with or without time.

    Only the string "auto" does: `AutoLearner()` and `Auto()` are fitted as they are.
    """
    additive = _is(learner, "auto", "terms") or type(learner) is Terms
    return additive and (_is(embedding, "auto", "none") or type(embedding) is NoTime)


def _is(part: Any, *names: str) -> bool:
    return isinstance(part, str) and part in names


def make_terms(learner: Any, embedding: Any, dated: bool, panel: bool) -> Terms:
    if isinstance(learner, Terms):
        return replace(learner, dated=dated, panel=panel)
    return Terms(dated=dated, panel=panel, timed=_is(embedding, "auto") or _is(learner, "terms"))


def holiday_spec(holidays: Any, times: Times) -> HolidaySpec:
    """Return the user's holidays as a specification, or None if there are none."""
    spec: HolidaySpec
    if holidays is None or isinstance(holidays, str | Holidays):
        spec = holidays
    elif is_package_calendar(holidays):
        years = years_needed(np.sort(times.wall)) if times.dated else None
        spec = Holidays.of_package(holidays, years)
    elif isinstance(holidays, Mapping):
        spec = {str(name): days for name, given in holidays.items() if (days := _dates(given))}
    else:
        spec = _dates(holidays)
    if spec and not times.dated:
        raise InputError("Holidays need dates, and the time is a plain number.")
    return spec or None


def _dates(given: Any) -> tuple[date, ...]:
    values = list(given if isinstance(given, Set) else np.ravel(given))
    if not values:
        return ()
    times = read_times(pd.DataFrame({option("holidays"): values}))
    if not times.dated:
        raise InputError(
            f"{option('holidays')} must be a country's code, a list of dates, or each event's "
            "name with its dates."
        )
    return tuple(np.unique(dates_of(times.wall)).tolist())


def make_learner(learner: Any, t: Array, dated: bool) -> Learner:
    if dated and (isinstance(learner, OnePass) or learner == "one_pass"):
        one_pass = learner if isinstance(learner, OnePass) else OnePass()
        # Its default step of 1 would mean a second.
        return (
            replace(one_pass, tick=Schedule.of(t, dated).step) if one_pass.tick == 1 else one_pass
        )
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str) or not hasattr(learner, "get_params"):
        return _built_in("learner", learner)
    first = learner
    while isinstance(first, Pipeline):
        first = first[0]
    takes_nan = hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.allow_nan
    # A pipeline's first step may pass missing values on to a later step that refuses them.
    passes_nan_on = first is not learner and "impute" not in type(first).__module__
    return (UserEstimator if takes_nan and not passes_nan_on else ImputedUserEstimator)(learner)


def make_embedding(embedding: Any, dated: bool) -> Embedding:
    if dated and isinstance(embedding, Fourier) and embedding.unit == 1:
        return replace(embedding, unit=HOUR)
    if dated and isinstance(embedding, Auto):
        return replace(embedding, clock=True)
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
    return make_embedding(_built_in("embedding", embedding), dated)


def _built_in(role: str, name: Any) -> Any:
    if not isinstance(name, str) or name not in KINDS[role]:
        raise InputError(f"Unknown {role} {name!r}; the names are {', '.join(KINDS[role])}.")
    return build(Plugin(target=KINDS[role][name], settings={}))


def with_settings(role: str, part: Any, changes: dict[str, Any]) -> Any:
    """Return a copy of one of the package's learners or embeddings, with other settings."""
    part = _built_in(role, part) if isinstance(part, str) else part
    known = [field.name for field in fields(part)] if is_dataclass(part) else []
    if unknown := [name for name in changes if name not in known]:
        raise InputError(
            f"The {role} has no setting {listed(unknown)}; it has {listed(known) or 'none'}."
        )
    return replace(part, **changes)
