"""The pieces of the search, each against an independent answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm_frechet
from scipy.stats import multivariate_t

from forelearn.embeddings.flow.affine import Flow, inverse_flow, sensitivities
from forelearn.embeddings.flow.class_densities import ClassDensities
from forelearn.embeddings.flow.motions import Frame, Mixture
from forelearn.embeddings.flow.movements import movements
from forelearn.embeddings.flow.paths import Path, select_path
from forelearn.embeddings.flow.rule import Rule, Target
from forelearn.embeddings.flow.screening import demeaned_cosines, informative_columns, pair_spectrum
from forelearn.embeddings.flow.sparsity import standard_basis, stepwise

seeds = st.integers(0, 2**32 - 1)
quick = settings(max_examples=15, deadline=None, derandomize=True)


def random_flow(seed):
    """Most entries are zero, so that many generators cannot be diagonalised."""
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 4)
    generator = rng.normal(size=(d, d + 1)) * 2 * (rng.random((d, d + 1)) < 0.5)
    return generator, rng.uniform(-1, 1, 5), rng.normal(size=(5, d))


@quick
@given(seeds)
def test_undoing_reverses_the_differential_equation(seed):
    generator, s, starts = random_flow(seed)

    def velocity(_, x):
        return generator @ np.append(x, 1)

    ends = [
        solve_ivp(velocity, (0, each), start, rtol=1e-10, atol=1e-12).y[:, -1]
        for each, start in zip(s, starts, strict=True)
    ]
    np.testing.assert_allclose(inverse_flow(generator, s, np.array(ends)), starts, atol=1e-6)


@quick
@given(seeds)
def test_sensitivities_are_the_frechet_derivative(seed):
    generator, s, x = random_flow(seed)
    d, s = x.shape[1], np.array([0.5, -0.5])
    points = np.column_stack([inverse_flow(generator, s, x[:2]), np.ones(2)])
    got = np.einsum("npij,nj->npi", sensitivities(generator, s, standard_basis(d)), points)
    for n, p in np.ndindex(got.shape[:2]):
        G, direction = (
            np.vstack([each, np.zeros(d + 1)]) for each in (generator, standard_basis(d)[p])
        )
        exact = expm_frechet(-s[n] * G, -s[n] * direction)[1] @ np.append(x[n], 1)
        np.testing.assert_allclose(got[n, p], exact[:-1], atol=0.03 * (1 + np.abs(exact).max()))


@pytest.mark.parametrize("kind", ["numbers", "classes", "densities"])
def test_an_objectives_gradient_is_that_of_its_loss(kind):
    rng = np.random.default_rng(0)
    s = np.repeat([-0.5, -0.1, 0.2, 0.4], 100)
    x = rng.normal(size=(400, 2)) * [1, 0.5]
    z = (rng.logistic(3 * x[:, :1] * x[:, 1:] + 3 * s[:, None] * x[:, :1]) > 0) * 1.0
    generator = rng.normal(size=(2, 3)) / 3
    u = inverse_flow(generator, s, x)
    if kind == "densities":
        objective = ClassDensities(np.hstack([z, 1 - z]), u, 1)
    else:
        objective = Rule(Target(z, kind == "classes", np.ones((400, 1)), []), u)

    def loss(at):
        return [objective.fit(inverse_flow(at, s, x), -s * np.trace(at)) for _ in range(25)][-1]

    differences = [
        (loss(generator + h) - loss(generator - h)) / 2e-3 for h in 1e-3 * standard_basis(2)
    ]
    loss(generator)
    gradient, _ = objective.derivatives(sensitivities(generator, s[::100], standard_basis(2))[None])
    np.testing.assert_allclose(gradient, differences, atol=0.05 * np.abs(differences).max())


@pytest.mark.parametrize(
    ("shape", "curve"),
    [
        ("goes on", lambda t: 3 * t),
        ("slows", lambda t: -np.exp(-3 * t)),
        ("has stopped", lambda t: np.minimum(t, 0.125)),
        ("speeds up", lambda t: (t + 0.7) ** 2),
        ("swings", lambda t: np.sin(11 * t + 1)),
        ("changed pace", lambda t: -np.abs(t - 0.125)),
    ],
)
def test_a_path_is_named_and_carried_on(shape, curve):
    knots, t = np.linspace(-0.5, 0.5, 25), np.linspace(-0.5, 0.5, 500)
    free = Path("wanders", knots=knots, walk=curve(knots))
    path, size, _ = select_path(t, free, np.zeros(24), np.eye(24) * 3000 / np.ptp(free.walk) ** 2)
    assert path.shape == shape
    rise = size * np.diff(path(np.array([0.5, 0.7])))
    assert rise == pytest.approx(curve(0.7) - curve(0.5), abs=0.08 * np.ptp(free.walk))


def test_most_random_walks_are_not_taken_for_a_course():
    rng, knots = np.random.default_rng(0), np.linspace(-0.5, 0.5, 25)
    walks = [Path("wanders", knots=knots, walk=rng.normal(size=25).cumsum()) for _ in range(40)]
    shapes = [select_path(knots, each, np.zeros(24), 100 * np.eye(24))[0].shape for each in walks]
    assert shapes.count("wanders") >= 34


def test_stepwise_selection_finds_a_sparse_truth():
    design = np.random.default_rng(0).normal(size=(8, 10)) * 10
    chosen, sizes = stepwise(design, design[:, [2, 7]] @ [1, -2], np.full(10, 4.5))
    assert chosen == [2, 7]
    assert sizes == pytest.approx([1, -2])


def test_a_mixture_of_one_is_students_t_widened_by_the_errors():
    rng = np.random.default_rng(0)
    u, mixture = (
        rng.normal(size=(6, 2)),
        Mixture(np.ones(1), np.ones((1, 2)), 2 * np.eye(2)[None], 7.0),
    )
    errors = np.broadcast_to([[[0.5, 1]], [[-0.5, -1]]], (2, 6, 2))
    exact = multivariate_t([1, 1], np.diag([0.25 + 0.25, 0.25 + 1]), df=7).logpdf(u)
    assert np.ptp(mixture.log_density(u, errors) - exact) < 1e-12


def test_the_smooth_test_holds_its_level():
    rng, t = np.random.default_rng(0), np.arange(400.0)
    spectra = [
        pair_spectrum(demeaned_cosines(rng.normal(size=(400, 3)), t), rng.normal(size=(400, 1)), t)
        for _ in range(200)
    ]
    assert np.mean([each.evidence(1).max() > -np.log(0.05) for each in spectra]) <= 0.07


def test_screening_finds_a_pair_that_predicts_nothing_alone_and_skips_a_column_that_only_drifts():
    rng, t = np.random.default_rng(0), np.arange(1500.0)
    x = rng.normal(size=(1500, 8)) + np.outer(t / 200, np.eye(8)[7])
    z = np.sign(x[:, [2]] * x[:, [5]]) * np.cos(t / 500)[:, None]
    columns, changing = informative_columns(x, z, t)
    assert sorted(columns) == [2, 5]
    assert changing.all()


def test_movements_are_in_the_users_units():
    frame = Frame(np.array([4, 1, 2, 0]), np.zeros(4), np.array([2.0, 2, 5, 10]), 0.0, 100.0)
    generator = np.zeros((4, 5))
    generator[0, 1], generator[1, 0], generator[2, 4], generator[3, 2] = np.pi, -np.pi, 4, 3
    got = {(m.kind, *m.columns): m.rate for m in movements(Flow(generator, Path()), frame)}
    assert got == pytest.approx({("turns", 1, 4): 1.8, ("slides", 2): 0.2, ("shears", 0, 2): 0.06})
