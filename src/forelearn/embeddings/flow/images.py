"""The motion of images, as that of a rule which gives each class's brightness at each pixel."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from forelearn.embeddings.flow import priors
from forelearn.embeddings.flow.affine import Flow
from forelearn.embeddings.flow.motions import Frame, PixelMotion
from forelearn.embeddings.flow.movements import movements
from forelearn.embeddings.flow.registration import Registration
from forelearn.embeddings.flow.rule import Rule, Target
from forelearn.embeddings.flow.sample import enough_history, groups
from forelearn.embeddings.flow.screening import Spectrum, time_bins
from forelearn.embeddings.thinning import thinned
from forelearn.rows import Array

DIRECTIONS = ("down", "across")
GRID_SIDE, MAX_TIME_BINS, PRINCIPAL_COMPONENTS = 12, 32, 6


def find_pixel_motion(X: Array, y: Array, t: Array, shape: tuple[int, ...]) -> PixelMotion | None:
    """`shape` is an image's height and width, perhaps after its channels."""
    shape, rows = (1, *shape)[-3:], thinned(len(t), priors.MAX_ROWS)
    X, y, t = np.nan_to_num(X[rows, : np.prod(shape)]), y[rows], t[rows]
    if not (enough_history(t) and np.ptp(X, axis=0).any()):
        return None
    members = groups(y)[1].astype(float)
    coordinates, pixels = _blurred(X, shape)
    # With one scale for both axes, a rotation stays a rotation.
    frame = Frame.of(np.arange(2), coordinates, t)
    frame.spread[:] = frame.spread.mean()
    change, noise = _change(pixels, members, frame.t(t))
    if not change.narrowband:
        return None

    # A row of the regression is one pixel in one time bin, with each class's mean as an output.
    starts, sizes = time_bins(t, MAX_TIME_BINS)
    if len(starts) < priors.MIN_TIMES:
        return None
    times = np.add.reduceat(frame.t(t), starts) / sizes
    counts = np.repeat(np.add.reduceat(members, starts), len(coordinates), axis=0)
    bins = zip(np.split(pixels, starts[1:]), np.split(members, starts[1:]), strict=True)
    means = np.vstack([images.T @ one_hot for images, one_hot in bins]) / counts.clip(1)
    x, target = (
        np.tile(frame.x(coordinates), (len(times), 1)),
        Target(means, False, counts, [], noise),
    )
    registration = Registration(
        x,
        np.repeat(times, len(coordinates)),
        lambda rows, u, blocks: Rule(target[rows], u, blocks),
        change,
    )

    def motion(flows: list[Flow]) -> PixelMotion:
        parts = [
            replace(part, columns=[DIRECTIONS[k] for k in part.columns])
            for part in movements(flows[0], frame)
        ]
        return PixelMotion(frame, parts, flows, shape)

    def share_explained(flow: Flow) -> float:
        aligned = _blurred(motion([flow]).undo(X, t), shape)[1]
        return change.share_explained(_change(aligned, members, frame.t(t))[0])

    fit = registration.search(lambda trial: share_explained(trial.flow))
    if not fit:
        return None
    gain = fit.objective.log_evidence() - Rule(target, x).log_evidence()
    if gain > fit.cost and share_explained(fit.flow) > priors.EXPLAINED:
        return motion(fit.with_draws(times))
    return None


def _blurred(X: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return a coarse grid's coordinates, and the images' standardised brightness there."""
    grey = X.reshape(len(X), *shape).mean(axis=1)
    down, across = (
        np.linspace(0, size - 1, min(GRID_SIDE, size)).round().astype(int) for size in shape[1:]
    )
    blur = [gaussian_filter(np.eye(size), size / GRID_SIDE / 2, axes=0) for size in shape[1:]]
    pixels = (blur[0][down] @ grey @ blur[1][across].T).reshape(len(X), -1)
    coordinates = np.stack(np.meshgrid(down, across, indexing="ij"), axis=-1).reshape(-1, 2)
    return coordinates, (pixels - pixels.mean()) / (pixels.std() or 1)


def _change(pixels: Array, members: Array, t: Array) -> tuple[Spectrum, float]:
    """Return how the classes' mean images change, and the variance of an image around its mean.

    Neighbouring pixels are correlated, so that variance is the leading principal components'.
    """
    residuals = pixels - members @ (members.T @ pixels / members.sum(axis=0)[:, None])
    variances, axes = np.linalg.eigh(np.cov(residuals.T))
    scores = residuals @ axes[:, -PRINCIPAL_COMPONENTS:]
    noise = float(variances[-PRINCIPAL_COMPONENTS:].mean()) + 1e-9
    return Spectrum.of_rows(members[..., None] * scores[:, None], t), noise
