"""Notebooks and editors read signatures, which evaluates the annotations."""

import inspect

import pytest

from forelearn import load
from forelearn.bench.inside import Inside
from forelearn.foraging import live
from forelearn.results import read_results


@pytest.mark.parametrize(
    ("function", "returned"),
    [
        (load, "Prospective"),
        (live, "DataFrame"),
        (read_results, "DataFrame"),
        (Inside.plot_losses, "Figure"),
    ],
)
def test_a_signature_names_the_class_returned(function, returned):
    assert inspect.signature(function).return_annotation.__name__ == returned
