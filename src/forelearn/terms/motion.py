"""The motion of the rule, which the model keeps only if that helps on later rows.

The search has tested it with a simple rule. Unless that was decisive, whole models are compared.
"""

from collections.abc import Callable

import numpy as np

from forelearn.embeddings.flow.motions import Motion
from forelearn.embeddings.flow.sample import later_rows
from forelearn.embeddings.flow.search import find_motion
from forelearn.embeddings.thinning import thinned
from forelearn.learners.base import Model
from forelearn.rows import Array, Rows
from forelearn.terms import priors


def helpful_motion(
    rows: Rows, weight: Array, panel: bool, fit: Callable[[Rows, Array, Motion | None], Model]
) -> Motion | None:
    """`fit` makes the whole model, with a motion or without."""
    X, y = rows.X[:, : rows.X.shape[1] - panel], rows.y if rows.n_classes else rows.y.astype(float)
    if panel and not rows.n_classes:
        y = _standardised(y, np.unique(rows.X[:, -1], return_inverse=True)[1])
    found = find_motion(X, y, rows.t, rows.categorical, rows.input_shape, trends=True)
    if not found or found.decisive:
        return found and found.motion
    sample = thinned(len(rows), max(priors.MOTION_ROWS, len(rows) // 4))
    later = later_rows(rows.t[sample])
    earlier, scored = sample[~later], rows[sample[later]]
    truth = np.eye(rows.n_classes)[scored.y] if rows.n_classes else scored.y

    def errors(motion: Motion | None) -> Array:
        model = fit(rows[earlier], weight[earlier], motion)
        errors = (model.predict(scored.X, scored.t) - truth).reshape(len(scored), -1)
        return np.sum(errors**2, axis=1) * weight[sample[later]]

    known = found.motion.known_until(found.motion.frame.t(rows.t[earlier]).max())
    differences = errors(None) - errors(known)
    # Errors are autocorrelated, so the test is on batch means.
    gains = np.array([each.mean() for each in np.array_split(differences, min(8, len(scored)))])
    helps = gains.sum() > priors.MOTION_Z * np.sqrt(len(gains)) * gains.std()
    return found.motion if helps else None


def _standardised(y: Array, series: Array) -> Array:
    counts = np.bincount(series)
    centred = y - (np.bincount(series, y) / counts)[series]
    return centred / np.sqrt(np.bincount(series, centred**2) / counts + 1e-300)[series]
