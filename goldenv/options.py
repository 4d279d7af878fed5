"""The options that the environments, `backtest`, `compare` and `agents.train` share, as typed.

`Settings` checks them, and holds their defaults.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol, TypedDict

from goldenv.engine.costs import Costs
from goldenv.engine.custom_reward import RewardFunction
from goldenv.features.selection import FeatureChoice


class DatedSeries(Protocol):
    """A pandas Series on a `DatetimeIndex`. pandas has no types, and would let anything pass."""

    @property
    def index(self) -> Any: ...

    def sort_index(self) -> Any: ...


class TradingOptions(TypedDict, total=False):
    """How a policy trades and what it sees. All are optional.

    Example:
        >>> options: goldenv.TradingOptions = {"costs": "cfd", "stop_loss": 0.05}
        >>> goldenv.backtest("momentum", **options).settings.stop_loss
        0.05
    """

    costs: Costs | str | Mapping[str, float | bool | str] | None
    """`Costs`, a preset's name (`etf` by default), or a dict of fields and perhaps a `preset`."""
    cash: float | None
    """Starting equity: 10,000, or 100,000 times the lot size where a lot is over one unit."""
    cash_rate: float | DatedSeries
    """The yearly rate on idle cash (0), as a fraction."""
    cost_multiple: float
    """Scales every charge (1), for asking what dearer trading would do."""
    delay: int
    """Bars by which every order fills late (0)."""
    band: float
    """How far exposure may drift from an unchanged target before it is rebalanced (0.1)."""
    max_leverage: float | None
    """The largest target. By default it is 1 over the preset's margin."""
    close_out: float
    """The position is closed when equity falls to this share of its margin (0.5)."""
    stop_loss: float | None
    """The distance from the entry price at which a losing position is closed."""
    trailing_stop: float | None
    """The distance from the best price since entry at which a position is closed."""
    take_profit: float | None
    """The distance from the entry price at which a winning position is closed."""
    stop_unit: Literal["fraction", "volatility"]
    """Whether those distances are fractions of the price (the default), or volatilities."""
    cooldown: int | None
    """Orders ignored for a side that a stop has closed. By default, until it is given up."""
    daily_volume: float | None
    """Ounces traded in a day. Setting it turns market impact on."""
    impact: float
    """The constant of the square-root law (0.7)."""
    push: float
    """How far an order moves later prices, in daily volatilities for a whole day's volume (1)."""
    push_half_life: float
    """The bars in which that push halves (5)."""
    volatility_target: float | None
    """Multiplies targets by this yearly volatility over that of `volatility_model`."""
    volatility_model: Literal["trailing", "ewma", "garch"]
    """What `volatility_target` divides by: the last 60 bars' (the default), or a forecast."""
    reward: str | RewardFunction
    """A built-in reward's name (`log_return`), or a function of a `Transition`."""
    risk_aversion: float
    """The penalty in the `mean_variance` and `drawdown_penalised` rewards (1)."""
    adaptation: float
    """How fast the `differential_sharpe` reward forgets (0.01)."""
    positions: Iterable[float] | Literal["continuous"]
    """The target of each action, or any target from -1 to 1."""
    features: FeatureChoice | None
    """Names, functions of the bars and forecasters, in a list or under names of your own."""
    window: int
    """The rows of features in each observation (1)."""
    flatten: bool
    """Whether an observation is one vector (the default), or has a row for each bar."""
