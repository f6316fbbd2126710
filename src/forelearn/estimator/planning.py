"""A forecast: the future's rows, their predictions, and totals of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forelearn.embeddings.calendar import DAY, MONTH
from forelearn.errors import InputError, option
from forelearn.estimator.ahead import Schedule, as_column
from forelearn.estimator.frozen import Frozen, FrozenRegressor, checked_levels, tails
from forelearn.estimator.panel import series_columns
from forelearn.rows import Array
from forelearn.tables.columns import listed, refuse_cells
from forelearn.tables.times import Times, duration, in_months

PATHS = (400, 2000)
"""The width of a 90 % interval from so many paths has a standard error of 4 %, and of 2 %."""
USUAL_DRAWS, MOST_DRAWS = 10_000_000, 1_000_000_000
Known = tuple[pd.DataFrame, Times]


@dataclass
class Future:
    """Each series has a row at each of the times."""

    times: Times
    following: Times
    """The time before the first of them, and the one after the last."""
    series: pd.DataFrame
    """The columns that have one value in each series."""
    labelled: bool

    @classmethod
    def of(cls, model: Frozen, horizon: Any) -> Future:
        schedule, clock = model.schedule_, model.clock_
        if schedule is None:
            raise InputError("This model does not know the pace of its rows. Fit it again.")
        series = model.panel_.table if model.panel_ else pd.DataFrame(index=[0])
        for name, values in model.static_.items():
            series[name] = values
        t = _around(schedule, len(schedule.after(horizon, clock.dated, len(series))))
        if clock.wall and clock.zone and schedule.round_the_clock:
            # Such rows go on through the hour that daylight saving repeats, and skip no other.
            t = t - clock.times(t[:1], "").offset
            clock = replace(clock, wall=False)
        time = model.time_columns
        times = clock.times(t, time[0] if len(time) == 1 else "time")
        return cls(times[1:-1], times[np.array([0, -1])], series, labelled=not clock.wall)

    def rows(self) -> Known:
        series, step = np.divmod(np.arange(len(self.series) * len(self)), len(self))
        return self.series.iloc[series].reset_index(drop=True), self.times[step]

    def __len__(self) -> int:
        return len(self.times.wall)


def _around(schedule: Schedule, count: int) -> Array:
    return np.append(schedule.last, schedule.first(count + 1))


def forecast(
    model: Frozen,
    horizon: Any,
    level: float = 0.9,
    known: Known | None = None,
    quantiles: Any = None,
    by: Any = None,
    every: Any = None,
) -> pd.DataFrame:
    """`known` is the table of the future's features, with its times."""
    levels = np.zeros(0) if quantiles is None else checked_levels(quantiles, option("quantiles"))
    names = ["lower", "upper", *(f"quantile_{each:.10g}" for each in levels)]
    levels = np.append(tails(level), levels)
    totals = by is not None or every is not None
    if (totals or quantiles is not None) and not isinstance(model, FrozenRegressor):
        asked = option("by" if by is not None else "every" if totals else "quantiles")
        raise InputError(f"{asked} needs a regressor, and this is a classifier.")
    future = Future.of(model, horizon)
    features, times = future.rows()
    if known:
        features = _joined(model, features, times, *known)
    elif needed := model.unknown_features:
        raise InputError(
            f"This model needs the future values of {listed(needed)}. Put them in a table with "
            f"the times, and pass it as {option('features')}."
        )
    answers = {"prediction": model.predict_parsed(features, times)}
    columns = model.panel_.columns if model.panel_ else []
    if totals:
        keys, total, partial = _totals(future, columns, by, every)
        answers["prediction"] = np.bincount(total, answers["prediction"])
        assert isinstance(model, FrozenRegressor)
        answers |= zip(names, _of_totals(model, features, times, total, levels), strict=True)
        answers |= {} if partial is None else {"partial": partial}
    else:
        keys = features[columns].copy()
        keys.insert(0, times.name, as_column(times, future.labelled))
        if not isinstance(model, FrozenRegressor):
            probabilities = zip(model.classes_, model.output(features, times).T, strict=True)
            answers |= {f"probability_{label}": each for label, each in probabilities}
        elif model.additive or quantiles is not None:
            answers |= zip(names, model.quantiles_parsed(features, times, levels).T, strict=True)
    if taken := [name for name in keys if name in answers]:
        raise InputError(f"The forecast has its own column {listed(taken)}. Rename yours.")
    return keys.assign(**answers)


