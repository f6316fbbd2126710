"""How the target differs by hour, weekday, month and holiday, in the user's own units."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forelearn.assess.decision import Decision
from forelearn.embeddings.auto.finding import FoundPeriod
from forelearn.embeddings.calendar import DAY, WEEK, YEAR
from forelearn.rows import Array
from forelearn.tables.times import show_duration
from forelearn.terms.holidays import Holidays

CALENDAR = (DAY, WEEK, YEAR / 12, YEAR)
PHASES = 12
MOST_OTHER_CYCLES = 2
SAME_LENGTH = 0.01
PRECISE = 4
MANY_CYCLES = 100


@dataclass
class Effect:
    title: str
    labels: list[str]
    names: list[str]
    phrase: str
    """Such as "on {}s", which takes a name."""
    means: list[float]
    margins: list[float]
    """Half of each mean's 95 % interval."""
    rows: list[int]
    sure: bool

    def extremes(self) -> tuple[tuple[float, str], tuple[float, str]] | None:
        """Return the highest and the lowest mean, each with when it is, if they surely differ.

        The extremes of many noisy groups are mostly luck, so then neighbouring groups are pooled.
        """
        rows, count = np.array(self.rows), len(self.rows)
        for width in (1, max(count // 4, 1)):
            pools = (np.arange(count)[:, None] + np.arange(width)) % count
            sizes = rows[pools].sum(axis=1)
            means = (rows * self.means)[pools].sum(axis=1) / sizes
            margins = np.sqrt(((rows * self.margins) ** 2)[pools].sum(axis=1)) / sizes
            # An hour with a handful of rows may have any mean.
            common = np.flatnonzero((sizes >= np.median(sizes) / 4) | (count == 2))
            low, high = common[means[common].argmin()], common[means[common].argmax()]
            gap, doubt = means[high] - means[low], np.hypot(margins[high], margins[low])
            if gap > PRECISE * doubt:
                break
        if gap <= doubt:
            return None

        def when(pool: int) -> tuple[float, str]:
            first, last = (self.names[each] for each in pools[pool, [0, -1]])
            return means[pool], self.phrase.format(
                first
            ) if width == 1 else f"from {first} to {last}"

        return when(high), when(low)


def focus_class(decision: Decision) -> int | None:
    """Return the class to speak of: 1 or True, the rarer of two names, or the commonest of more."""
    classes = decision.models.classes
    if not decision.table.classify:
        return None
    if len(classes) == 2 and (classes.dtype.kind in "iub" or list(classes) == ["False", "True"]):
        return 1
    counts = np.bincount(decision.models.truth(len(decision.table)))
    return int(counts.argmin() if len(classes) == 2 else counts.argmax())


def focus_values(decision: Decision) -> Array:
    """Return the target, or whether it is the class in focus."""
    truth, focus = decision.models.truth(len(decision.table)), focus_class(decision)
    return truth if focus is None else (truth == focus).astype(float)


def effects(decision: Decision) -> list[Effect]:
    periods = decision.backtest.signs.finding.periods if decision.backtest else []
    y, t = focus_values(decision), decision.table.times.elapsed
    found = (_effect(y, t, *grouping) for grouping in _groupings(decision, periods))
    return [effect for effect in found if len(effect.labels) > 1]


Grouping = tuple[str, str, Array, dict[int, tuple[str, str]], bool]


def _groupings(decision: Decision, periods: list[FoundPeriod]) -> Iterator[Grouping]:
    """Yield a title, a phrase, each row's group, the groups' labels and names, and sureness."""
    times, others = decision.table.times, list(periods)

    def found(length: float) -> list[FoundPeriod]:
        return [each for each in periods if abs(each.length / length - 1) < SAME_LENGTH]

    def sure(length: float) -> bool:
        return any(each.claimed for each in found(length))

    if times.dated:
        stamps = pd.DatetimeIndex(times.wall.astype("int64").astype("datetime64[s]"))
        others = [each for each in periods if not any(each in found(c) for c in CALENDAR)]
        if found(DAY) or found(WEEK):
            hours = {hour: (f"{hour:02}", f"{hour:02}:00") for hour in range(24)}
            yield "By hour of the day", "at {}", stamps.hour.to_numpy(), hours, sure(DAY)
        if found(WEEK):
            days = {i: (name[:3], name) for i, name in enumerate(calendar.day_name)}
            yield "By weekday", "on {}s", stamps.day_of_week.to_numpy(), days, sure(WEEK)
        if found(YEAR / 12):
            dates = {day: (str(day), f"day {day}") for day in range(1, 32)}
            yield (
                "By day of the month",
                "on {} of the month",
                stamps.day.to_numpy(),
                dates,
                sure(YEAR / 12),
            )
        if found(YEAR) or (periods and np.ptp(times.wall) > 1.9 * YEAR):
            months = {i: (name[:3], name) for i, name in enumerate(calendar.month_name)}
            if stamps.month.nunique() == 4 and len(set(stamps.month % 3)) == 1:
                months = {i: (f"Q{(i + 2) // 3}", f"quarter {(i + 2) // 3}") for i in months}
            yield "By season", "in {}", stamps.month.to_numpy(), months, sure(YEAR)
        if decision.models.holidays and np.median(np.diff(np.unique(times.wall))) <= DAY:
            kinds = {0: ("ordinary days", "ordinary days"), 1: ("holidays", "holidays")}
            holidays = Holidays.of(decision.models.holidays, np.sort(times.wall)).days
            yield "On holidays", "on {}", 1 * np.isin(times.wall // DAY, holidays), kinds, True
    for period in others[:MOST_OTHER_CYCLES]:
        length = show_duration(period.length, times.dated)
        phase = ((times.elapsed - times.elapsed[0]) / period.length % 1 * PHASES + 1e-6).astype(int)
        shares = {i: f"{round(100 * i / PHASES)} %" for i in range(PHASES)}
        names = {i: (share, f"{share} of the cycle of {length}") for i, share in shares.items()}
        yield f"Through the cycle of {length}", "at {}", phase % PHASES, names, period.claimed


def _effect(
    y: Array,
    t: Array,
    title: str,
    phrase: str,
    group: Array,
    names: dict[int, tuple[str, str]],
    sure: bool,
) -> Effect:
    visit = np.cumsum(np.diff(group, prepend=group[0]) != 0)
    # In a growing series, December would look high just for being the latest month.
    rows = pd.DataFrame({"y": y, "t": t - t.mean()})
    within = rows - rows.groupby(group).transform("mean")
    slope = (within["y"] @ within["t"]) / ((within["t"] @ within["t"]) or 1)
    few_cycles = visit[-1] < MANY_CYCLES * len(np.unique(group))
    steady = rows["y"] - few_cycles * slope * rows["t"]
    groups = steady.groupby(group).agg(["mean", "size"])
    # The rows of one visit to a group, such as one Monday, are alike and count as one.
    totals = (steady - steady.groupby(group).transform("mean")).groupby([group, visit]).sum()
    visits = totals.groupby(level=0)
    margins = (2 * visits.std() * np.sqrt(visits.size()) / groups["size"]).fillna(np.ptp(y))
    return Effect(
        title,
        [names[each][0] for each in groups.index],
        [names[each][1] for each in groups.index],
        phrase,
        groups["mean"].clip(y.min(), y.max()).tolist(),
        margins.tolist(),
        groups["size"].tolist(),
        bool(sure),
    )
