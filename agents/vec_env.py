"""The vector environment as a stable-baselines3 `VecEnv`."""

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

    Only an episode's last step has an info, since a dict for each environment would cost more
    than the step. `get_attr("equity")` and `get_attr("position")` give the latest values.
    """

    def __init__(self, envs: GoldTradingVectorEnv) -> None:
        self.envs = envs
        self._latest: dict[str, Any] = {}
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Array:
        observations, self._latest = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, self._latest = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        ended = terminated | truncated
        for index in np.flatnonzero(ended).tolist() if "final_obs" in self._latest else ():
            infos[index] = {
                "terminal_observation": self._latest["final_obs"][index],
                "TimeLimit.truncated": bool(truncated[index]),
                "equity": float(self._latest["final_info"]["equity"][index]),
                "position": float(self._latest["final_info"]["position"][index]),
            }
        return observations, rewards.astype(np.float32), ended, infos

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
