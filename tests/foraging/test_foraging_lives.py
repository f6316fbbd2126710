import tracemalloc

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forelearn.errors import InputError
from forelearn.foraging import live
from forelearn.foraging.actor_critic.agent import ActorCritic, ProspectiveTime, Retrospective
from forelearn.foraging.lives import SimulatedLives, summarise_lives
from forelearn.foraging.optimum import best_plan, camping_rate, optimal_rate, random_rate
from forelearn.foraging.planner.agent import Planner
from forelearn.foraging.references import Optimal, Random
from forelearn.foraging.world import World

ID = "forelearn/Foraging-v0"
NOISY = World(noise=0.5)
AGENTS = [
    Planner(),
    Random(),
    Retrospective(),
    ProspectiveTime(),
    ActorCritic(),
    ActorCritic(width=21),
]
every_agent = pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: type(agent).__name__)


@pytest.mark.parametrize(("patches", "best"), [((1, 5), 2.430016), ((1, 4), 2.4580096)])
def test_the_reference_rates_are_the_known_ones(patches, best):
    world = World(patches=patches)
    assert optimal_rate(world) == pytest.approx(best, abs=1e-9)
    assert camping_rate(world) == pytest.approx(1.242442, abs=5e-7)
    assert random_rate(world) == pytest.approx(0.354983, abs=5e-7)


@given(st.integers(1, 6), st.integers(2, 8), st.integers(0, 10**6))
def test_the_plan_earns_the_best_mean_of_any_loop_from_every_cell(cycle, length, seed):
    rng = np.random.default_rng(seed)
    payouts = rng.normal(size=(cycle, length)) * (rng.random((cycle, length)) < 0.4)
    plan = best_plan(payouts)

    cells = np.arange(length)
    totals, means = np.where(np.eye(length), 0, -np.inf), []
    for t in range(cycle * length):
        totals = np.array([totals[max(x - 1, 0) : x + 2].max(axis=0) for x in cells])
        totals += payouts[t % cycle, :, None]
        if (t + 1) % cycle == 0:
            means.append(totals.diagonal().max() / (t + 1))
    assert plan.rate == pytest.approx(max(means))

    for t in range(cycle * 3 * length):
        if t % cycle == 0:
            earned = np.zeros(length)
        cells = np.clip(cells + np.array([0, -1, 1])[plan.actions[t % cycle, cells]], 0, length - 1)
        earned += payouts[t % cycle, cells]
    assert earned / cycle == pytest.approx(plan.rate)


@pytest.mark.parametrize("world", [NOISY, World(length=30, patches=(0, 25, 27), switch_every=3)])
def test_the_optimal_agent_has_no_regret_and_no_prospective_gap(world):
    lives, _ = summarise_lives(Optimal(), world, 1234, [0, 1])
    assert lives.step.max() == 1234
    assert lives[["regret", "prospective_gap"]].to_numpy() == pytest.approx(0, abs=1e-9)


def test_the_random_agent_earns_the_computed_rate_in_windows_that_grow_to_1000():
    lives, _ = summarise_lives(Random(), World(), 20_000, range(20))
    steps = lives.step.unique()
    assert list(steps[:5]) == [20, 40, 60, 80, 100]
    assert list(steps[-10:]) == list(range(11_000, 20_001, 1000))
    late = lives[lives.step > 5000]
    assert late.reward_rate.mean() == pytest.approx(0.354983, abs=0.015)
    assert late.prospective_gap.mean() == pytest.approx(2.430016 - 0.354983, abs=0.04)


@every_agent
def test_the_summaries_describe_the_life_that_gymnasium_gives(agent):
    life = live(gymnasium.make(ID, noise=0.5), agent, steps=450, seed=3)
    lives, actions = summarise_lives(agent, NOISY, 450, [3])
    pd.testing.assert_frame_equal(actions.drop(columns="seed"), life[-100:].reset_index(drop=True))

    expected = 10 * 0.6 ** (life.t % 10) * (life.position == np.where(life.t % 20 < 10, 1, 5))
    best = 10 * 0.6 ** (life.t % 10) * (life.t % 10 < 7)
    for start, row in zip([0, *lives.step], lives.itertuples(), strict=False):
        assert row.reward_rate == pytest.approx(expected[start : row.step].mean())
        assert row.gap == pytest.approx(2.430016 - row.reward_rate)
        assert row.regret == pytest.approx((best - expected)[: row.step].sum())


@every_agent
def test_evaluating_a_policy_leaves_the_life_unchanged(agent, monkeypatch):
    lives, actions = summarise_lives(agent, NOISY, 400, [0, 1])
    monkeypatch.setattr(SimulatedLives, "prospective_gap", lambda self, policy: np.zeros(2))
    unwatched, same_actions = summarise_lives(agent, NOISY, 400, [0, 1])
    pd.testing.assert_frame_equal(actions, same_actions, check_exact=True)
    assert lives.regret.equals(unwatched.regret)
    assert lives.prospective_gap.any()


@every_agent
def test_a_life_is_the_same_beside_any_other_seeds(agent):
    steps = 20_000 if isinstance(agent, ActorCritic) else 300
    together = summarise_lives(agent, NOISY, steps, range(5))
    shards = [summarise_lives(agent, NOISY, steps, seeds) for seeds in ([0], [1, 2, 3], [4])]
    for whole, parts in zip(together, zip(*shards, strict=True), strict=True):
        pd.testing.assert_frame_equal(whole, pd.concat(parts, ignore_index=True), check_exact=True)
    assert together[0].groupby("seed").regret.last().is_unique


def test_memory_does_not_grow_with_the_length_of_a_life():
    def peak(steps):
        tracemalloc.start()
        summarise_lives(Retrospective(), World(), steps, range(10))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(100)
    # One byte for each of the million extra steps would be too much.
    assert peak(110_000) - peak(10_000) < 1_000_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"agent": "oracle"}, "planner"),
        ({"steps": 0}, "steps"),
        ({"steps": 2.5}, "steps"),
        ({"seed": -1}, "seed"),
        ({"steps": 500_001}, "max_episode_steps"),
    ],
)
def test_an_impossible_life_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        live(gymnasium.make(ID), **arguments)
