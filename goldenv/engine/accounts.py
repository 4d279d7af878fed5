"""A desk: accounts that trade one market under the same settings."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.engine import stepping
from goldenv.engine.records import ACCOUNT, RUINED
from goldenv.engine.rewards import RUIN_RETURN
from goldenv.engine.steps import market_steps
from goldenv.errors import GoldenvWarning, PolicyError, SettingError, check_count
from goldenv.features.observer import Observer
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code import memory
from goldenv.user_code.blame import failure, name_of

TRIAL_STEPS = 300
"""Enough calls to outlast a reward's warm-up, after which it may stop taking arrays."""


class Step(NamedTuple):
    """What a custom reward is given: numbers, or arrays with one entry for each environment."""

    log_return: Any
    equity: Any
    previous_equity: Any
    position: Any
    market_return: Any
    volatility: Any


class Accounts:
    """The arrays that the compiled loops work on."""

    def __init__(
        self, market: Market, settings: Settings, count: int = 1, episode_length: int | None = None
    ) -> None:
        market.require(2, "trading")
        if episode_length is not None:
            check_count("episode_length", episode_length)
            market.require(episode_length + 1, f"episode_length={episode_length}")
        self.market, self.settings = market, settings
        self.length = int(episode_length or len(market) - 1)
        self.accounts, self.tape = np.zeros(count, ACCOUNT), market_steps(market, settings)
        self.accounts["status"] = stepping.IDLE
        self.books = (self.accounts, settings.terms(), self.tape, np.zeros((count, settings.delay)))
        """The first four arguments of every compiled loop."""
        self._blank = np.zeros(1, ACCOUNT)
        for field in ("cash", "equity", "previous_equity", "peak"):
            self._blank[field] = settings.cash
        self._reward_takes_arrays: bool | None = None if count > 1 else False

    def check_lots(self) -> None:
        """Refuse an account that could start an episode unable to hold one lot."""
        settings, starts = self.settings, self.tape[: len(self.tape) - self.length]
        sizes = abs(settings.menu[settings.menu != 0])
        target = (sizes.min() if len(sizes) else settings.reach) * starts["size"]
        needed = (
            settings.costs.lot_size * starts["fill"] / np.minimum(target, settings.leverage)
        ).max()
        if needed > settings.cash:
            raise SettingError(
                f"cash={settings.cash:,.0f} cannot hold one lot of "
                f"lot_size={settings.costs.lot_size:g} "
                f"at every position: raise cash to {np.ceil(needed):,.0f} or more"
            )

    def warn_if_stranded(self, ended: Array) -> None:
        """Warn of an episode that lost so much that even its largest order bought nothing."""
        if lot := self.settings.costs.lot_size:
            accounts, largest = self.accounts[ended], abs(self.settings.menu).max(initial=0)
            most = accounts["equity"] * (largest or self.settings.reach)
            short = most < lot * self.tape["close"][accounts["row"]]
            if (short & (accounts["unfilled"] > 0)).any():
                message = "equity fell below one lot, so orders went unfilled: raise cash"
                warnings.warn(message, GoldenvWarning, stacklevel=3)

    def restart(self, chosen: Array) -> None:
        stepping.restart_chosen(*self.books, self._blank, chosen, self.length)

    def observe(self, observer: Observer, chosen: Array) -> Array:
        observations = np.empty((len(chosen), len(observer.names)), np.float32)
        stepping.observe_chosen(
            *self.books, observer.features, observer.states, chosen, observations
        )
        return observations

    def custom_rewards(self, chosen: Array) -> Floats:
        """The user's reward for the step that these accounts have just taken."""
        accounts = self.accounts[chosen]
        steps, solvent = self.tape[accounts["row"] - 1], accounts["status"] != RUINED
        growth = accounts["equity"] / accounts["previous_equity"]
        step = Step(
            np.log(growth, out=np.full(len(growth), RUIN_RETURN), where=solvent),
            *(accounts[name] for name in ("equity", "previous_equity", "position")),
            *(steps[name] for name in ("market_return", "volatility")),
        )
        what = f"reward {name_of(self.settings.reward)}"
        try:
            rewards = self._call_reward(self.settings.reward, step)
        except Exception as error:
            raise failure(what, error, self.market.index[accounts["row"][0]]) from error
        if not np.isfinite(rewards).all():
            raise PolicyError(f"{what} returned {rewards[~np.isfinite(rewards)][0]}")
        return rewards

    def _call_reward(self, reward: Callable[[Step], Any], step: Step) -> Floats:
        def one(index: int) -> float:
            return float(reward(Step(*(float(values[index]) for values in step))))

        count = len(step.equity)
        if self._reward_takes_arrays is None and count > 1:
            with memory.stand_in(reward) as copy:  # a failed call must not reach its state
                trials = (_on_arrays(copy, step) for _ in range(TRIAL_STEPS))
                self._reward_takes_arrays = all(trial is not None for trial in trials)
        if self._reward_takes_arrays and count:
            if (rewards := _on_arrays(reward, step)) is not None:
                return rewards
            self._reward_takes_arrays = False
        return np.array([one(index) for index in range(count)])


def _on_arrays(reward: Callable[[Step], Any], step: Step) -> Floats | None:
    """A reward for each environment; None if it takes only numbers, as with `if` or `math`."""
    try:
        rewards = np.array(reward(Step(*(values.copy() for values in step))), dtype=float)
    except (TypeError, ValueError):
        return None
    return rewards if rewards.shape == step.equity.shape else None
