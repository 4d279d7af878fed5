"""Many environments stepped by one compiled loop."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from goldenv.arrays import Array, Floats
from goldenv.compiled import entry_point
from goldenv.engine import masks, stepping
from goldenv.engine.accounts import Accounts
from goldenv.engine.custom_reward import CustomReward
from goldenv.engine.records import IDLE, RUNNING
from goldenv.envs.single import STREAMS
from goldenv.errors import SettingError
from goldenv.features.observer import Observer
from goldenv.market.loading import MarketLike, as_market
from goldenv.options import TradingOptions
from goldenv.settings import Settings
from goldenv.validation import Count, validated

Info = dict[str, Any]
Seeds = int | Sequence[int | None] | None
_NOBODY = np.zeros(0, np.int64)


class GoldTradingVectorEnv(VectorEnv[Array, Any, Array]):
    """Copies of `GoldTradingEnv`. After `reset(seed=s)`, copy `i` acts as one seeded `s + i`.

    Args:
        num_envs: The number of copies.
        market: The prices. The default is the bundled series.
        episode_length: The steps in an episode, which then starts at a seeded random bar.
        autoreset_mode: Any of Gymnasium's three.
        render_mode: Only a single environment can be drawn.
        **options: Costs, features, stops and the other `TradingOptions`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        market: MarketLike | None = None,
        episode_length: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        **options: Unpack[TradingOptions],
    ) -> None:
        self.num_envs = validated("num_envs", num_envs, Count)
        if render_mode is not None:
            raise SettingError("render_mode needs a single environment: use gymnasium.make")
        self.settings = Settings.of(options)
        self.market = as_market(market)
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self._mode, "render_modes": []}
        self._actions = self.settings.actions
        self._accounts = Accounts(self.market, self.settings, num_envs, episode_length)
        self._accounts.check_lots(self._actions)
        observer = self._observer()
        self._sight = observer.sight
        self._layout = observer.layout
        self._flat_width = len(observer.names)
        self.observation_names = self._layout.names
        self.single_observation_space = self._layout.space(self.settings.features)
        self.single_action_space = self._actions.space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        reward = self.settings.reward
        self._custom_reward = CustomReward(reward, self.market) if callable(reward) else None
        self._everyone = np.arange(num_envs)
        self._ended: Array | None = None  # None until the first reset
        self._step_many: Callable[..., int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step_many": None}

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Array, Info]:
        chosen = self._everyone
        if options and "reset_mask" in options:
            chosen = np.flatnonzero(options["reset_mask"])
        self._seed(seed, chosen)
        self._accounts.restart(chosen)
        accounts = self._accounts.books.accounts
        self._ended = np.flatnonzero(accounts["status"] != RUNNING)
        mask = np.ones(self.num_envs, bool)
        info = _info(accounts["equity"].copy(), accounts["position"].copy(), mask)
        return self._observe(self._everyone), info

    def step(self, actions: Any) -> tuple[Array, Floats, Array, Array, Info]:
        targets = self._actions.targets(actions, self.num_envs)
        books = self._accounts.books
        restarting = self._ended
        if restarting is None or (len(restarting) and self._mode is AutoresetMode.DISABLED):
            raise gymnasium.error.ResetNeeded("call reset before step: an episode is not running")
        if len(restarting):
            self._accounts.restart(restarting)
            books.accounts["status"][restarting] = IDLE

        outcomes = self._blank_outcomes()
        if self._step_many is None:
            self._step_many = entry_point(stepping.step_many, books, self._sight, targets, outcomes)
        self._ended = _NOBODY
        if self._step_many(books, self._sight, targets, outcomes):
            self._ended = np.flatnonzero(outcomes.terminated | outcomes.truncated)
            self._accounts.warn_if_stranded(self._actions, self._ended)
        self._reward(outcomes.rewards, restarting)

        observations = self._layout.arrange(outcomes.observations)
        info = _info(outcomes.equities, outcomes.positions, np.ones(self.num_envs, bool))
        if len(self._ended) and self._mode is AutoresetMode.SAME_STEP:
            self._restart_now(self._ended, observations, info)
        return observations, outcomes.rewards, outcomes.terminated, outcomes.truncated, info

    def action_masks(self) -> Array:
        """Say which actions the ledger would carry out.

        Returns:
            A row for each copy, as `GoldTradingEnv.action_masks` gives it.
        """
        return masks.action_masks(self._accounts.books, self._actions)

    def _observe(self, chosen: Array) -> Array:
        return self._layout.arrange(self._accounts.observe(self._sight, chosen))

    def _observer(self) -> Observer:
        return self.settings.observer(self.market)

    def _reward(self, rewards: Floats, restarting: Array) -> None:
        """Change the ledger's rewards in place, before any episode that has ended restarts."""
        if self._custom_reward:
            moved = np.delete(self._everyone, restarting)
            rewards[moved] = self._custom_reward(self._accounts.books, moved)

    def _seed(self, seed: Seeds, chosen: Array) -> None:
        streams = self._accounts.books.accounts["stream"]
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            streams[chosen] = seed % STREAMS + chosen
        elif self._ended is None:
            streams[:] = self.np_random.integers(STREAMS, size=self.num_envs)
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise SettingError(f"seed needs {self.num_envs} entries, not {len(seed)}")
            for index in chosen.tolist():
                if (own := seed[index]) is not None:
                    streams[index] = own % STREAMS

    def _blank_outcomes(self) -> stepping.Outcomes:
        """Fresh arrays, since callers keep what they are given."""
        count = self.num_envs
        return stepping.Outcomes(
            observations=np.empty((count, self._flat_width), np.float32),
            rewards=np.empty(count),
            equities=np.empty(count),
            positions=np.empty(count),
            terminated=np.empty(count, bool),
            truncated=np.empty(count, bool),
        )

    def _restart_now(self, ended: Array, observations: Array, info: Info) -> None:
        mask = np.zeros(self.num_envs, bool)
        mask[ended] = True
        final = np.full(self.num_envs, None, object)
        final[ended] = np.fromiter(observations[ended], object, len(ended))
        info |= {
            "final_obs": final,
            "_final_obs": mask,
            "final_info": _info(info["equity"] * mask, info["position"] * mask, mask),
            "_final_info": mask,
        }
        self._accounts.restart(ended)
        observations[ended] = self._observe(ended)
        info["equity"][ended] = self.settings.cash
        info["position"][ended] = 0.0
        self._ended = _NOBODY


def _info(equity: Floats, position: Floats, mask: Array) -> Info:
    return {"equity": equity, "_equity": mask, "position": position, "_position": mask}
