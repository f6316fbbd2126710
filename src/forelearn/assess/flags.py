"""Screening for target leakage, and for "clocks": columns that only encode the time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from forelearn.embeddings.calendar import WEEK
from forelearn.risk import step_means
from forelearn.rows import Array
from forelearn.tables.columns import listed
from forelearn.tables.reader import LabelledTable
from forelearn.tables.times import Times
from forelearn.tables.values import MAX_FLOAT32

MIN_ROWS, MAX_ROWS = 30, 5000
MAX_TERMS = 6
EXACT_FIT = 1e-8
SUSPECT_ERROR_RATIO, SUSPECT_MSE_RATIO = 0.1, 0.02
"""A column is suspect if, by itself, it has less than this share of the constant model's loss."""


@dataclass
class Flag:
    column: str
    kind: Literal["leak", "clock"]
    reason: str
    left_out: bool
    """Only a column that is certainly a leak or a clock is left out. Others may just be good."""


def find_flags(table: LabelledTable) -> list[Flag]:
    """Return at most one flag a column, the certain ones first."""
    if len(table) < MIN_ROWS:
        return []
    chosen = np.random.default_rng(0).permutation(len(table))[:MAX_ROWS]
    sample = table[np.sort(chosen)]
    sample = replace(sample, features=sample.features.drop(columns=list(table.reading.series)))
    flags: dict[str, Flag] = {}
    for flag in (
        *_exact_formula(sample),
        *_rounded_total(sample),
        *_clocks(sample),
        *_single_feature_leaks(sample),
    ):
        flags.setdefault(flag.column, flag)
    return sorted(flags.values(), key=lambda flag: not flag.left_out)


def _exact_formula(table: LabelledTable) -> Iterator[Flag]:
    """Look for an exact linear formula for the target, by forward selection of a few columns."""
    numbers = table.features.select_dtypes("number")
    if not is_numeric_dtype(table.target):
        return
    y = table.target.to_numpy(float)
    terms: list[str] = []
    residual = table.target - y.mean()
    for _ in range(min(MAX_TERMS, numbers.shape[1])):
        with np.errstate(all="ignore"):
            correlation = numbers.drop(columns=terms).corrwith(residual).abs()
        if correlation.isna().all():
            return
        terms.append(correlation.idxmax())
        present = numbers[terms].notna().all(axis="columns").to_numpy()
        if present.sum() < MIN_ROWS or not np.ptp(y[present]):
            return
        X = numbers[terms][present].to_numpy()
        X, centred = X - X.mean(axis=0), y[present] - y[present].mean()
        weights = np.linalg.lstsq(X, centred)[0]
        residual = pd.Series(centred - X @ weights, index=numbers.index[present])
        if residual.var() < EXACT_FIT * centred.var():
            used = np.abs(weights) * X.std(axis=0) > 1e-3 * centred.std()
            names = [name for name, use in zip(terms, used, strict=True) if use]
            # A copy or a total is an accounting identity. Other weights may be a real relation.
            certain = len(names) == 1 or np.allclose(np.abs(weights[used]), 1, atol=1e-3)
            reason = f"the target can be computed exactly from {listed(names)}"
            yield from (Flag(name, "leak", reason, bool(certain)) for name in names)
            return


def _rounded_total(table: LabelledTable) -> Iterator[Flag]:
    """Look for any number of columns of which the target is the sum or the mean, once rounded."""
    numbers = table.features.select_dtypes("number")
    numbers = numbers.loc[:, numbers.notna().mean() > 0.9].dropna()
    if not is_numeric_dtype(table.target) or len(numbers) < 3 * numbers.shape[1] + MIN_ROWS / 2:
        return
    X, y = numbers.to_numpy(float), table.target[numbers.index].to_numpy(float)
    if X.shape[1] < 2 or len(values := np.unique(y)) < 3:
        return
    centred = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    weights = np.linalg.lstsq(centred, y - y.mean())[0] / np.maximum(X.std(axis=0), 1e-300)
    order = np.argsort(-weights * (X.std(axis=0) > 0))
    sums, unit = X[:, order].cumsum(axis=1), np.diff(values).min()
    for kind, totals in (("sum", sums), ("mean", sums / np.arange(1, X.shape[1] + 1))):
        # Rounding to the nearest unit, up or down leaves differences that span one unit.
        differences = totals[:, 1:] - y[:, None]
        fits = (np.ptp(differences, axis=0) <= 1.001 * unit) & (
            np.abs(differences).max(axis=0) <= unit
        )
        if fits.any():
            names = numbers.columns[np.sort(order[: fits.argmax() + 2])].tolist()
            reason = f"the target is the {kind} of {listed(names, most=4)}, but for rounding"
            yield from (Flag(name, "leak", reason, True) for name in names)
            return


