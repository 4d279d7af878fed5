"""The vector environment as a stable-baselines3 `VecEnv`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from goldenv.arrays import Array
from goldenv.envs.vector import GoldTradingVectorEnv


class GoldVecEnv(VecEnv):
    """`num_envs` environments stepped by one compiled loop. It takes the environment's options.

    Only an episode's last step has an info, since a dict for each environment would cost more
    than the step. `get_attr("equity")` and `get_attr("position")` give the latest values.
    """

    def __init__(self, market: Any = None, num_envs: int = 256, **options: Any) -> None:
        self.envs = GoldTradingVectorEnv(
            num_envs, market, autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
        self._latest: dict[str, Any] = {}
        super().__init__(
            num_envs, self.envs.single_observation_space, self.envs.single_action_space
        )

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
