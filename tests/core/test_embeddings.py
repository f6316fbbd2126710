import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from forelearn.embeddings.fourier import Fourier
from forelearn.embeddings.monomial import Monomial
from forelearn.embeddings.none import NoTime
from forelearn.embeddings.scaled import Scaled


def test_fourier_follows_its_formula():
    expected = [f(math.pi * 7 / i) for f in (math.sin, math.cos) for i in range(1, 26)]
    assert_allclose(
        Fourier().transform(np.ones((1, 1)), np.array([7])), [[1, *expected]], atol=1e-9
    )


def test_fourier_has_no_rounding_noise_for_trees_to_split_on():
    t = np.arange(100) + 10**9
    features = Fourier().transform(np.empty((100, 0)), t)
    assert_array_equal(features[:, 0], 0)
    assert_array_equal(features[:50, 24], features[50:, 24])


def test_monomials_are_scaled_on_the_past():
    fitted = Monomial().fit(np.zeros((2, 0)), np.zeros(2), np.array([10, 20]))
    assert_allclose(fitted.transform(np.zeros((1, 0)), np.array([30])), [[2, 4, 8, 16]])


def test_inputs_are_scaled_and_filled_from_the_past():
    past = np.array([[2, 5, np.nan], [4, 5, np.nan], [np.nan, 5, np.nan]])
    fitted = Scaled(NoTime(), fill_missing=True).fit(past, np.zeros(3), np.arange(3))
    future = np.array([[6, 6, 1], [np.nan] * 3])
    assert_allclose(fitted.transform(future, np.arange(2)), [[2, 1, 1], [0.5, 0, 0]])
