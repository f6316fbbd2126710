"""The solver against the textbook's formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.terms.kriging import Solved, Track, solve_each
from forelearn.terms.motions import Excursion, Growth, Season, Slope, Walk
from forelearn.terms.prior import Prior

FLAT = 1e7


def made(seed):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(-1, 0, 30))
    prior = Prior([Walk(0, 2), Excursion(-1, 2, 0.1)], t, None)
    prior.logs = rng.normal(-1, 1, 3)
    track = Track(np.arange(30), rng.normal(size=30), rng.uniform(0.5, 2, 30), [(5, 9)])
    return t, prior, track


@given(st.integers(0, 1000))
def test_a_forecast_and_its_doubt_are_those_of_a_plain_gaussian_process(seed):
    t, prior, track = made(seed)
    (walk, fading, noise), every = prior.variances, np.append(t, 0.3)
    inside = (np.arange(31) >= 5) & (np.arange(31) < 9)
    plain = walk * (1 + np.minimum.outer(every, every)) + FLAT * (1 + np.outer(inside, inside))
    plain += fading * np.exp(-np.abs(every - every[:, None]) / 0.1)
    gain = np.linalg.solve(plain[:30, :30] + np.diag(noise * track.noise), plain[30, :30])

    [solved] = prior.solve([track])
    parts = zip((walk, fading), prior.motions, strict=True)
    across = sum(size * motion.between(every[30:], every) for size, motion in parts)
    rest = track.values - (solved.signal + np.diag(solved.noise)) @ solved.weights
    assert np.isclose(rest[-1] + across[0, :30] @ solved.weights, gain @ track.values, atol=1e-4)
    doubt = solved.uncertainty(across[:, :30], across[0, 30])
    assert np.isclose(doubt, plain[30, 30] - gain @ plain[30, :30], atol=1e-4)


@given(st.integers(0, 1000))
def test_no_nearby_variances_are_much_likelier_than_those_learned(seed):
    _, prior, track = made(seed)
    best, logs = prior.cost(prior.learn([track], 1e-9)), prior.logs
    for step in np.vstack([np.eye(3), -np.eye(3)]) * 0.3:
        prior.logs = logs + step
        assert prior.cost(prior.solve([track])) > best - 0.1


def test_a_slope_is_the_sum_of_a_rate_that_fades():
    steps = (np.arange(2000) + 0.5) / 2000
    rate = np.exp(-np.abs(steps - steps[:, None]) / 0.25)
    halfway = -2 * Slope(0, 1, 0.25).covariance(np.array(0.5))
    assert np.isclose(halfway, rate[:1000, :1000].sum() / rate.sum(), rtol=1e-4)


@pytest.mark.parametrize(
    "motion", [Walk(0, 1), Excursion(0, 1, 0.007), Slope(0, 1, 100.0), Growth(0, 1, 100.0, 0.6)]
)
def test_a_path_through_the_nearest_centres_is_the_sum_over_all_of_them(motion):
    rng = np.random.default_rng(0)
    centres, weights = np.sort(rng.uniform(-1, 0, 20)), rng.normal(size=(20, 3))
    t = np.append(rng.uniform(-2, 30, 50), [*centres, *rng.uniform(-1, 0, 50)])
    expected = motion.between(t, centres) @ weights
    np.testing.assert_allclose(motion.path(t, centres, weights), expected, atol=1e-9)


def test_a_season_repeats_and_fades():
    season, t = Season(0, 1, 0.25, True, 2.0), np.array([0.1, 0.35, 0.85, 0.225])
    *repeats, opposite = season.between(t, t[:1])[:, 0]
    np.testing.assert_allclose(repeats, np.exp(-np.array([0, 0.25, 0.75]) / 2))
    assert opposite < 0


def test_tracks_that_share_a_solution_keep_their_own_shocks():
    _, prior, track = made(0)
    steps = [np.zeros(30), 50.0 * (np.arange(30) > 20), np.zeros(30)]
    tracks = [Track(track.cells, track.values + step, track.noise) for step in steps]
    for solved, step in zip(solve_each(tracks, prior.signal(), 1.0), steps, strict=True):
        solved.find_shocks(1)
        assert solved.track.shocks == [(21, 30)] * bool(step.any())
        alone = Solved(solved.track, prior.signal(), 1.0)
        np.testing.assert_allclose(solved.weights, alone.weights, atol=1e-9)
