"""Each feature's effect: how much higher f is than with typical values in that feature's place."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from forelearn.rows import Array
from forelearn.terms.latent_sum import Latent, in_batches
from forelearn.terms.posterior import Forecast
from forelearn.terms.timeline import Points

Parts = dict[str | int, Array]
"""Parts of f, each under a component's name or a feature's column."""


def by_feature(
    terms: Parts, latent: Latent, points: Points, typical: Array, columns: Sequence[int]
) -> Parts:
    """Return terms with the same sum, in which these columns take the place of "features"."""
    own = _of_features(latent, points).sum(axis=1)
    effects: Parts = {}
    for column in columns:
        values, counts = np.unique(typical[:, column], return_counts=True)
        copies = points[np.tile(np.arange(len(points)), len(values))]
        copies.X[:, column] = values.repeat(len(points))
        others = in_batches(partial(_of_features, latent), copies).sum(axis=1)
        effects[column] = own - np.average(others.reshape(-1, *own.shape), axis=0, weights=counts)
    # What typical features add is part of the level.
    usual = replace(points[np.zeros(len(typical), int)], X=typical)
    usual = replace(usual, t=0 * usual.t + points.timeline.end, series=0 * usual.series - 1)
    base = _of_features(latent, usual)[:, 0].mean(axis=0)
    rest = {name: each for name, each in terms.items() if name not in ("features", "interactions")}
    rest["level"] = rest["level"] + base
    return rest | effects | {"interactions": own - base - sum(effects.values())}


def _of_features(latent: Latent, points: Points) -> Array:
    """Return the components named "features", and the trees, as (rows, 2, outputs)."""
    forecasts = [Forecast(each, points) for each in latent.posteriors]
    additive = sum(each.mean(each.names == "features") for each in forecasts) @ latent.directions
    return np.stack([additive, 0 * additive + latent.interactions(forecasts, points)], axis=1)
