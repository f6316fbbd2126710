import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import forelearn.foraging  # noqa: F401
from forelearn.errors import InputError

ID = "forelearn/Foraging-v0"
ODD = {"length": 9, "patches": (8, 0, 3), "switch_every": 4, "peak": 2.0, "decay": 0.5}


@pytest.mark.parametrize("world", [{}, ODD | {"noise": 1.0}])
@pytest.mark.parametrize("render_mode", [None, "ansi", "rgb_array"])
def test_gymnasium_finds_no_fault(world, render_mode):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, render_mode=render_mode, **world).unwrapped)


def test_the_forager_moves_then_collects_and_walls_block():
    env = gymnasium.make(ID, **ODD)
    position, _ = env.reset(seed=0)
    assert position == 8
    for t, action in enumerate(np.random.default_rng(0).integers(3, size=2000)):
        position = min(max(position + [0, -1, 1][action], 0), 8)
        reward = 2.0 * 0.5 ** (t % 4) if position == (8, 0, 3)[t // 4 % 3] else 0.0
        assert env.step(action) == (position, reward, False, False, {"t": t + 1})


def test_noise_has_the_stated_spread_off_the_patches_too():
    env = gymnasium.make(ID, noise=2.0)
    env.reset(seed=0)
    rewards = np.array([env.step(1)[1] for _ in range(4000)])
    assert (rewards.mean(), rewards.std()) == pytest.approx((0, 2), abs=0.1)


def test_a_life_is_truncated_and_never_terminated():
    env = gymnasium.make(ID, max_episode_steps=3)
    env.reset()
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]


@pytest.mark.parametrize("seed", [0, [7, 7, 3, 1]])
def test_the_vector_version_matches_single_environments_across_resets(seed):
    native, singles = (
        gymnasium.make_vec(ID, 4, vectorization_mode=mode, max_episode_steps=25, noise=1, **ODD)
        for mode in ("vector_entry_point", "sync")
    )
    np.testing.assert_equal(native.reset(seed=seed), singles.reset(seed=seed))
    for step, actions in enumerate(np.random.default_rng(0).integers(3, size=(80, 4))):
        np.testing.assert_equal(native.step(actions), singles.step(actions))
        if step in (10, 24):
            mask = np.array([True, False, step == 10, False])
            resets = [env.reset(options={"reset_mask": mask}) for env in (native, singles)]
            np.testing.assert_equal(*resets)


def test_pictures_show_the_forager_and_the_patch_that_pays():
    text, pixels = (gymnasium.make(ID, render_mode=mode) for mode in ("ansi", "rgb_array"))
    for env in text, pixels:
        env.reset()
        env.step(2)
        env.step(2)
    assert text.render() == "|. * . @ . o .| t=2 on offer: 6\n"
    image = pixels.render()
    assert np.nonzero(image.max(axis=2) < 100)[1].mean() // (image.shape[1] / 7) == 3


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"patches": (1, 7)}, "must lie on the track"),
        ({"patches": (-1, 5)}, "must lie on the track"),
        ({"patches": (1,)}, "two or more different"),
        ({"patches": (2, 2)}, "two or more different"),
        ({"patches": (1.5, 2)}, "patches"),
        ({"length": 1}, "length"),
        ({"switch_every": 0}, "switch_every"),
        ({"switch_every": 10**12}, "above the limit"),
        ({"peak": float("nan")}, "peak"),
        ({"decay": 1.5}, "decay"),
        ({"noise": -1}, "noise"),
        ({"period": 20}, "period"),
    ],
)
def test_an_impossible_world_is_refused(world, cause):
    for make in gymnasium.make, gymnasium.make_vec:
        with pytest.raises(InputError, match=cause):
            make(ID, **world)


@pytest.mark.parametrize("action", [3, -1, 1.5, "left", None, [0, 1], 10**30])
def test_an_invalid_action_is_refused_and_takes_no_time(action):
    env, vector = gymnasium.make(ID), gymnasium.make_vec(ID, 1)
    env.reset()
    vector.reset()
    with pytest.raises(InputError, match="stay"):
        env.step(action)
    with pytest.raises(InputError, match="stay"):
        vector.step([action])
    assert env.step(0)[1] == vector.step([0])[1][0] == 10


def test_the_package_and_its_agents_import_without_heavy_libraries():
    code = (
        "import sys, forelearn.foraging.kinds as kinds, forelearn.plugins as plugins;"
        "[plugins.load_class(target)() for target in kinds.AGENTS.values()];"
        "assert not {'torch', 'pandas', 'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
