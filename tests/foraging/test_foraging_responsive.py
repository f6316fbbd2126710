"""Worlds in which moves slip, patches deplete and rewards are noisy."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import pandas as pd
import pytest
from foraging.final_scores import final_gap
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from workflow_driver import read

from forelearn.errors import InputError
from forelearn.foraging import (
    ActorCritic,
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
from forelearn.foraging.optimum import optimal_rate, random_rate

ID = "forelearn/Foraging-v0"
ALL_THREE = {"slip": 0.2, "regrowth": 6, "depletion": 0.5, "noise": 0.5}


def test_a_patch_depletes_while_the_forager_stays_and_regrows_while_it_is_away():
    patch = Patch(cell=(0, 0), period=1, peak=8)
    world = Grid(rows=1, columns=2, patches=[patch], regrowth=4, depletion=0.5)
    env = gymnasium.make(ID, world=world)
    env.reset()
    rewards = [env.step(action)[1] for action in [0, 0, 0, 2, 1, 2, 0, 0, 1, 2, 0, 0, 0, 0, 1]]
    assert rewards == [8, 4, 0, 0, 2, 0, 0, 0, 6, 0, 0, 0, 0, 0, 8]


def test_moves_slip_as_often_as_stated_and_staying_never_does():
    env, ends = gymnasium.make(ID, slip=0.3), []
    check_env(env.unwrapped)
    for seed in range(2000):
        env.reset(seed=seed)
        ends.append((env.step(0)[0], env.step(2)[0]))
    assert np.bincount(np.ravel(ends)) / 2000 == pytest.approx([0.1, 1.1, 0.8], abs=0.025)


def test_the_vector_environment_is_gymnasiums():
    envs = [
        gymnasium.make_vec(ID, 3, mode, max_episode_steps=30, **ALL_THREE)
        for mode in ("vector_entry_point", "sync")
    ]
    for env in envs:
        env.reset(seed=4)
    for actions in np.random.default_rng(0).integers(3, size=(70, 3)):
        ours, theirs = (env.step(actions)[:2] for env in envs)
        np.testing.assert_allclose(ours, theirs)


def linear_programme(world):
    """Return the best rate over the frequencies of (state, action), from the rules as written."""
    full, patches = world.regrowth or 1, world.patch_cells
    consumption, n_actions = (
        max(1, round(world.depletion * full)) * bool(world.regrowth),
        world.moves.shape[1],
    )
    states, entries, rewards = [(0, world.start, (full,) * len(patches))], [], []
    for phase, cell, stocks in states:
        for action in range(n_actions):
            executed = np.eye(n_actions)[action]
            executed = (1 - world.slip) * executed + world.slip / n_actions if action else executed
            rewards.append(0)
            for to, probability in zip(world.moves[cell], executed, strict=True):
                left = dict(zip(patches, stocks, strict=True))
                rewards[-1] += probability * world.payouts[phase, to] * left.get(to, 0) / full
                grown = (
                    max(n - consumption, 0) if p == to else min(n + 1, full)
                    for p, n in left.items()
                )
                later = ((phase + 1) % world.cycle, to, tuple(grown))
                if later not in states:
                    states.append(later)
                entries.append((states.index(later), len(rewards) - 1, probability))
    flows = np.vstack([-np.eye(len(states)).repeat(n_actions, axis=1), np.ones(len(rewards))])
    for row, column, probability in entries:
        flows[row, column] += probability
    return -linprog(-np.array(rewards), A_eq=flows, b_eq=np.eye(len(flows))[-1]).fun


@settings(max_examples=25)
@given(
    st.sampled_from([(1, 4), (2, 2)]),
    st.lists(st.integers(1, 3), min_size=2, max_size=2),
    st.sampled_from([0, 0.3, 1]),
    st.integers(0, 3),
    st.sampled_from([0.3, 1]),
)
def test_the_optimum_is_that_of_a_linear_programme(shape, periods, slip, regrowth, depletion):
    cells = (0, 0), (shape[0] - 1, shape[1] - 1)
    patches = [Patch(cell=c, period=p, peak=2 + p) for c, p in zip(cells, periods, strict=True)]
    rates = {"slip": slip, "regrowth": regrowth, "depletion": depletion}
    world = Grid(rows=shape[0], columns=shape[1], patches=patches, **rates)
    assert optimal_rate(world) == pytest.approx(linear_programme(world), abs=1e-6)


def test_the_optimum_allows_any_number_of_actions():
    class FullyConnected(Habitat):
        moves = (np.arange(9)[:, None] + np.arange(9)) % 9
        payouts = np.eye(9)[[2, 7]]
        slip = 0.3

    assert optimal_rate(FullyConnected()) == pytest.approx(linear_programme(FullyConnected()))


@pytest.mark.parametrize("agent", [Planner(), Random(), Optimal(), ActorCritic()], ids=type)
def test_every_agent_lives_the_life_that_gymnasium_gives(agent):
    life = live(gymnasium.make(ID, **ALL_THREE), agent, steps=450, seed=3)
    _, actions = summarise_lives(agent, World(**ALL_THREE), 450, [2, 3])
    simulated = actions[actions.seed == 3].drop(columns="seed").reset_index(drop=True)
    pd.testing.assert_frame_equal(simulated, life[-100:].reset_index(drop=True))


@pytest.mark.parametrize(("agent", "rate"), [(Optimal(), optimal_rate), (Random(), random_rate)])
def test_the_scores_agree_with_the_rewards_that_are_lived(agent, rate):
    world = World(**ALL_THREE)
    lives, _ = summarise_lives(agent, world, 4000, range(20))
    late, gap = lives[lives.step > 1000], optimal_rate(world) - rate(world)
    assert late.gap.mean() == pytest.approx(gap, abs=0.02)
    assert late.prospective_gap.mean() == pytest.approx(gap, abs=0.02)
    assert lives[lives.step == 4000].regret.mean() / 4000 == pytest.approx(gap, abs=0.02)


def test_a_world_with_a_step_of_its_own_is_refused():
    class Halved(World):
        def step(self, t, positions, actions):
            moved, rewards = super().step(t, positions, actions)
            return moved, rewards / 2

    with pytest.raises(InputError, match="world Halved must give no `step` of its own"):
        summarise_lives(Random(), Halved(), 10, [0])
    with pytest.raises(InputError, match="no `step` of its own"):
        gymnasium.make(ID, world=Halved())


PATCHES = [
    Patch(cell=(0, 3), period=12, lasts=4),
    Patch(cell=(2, 1), period=30, first=7, peak=15, decay=0.8),
    Patch(cell=(1, 0), period=10, lasts=1, peak=6),
]


@pytest.mark.parametrize("rates", [{"slip": 0.3}, {"noise": 1}, {"regrowth": 7}, ALL_THREE])
@pytest.mark.parametrize("kind", ["grid", "track"])
def test_the_planner_learns_each_kind_of_world(kind, rates):
    world = Grid(rows=3, patches=PATCHES, **rates) if kind == "grid" else World(**rates)
    assert final_gap(Planner(), world, 3000) <= 0.05 * optimal_rate(world)


class Leaving(Policy):
    """The optimal rule on the paper's track: leave a patch when its reward has nearly run out."""

    goal = 1

    def act(self, t, positions, uniforms):
        return np.sign(self.goal - positions) % 3 * 2 % 3

    def observe(self, t, actions, positions, rewards):
        if 0 < rewards[0] < 0.5:
            self.goal = 6 - self.goal


