"""Bayesian gradient descent (Zeno et al., arXiv 1803.10123), on the schedule of `replay_sgd`."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from forelearn.learners.base import Learner, Model, Past
from forelearn.learners.network import Network, initial_parameters, split_layers
from forelearn.learners.perceptron import MODEL_STREAM
from forelearn.learners.replay import replayed
from forelearn.learners.training_run import shared_passes, target_scale
from forelearn.rows import Array
from forelearn.settings import Count, Positive, settings


@settings
class BayesianDescent(Learner):
    """Each weight has a mean, which predicts, and a variance, which is its learning rate."""

    accepts_missing: ClassVar[bool] = False
    accepts_weights: ClassVar[bool] = False
    hidden: tuple[Count, ...] = (32,)
    spread: Positive = 0.01
    samples: Count = 10
    batches: Count = 2
    batch_size: Count = 8

    def seconds(self, past_sizes: Array) -> float:
        return 5e-3 * self.batches * past_sizes.max()

    def fit(self, past: Past) -> Model:
        return self.fit_many([past])[0]

    def fit_many(self, pasts: Sequence[Past]) -> list[Model]:
        models: dict[Past, Model] = {}
        for prefixes in shared_passes(pasts):
            rows, scale = prefixes[-1].rows, target_scale(prefixes[-1])
            targets = (
                (rows.y[:, None] - scale[0]) / scale[1] if scale else np.eye(rows.n_classes)[rows.y]
            )
            sizes = (rows.X.shape[1], *self.hidden, targets.shape[1])
            rng = np.random.default_rng([prefixes[-1].seed, MODEL_STREAM])
            layers = split_layers(initial_parameters(sizes, rng), sizes)
            means = [np.ascontiguousarray(np.hstack(layer).T) for layer in layers]
            variances = [np.full_like(mean, self.spread**2) for mean in means]
            order, done = replayed(len(rows), self.batches, self.batch_size), 0
            for past in prefixes:
                for batch in order[done : (done := self.batches * len(past.rows))]:
                    gradients = expected_gradients(
                        means, variances, rows.X[batch], targets[batch], self.samples, rng
                    )
                    for mean, variance, gradient in zip(means, variances, gradients, strict=True):
                        update_posterior(mean, variance, *gradient)
                parts = [part.ravel() for mean in means for part in (mean[:-1].T, mean[-1])]
                models[past] = Network(np.concatenate(parts), sizes, scale)
        return [models[past] for past in pasts]


def expected_gradients(
    means: list[Array],
    variances: list[Array],
    X: Array,
    targets: Array,
    samples: int,
    rng: np.random.Generator,
) -> list[tuple[Array, Array]]:
    """Estimate the gradients of the batch's expected loss in each weight's mean and variance.

    A unit's input is normal if its weights are, so this draws the inputs and not the weights (local
    reparameterisation): the same expectations at far less cost. A layer's last row is its bias.
    """
    values = X
    tape: list[tuple[Array, Array]] = []
    for mean, variance in zip(means, variances, strict=True):
        values = np.column_stack(
            [values.clip(0) if tape else values, np.ones(len(values), X.dtype)]
        )
        centre, std = values @ mean, np.sqrt(values**2 @ variance)
        noise = rng.standard_normal((samples, len(X), mean.shape[1]), dtype=X.dtype)
        std = std.reshape(-1, *noise.shape[1:])
        tape.append((values, noise / (2 * std)))
        values = (centre.reshape(std.shape) + std * noise).reshape(-1, mean.shape[1])
    if targets.shape[1] > 1:
        values = np.exp(values - values.max(axis=1, keepdims=True))
        values /= values.sum(axis=1, keepdims=True)
    delta = ((values - np.tile(targets, (samples, 1))) / samples).astype(X.dtype)
    gradients = []
    for depth in reversed(range(len(means))):
        values, per_variance = tape[depth]
        # The samples share the first layer's inputs, so there their deltas add up.
        by_mean, by_variance = (
            part.reshape(-1, len(values), delta.shape[1]).sum(axis=0)
            for part in (delta, delta * per_variance.reshape(delta.shape))
        )
        gradients.append((values.T @ by_mean, (values**2).T @ by_variance))
        if depth:
            delta = by_mean @ means[depth].T + 2 * values * (by_variance @ variances[depth].T)
            delta = (delta * (values > 0))[:, :-1]
    return gradients[::-1]


def update_posterior(mean: Array, variance: Array, by_mean: Array, by_variance: Array) -> None:
    """The paper's update, in place. Its sigma x E[gradient x noise] / 2 is `half` here."""
    by_mean *= variance
    mean -= by_mean
    half = np.multiply(by_variance, variance, out=by_variance)
    factor = np.square(half, out=by_mean)
    factor += 1
    np.sqrt(factor, out=factor)
    factor -= half
    variance *= np.square(factor, out=factor)
