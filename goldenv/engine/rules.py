"""The settings that decide how an account trades."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.engine.costs import Costs
from goldenv.engine.records import TERMS
from goldenv.engine.rewards import REWARDS, Reward
from goldenv.engine.state import State
from goldenv.errors import SettingError, check_choice, check_count, check_number

STOPS = ("stop_loss", "trailing_stop", "take_profit")
BROKER = (
    *("costs", "cost_multiple", "cash", "cash_rate", "delay", "close_out"),
    *("daily_volume", "impact", "push", "push_half_life"),
)
"""The settings that a policy must take as it finds them. The others are part of a strategy."""
_REWARD_STATE = {
    "profit": [State.LOG_EQUITY],
    "differential_sharpe": [State.RETURN_MEAN, State.RETURN_SIZE],
    "drawdown_penalised": [State.DRAWDOWN],
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules:
    """How an account trades. docs/environment.md describes each setting."""

    costs: Any = "etf"
    """`Costs`, a preset's name, or a dict of fields with an optional `preset`."""
    cash: Any = None
    """Starting equity: 10,000, or 100,000 times the lot size where a lot is over one unit."""
    cash_rate: Any = 0.0
    """The yearly rate on idle cash: a fraction, or a dated Series of fractions."""
    cost_multiple: float = 1.0
    """Scales every charge, for asking what dearer trading would do."""
    delay: int = 0
    band: float = 0.1
    max_leverage: float | None = None
    close_out: float = 0.5
    stop_loss: float | None = None
    trailing_stop: float | None = None
    take_profit: float | None = None
    stop_unit: str = "fraction"
    cooldown: int | None = None
    daily_volume: float | None = None
    impact: float = 0.7
    push: float = 1.0
    push_half_life: float = 5.0
    volatility_target: float | None = None
    reward: Any = "log_return"
    risk_aversion: float = 1.0
    adaptation: float = 0.01

    def __post_init__(self) -> None:
        object.__setattr__(self, "costs", _as_costs(self.costs))
        if self.cash is None:
            lot = self.costs.lot_size
            object.__setattr__(self, "cash", 10_000.0 if lot <= 1 else 100_000.0 * lot)
        check_number("cash", self.cash, 0, above=True)
        check_count("delay", self.delay, 0)
        for name in ("cost_multiple", "band", "impact", "push", "risk_aversion"):
            check_number(name, getattr(self, name), 0)
        check_number("close_out", self.close_out, 0, 0.99)
        check_number("adaptation", self.adaptation, 0, 1, above=True)
        check_number("push_half_life", self.push_half_life, 0, above=True)
        check_choice("stop_unit", self.stop_unit, ("fraction", "volatility"))
        widest_loss = 0.99 if self.stop_unit == "fraction" else math.inf
        ceilings = {"stop_loss": widest_loss, "trailing_stop": widest_loss, "volatility_target": 2}
        for name in (*STOPS, "daily_volume", "volatility_target"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, ceilings.get(name, math.inf), above=True)
        if self.max_leverage is not None:
            check_number("max_leverage", self.max_leverage, 1)
        if self.cooldown is not None:
            check_count("cooldown", self.cooldown, 0)
        if not callable(self.reward):
            check_choice("reward", self.reward, REWARDS)
        self._check_cash_rate()

    def _check_cash_rate(self) -> None:
        rates = [self.cash_rate]
        if isinstance(self.cash_rate, pd.Series):
            known = self.cash_rate.dropna()
            if not isinstance(known.index, pd.DatetimeIndex) or known.empty:
                raise SettingError("a cash_rate Series needs values on a DatetimeIndex")
            object.__setattr__(self, "cash_rate", known.sort_index())
            rates = [known.min(), known.max()]
        for rate in rates:
            check_number("cash_rate (a fraction: 0.05 is 5%)", rate, -0.1, 0.5)

    @property
    def description(self) -> str:
        """The preset and the cash rate, which every result names."""
        dated = isinstance(self.cash_rate, pd.Series)
        rate = f"from {self.cash_rate.name or 'a series'}" if dated else f"{self.cash_rate:.2%}"
        multiple = f" times {self.cost_multiple:g}" * (self.cost_multiple != 1)
        return f"costs {self.costs.name}{multiple}; cash rate {rate}"

    @property
    def margin(self) -> float:
        return float(1 / self.max_leverage if self.max_leverage else self.costs.margin)

    @property
    def leverage(self) -> float:
        """The largest target allowed."""
        return self.max_leverage or (1 / self.margin if self.margin else math.inf)

    @property
    def has_stops(self) -> bool:
        return any(getattr(self, stop) for stop in STOPS)

    @property
    def uses_volatility(self) -> bool:
        """Whether what happens next depends on the level of volatility."""
        scaled = self.reward in ("volatility_scaled", "differential_sharpe")
        return bool(scaled or self.has_stops or self.volatility_target or self.daily_volume)

    @property
    def state_columns(self) -> list[State]:
        """The state that these rules and their reward depend on."""
        columns = [State[f"{stop.upper()}_DISTANCE"] for stop in STOPS if getattr(self, stop)]
        if self.has_stops:
            columns += [State.STOP_UNIT] * (self.stop_unit == "volatility")
            columns += [State.BLOCKED_SIDE] + [State.COOLDOWN_LEFT] * bool(self.cooldown)
        if self.volatility_target or self.max_leverage:
            columns += [State.EXPOSURE]
        if self.daily_volume:
            columns += [State.PRICE_PUSH]
        if isinstance(self.reward, str):
            columns += _REWARD_STATE.get(self.reward, [])
        return columns

    def terms(self) -> Array:
        """These rules as the one `TERMS` record that the ledger reads."""
        values = vars(self.costs) | vars(self)
        for name in ("long_rate", "short_rate", "borrow_rate", "impact", "push"):
            values[name] *= self.cost_multiple if values[name] > 0 else 1
        values |= {
            "margin": self.margin,
            "leverage": self.leverage,
            "close_out": self.close_out * self.margin,
            "has_stops": self.has_stops,
            "stops_in_volatility": self.stop_unit == "volatility",
            "cooldown": -1 if self.cooldown is None else self.cooldown,
            "depth": self.daily_volume and self.daily_volume**-0.5,
            "reward": Reward.LOG_RETURN if callable(self.reward) else REWARDS[self.reward],
        }
        return np.array([tuple(values[name] or 0 for name in TERMS.names or ())], TERMS)


def _as_costs(costs: object) -> Costs:
    if isinstance(costs, Costs):
        return costs
    if isinstance(costs, str | None):
        return Costs.preset("etf" if costs is None else costs)
    if not isinstance(costs, dict):
        raise SettingError(f"costs must be Costs(...) or a preset's name, not {costs!r}")
    fields = dict(costs) if "preset" in costs else vars(Costs()) | costs
    return Costs.preset(fields.pop("preset", "etf"), **fields)