def _single_feature_leaks(table: LabelledTable) -> Iterator[Flag]:
    """Cross-validate a decision tree on each column alone."""
    labels = table.labels(len(table))
    y = pd.factorize(labels)[0] if table.classify else labels
    constant = np.bincount(y).argmax() if table.classify else y.mean()

    def loss(predicted: Array | np.number) -> float:
        return float(np.mean(predicted != y if table.classify else (predicted - y) ** 2))

    if (y != constant).sum() < MIN_ROWS / 3:
        return
    tree = (DecisionTreeClassifier if table.classify else DecisionTreeRegressor)(
        max_leaf_nodes=128, min_samples_leaf=5, random_state=0
    )
    for name, column in table.features.items():
        if table.classify and _determines(column, y) and _determines(pd.Series(y), column):
            yield Flag(name, "leak", "it is the target under other names", True)
            continue
        x = column.fillna(-MAX_FLOAT32) if is_numeric_dtype(column) else pd.factorize(column)[0]
        folds = KFold(2, shuffle=True, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            ratio = loss(cross_val_predict(tree, np.c_[x], y, cv=folds)) / loss(constant)
        if ratio < (SUSPECT_ERROR_RATIO if table.classify else SUSPECT_MSE_RATIO):
            reason = (
                f"alone it removes {1 - ratio:.0%} of a constant guess's loss; "
                "drop it if it is not known before the target"
            )
            yield Flag(name, "leak", reason, False)


def _clocks(table: LabelledTable) -> Iterator[Flag]:
    fields = _calendar_fields(table.times)
    for name, column in table.features.items():
        present = column.notna().to_numpy()
        values, t = column[present], table.times.elapsed[present]
        if len(values) < MIN_ROWS or values.nunique() < 2:
            continue
        field = next(
            (
                f
                for f, field_values in fields.items()
                if _is_function_of_field(values, f, field_values[present])
            ),
            None,
        )
        if field:
            # A tariff may have followed the hour so far, and yet be changed tomorrow.
            yield Flag(name, "clock", f"it follows from the {field}", _are_codes(values))
        elif _is_monotone(values, t):
            certain = not is_numeric_dtype(values) or _counts_time(values, t, fields, present)
            yield Flag(name, "clock", "it has only moved one way as time passed", certain)


def _is_function_of_field(values: pd.Series, field: str, field_values: Array) -> bool:
    # Unless the field's values recur, any column would be a function of it.
    repeats = np.count_nonzero(np.diff(field_values)) >= len(np.unique(field_values))
    if field == "year":  # Something that changed once or twice at New Year is not the year.
        repeats = values.nunique() == len(np.unique(field_values))
    return bool(repeats) and _determines(pd.Series(field_values), values)


def _are_codes(values: pd.Series) -> bool:
    """Say whether values are names, or whole numbers that count up by one from 0, 1 or a year."""
    if not is_numeric_dtype(values):
        return True
    distinct = np.unique(values)
    return bool(
        (np.diff(distinct) == 1).all() and (distinct[0] in (0, 1) or 1900 <= distinct[0] <= 2100)
    )


def _is_monotone(values: pd.Series, t: Array) -> bool:
    """Say whether a column only rises, only falls, or is a label that never returns to a value."""
    numbers = values.to_numpy() if is_numeric_dtype(values) else pd.factorize(values)[0]
    if not is_numeric_dtype(values) and values.nunique() * 2 > len(values):
        numbers = pd.factorize(values, sort=True)[0]
    signs = np.sign(np.diff(step_means(numbers.astype(float), t)[1].round(9)))
    count = np.count_nonzero(signs)
    return bool(count >= 10 and abs(signs.sum()) >= 0.98 * count)


def _counts_time(values: pd.Series, t: Array, fields: dict[str, Array], present: Array) -> bool:
    """Tell a row number, a timestamp or a count of days from a quantity that has only risen."""
    integers, distinct = (values % 1 == 0).all(), values.nunique()
    if distinct >= 0.9 * len(np.unique(t)):
        linearity = max(abs(np.corrcoef(values, clock)[0, 1]) for clock in (t, np.arange(len(t))))
        if linearity > (0.999 if integers else 1 - 1e-9):
            return True
    if not (integers and fields):
        return False
    # A date such as 20240131, or the number of the day, week or month, moves when that does.
    day = np.cumsum(np.r_[0, np.diff(fields["day of the month"][present]) != 0])
    month = 12 * fields["year"][present] + fields["month"][present]
    week = (t - t[0]) // WEEK
    counts = [len(np.unique(number)) for number in (day, week, month)]
    steps = np.abs(np.diff(np.unique(values)))
    return bool(np.median(steps) == 1 and any(abs(distinct - count) <= 1 for count in counts))


def _calendar_fields(times: Times) -> dict[str, Array]:
    if not times.dated:
        return {}
    stamps = times.wall_clock()
    return {
        "year": stamps.year.to_numpy(),
        "hour": stamps.hour.to_numpy(),
        "weekday": stamps.day_of_week.to_numpy(),
        "month": stamps.month.to_numpy(),
        "day of the month": stamps.day.to_numpy(),
    }


def _determines(key: pd.Series, value: pd.Series | Array) -> bool:
    """Test for a functional dependency, with at least four rows a key on average."""
    keys, values = pd.factorize(key)[0], pd.factorize(value)[0]
    distinct = len(pd.unique(keys))
    pairs = len(pd.unique(keys * (values.max() + 2) + values))
    return pairs == distinct and distinct * 4 <= len(keys)
