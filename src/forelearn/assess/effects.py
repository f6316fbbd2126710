"""What the model's components make of the hour, the weekday, the season and each feature."""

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
from forelearn.embeddings.calendar import DAY, WEEK, YEAR
from forelearn.estimator.frozen import Frozen
from forelearn.rows import Array
from forelearn.tables.reader import Labelled
from forelearn.tables.times import show_duration
from forelearn.terms.holidays import Holidays

CALENDAR = (DAY, WEEK, YEAR / 12, YEAR)
PHASES, BINS, MOST_OTHER_CYCLES, MOST_FEATURES = 12, 10, 2, 6
ROWS, ROWS_WITH_FEATURES, ROWS_TO_RANK = 6000, 1500, 40
SAME_LENGTH = 0.01
NOTICEABLE, CHANCE = 0.02, 2.5
"""A feature is shown if its effect has this share of the target's spread, and so many times the
share that chance would give it."""
ANY_CYCLE = ("cycle", "changing rule", "interactions")
"""These components may hold a part of any cycle. What is not of that cycle averages out."""


@dataclass
class Effect:
    title: str
    labels: list[str]
    names: list[str]
    phrase: str
    """Such as "on {}s", which takes a name."""
    means: list[float]
    """The average prediction, if only this part of the model varied."""
    rows: list[int]
    sure: bool
    feature: str | None = None
    categories: bool = False
    """Whether the labels are the user's own text."""

    def extremes(self) -> tuple[tuple[float, str], tuple[float, str]]:
        """Return the highest and the lowest mean, each with when it is."""
        rows, means = np.array(self.rows), np.array(self.means)
        common = np.flatnonzero((rows >= np.median(rows) / 4) | (len(rows) == 2))
        high, low = common[means[common].argmax()], common[means[common].argmin()]
        first, second = (self.phrase.replace("{}", self.names[each]) for each in (high, low))
        return (means[high], first), (means[low], second)


class Grouping(NamedTuple):
    title: str
    phrase: str
    group: Array
    names: dict[int, tuple[str, str]]
    """Each group's label and name."""
    sure: bool
    terms: tuple[str, ...]


def effects(decision: Decision) -> list[Effect]:
    table, focus = decision.table[decision.first :], decision.focus
    model = decision.model if decision.model.additive else decision.models.fit("auto", len(table))
    order = np.random.default_rng(0).permutation(len(table))
    features = [name for name in model.encoding_.names if table.features[name].nunique() > 1]
    if len(features) > MOST_FEATURES:
        sizes = _terms(model, table[order[:ROWS_TO_RANK]], features, focus)[features].std()
        features = sizes.nlargest(MOST_FEATURES).index.tolist()
    sample = table[order[: ROWS_WITH_FEATURES if features else ROWS]]
    terms = _terms(model, sample, features, focus)
    output = model.output(sample.features, sample.times)
    if table.classify:
        output = (
            output[:, list(model.classes_).index(focus)]
            if focus in model.classes_
            else 0 * output[:, 0]
        )

    def effect(term: pd.Series, grouping: Grouping, feature: str | None = None) -> Effect:
        groups = term.groupby(grouping.group).agg(["mean", "size"])
        if table.classify:
            means = _probabilities(output, term.to_numpy(), *groups.to_numpy().T)
        else:
            means = (groups["mean"] + np.mean(output - term)).clip(lower=min(output.min(), 0))
        labels, names = zip(*map(grouping.names.__getitem__, groups.index), strict=True)
        text = feature is not None and not pd.api.types.is_numeric_dtype(sample.features[feature])
        return Effect(
            grouping.title,
            list(labels),
            list(names),
            grouping.phrase,
            means.tolist(),
            groups["size"].tolist(),
            bool(grouping.sure),
            feature,
            text,
        )

    periods = model.finding_.periods if model.finding_ else []
    of_time = terms.drop(columns=features)
    found = [
        effect(of_time.loc[:, of_time.columns.str.startswith(each.terms)].sum(axis=1), each)
        for each in _groupings(decision, sample, periods)
        if model.embedding != "none"
    ]
    least = decision.focus_values.std() * max(NOTICEABLE, CHANCE / np.sqrt(len(table)))
    found = [each for each in found if np.ptp(each.means) > 2 * least]
    written = [name for name in features if sample.features[name].notna().any()]
    own = [effect(terms[name], _by_value(sample.features[name]), name) for name in written]
    sizes = [np.sqrt(np.cov(each.means, fweights=each.rows, ddof=0)) for each in own]
    found += [own[k] for k in np.argsort(sizes)[::-1] if sizes[k] > least]
    return found


def _probabilities(output: Array, term: Array, effects: Array, rows: Array) -> Array:
    """Return the mean probability with each effect in the term's place, and the same base rate."""
    output = output.clip(1e-9, 1 - 1e-9)
    logits = np.add.outer(effects, logit(output) - term)
    shift = brentq(
        lambda x: rows @ expit(logits + x).mean(axis=1) - rows.sum() * output.mean(), -200, 200
    )
    return expit(logits + shift).mean(axis=1)


