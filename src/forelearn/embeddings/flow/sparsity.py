"""The elementary motions of which a generator is made, and stepwise selection among them."""

from itertools import combinations

import numpy as np

from forelearn.embeddings.flow import priors
from forelearn.rows import Array


def standard_basis(d: int) -> Array:
    """Return the generators with a single entry: each stretch, shear and translation."""
    return np.eye(d * (d + 1)).reshape(-1, d, d + 1)


def elementary_motions(d: int) -> Array:
    """Return the `standard_basis`, and the rotation in each pair of columns."""
    entry = standard_basis(d).reshape(d, d + 1, d, d + 1)
    rotations = [entry[i, j] - entry[j, i] for i, j in combinations(range(d), 2)]
    return np.array([*standard_basis(d), *rotations])


def is_strain(directions: Array) -> Array:
    """Return which of them change distances."""
    linear = directions[..., :-1]
    return np.any(linear + linear.mT, axis=(1, 2))


def penalties(directions: Array, generator: Array) -> Array:
    """Return the nats that each direction must gain, given the rest of the generator."""
    moves_centre = directions[..., -1] @ generator[:, :-1].any(axis=1) > 0
    rigid = np.where(moves_centre, priors.CENTRE_PENALTY, priors.RIGID_PENALTY)
    return np.where(is_strain(directions), priors.STRAIN_PENALTY, rigid)


def stepwise(design: Array, target: Array, costs: Array) -> tuple[list[int], Array]:
    """Return the columns that forward selection and then backward elimination keep, with their
    coefficients. The noise has unit variance."""
    chosen: list[int] = []
    orthogonal, initial_squares = design.copy(), np.sum(design**2, axis=0)
    for _ in design:
        squares = np.sum(orthogonal**2, axis=0)
        squares[squares <= 1e-10 * initial_squares] = np.inf
        gains = (target @ orthogonal) ** 2 / squares / 2
        # Two columns may help only together, so the threshold to enter is low.
        if gains.max() < 1:
            break
        chosen.append(best := int((gains / costs).argmax()))
        column = orthogonal[:, best]
        orthogonal -= np.outer(column, column @ orthogonal) / squares[best]
    chosen.sort()
    while True:
        inverse = np.linalg.pinv(design[:, chosen])
        coefficients = inverse @ target
        gains = coefficients**2 / np.sum(inverse**2, axis=1) / 2 - costs[chosen]
        if not chosen or gains.min() > 0:
            return chosen, coefficients
        del chosen[gains.argmin()]
