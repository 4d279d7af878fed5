"""The Gymnasium environment."""

from typing import Any, Literal, Unpack

import gymnasium
import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.compiled import entry_point
from goldenv.engine import masks, stepping
from goldenv.engine.accounts import ONLY_ACCOUNT, Accounts
from goldenv.engine.actions import Actions
from goldenv.engine.custom_reward import CustomReward
from goldenv.engine.records import IDLE, RUINED, RUNNING, TRUNCATED
from goldenv.envs.trail import Trail
from goldenv.errors import check_choice
from goldenv.features.observer import Observer
from goldenv.market.loading import MarketLike, as_market
from goldenv.options import TradingOptions
from goldenv.settings import Settings

STREAMS = 2**62
"""Seeds are taken modulo this, to fit an account's random stream."""


class GoldTradingEnv(gymnasium.Env[Array, Any]):
    """Decide at each bar's close what fraction of equity to hold in gold.

    ## Action Space
    `Discrete`: action `i` asks for `positions[i]`. With `positions="continuous"`, a `Box` from -1
    to 1 that asks for that target, times `max_leverage` if one is set.

    ## Observation Space
    Features of the bars so far, then the position. `observation_names` names each column.
    With `flatten=False` there is a row for each bar of the `window`, oldest first.

    ## Rewards
    The log return of equity after all costs, unless `reward` names another.

    ## Episode End
    `terminated` on ruin. `truncated` at the last bar, or after `episode_length` steps.

    Args:
        market: The prices. The default is the bundled series.
        episode_length: The steps in an episode, which then starts at a seeded random bar.
        render_mode: `ansi` for a line of text, or `rgb_array` for a picture.
        **options: Costs, features, stops and the other `TradingOptions`.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        market: MarketLike | None = None,
        episode_length: int | None = None,
        render_mode: Literal["ansi", "rgb_array"] | None = None,
        **options: Unpack[TradingOptions],
    ) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.settings = Settings.of(options)
        self.market = as_market(market)
        self._actions = self._offered_actions()
        self._accounts = Accounts(self.market, self.settings, 1, episode_length)
        self._accounts.check_lots(self._actions)
        observer = self._observer()
        self._layout = observer.layout
        self.observation_names = self._layout.names
        self.observation_space = self._layout.space(self.settings.features)
        self.action_space = self._actions.space()
        self._trail = Trail(self.market)
        reward = self.settings.reward
        self._custom_reward = CustomReward(reward, self.market) if callable(reward) else None

        # A step takes well under a microsecond, so all that it needs is prepared here.
        self._books = self._accounts.books
        self._sight = observer.sight
        self._blank = np.zeros(len(observer.names), np.float32)
        discrete = range(len(self._actions.menu))
        self._known_targets = {action: self._actions.target(action) for action in discrete}
        self._is_plain = (
            render_mode is None and self._custom_reward is None and self._layout.flatten
        )
        self._bind()

    def _offered_actions(self) -> Actions:
        return self.settings.actions

    def _observer(self) -> Observer:
        return self.settings.observer(self.market)

    def _bind(self) -> None:
        self._step = entry_point(stepping.step_one, self._books, self._sight, 0.0, self._blank)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    @property
    def time(self) -> pd.Timestamp:
        """The time of the current bar."""
        return self.market.index[self._books.accounts["row"][0]]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        accounts = self._books.accounts
        if seed is not None:
            accounts["stream"] = seed % STREAMS
        elif accounts["status"][0] == IDLE:
            accounts["stream"] = self.np_random.integers(STREAMS)
        self._accounts.restart(ONLY_ACCOUNT)
        self._trail.start(int(accounts["row"][0]), self.settings.cash)
        info = {"equity": float(self.settings.cash), "position": 0.0}
        observation = self._accounts.observe(self._sight, ONLY_ACCOUNT)[0]
        return self._layout.arrange(observation), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        try:
            target = self._known_targets[action]
        except (KeyError, TypeError):
            target = self._actions.target(action)
        observation = self._blank.copy()
        reward, equity, position, status = self._step(self._books, self._sight, target, observation)
        if status != RUNNING:
            if status == IDLE:
                raise gymnasium.error.ResetNeeded("call reset before step: no episode is running")
            self._accounts.warn_if_stranded(self._actions, ONLY_ACCOUNT)
        if not self._is_plain:
            observation = self._layout.arrange(observation)
            if self.render_mode:
                self._trail.add(equity, position)
            if self._custom_reward:
                reward = float(self._custom_reward(self._books, ONLY_ACCOUNT)[0])
        info = {"equity": equity, "position": position}
        return observation, reward, status == RUINED, status == TRUNCATED, info

    def action_masks(self) -> Array:
        """Say which actions the ledger would carry out, as sb3-contrib's `MaskablePPO` asks.

        Returns:
            For each action, False if its side is barred or its size is below one lot. They are
            never all False.
        """
        return np.asarray(masks.action_masks(self._books, self._actions)[0])

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self._trail.text() if self.render_mode == "ansi" else self._trail.picture()
