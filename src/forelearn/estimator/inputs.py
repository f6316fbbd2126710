"""Validating and converting the user's X, y and weights."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from forelearn.errors import InputError
from forelearn.rows import Array
from forelearn.tables.columns import listed, refuse_cells
from forelearn.tables.limits import refuse_oversize
from forelearn.tables.times import time_order


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.Series):
        return X.to_frame()
    if not hasattr(X, "columns"):
        # A list of rows may mix numbers and text, which NumPy would turn into text alone.
        X = np.array(X, dtype=object) if isinstance(X, list) else X
        X = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(_dense(X) if issparse(X) else X)
    frame = X if isinstance(X, pd.DataFrame) else _from_other_library(X)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"X has more than one column named {listed(repeated)}.")
    return frame


def _dense(X: Any) -> Array:
    refuse_oversize(cells=X.shape[0] * X.shape[1])
    return X.toarray()


def _from_other_library(X: Any) -> pd.DataFrame:
    """Go through Arrow, which keeps time zones and categories."""
    import pyarrow as pa

    return pa.table(X).to_pandas()


def same_columns(frame: pd.DataFrame, fitted: list[Any], estimator: str) -> pd.DataFrame:
    """Return `frame` under the names that `fit` saw. Named columns may come in any order."""
    given = frame.columns.tolist()
    if given == fitted:
        return frame
    names, known = set(given), set(fitted)
    missing = [name for name in fitted if name not in names]
    unseen = [name for name in given if name not in known]
    if (missing or unseen) and isinstance(frame.columns, pd.RangeIndex):
        if frame.shape[1] == len(fitted):
            return frame.set_axis(fitted, axis="columns")
        raise InputError(
            f"X has {frame.shape[1]} features, but {estimator} is expecting {len(fitted)} "
            f"features as input: {listed(fitted)}."
        )
    if missing or unseen:
        lacks = f" It lacks {listed(missing)}." if missing else ""
        adds = f" It adds {listed(unseen)}." if unseen else ""
        raise InputError(f"X does not have the columns that fit saw.{lacks}{adds}")
    return frame


def sorted_by_name(frame: pd.DataFrame) -> pd.DataFrame:
    """Sort the columns by name, so that their order in the table does not affect the model."""
    keys = [(0, int(name)) if isinstance(name, Integral) else (1, str(name)) for name in frame]
    return frame.iloc[:, sorted(range(len(keys)), key=keys.__getitem__)]


def row_order(t: Array, X: Array, y: Array) -> Array:
    """Return the order by time, with ties broken alike for float32 and float64 inputs."""
    with np.errstate(over="ignore"):
        rounded = pd.DataFrame(X.astype(np.float32), copy=False), pd.Series(y.astype(np.float32))
    return time_order(t, *rounded, pd.Series(y))


def checked_target(y: Any, features: pd.DataFrame) -> Array:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    # scikit-learn would turn pandas' nullable integers and booleans into floats.
    y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    check_consistent_length(features, y)
    refuse_cells(pd.Series(y, name="y"), pd.isna(y), "is missing (NaN): leave such rows out.")
    return y


def take_rows(X: Any, rows: Array) -> Any:
    """Select rows by position, keeping X's type."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if issparse(X):
        return X.tocsr()[rows]
    return X.take(rows) if type(X).__module__.startswith("pyarrow") else X[rows]


def checked_weights(sample_weight: Any, rows: int) -> Array:
    weight = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weight.shape != (rows,):
        raise InputError(f"sample_weight must have shape ({rows},), not {weight.shape}.")
    if weight.min() < 0 or not weight.any():
        raise InputError("sample_weight must not be negative, and some weight must be above zero.")
    return weight / weight.max()  # Huge weights would overflow in a sum.
