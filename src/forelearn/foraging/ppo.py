"""Stable-Baselines3's PPO, as a baseline."""

from typing import Annotated, Any, ClassVar

import gymnasium
from pydantic import Field

from forelearn.foraging.agent import TimeFeatures
from forelearn.foraging.gym_agent import GymAgent
from forelearn.settings import Count, NonNegative, Positive, Probability, settings


@settings
class Ppo(GymAgent):
    """With running normalisation of the rewards, and rollouts short enough for a short life."""

    requires: ClassVar[str | None] = "stable_baselines3"
    time_features: TimeFeatures = 128
    rollout: Annotated[int, Field(ge=2)] = 128
    batch_size: Annotated[int, Field(ge=2)] = 64
    epochs: Count = 10
    gamma: Probability = 0.9
    entropy: NonNegative = 0.01
    learning_rate: Positive = 0.001

    def learn(self, env: gymnasium.Env, seed: int) -> None:
        from stable_baselines3 import PPO
        from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

        self.model = PPO(
            "MlpPolicy",
            VecNormalize(DummyVecEnv([lambda: env]), norm_obs=False, gamma=self.gamma),
            learning_rate=self.learning_rate,
            n_steps=self.rollout,
            batch_size=self.batch_size,
            n_epochs=self.epochs,
            gamma=self.gamma,
            ent_coef=self.entropy,
            seed=seed,
            device="cpu",
        )
        self.model.learn(total_timesteps=2**62)

    def act(self, observation: Any, t: int) -> int:
        return int(self.model.predict(observation, deterministic=True)[0])
