import math

import numpy as np
import pytest
from sklearn.datasets import load_digits

from forelearn.processes.cycle_drift import CycleWithDrift
from forelearn.processes.digits import DigitCycle
from forelearn.processes.random_switch import RandomSwitch
from forelearn.processes.sampling import Homogeneous
from forelearn.processes.superposed import Superposed


def test_superposed_flips_while_the_waves_sum_below_zero():
    rows = Superposed(periods=(6, 25), steps=300).rows(Homogeneous(), 0)
    waves = [sum(math.sin(math.tau * (t + 0.5) / p) for p in (6, 25)) for t in range(300)]
    np.testing.assert_array_equal(rows.y, (rows.X[:, 0] > 0) ^ (np.array(waves) < 0))


def test_a_known_rule_reaches_the_bayes_risk_of_a_cycle_with_drift():
    process = CycleWithDrift(period=30, steps=600)
    rows = process.rows(Homogeneous(), 0)
    np.testing.assert_array_equal(rows.y, (rows.X[:, 0] < rows.t / 10) ^ (rows.t % 30 >= 15))
    assert process.bayes_risk() == pytest.approx(0)


def test_random_switches_come_at_the_stated_rate_and_cannot_be_foreseen():
    process = RandomSwitch(switch=0.05, steps=20_000)
    rows = process.rows(Homogeneous(), 0)
    task = rows.y ^ (rows.X[:, 0] > 0)
    assert np.mean(np.diff(task) != 0) == pytest.approx(0.05, abs=0.005)
    assert process.bayes_risk() == pytest.approx(0.5)


def test_digit_labels_shift_with_the_task_and_later_images_are_new():
    rows = DigitCycle(period=6, n_tasks=3, unseen_from=900, steps=1800).rows(Homogeneous(), 0)
    pixels, digits = load_digits(return_X_y=True)
    digit_of = {image.tobytes(): digit for image, digit in zip(pixels / 16, digits, strict=True)}
    images = [image.tobytes() for image in rows.X]
    shown = np.array([digit_of[image] for image in images])
    np.testing.assert_array_equal(rows.y, (shown + rows.t % 6 // 2) % 10)
    assert not set(images[:900]) & set(images[900:])
