"""Foraging: one life on a track whose patches pay in turn. Importing this registers the world."""

import gymnasium

from forelearn.foraging.single_life import live

__all__ = ["live"]

gymnasium.register(
    "forelearn/Foraging-v0",
    entry_point="forelearn.foraging.env:ForagingEnv",
    vector_entry_point="forelearn.foraging.env:ForagingVectorEnv",
    max_episode_steps=500_000,
)
