"""The Gymnasium environment."""

import math
from typing import Any

import gymnasium
import numpy as np

from goldenv import drawing
from goldenv.arrays import Array
from goldenv.compiled import entry_point
from goldenv.engine import stepping
from goldenv.engine.accounts import Accounts
from goldenv.engine.records import RUINED, RUNNING, TRUNCATED
from goldenv.errors import PolicyError, check_choice
from goldenv.features.observer import Observer, observation_space
from goldenv.market.loading import as_market
from goldenv.settings import Settings

_ONLY = np.zeros(1, np.int64)


class GoldTradingEnv(gymnasium.Env[Array, Any]):
    """Decide at each bar's close what fraction of equity to hold in gold.

    ## Action Space
    `Discrete`: action `i` asks for `positions[i]`. With `positions="continuous"`, a `Box` from -1
    to 1 that asks for that target, times `max_leverage` if one is set.

    ## Observation Space
    Features of the bars so far, then the position. `observation_names` names each column.

    ## Rewards
    The log return of equity after all costs, unless `reward` names another.

    ## Episode End
    `terminated` on ruin. `truncated` at the last bar, or after `episode_length` steps from a seeded
    random start.

    The other options are the fields of `Settings`; docs/environment.md describes them.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        market: Any = None,
        episode_length: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.settings, self.market = Settings.of(options), as_market(market)
        self._desk = Accounts(self.market, self.settings, 1, episode_length)
        self._desk.check_lots()
        self._observer = Observer(self.market, self.settings)
        self.observation_names = self._observer.names
        self.observation_space = observation_space(self.observation_names, self.settings)
        self.action_space = self.settings.action_space()
        self.render_mode = render_mode
        self._targets: dict[float, float] = dict(enumerate(self.settings.menu.tolist()))
        self._plain = render_mode is None and not callable(self.settings.reward)
        self._trail = drawing.Trail(self.market)
        self._bind()

    def _bind(self) -> None:
        self._arrays = (*self._desk.books, self._observer.features, self._observer.states)
        self._blank = np.zeros(len(self.observation_names), np.float32)
        self._step = entry_point(stepping.step_one, *self._arrays, 0.0, self._blank)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    @property
    def time(self) -> Any:
        """The time of the current bar."""
        return self.market.index[self._desk.accounts["row"][0]]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        accounts = self._desk.accounts
        if seed is not None or accounts["status"][0] == stepping.IDLE:
            accounts["stream"] = self.np_random.integers(2**62) if seed is None else seed % 2**62
        self._desk.restart(_ONLY)
        self._trail.start(int(accounts["row"][0]), self.settings.cash)
        info = {"equity": float(self.settings.cash), "position": 0.0}
        return self._desk.observe(self._observer, _ONLY)[0], info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        try:
            target = self._targets[action]
        except (KeyError, TypeError):
            target = self._target_of(action)
        observation = self._blank.copy()
        accounts, rules, tape, pending, features, states = self._arrays
        reward, equity, position, status = self._step(
            accounts, rules, tape, pending, features, states, target, observation
        )
        if status != RUNNING:
            if status == stepping.IDLE:
                raise gymnasium.error.ResetNeeded("call reset before step: no episode is running")
            self._desk.warn_if_stranded(_ONLY)
        if not self._plain:
            reward = self._record(reward, equity, position)
        info = {"equity": equity, "position": position}
        return observation, reward, status == RUINED, status == TRUNCATED, info

    def _target_of(self, action: Any) -> float:
        value = (
            action.item()
            if isinstance(action, np.ndarray | np.generic) and action.size == 1
            else action
        )
        value = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
        if isinstance(value, int | float):
            if not self._targets and math.isfinite(value):
                return self.settings.reach * min(max(value, -1.0), 1.0)
            if value in self._targets:
                return float(self._targets[value])
        raise PolicyError(f"action {action!r} is not in {self.action_space}")

    def _record(self, reward: float, equity: float, position: float) -> float:
        if self.render_mode:
            self._trail.add(equity, position)
        custom = callable(self.settings.reward)
        return float(self._desk.custom_rewards(_ONLY)[0]) if custom else reward

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._trail.text() if self.render_mode == "ansi" else self._trail.picture()