def _joined(
    model: Frozen, rows: pd.DataFrame, times: Times, given: pd.DataFrame, its_times: Times
) -> pd.DataFrame:
    """Return the rows with the features that `given` has for their series and time."""

    def keys(features: pd.DataFrame, when: Times) -> pd.DataFrame:
        t = model.clock_.read(when)
        step = model.schedule_.step if model.schedule_ else 1
        frame = pd.DataFrame({"series": model.series_numbers(features), "t": t - first})
        frame["t"] = (frame["t"] / step * 100).round()
        # A wall clock shows one hour twice.
        order = np.argsort(when.elapsed, kind="stable")
        return frame.assign(visit=frame.iloc[order].groupby(["series", "t"]).cumcount())

    first = model.clock_.read(times[:1])[0]
    asked, offered = (
        pd.MultiIndex.from_frame(keys(*each)) for each in ((rows, times), (given, its_times))
    )
    place = offered.get_indexer(asked)
    if (lacking := np.flatnonzero(place < 0)).size:
        row, panel = lacking[0], model.panel_
        whose = f" of {panel.name(asked[row][0])!r}" if panel else ""
        more = f" (and {len(lacking) - 1:,} more)" * (len(lacking) > 1)
        raise InputError(
            f"{option('features')} has no row for the time {times.show(row)}{whose}{more}. "
            f"Add what is missing, or shorten {option('horizon')}."
        )
    refuse_cells(
        pd.Series(as_column(its_times), given.index, name=its_times.name),
        offered.droplevel("visit").isin(asked.droplevel("visit")) & ~offered.isin(asked),
        f"comes again in {option('features')}. For several rows at one time, use predict.",
    )
    for name in model.encoding_.names:
        if name in given:
            rows[name] = given[name].iloc[place].reset_index(drop=True)
    return rows


def _totals(
    future: Future, columns: list[Any], by: Any, every: Any
) -> tuple[pd.DataFrame, Array, Array | None]:
    """Return the totals' times and groups, each row's total, and which totals are partial."""
    kept = columns if by is None else list(dict.fromkeys(series_columns(by)))
    if unknown := [name for name in kept if name not in columns]:
        raise InputError(
            f"{option('by')} lists columns that name the series, which are "
            f"{listed(columns) or 'none'}, unlike {listed(unknown)}."
        )
    series = future.series[kept]
    group = series.groupby(kept, sort=False).ngroup() if kept else pd.Series(0, series.index)
    groups = series[~group.duplicated()]
    starts, span, partial = future.times, np.arange(len(future)), None
    if every is not None:
        starts, span, partial = _spans(future, every)
    which, when = np.divmod(np.arange(len(groups) * len(starts.wall)), len(starts.wall))
    keys = groups.iloc[which].reset_index(drop=True)
    keys.insert(0, starts.name, as_column(starts[when], future.labelled))
    total = (group.to_numpy()[:, None] * len(starts.wall) + span).ravel()
    return keys, total, None if partial is None else partial[when]


def _spans(future: Future, every: Any) -> tuple[Times, Array, Array]:
    """Return the spans' starts, each time's span, and whether a span lacks some of its times."""
    times, following = future.times, future.following
    length = duration(every, times.dated, option("every"))
    months = length / MONTH if times.dated and in_months(every) else 0
    if not length or abs(months - round(months)) > 1e-6:
        raise InputError(f"{option('every', every)} must be above zero, and months must be whole.")
    # A day is a day of the calendar, however long daylight saving makes it.
    on_wall = length >= DAY or not times.zone
    t = np.concatenate([each.wall if on_wall else each.elapsed for each in (following, times)])
    if months:
        number = (t // 1).astype("datetime64[s]").astype("datetime64[M]").astype(int) // round(
            months
        )
    else:
        number = np.floor((t - t[2]) / length + 1e-6).astype(int)
    numbers, span = np.unique(number[2:], return_inverse=True)
    if months:
        start = (numbers * round(months)).astype("datetime64[M]").astype("datetime64[s]")
        start = start.astype(float)
    else:
        start = t[2] + numbers * length
    if times.zone:
        offset = None if on_wall else 0 * start
        starts = Times(times.name, start, True, offset).in_zone(times.zone)
    else:
        starts = replace(times[np.zeros(len(start), int)], wall=start)
    return starts, span, np.isin(numbers, number[:2])


def _of_totals(
    model: FrozenRegressor, features: pd.DataFrame, times: Times, total: Array, levels: Array
) -> Array:
    """Return the totals' quantiles over joint paths, as (levels, totals)."""
    if len(total) == total.max() + 1:
        return model.quantiles_parsed(features, times, levels)[np.argsort(total)].T
    if len(total) * PATHS[0] > MOST_DRAWS:
        raise InputError(
            f"Totals are limited to {MOST_DRAWS // PATHS[0]:,} rows. Shorten {option('horizon')}."
        )
    n = int(np.clip(USUAL_DRAWS // len(total), *PATHS))
    quantiles, waiting = np.zeros((len(levels), total.max() + 1)), np.bincount(total)
    open_totals, sums = np.zeros(0, int), np.zeros((0, n))
    for rows, draws in model.draws("A total", features, times, n, np.random.default_rng(0)):
        # Only the totals that still wait for rows are held in memory.
        added = pd.DataFrame(np.vstack([sums, draws])).groupby(np.append(open_totals, total[rows]))
        np.subtract.at(waiting, total[rows], 1)
        open_totals, sums = (summed := added.sum()).index.to_numpy(), summed.to_numpy()
        done = waiting[open_totals] == 0
        quantiles[:, open_totals[done]] = np.quantile(sums[done], levels, 1, method="inverted_cdf")
        open_totals, sums = open_totals[~done], sums[~done]
    return quantiles