def _terms(model: Frozen, rows: Labelled, features: list[str], focus: object) -> pd.DataFrame:
    """Return the components of the value, or of the log odds of the class in focus."""
    terms = model.components_parsed(rows.features, rows.times, features).reset_index(drop=True)
    if not rows.classify:
        return terms
    classes = list(model.classes_)
    if len(classes) < 2 or focus not in classes:
        return pd.DataFrame(0.0, terms.index, ["level", *features])
    if len(classes) == 2:
        return terms if focus == classes[1] else -terms
    shares = model.output(rows.features, rows.times).mean(axis=0) * (model.classes_ != focus)
    others = sum(share * terms[label] for label, share in zip(classes, shares, strict=True))
    return terms[focus] - others / shares.sum()


def _by_value(column: pd.Series) -> Grouping:
    """Group by the commonest categories, or by tenths of the values."""
    if not pd.api.types.is_numeric_dtype(column):
        values = column.value_counts().index[:BINS]
        group = pd.Series(values.get_indexer(column)).mask(lambda codes: codes < 0)
        names = {k: (str(value), repr(value)) for k, value in enumerate(values)}
    else:
        column, few = column.reset_index(drop=True), column.nunique() <= BINS
        group = column.rank(method="dense") if few else (column.rank(pct=True) * BINS - 1e-9) // 1
        middles = column.groupby(group).median()
        spellings = (show_number, *(f"{{:,.{digits}g}}".format for digits in range(4, 18)))
        middles = next(each for each in map(middles.map, spellings) if each.is_unique)
        names = {k: (each, each if few else f"about {each}") for k, each in middles.items()}
    phrase = f"where {str(column.name).replace('{}', '{ }')!r} is {{}}"
    return Grouping(f"By {column.name}", phrase, group.to_numpy(), names, True, ())


def _groupings(
    decision: Decision, rows: Labelled, periods: list[FoundPeriod]
) -> Iterator[Grouping]:
    times, others = rows.times, list(periods)

    def found(length: float) -> list[FoundPeriod]:
        return [each for each in periods if abs(each.length / length - 1) < SAME_LENGTH]

    def of(length: float, *terms: str) -> tuple[bool, tuple[str, ...]]:
        return any(each.claimed for each in found(length)), (*terms, *ANY_CYCLE)

    if times.dated:
        stamps = pd.DatetimeIndex(times.wall.astype("int64").astype("datetime64[s]"))
        others = [each for each in periods if not any(each in found(c) for c in CALENDAR)]
        if found(DAY) or found(WEEK):
            hours = {hour: (f"{hour:02}", f"{hour:02}:00") for hour in range(24)}
            either = of(DAY if found(DAY) and not of(WEEK)[0] else WEEK, "day")
            yield Grouping("By hour of the day", "at {}", stamps.hour, hours, *either)
        if found(WEEK):
            days = {i: (name[:3], name) for i, name in enumerate(calendar.day_name)}
            yield Grouping("By weekday", "on {}s", stamps.day_of_week, days, *of(WEEK, "week"))
        if found(YEAR / 12):
            dates = {day: (str(day), f"day {day}") for day in range(1, 32)}
            title, phrase = "By day of the month", "on {} of the month"
            yield Grouping(title, phrase, stamps.day, dates, *of(YEAR / 12, "month"))
        if found(YEAR):
            months = {i: (name[:3], name) for i, name in enumerate(calendar.month_name)}
            if stamps.month.nunique() == 4 and len(set(stamps.month % 3)) == 1:
                months = {i: (f"Q{(i + 2) // 3}", f"quarter {(i + 2) // 3}") for i in months}
            yield Grouping("By season", "in {}", stamps.month, months, *of(YEAR, "year"))
        whole = decision.table.times.wall
        if decision.models.holidays and np.median(np.diff(np.unique(whole))) <= DAY:
            kinds = {0: ("ordinary days", "ordinary days"), 1: ("holidays", "holidays")}
            off = np.isin(
                times.wall // DAY, Holidays.of(decision.models.holidays, np.sort(whole)).days
            )
            yield Grouping("On holidays", "on {}", 1 * off, kinds, True, ("holidays", *ANY_CYCLE))
    for period in others[:MOST_OTHER_CYCLES]:
        length, start = show_duration(period.length, times.dated), decision.table.times.elapsed[0]
        phase = ((times.elapsed - start) / period.length % 1 * PHASES + 1e-6).astype(int) % PHASES
        shares = {i: f"{round(100 * i / PHASES)} %" for i in range(PHASES)}
        names = {i: (share, f"{share} of the cycle of {length}") for i, share in shares.items()}
        title = f"Through the cycle of {length}"
        yield Grouping(title, "at {}", phase, names, period.claimed, ANY_CYCLE)
