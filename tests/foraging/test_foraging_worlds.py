"""Worlds other than the paper's track, and agents from outside."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest
from foraging.final_scores import final_gap
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from forelearn.contracts import check_agent
from forelearn.errors import InputError
from forelearn.foraging import (
    Agent,
    Grid,
    GymAgent,
    Habitat,
    Optimal,
    Patch,
    Planner,
    Policy,
    Random,
    World,
    live,
    summarise_lives,
)
from forelearn.foraging.habitat import grid_moves
from forelearn.foraging.optimum import best_plan, optimal_rate, random_rate
from forelearn.foraging.ppo import Ppo

ID = "forelearn/Foraging-v0"


@given(st.integers(1, 4), st.integers(2, 3), st.integers(1, 3), st.integers(0, 10**6))
def test_the_plan_on_a_grid_earns_the_best_mean_of_any_loop(cycle, rows, columns, seed):
    rng, cells, moves = np.random.default_rng(seed), rows * columns, grid_moves(columns, rows)
    payouts = rng.normal(size=(cycle, cells)) * (rng.random((cycle, cells)) < 0.5)
    means = []
    for start in range(cells):
        totals = {start: 0.0}
        for t in range(cycle * cells):
            steps = [
                (total + payouts[t % cycle, to], to)
                for x, total in totals.items()
                for to in moves[x]
            ]
            totals = {to: total for total, to in sorted(steps)}
            if (t + 1) % cycle == 0:
                means.append(totals[start] / (t + 1))
    plan = best_plan(payouts, moves)
    assert plan.rate == pytest.approx(max(means))

    positions, earned = np.arange(cells), []
    for t in range(cycle * 200):
        positions = moves[positions, plan.actions[t % cycle, positions]]
        earned.append(payouts[t % cycle, positions])
    assert np.mean(earned[-cycle * 60 :], axis=0) == pytest.approx(plan.rate, abs=1e-9)


@dataclass
class Ring(Habitat):
    """A reward runs one way round three cells."""

    moves = np.array([[0, 1], [1, 2], [2, 0]])
    payouts = np.array([[0, 0, 1.0], [1, 0, 0], [0, 1, 0]])


def test_a_world_of_your_own_has_a_computed_optimum():
    assert (optimal_rate(Ring()), random_rate(Ring())) == pytest.approx((1, 1 / 3))
    assert final_gap(Planner(), Ring(), 300) == pytest.approx(0)


def test_a_world_that_breaks_the_contract_is_named():
    class Islands(Ring):
        moves = np.array([[0, 1], [1, 0], [2, 2]])

    with pytest.raises(InputError, match="world Islands must give `moves` that lead"):
        summarise_lives(Random(), Islands(), 10, [0])
    with pytest.raises(ValueError, match="off the 4 x 4 grid"):
        Grid(patches=[Patch(cell=(4, 0))])
    with pytest.raises(ValueError, match="above a limit"):
        Grid(patches=[Patch(cell=(0, 0), period=period) for period in (9973, 9967)])


def test_a_grid_is_an_environment_whose_patches_keep_their_schedules():
    patch = Patch(cell=(1, 1), period=5, first=1, lasts=2, peak=8, decay=0.5)
    env = gymnasium.make(ID, world=Grid(rows=2, columns=3, patches=[patch]), render_mode="ansi")
    check_env(env.unwrapped)
    env.reset()
    steps = [env.step(action)[:2] for action in [4, 2, 4, 0, 0, 0, 0, 3]]
    assert steps == [(3, 0), (4, 8), (4, 4), (4, 0), (4, 0), (4, 0), (4, 8), (1, 0)]
    assert env.render().startswith("|. @ .|\n|. * .|")


@st.composite
def grids(draw):
    rows, columns = draw(st.integers(1, 4)), draw(st.integers(2, 4))
    cells = st.tuples(st.integers(0, rows - 1), st.integers(0, columns - 1))
    patches = st.builds(
        Patch,
        cell=cells,
        period=st.sampled_from([6, 10, 15]),
        first=st.integers(0, 14),
        lasts=st.integers(1, 5),
        peak=st.sampled_from([1, 3, 10]),
        decay=st.sampled_from([0.5, 1]),
    )
    patches = st.lists(patches, min_size=1, max_size=3)
    return Grid(rows=rows, columns=columns, birthplace=draw(cells), patches=draw(patches))


@settings(max_examples=15)
@given(grids())
def test_the_general_strategy_finds_the_optimal_plan_on_any_grid(world):
    for agent, steps in (Optimal(), 100), (Planner(survey=True), 2000):
        assert final_gap(agent, world, steps) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_planner_leaves_a_home_that_does_not_pay(noise):
    patches = [Patch(cell=(0, 2)), Patch(cell=(0, 5), period=30, first=8)]
    world = Grid(rows=1, columns=6, patches=patches, noise=noise)
    assert final_gap(Planner(), world, 2000) <= 0.1 * optimal_rate(world)


class Counting(Policy):
    """Keeps what it observes, and leaves `frozen` alone."""

    def __init__(self, action):
        self.action, self.observed = action, 0

    def act(self, t, positions, uniforms):
        return self.action(self.observed, len(positions))

    def observe(self, t, actions, positions, rewards):
        self.observed += 1


@dataclass
class Mine(Agent):
    action: object = lambda observed, lives: np.full(lives, observed % 7 % 3)
    fraction: float = 1

    def live(self, lives):
        policy = Counting(self.action)
        policy.lives = lives
        lives.follow(policy, int(self.fraction * lives.steps))


def test_a_policy_learns_nothing_from_its_evaluation_by_default():
    _, actions = summarise_lives(Mine(), World(), 300, [0])
    assert actions.action.tolist() == (actions.t % 7 % 3).tolist()


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        (Mine(lambda observed, lives: np.full(lives, -1)), "from 0 to 2"),
        (Mine(lambda observed, lives: np.full(lives, 3)), "from 0 to 2"),
        (Mine(lambda observed, lives: np.full(lives, 1.5)), "whole number"),
        (Mine(lambda observed, lives: np.zeros((lives, 1), int)), "each of its 1 lives"),
        (Mine(fraction=0.5), "all 100 steps, but stopped at 50"),
    ],
)
def test_an_agent_that_breaks_the_contract_is_named(agent, expected):
    with pytest.raises(InputError, match=f"agent Mine must .*{expected}"):
        summarise_lives(agent, World(), 100, [0])
    with pytest.raises(InputError, match=f"agent Mine must .*{expected}"):
        live(gymnasium.make(ID), agent, 100)


class Wanderer(GymAgent):
    def learn(self, env, seed):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        while True:
            env.step(env.action_space.sample())


def test_a_gymnasium_agent_lives_the_life_that_the_environment_would_give():
    env = gymnasium.make(ID, world=Grid())
    env.reset()
    env.action_space.seed(4)
    expected = [env.step(env.action_space.sample())[:2] for _ in range(60)]
    lives, actions = summarise_lives(Wanderer(), Grid(), 60, [3, 4])
    assert list(zip(actions.position, actions.reward, strict=True))[60:] == expected
    assert lives.prospective_gap.isna().all()


@pytest.mark.parametrize("agent", [Planner(), Random(), Optimal(), Mine(), Wanderer()])
def test_agents_keep_the_contract(agent):
    check_agent(agent)


def test_the_contract_catches_an_agent_that_ignores_its_seed():
    rng = np.random.default_rng(0)
    with pytest.raises(AssertionError, match="a seed fixes the life"):
        check_agent(Mine(lambda observed, lives: rng.integers(3, size=lives)))


def test_ppo_learns_to_reach_a_patch_that_always_pays():
    pytest.importorskip("stable_baselines3")
    world = Grid(rows=2, columns=2, patches=[Patch(cell=(1, 1), period=1)])
    lives, _ = summarise_lives(Ppo(time_features=2), world, 700, [0])
    assert lives.prospective_gap.iloc[-1] == 0
