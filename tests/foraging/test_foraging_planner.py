import gymnasium
import numpy as np
import pytest
from foraging.final_scores import final_gap
from hypothesis import given, settings
from hypothesis import strategies as st

from forelearn.foraging import live
from forelearn.foraging.lives import summarise_lives
from forelearn.foraging.optimum import best_plan, optimal_rate
from forelearn.foraging.planner.agent import Planner
from forelearn.foraging.planner.cycle import find_cycle
from forelearn.foraging.world import World


class Track(gymnasium.Env):
    """A track that pays from any table and has no `World` to be read."""

    def __init__(self, payouts):
        self.observation_space = gymnasium.spaces.Discrete(payouts.shape[1])
        self._payouts = payouts

    def reset(self, seed=None):
        self._t, self._x = -1, 1
        return self._x, {}

    def step(self, action):
        self._t += 1
        self._x = min(max(self._x + [0, -1, 1][action], 0), self.observation_space.n - 1)
        return self._x, self._payouts[self._t % len(self._payouts), self._x], False, False, {}


@pytest.mark.parametrize("patches", [(1, 5), (1, 4), (5, 1)])
def test_it_is_optimal_for_good_within_100_steps_and_loses_under_200(patches):
    world = World(patches=patches)
    life = live(gymnasium.make("forelearn/Foraging-v0", patches=patches), steps=3000)
    assert life.reward[100:].to_numpy().reshape(-1, 20).mean(axis=1) == pytest.approx(
        optimal_rate(world)
    )
    assert 3000 * optimal_rate(world) - life.reward.sum() <= 200


@st.composite
def worlds(draw):
    length = draw(st.integers(2, 15))
    return World(
        length=length,
        patches=draw(st.lists(st.integers(0, length - 1), min_size=2, max_size=3, unique=True)),
        switch_every=draw(st.integers(1, 40)),
        peak=draw(st.sampled_from([1e-6, 1, 10, 1e6])),
        decay=draw(st.sampled_from([0, 0.3, 0.6, 0.8, 0.95, 1])),
    )


@settings(max_examples=15)
@given(worlds())
def test_one_setting_finds_the_optimal_plan_in_any_world(world):
    assert abs(final_gap(Planner(), world, 3000)) <= 1e-9 * world.peak


@pytest.mark.parametrize(
    "world",
    [
        # Many empty looks at a cell are no evidence against the delays that they did not test.
        World(length=2, patches=(0, 1), switch_every=39, decay=0.8),
        # A reward that equals its bonus is still news.
        World(length=3, patches=(0, 2, 1), switch_every=23, decay=0),
    ],
)
def test_it_leaves_no_patch_unfound(world):
    assert final_gap(Planner(), world, 1000) == pytest.approx(0, abs=1e-9)


def test_its_median_regret_under_noise_is_at_most_400():
    lives, _ = summarise_lives(Planner(), World(noise=1), 3000, range(20))
    assert lives[lives.step == 3000].regret.median() <= 400


@pytest.mark.parametrize(
    "second_patch",
    [30 * 0.6 ** np.arange(10), 3 * 0.6 ** np.arange(10), np.arange(10.0), np.full(10, 4.0)],
    ids=["richer", "poorer", "rising", "flat"],
)
def test_it_learns_patches_unlike_its_start_patch_from_position_and_reward_alone(second_patch):
    payouts = World().payouts.copy()
    payouts[10:, 5] = second_patch
    payouts = np.roll(payouts, 7, axis=0)
    life = live(Track(payouts), steps=1000)
    assert life.reward[-200:].mean() == pytest.approx(best_plan(payouts).rate)


def test_a_cycle_is_found_in_noise_and_none_in_noise_alone():
    t, rng = np.arange(150), np.random.default_rng(0)
    for noise in rng.normal(size=(20, 150)):
        assert find_cycle(t, noise, 1, 1000) == 1
        assert find_cycle(t, noise + 10 * 0.6 ** (t % 37), 1, 1000) == 37
