"""What is left after f: mistakes, and the size and shape of the noise."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from forelearn.rows import Array
from forelearn.terms import priors
from forelearn.terms.latent import short_term_variance
from forelearn.terms.likelihoods import Gaussian, Numeric
from forelearn.terms.model import Latent
from forelearn.terms.proposals import Catalogue
from forelearn.terms.solver import Solver


def mistakes(points, y, categorical):
    return np.zeros(0, dtype=int)


def noise_model(latent: Latent, solver: Solver, catalogue: Catalogue):
    likelihood, series = solver.likelihood, solver.points.series
    noise = np.exp(solver.noise + np.vstack([solver.noise_factors, 0 * solver.noise]))
    if not isinstance(likelihood, Gaussian):
        return replace(likelihood, smearing=solver.y.sum() / np.exp(solver.lasting).sum()), noise, None
    variance = noise[series, 0] + short_term_variance(latent, solver)
    variance += sum(block.lasting_variance for block in solver.blocks)
    residuals = np.sort((solver.y - solver.lasting)[:, 0] / np.sqrt(variance))
    n = len(residuals)
    edges = np.unique(np.round(ndtr(np.linspace(-4, 4, 25)) * n).astype(int).tolist() + [0, n])
    shares = np.diff(edges) / n
    means = np.add.reduceat(residuals, edges[:-1]) / np.diff(edges)
    normal = ndtri(shares.cumsum() - shares / 2)
    return replace(likelihood, residuals=normal + (means - normal) * n / (n + 30), shares=shares), noise, None


def unknown_effects(latent: Latent, catalogue: Catalogue) -> Array:
    return np.zeros(catalogue.points.X.shape[1])
