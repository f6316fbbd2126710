"""On small matrices and trees, libraries' threads mostly wait for each other, and spin meanwhile.

On two cores that made a fit take twice as long, and three times the CPU time.
"""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from forelearn.rows import Array

FEWEST_CELLS_TO_SHARE = 1_000_000


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit the libraries that are loaded by now. Finding them takes a few milliseconds."""
    return threadpool_limits(1, user_api="blas")


def tree_threads(inputs: Array) -> int:
    """Return XGBoost's `nthread` for so many inputs. Zero means all."""
    return int(inputs.size < FEWEST_CELLS_TO_SHARE)