class Improving(Leaving):
    """It camps until it has learned from 40 steps."""

    updates = 0

    def act(self, t, positions, uniforms):
        return super().act(t, positions, uniforms) * (self.updates >= 40)

    def learn(self, t, actions, positions, rewards):
        self.updates += 1


@dataclass
class Following(Agent):
    policy: type

    def live(self, lives):
        lives.follow(self.policy(), lives.steps)


class GymLeaving(GymAgent):
    goal = 1

    def learn(self, env, seed):
        position, _ = env.reset()
        while True:
            position = env.step(self.act(position, None))[0]

    def act(self, observation, t):
        return np.sign(self.goal - observation) % 3 * 2 % 3

    def observe(self, action, observation, reward, t):
        if 0 < reward < 0.5:
            self.goal = 6 - self.goal


@pytest.mark.parametrize("agent", [Following(Leaving), GymLeaving()])
def test_a_frozen_rule_keeps_its_memory(agent):
    lives, _ = summarise_lives(agent, World(), 200, [0])
    assert lives[["gap", "prospective_gap"]].to_numpy() == pytest.approx(0, abs=1e-9)


def test_a_frozen_policy_does_not_learn():
    lives, _ = summarise_lives(Following(Improving), World(), 200, [0])
    assert lives.prospective_gap.iloc[[0, -1]].tolist() == pytest.approx([1.187574, 0], abs=1e-6)


@pytest.mark.parametrize(("period", "regrowth"), [(10, 9), (300, 0)])
def test_the_planner_tells_a_depleted_patch_from_a_long_period(period, regrowth):
    patch = Patch(cell=(0, 0), period=period, lasts=5, decay=0.3)
    world = Grid(rows=2, columns=2, patches=[patch], regrowth=regrowth, depletion=0.4)
    assert final_gap(Planner(), world, 3000) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("world: {regrowth: 100000}", "`regrowth` from 0 to 200"),
        ("world: {length: 9, patches: [0, 2, 4, 6, 8], regrowth: 40, depletion: 0.1}", "states"),
        ("world: {length: 2, patches: [0, 1], regrowth: 3}", "an empty cell"),
    ],
)
def test_a_world_without_an_optimum_is_refused_while_planning(settings, cause):
    with pytest.raises(InputError, match=f"foraging.world'.*{cause}"):
        read(f"foraging: {{{settings}}}")


def test_noise_does_not_convince_the_planner_that_patches_do_not_deplete():
    rates = {"noise": 1.566, "slip": 0.2, "regrowth": 18, "depletion": 0.35}
    world = World(length=11, patches=(5, 3, 9), switch_every=7, decay=0.504, **rates)
    assert final_gap(Planner(), world, 6000, seed=5) <= 0.1 * optimal_rate(world)
