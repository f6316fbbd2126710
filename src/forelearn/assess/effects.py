"""Partial effects of the hour, the weekday, the season and each feature, from the components."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from forelearn.assess.decision import Decision
from forelearn.assess.metrics import show_number
from forelearn.embeddings.auto.finding import FoundPeriod
from forelearn.embeddings.calendar import CALENDAR, DAY, MONTH, WEEK, YEAR
from forelearn.estimator.frozen import Frozen
from forelearn.rows import Array
from forelearn.tables.reader import LabelledTable
from forelearn.tables.times import show_duration
from forelearn.terms.holidays import Holidays

PHASES, BINS, MAX_OTHER_CYCLES, MAX_FEATURES = 12, 10, 2, 6
SAMPLE_ROWS, SAMPLE_ROWS_WITH_FEATURES, RANKING_ROWS = 6000, 1500, 40
PERIOD_TOLERANCE = 0.01
MIN_EFFECT_SIZE, MIN_STANDARD_ERRORS = 0.02, 2.5
"""An effect is shown if it exceeds both: in standard deviations of the target, and of its mean."""
SHARED_COMPONENTS = ("cycle", "changing rule", "interactions")
"""These components may hold a part of any cycle. What is not of that cycle averages out."""


@dataclass
class Effect:
    """The fields are keys in `summary.json`."""

    title: str
    labels: list[str]
    names: list[str]
    phrase: str
    """Such as "on {}s", which takes a name."""
    means: list[float]
    """The average prediction, if only this part of the model varied."""
    rows: list[int]
    sure: bool
    """False for a period that is not significant."""
    feature: str | None = None
    categories: bool = False
    """Whether the labels are the user's own text."""

    def extremes(self) -> tuple[tuple[float, str], tuple[float, str]]:
        """Return the highest and the lowest mean, each with when it is."""
        rows, means = np.array(self.rows), np.array(self.means)
        common = np.flatnonzero((rows >= np.median(rows) / 4) | (len(rows) == 2))
        high, low = common[means[common].argmax()], common[means[common].argmin()]
        first, second = (self.phrase.replace("{}", self.names[k]) for k in (high, low))
        return (means[high], first), (means[low], second)


class Grouping(NamedTuple):
    title: str
    phrase: str
    group: Array
    names: dict[int, tuple[str, str]]
    """Each group's label and name."""
    significant: bool
    component: str | None = None
    """The start of the names of this cycle's own components."""

    @property
    def components(self) -> tuple[str, ...]:
        return (self.component, *SHARED_COMPONENTS) if self.component else SHARED_COMPONENTS


def effects(decision: Decision) -> list[Effect]:
    table, focus = decision.table[decision.first_row :], decision.focus
    model = decision.model if decision.model.additive else decision.models.fit("auto", len(table))
    order = np.random.default_rng(0).permutation(len(table))
    features = [name for name in model.encoding_.names if table.features[name].nunique() > 1]
    if len(features) > MAX_FEATURES:
        sizes = _components(model, table[order[:RANKING_ROWS]], features, focus)[features].std()
        features = sizes.nlargest(MAX_FEATURES).index.tolist()
    sample = table[order[: SAMPLE_ROWS_WITH_FEATURES if features else SAMPLE_ROWS]]
    components = _components(model, sample, features, focus)
    predicted = model.output(sample.features, sample.times)
    if table.classify:
        predicted = predicted[:, model.classes_ == focus].sum(axis=1)
    relative_size = max(MIN_EFFECT_SIZE, MIN_STANDARD_ERRORS / np.sqrt(len(table)))
    min_size = decision.focus_values.std() * relative_size

    of_time = []
    if model.embedding != "none":
        periods = model.finding_.periods if model.finding_ else []
        time_components = components.drop(columns=features)
        for grouping in _groupings(decision, sample, periods):
            included = time_components.columns.str.startswith(grouping.components)
            component = time_components.loc[:, included].sum(axis=1)
            effect = _effect(component, grouping, predicted, table.classify)
            if np.ptp(effect.means) > 2 * min_size:
                of_time.append(effect)

    of_features = []
    for name in features:
        if (column := sample.features[name]).notna().any():
            effect = _effect(components[name], _by_value(column), predicted, table.classify)
            effect.feature, effect.categories = name, not pd.api.types.is_numeric_dtype(column)
            of_features.append(effect)
    sizes = [np.sqrt(np.cov(effect.means, fweights=effect.rows, ddof=0)) for effect in of_features]
    return of_time + [of_features[k] for k in np.argsort(sizes)[::-1] if sizes[k] > min_size]


def _effect(component: pd.Series, grouping: Grouping, predicted: Array, classify: bool) -> Effect:
    """Average a component within each group, and put the averages on the target's scale."""
    groups = component.groupby(grouping.group).agg(["mean", "size"])
    if classify:
        means = _probabilities(predicted, component.to_numpy(), *groups.to_numpy().T)
    else:
        means = groups["mean"] + np.mean(predicted - component)
        means = means.clip(lower=min(predicted.min(), 0))
    labels, names = zip(*map(grouping.names.__getitem__, groups.index), strict=True)
    return Effect(
        grouping.title,
        list(labels),
        list(names),
        grouping.phrase,
        means.tolist(),
        groups["size"].tolist(),
        bool(grouping.significant),
    )


