"""The settings that decide how an account trades."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator

from goldenv.arrays import Array
from goldenv.engine.costs import PRESETS, Costs, as_costs
from goldenv.engine.custom_reward import RewardFunction
from goldenv.engine.records import TERMS
from goldenv.engine.rewards import REWARDS, Reward
from goldenv.engine.state import State
from goldenv.errors import SettingError, check_choice
from goldenv.validation import NonNegative, Number, Positive, StrictModel, Whole, validated

STOPS = {
    "stop_loss": State.STOP_LOSS_DISTANCE,
    "trailing_stop": State.TRAILING_STOP_DISTANCE,
    "take_profit": State.TAKE_PROFIT_DISTANCE,
}
"""Each kind of stop, and the state that shows how far away it is."""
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
_Rate = Annotated[Number, Field(ge=-0.1, le=0.5)]
_LossFraction = Annotated[Number, Field(le=0.99)] | None


def _as_cash_rate(rate: object) -> object:
    name = "cash_rate (a fraction: 0.05 is 5%)"
    if not isinstance(rate, pd.Series):
        return validated(name, rate, _Rate)
    known = rate.dropna()
    if not isinstance(known.index, pd.DatetimeIndex) or known.empty:
        raise SettingError("a cash_rate Series needs values on a DatetimeIndex")
    validated(name, known.min(), _Rate)
    validated(name, known.max(), _Rate)
    return known.sort_index()


def _as_reward(reward: object) -> object:
    if not callable(reward):
        check_choice("reward", reward, REWARDS)
    return reward


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules(StrictModel):
    """How an account trades. `goldenv.TradingOptions` says what each setting means."""

    costs: Annotated[Costs, PlainValidator(as_costs)] = PRESETS["etf"]
    cash: Positive = 10_000.0
    cash_rate: Annotated[float | pd.Series, PlainValidator(_as_cash_rate)] = 0.0
    cost_multiple: NonNegative = 1.0
    delay: Whole = 0
    band: NonNegative = 0.1
    max_leverage: Annotated[Number, Field(ge=1)] | None = None
    close_out: Annotated[NonNegative, Field(le=0.99)] = 0.5
    stop_loss: Positive | None = None
    trailing_stop: Positive | None = None
    take_profit: Positive | None = None
    stop_unit: Literal["fraction", "volatility"] = "fraction"
    cooldown: Whole | None = None
    daily_volume: Positive | None = None
    impact: NonNegative = 0.7
    push: NonNegative = 1.0
    push_half_life: Positive = 5.0
    volatility_target: Annotated[Positive, Field(le=2)] | None = None
    volatility_model: Literal["trailing", "ewma", "garch"] = "trailing"
    reward: Annotated[str | RewardFunction, PlainValidator(_as_reward)] = "log_return"
    risk_aversion: NonNegative = 1.0
    adaptation: Annotated[Positive, Field(le=1)] = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stop_unit == "fraction":
            validated("stop_loss", self.stop_loss, _LossFraction)
            validated("trailing_stop", self.trailing_stop, _LossFraction)

    @property
    def description(self) -> str:
        """The preset and the cash rate, which every result names."""
        costs = self.costs.name
        if self.cost_multiple != 1:
            costs += f" times {self.cost_multiple:g}"
        if isinstance(self.cash_rate, pd.Series):
            return f"costs {costs}; cash rate from {self.cash_rate.name or 'a series'}"
        return f"costs {costs}; cash rate {self.cash_rate:.2%}"

    @property
    def margin(self) -> float:
        """The equity needed for each dollar of position; 0 for no limit."""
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
        columns = [state for stop, state in STOPS.items() if getattr(self, stop)]
        if self.has_stops:
            if self.stop_unit == "volatility":
                columns.append(State.STOP_UNIT)
            columns.append(State.BLOCKED_SIDE)
            if self.cooldown:
                columns.append(State.COOLDOWN_LEFT)
        if self.volatility_target or self.max_leverage:
            columns.append(State.EXPOSURE)
        if self.daily_volume:
            columns.append(State.PRICE_PUSH)
        if isinstance(self.reward, str):
            columns += _REWARD_STATE.get(self.reward, [])
        return columns

    def terms(self) -> Array:
        """These rules as the one `Terms` record that the ledger reads."""
        values = vars(self.costs) | vars(self)
        for charge in ("long_rate", "short_rate", "borrow_rate", "impact", "push"):
            if values[charge] > 0:  # a negative rate is a credit, which dearer trading leaves alone
                values[charge] *= self.cost_multiple
        values |= {
            "margin": self.margin,
            "leverage": self.leverage,
            "close_out_margin": self.close_out * self.margin,
            "has_stops": self.has_stops,
            "stops_in_volatility": self.stop_unit == "volatility",
            "cooldown": -1 if self.cooldown is None else self.cooldown,
            "push_decay": 0.5 ** (1 / self.push_half_life),
            "depth": self.daily_volume and self.daily_volume**-0.5,
            "reward": REWARDS[self.reward] if isinstance(self.reward, str) else Reward.LOG_RETURN,
        }
        return np.array([tuple(values[name] or 0 for name in TERMS.names or ())], TERMS)
