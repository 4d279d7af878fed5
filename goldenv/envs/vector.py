"""Many environments stepped by one compiled loop."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from goldenv.arrays import Array, Floats
from goldenv.compiled import entry_point
from goldenv.engine import stepping
from goldenv.engine.accounts import Accounts
from goldenv.engine.records import RUNNING
from goldenv.errors import PolicyError, SettingError, check_count
from goldenv.features.observer import Observer, observation_space
from goldenv.market.loading import as_market
from goldenv.settings import Settings

Info = dict[str, Any]
_NONE = np.zeros(0, np.int64)


class GoldTradingVectorEnv(VectorEnv[Array, Any, Array]):
    """`num_envs` copies of `GoldTradingEnv`, with the same options.

    After `reset(seed=s)`, copy `i` behaves exactly as a single environment seeded `s + i`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        market: Any = None,
        episode_length: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        check_count("num_envs", num_envs)
        if render_mode is not None:
            raise SettingError("render_mode needs a single environment: use gymnasium.make")
        self.settings, self.market = Settings.of(options), as_market(market)
        self.num_envs, self._mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self._mode, "render_modes": []}
        self._desk = Accounts(self.market, self.settings, num_envs, episode_length)
        self._desk.check_lots()
        self._observer = Observer(self.market, self.settings)
        self.observation_names = self._observer.names
        self.single_observation_space = observation_space(self.observation_names, self.settings)
        self.single_action_space = self.settings.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._menu, self._all = self.settings.menu, np.arange(num_envs)
        self._ended: Array | None = None  # None until the first reset
        self._loop: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loop": None}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        accounts = self._desk.accounts
        chosen = (
            np.flatnonzero(options["reset_mask"])
            if options and "reset_mask" in options
            else self._all
        )
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            accounts["stream"][chosen] = seed % 2**62 + chosen
        elif self._ended is None:
            accounts["stream"] = self.np_random.integers(2**62, size=self.num_envs)
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise SettingError(f"seed needs {self.num_envs} entries, not {len(seed)}")
            for index in chosen.tolist():
                if (own := seed[index]) is not None:
                    accounts["stream"][index] = own % 2**62
        self._desk.restart(chosen)
        self._ended = np.flatnonzero(accounts["status"] != RUNNING)
        info = _info(
            accounts["equity"].copy(), accounts["position"].copy(), np.ones(self.num_envs, bool)
        )
        return self._desk.observe(self._observer, self._all), info

    def step(self, actions: Any) -> tuple[Array, Floats, Array, Array, Info]:
        actions, desk, waiting = self._checked(actions), self._desk, self._ended
        if waiting is None or (len(waiting) and self._mode is AutoresetMode.DISABLED):
            raise gymnasium.error.ResetNeeded("call reset before step: an episode is not running")
        if len(waiting):
            desk.restart(waiting)
            desk.accounts["status"][waiting] = stepping.IDLE
        observations = np.empty((self.num_envs, len(self.observation_names)), np.float32)
        figures, flags = np.empty((3, self.num_envs)), np.ones((3, self.num_envs), bool)
        arguments = (
            *desk.books,
            *(self._observer.features, self._observer.states),
            *(actions, self._menu, self.settings.reach, observations, figures, flags),
        )
        self._loop = self._loop or entry_point(stepping.step_many, *arguments)
        self._ended = np.flatnonzero(flags[0] | flags[1]) if self._loop(*arguments) else _NONE
        if len(self._ended):
            desk.warn_if_stranded(self._ended)
        if callable(self.settings.reward):
            moved = np.delete(self._all, waiting)
            figures[0, moved] = desk.custom_rewards(moved)
        info = _info(figures[1], figures[2], flags[2])
        if len(self._ended) and self._mode is AutoresetMode.SAME_STEP:
            self._restart_now(self._ended, observations, info)
        return observations, figures[0], flags[0], flags[1], info

    def _checked(self, actions: Any) -> Floats:
        try:
            numbers = np.array(actions, dtype=float, order="C").reshape(self.num_envs)
        except (TypeError, ValueError):
            raise PolicyError(f"expected {self.num_envs} actions, not {actions!r:.60}") from None
        if (bad := stepping.first_bad_action(numbers, len(self._menu))) >= 0:
            raise PolicyError(
                f"action {numbers[bad]:g} of environment {bad} is not in {self.single_action_space}"
            )
        return numbers

    def _restart_now(self, ended: Array, observations: Array, info: Info) -> None:
        mask, final = np.zeros(self.num_envs, bool), np.full(self.num_envs, None, object)
        mask[ended] = True
        final[ended] = np.fromiter(observations[ended], object, len(ended))
        final_info = _info(info["equity"] * mask, info["position"] * mask, mask)
        info |= {
            "final_obs": final,
            "_final_obs": mask,
            "final_info": final_info,
            "_final_info": mask,
        }
        self._desk.restart(ended)
        observations[ended] = self._desk.observe(self._observer, ended)
        info["equity"][ended], info["position"][ended] = self.settings.cash, 0.0
        self._ended = _NONE


def _info(equity: Floats, position: Floats, mask: Array) -> Info:
    return {"equity": equity, "_equity": mask, "position": position, "_position": mask}