def _probabilities(output: Array, component: Array, effects: Array, rows: Array) -> Array:
    """Return the mean probability with each effect in the component's place, at equal base rate."""
    output = output.clip(1e-9, 1 - 1e-9)
    logits = np.add.outer(effects, logit(output) - component)
    shift = brentq(
        lambda x: rows @ expit(logits + x).mean(axis=1) - rows.sum() * output.mean(), -200, 200
    )
    return expit(logits + shift).mean(axis=1)


def _components(
    model: Frozen, rows: LabelledTable, features: list[str], focus: object
) -> pd.DataFrame:
    """Return the components of the value, or of the log odds of the class in focus."""
    components = model.components_parsed(rows.features, rows.times, features).reset_index(drop=True)
    if not rows.classify:
        return components
    classes = list(model.classes_)
    if len(classes) < 2 or focus not in classes:
        return pd.DataFrame(0.0, components.index, ["level", *features])
    if len(classes) == 2:
        return components if focus == classes[1] else -components
    # Contrast it with the other classes, weighted by their mean probabilities.
    weights = model.output(rows.features, rows.times).mean(axis=0)
    weights[classes.index(focus)] = 0
    others = sum(weight * components[label] for label, weight in zip(classes, weights, strict=True))
    return components[focus] - others / weights.sum()


def _by_value(column: pd.Series) -> Grouping:
    """Group by the commonest categories, or by deciles."""
    if not pd.api.types.is_numeric_dtype(column):
        values = column.value_counts().index[:BINS]
        group = pd.Series(values.get_indexer(column)).mask(lambda codes: codes < 0)
        names = {k: (str(value), repr(value)) for k, value in enumerate(values)}
    else:
        column, few = column.reset_index(drop=True), column.nunique() <= BINS
        group = column.rank(method="dense") if few else (column.rank(pct=True) * BINS - 1e-9) // 1
        medians = column.groupby(group).median()
        # Use the fewest digits that tell the groups apart.
        formats = (show_number, *(f"{{:,.{digits}g}}".format for digits in range(4, 18)))
        labels = next(texts for texts in map(medians.map, formats) if texts.is_unique)
        names = {k: (label, label if few else f"about {label}") for k, label in labels.items()}
    phrase = f"where {str(column.name).replace('{}', '{ }')!r} is {{}}"
    return Grouping(f"By {column.name}", phrase, group.to_numpy(), names, True)


def _groupings(
    decision: Decision, rows: LabelledTable, periods: list[FoundPeriod]
) -> Iterator[Grouping]:
    """Yield a grouping of the rows for each cycle that the model found, and for holidays."""
    times, others = rows.times, list(periods)

    def found(length: float) -> list[FoundPeriod]:
        return [period for period in periods if abs(period.length / length - 1) < PERIOD_TOLERANCE]

    def significant(length: float) -> bool:
        return any(period.claimed for period in found(length))

    if times.dated:
        stamps = times.wall_clock()
        others = [period for period in periods if not any(period in found(c) for c in CALENDAR)]
        if found(DAY) or found(WEEK):
            hours = {hour: (f"{hour:02}", f"{hour:02}:00") for hour in range(24)}
            either = significant(DAY) or significant(WEEK)
            yield Grouping("By hour of the day", "at {}", stamps.hour, hours, either, "day")
        if found(WEEK):
            days = {i: (name[:3], name) for i, name in enumerate(calendar.day_name)}
            yield Grouping(
                "By weekday", "on {}s", stamps.day_of_week, days, significant(WEEK), "week"
            )
        if found(MONTH):
            dates = {day: (str(day), f"day {day}") for day in range(1, 32)}
            title, phrase = "By day of the month", "on {} of the month"
            yield Grouping(title, phrase, stamps.day, dates, significant(MONTH), "month")
        if found(YEAR):
            months = {i: (name[:3], name) for i, name in enumerate(calendar.month_name)}
            if stamps.month.nunique() == 4 and len(set(stamps.month % 3)) == 1:
                months = {i: (f"Q{(i + 2) // 3}", f"quarter {(i + 2) // 3}") for i in months}
            yield Grouping("By season", "in {}", stamps.month, months, significant(YEAR), "year")
        all_times = decision.table.times.wall
        if decision.models.holidays and np.median(np.diff(np.unique(all_times))) <= DAY:
            kinds = {0: ("ordinary days", "ordinary days"), 1: ("holidays", "holidays")}
            is_holiday = np.isin(
                times.wall // DAY, Holidays.of(decision.models.holidays, np.sort(all_times)).days
            )
            yield Grouping("On holidays", "on {}", is_holiday.astype(int), kinds, True, "holidays")
    for period in others[:MAX_OTHER_CYCLES]:
        length, start = show_duration(period.length, times.dated), decision.table.times.elapsed[0]
        phase = ((times.elapsed - start) / period.length % 1 * PHASES + 1e-6).astype(int) % PHASES
        percentages = {i: f"{round(100 * i / PHASES)} %" for i in range(PHASES)}
        names = {
            i: (share, f"{share} of the cycle of {length}") for i, share in percentages.items()
        }
        title = f"Through the cycle of {length}"
        yield Grouping(title, "at {}", phase, names, period.claimed)
