"""What a series costs to describe, in nats, for a coder who cannot anticipate anything.

A cycle or a trend is believed only if subtracting it shortens this description.
"""

import numpy as np

from forelearn.rows import Array

MOST_STEPS = 48
MEMORIES = (0.0, 0.4, 0.65, 0.8, 0.9, 0.95, 0.98)
TRACKER_COST = 3.0


def saving(series: Array, residual: Array, noise_share: float, level_cost: float) -> float:
    """Return the nats saved by coding `residual` instead, with at least that share as noise."""
    floor = noise_share * len(series) * series.var() + 1e-300
    before, after = (_code_lengths(each, floor, level_cost) for each in (series, residual))
    # Steps are fitted greedily, so by luck they can favour either side. The tracker must agree.
    return float(min(min(before) - min(after), before[0] - after[0]))


def _code_lengths(series: Array, floor: float, level_cost: float) -> tuple[float, float]:
    """Return the lengths for a level that wanders and for one that jumps, or stays put."""
    tracking = len(series) / 2 * np.log(np.sum(surprises(series) ** 2) + floor) + TRACKER_COST
    return tracking, find_steps(series[:, None], floor, MOST_STEPS, level_cost)[1]


def surprises(series: Array) -> Array:
    """Return the errors of the best forecast that merely follows the recent level."""
    from scipy.linalg.lapack import dtbtrs

    centred = series - series.mean()
    errors = []
    for memory in MEMORIES:
        start = centred[: round(1 / (1 - memory))].mean()
        # recent[i] - memory * recent[i - 1] = (1 - memory) * centred[i - 1], as a banded system.
        bands = np.tile([1, -memory], (len(centred), 1)).T
        recent, _ = dtbtrs(bands, np.append(start, (1 - memory) * centred[:-1]), "L", diag="U")
        errors.append(centred - recent * max(recent @ centred, 0) / (recent @ recent + 1e-300))
    return min(errors, key=lambda error: error @ error)


def find_steps(values: Array, floor: float, most: int, level_cost: float) -> tuple[Array, float]:
    """Cut the rows into runs of constant level. Return where runs start, and the code length."""
    from sklearn.tree import DecisionTreeRegressor

    n = len(values)
    scale = values.std() or 1.0
    position = np.arange(n, dtype=np.float32)[:, None]
    model = DecisionTreeRegressor(max_leaf_nodes=max(min(most, n // 4), 2), random_state=0)
    tree = model.fit(position, values / scale, check_input=False).tree_
    # The tree grows best split first, so its nodes' children are numbered in that order.
    splits = np.flatnonzero(tree.children_left > 0)
    splits = splits[np.argsort(tree.children_left[splits])]
    error = tree.impurity * tree.n_node_samples * scale**2
    drops = error[splits] - error[tree.children_left[splits]] - error[tree.children_right[splits]]
    left = np.maximum(error[0] - np.append(0, np.cumsum(drops)), 0) * values.shape[1]
    k = np.arange(1, len(splits) + 1)
    places = np.append(0, np.cumsum(np.log((n - k) / k * (k + 1) / k) + level_cost))
    lengths = n / 2 * np.log(left + floor) + places
    best = int(np.argmin(lengths))
    return np.sort(np.ceil(tree.threshold[splits[:best]]).astype(int)), float(lengths[best])
