"""The vector environment as a stable-baselines3 `VecEnv`."""

import time
from itertools import repeat
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from goldenv.arrays import Array
from goldenv.envs.vector import GoldTradingVectorEnv
from goldenv.market.loading import MarketLike
from goldenv.options import TradingOptions


class VecEnvAdapter(VecEnv):
    """Shows stable-baselines3 a vector environment that restarts episodes in the same step.

    Only an episode's last step has anything in its info, since filling each would cost more than
    the step. `get_attr("equity")` and `get_attr("position")` give the latest values.
    """

    def __init__(self, envs: GoldTradingVectorEnv) -> None:
        self.envs = envs
        self._latest: dict[str, Any] = {}
        self._started = time.monotonic()
        self.episode_rewards = np.zeros(envs.num_envs)
        """The total so far of each environment's episode."""
        self.episode_lengths = np.zeros(envs.num_envs, np.int64)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Array:
        observations, self._latest = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        self.episode_rewards[:] = 0
        self.episode_lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, self._latest = self.envs.step(self._actions)
        self.episode_rewards += rewards
        self.episode_lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in repeat(None, self.num_envs)]
        ended = terminated | truncated
        if "final_obs" in self._latest:
            for index in np.flatnonzero(ended).tolist():
                infos[index] = self._last_info(index, bool(truncated[index]))
            self.episode_rewards[ended] = 0
            self.episode_lengths[ended] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def _last_info(self, index: int, truncated: bool) -> dict[str, Any]:
        return {
            "terminal_observation": self._latest["final_obs"][index],
            "TimeLimit.truncated": truncated,
            "equity": self._latest["final_info"]["equity"].item(index),
            "position": self._latest["final_info"]["position"].item(index),
            "episode": {  # as stable-baselines3's Monitor writes it
                "r": self.episode_rewards.item(index),
                "l": self.episode_lengths.item(index),
                "t": time.monotonic() - self._started,
            },
        }

    def action_masks(self) -> Array:
        """Say which actions the ledger would carry out, as sb3-contrib's `MaskablePPO` asks.

        Returns:
            A row for each environment, as `GoldTradingEnv.action_masks` gives it.
        """
        return self.envs.action_masks()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in self._latest:
            return [self._latest[attr_name][index] for index in self._get_indices(indices)]
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(
            f"cannot set {attr_name}: settings are fixed when the environment is made"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return [masks[index] for index in self._get_indices(indices)]
        raise AttributeError(f"cannot call {method_name}: there are no separate environments")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.envs.close()


class GoldVecEnv(VecEnvAdapter):
    """Many environments for stable-baselines3, stepped by one compiled loop.

    Args:
        market: The prices. The default is the bundled series.
        num_envs: The number of environments.
        episode_length: The steps in an episode, which then starts at a seeded random bar.
        **options: Costs, features, stops and the other `TradingOptions`.

    Example:
        >>> len(goldenv.agents.GoldVecEnv(num_envs=8).reset())
        8
    """

    def __init__(
        self,
        market: MarketLike | None = None,
        num_envs: int = 256,
        *,
        episode_length: int | None = None,
        **options: Unpack[TradingOptions],
    ) -> None:
        mode = AutoresetMode.SAME_STEP
        super().__init__(GoldTradingVectorEnv(num_envs, market, episode_length, mode, **options))
