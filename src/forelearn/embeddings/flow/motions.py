"""Motions once they are found. Saved models hold these, and none of the search."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import batched
from typing import Self

import numpy as np
lazy from scipy.ndimage import affine_transform

from forelearn.embeddings.auto.finding import Movement
from forelearn.embeddings.flow.affine import Flow, inverse_flow
from forelearn.rows import Array


@dataclass
class Frame:
    """The units of a flow: standardised columns, and a past that runs from -0.5 to 0.5."""

    columns: Array
    mean: Array
    spread: Array
    start: float
    span: float

    @classmethod
    def of(cls, columns: Array, x: Array, t: Array) -> Self:
        spread = x.std(axis=0) + 1e-300
        return cls(columns, x.mean(axis=0), spread, float(t[0]), float(t[-1] - t[0]))

    def x(self, X: Array) -> Array:
        return (X[:, self.columns] - self.mean) / self.spread

    def t(self, t: Array) -> Array:
        return (np.asarray(t, dtype=float) - self.start) / self.span - 0.5


@dataclass
class Motion(ABC):
    frame: Frame
    movements: list[Movement]
    flows: list[Flow]

    @property
    def end(self) -> float:
        return self.frame.start + self.frame.span

    @property
    def draws(self) -> int:
        """The number of versions to undo: the posterior mode, and then draws around it."""
        return len(self.flows)

    def known_until(self, t: float) -> Self:
        """Return the motion without its random walk's steps after a time in the frame's units."""
        flows = [replace(flow, path=flow.path.known_until(t)) for flow in self.flows]
        return replace(self, flows=flows)

    @abstractmethod
    def undo(self, X: Array, t: Array, draw: int = 0) -> Array:
        """Return columns in which the rule is static. Those of `X` keep their places."""


@dataclass
class SharedMotion(Motion):
    """All rows move along one flow."""

    usual: Array
    """The mean of the aligned inputs."""

    def aligned(self, x: Array, t: Array) -> Array:
        return self.flows[0].undo(x, t, self.usual)

    def undo(self, X: Array, t: Array, draw: int = 0) -> Array:
        frame, flow = self.frame, self.flows[draw]
        x, moves = frame.x(X), flow.generator.any(axis=1)
        u = flow.undo(x, frame.t(t), self.usual) * frame.spread + frame.mean
        # A value stays missing if every column that it depends on is.
        sources = (flow.generator[:, :-1] != 0) | np.eye(len(moves), dtype=bool)
        observed = ~np.isnan(x) @ sources.T
        u[~observed] = np.nan
        X = X.astype(float)
        X[:, frame.columns[moves]] = u[:, moves]
        return X


@dataclass
class Mixture:
    """A mixture of Student's t distributions, so that an outlier cannot decide on a class."""

    weights: Array
    means: Array
    whitenings: Array
    tails: float
    """The degrees of freedom."""

    def log_density(self, u: Array, errors: Array) -> Array:
        """Up to a constant. `errors` are draws of the error in `u`, which widen each component."""
        z, d = (u - self.means[:, None]) @ self.whitenings, u.shape[1]
        variances = 1 + np.mean((errors[:, None] @ self.whitenings) ** 2, axis=0)
        kernels = -(self.tails + d) / 2 * np.log1p(np.sum(z**2 / variances, axis=2) / self.tails)
        constants = np.log(self.weights) + np.linalg.slogdet(self.whitenings)[1]
        return np.logaddexp.reduce(constants[:, None] + kernels - np.log(variances).sum(axis=2) / 2)


@dataclass
class ClassMotions(Motion):
    """Each class moves along its own flow. A new row's class is unknown, so the moving columns
    are set to 0, and each class's logit is added: of two classes, only the second's."""

    clouds: list[Mixture]
    """Each class's aligned density. Its weights add up to the class's prior probability."""
    most_logit: float

    @property
    def draws(self) -> int:
        """The `flows` hold each class's draws in turn, and the logits allow for them all."""
        return 1

    def undo(self, X: Array, t: Array, draw: int = 0) -> Array:
        moves = np.any([flow.generator.any(axis=1) for flow in self.flows], axis=0)
        result = np.hstack([X, self.aligned(self.frame.x(X), self.frame.t(t))])
        result[:, self.frame.columns[moves]] = 0
        return result

    def aligned(self, x: Array, t: Array) -> Array:
        """Return the logits, for inputs and times in the frame's units."""
        by_class = batched(self.flows, len(self.flows) // len(self.clouds), strict=True)
        log_joint = []
        for flows, mixture in zip(by_class, self.clouds, strict=True):
            mean = np.average(mixture.means, axis=0, weights=mixture.weights)
            u = np.array([flow.undo(x, t, mean) for flow in flows])
            log_jacobian = -flows[0].progress(t) * np.trace(flows[0].generator)
            log_joint.append(mixture.log_density(u[0], u[1:] - u[0]) + log_jacobian)
        p = np.exp(log_joint - np.logaddexp.reduce(log_joint)).T
        p = p[:, 1:] if len(log_joint) == 2 else p
        return np.log((p + 1e-12) / (1 - p + 1e-12)).clip(-self.most_logit, self.most_logit)


@dataclass
class PixelMotion(Motion):
    """The first columns are an image, and its pixels' coordinates move along one flow."""

    shape: tuple[int, ...]
    """Channels, height and width."""

    def undo(self, X: Array, t: Array, draw: int = 0) -> Array:
        frame, flow = self.frame, self.flows[draw]
        corners = (np.array([[0, 0], [1, 0], [0, 1]]) - frame.mean) / frame.spread
        s = -np.repeat(flow.progress(frame.t(t)), 3)
        # Where three corners go determines each image's affine map.
        moved = inverse_flow(flow.generator, s, np.tile(corners, (len(X), 1)))
        moved = moved * frame.spread + frame.mean
        result, size = X.astype(np.float32), int(np.prod(self.shape))
        for row, (origin, *ends) in zip(result, moved.reshape(-1, 3, 2), strict=True):
            for channel in row[:size].reshape(self.shape):
                channel[:] = affine_transform(
                    channel, (ends - origin).T, origin, order=1, mode="nearest"
                )
        return result
