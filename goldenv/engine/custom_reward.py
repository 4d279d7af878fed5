"""Calling a user's reward function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.engine.records import RUINED, Books
from goldenv.engine.rewards import RUIN_RETURN
from goldenv.errors import PolicyError
from goldenv.market.market import Market
from goldenv.user_code import memory
from goldenv.user_code.blame import failure, name_of

TRIAL_CALLS = 300
"""Enough calls to outlast a reward's warm-up, after which it may stop taking arrays."""


class Transition(NamedTuple):
    """What a custom reward is given: numbers, or arrays with one entry for each environment.

    Example:
        >>> def cautious(step: goldenv.Transition):
        ...     return step.log_return - 1e-4 * abs(step.position)
        >>> result = goldenv.backtest("flat", reward=cautious)
    """

    log_return: Any
    """The log return of equity, after costs."""
    equity: Any
    """At the close that ends the step."""
    previous_equity: Any
    """At the close that began it."""
    position: Any
    """The target in force at the end."""
    market_return: Any
    """Gold's own log return."""
    volatility: Any
    """The trailing volatility of one bar, when the step began."""


RewardFunction = Callable[[Transition], Any]


class CustomReward:
    """A user's reward, called once for all environments if it can take arrays."""

    def __init__(self, function: RewardFunction, market: Market) -> None:
        self._function = function
        self._market = market
        self._takes_arrays: bool | None = None

    def __call__(self, books: Books, chosen: Array) -> Floats:
        """The reward for the step that each chosen account has just taken."""
        accounts = books.accounts[chosen]
        steps = books.steps[accounts["row"] - 1]
        growth = accounts["equity"] / accounts["previous_equity"]
        solvent = accounts["status"] != RUINED
        transitions = Transition(
            log_return=np.log(growth, out=np.full(len(growth), RUIN_RETURN), where=solvent),
            equity=accounts["equity"],
            previous_equity=accounts["previous_equity"],
            position=accounts["position"],
            market_return=steps["market_return"],
            volatility=steps["volatility"],
        )
        what = f"reward {name_of(self._function)}"
        try:
            rewards = self._call(transitions)
        except Exception as error:
            raise failure(what, error, self._market.index[accounts["row"][0]]) from error
        if not np.isfinite(rewards).all():
            raise PolicyError(f"{what} returned {rewards[~np.isfinite(rewards)][0]}")
        return rewards

    def _call(self, transitions: Transition) -> Floats:
        count = len(transitions.equity)
        if self._takes_arrays is None and count > 1:
            with memory.stand_in(self._function) as copy:  # a failed call must not reach its state
                trials = (_on_arrays(copy, transitions) for _ in range(TRIAL_CALLS))
                self._takes_arrays = all(trial is not None for trial in trials)
        if self._takes_arrays and count:
            rewards = _on_arrays(self._function, transitions)
            if rewards is not None:
                return rewards
            self._takes_arrays = False
        each = zip(*(values.tolist() for values in transitions), strict=True)
        return np.array([float(self._function(Transition(*numbers))) for numbers in each])


def _on_arrays(function: RewardFunction, transitions: Transition) -> Floats | None:
    """A reward for each environment; None if it takes only numbers, as with `if` or `math`."""
    copies = Transition(*(values.copy() for values in transitions))
    try:
        rewards = np.array(function(copies), dtype=float)
    except (TypeError, ValueError):
        return None
    return rewards if rewards.shape == transitions.equity.shape else None
