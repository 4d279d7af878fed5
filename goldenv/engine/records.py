"""The records that compiled code works on.

Each class only declares fields. Its layout is a NumPy structured type, whose rows compiled code
reads as `account.cash` at no cost.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from goldenv.arrays import Array


class Order:
    """What a policy asks for at one bar's close."""

    target: float
    """The fraction of equity to hold, before any sizing. NaN means that there is no order."""


class Step:
    """The market from the close of bar `t`, where a policy decides, to the close of the next."""

    close: float
    """The close of bar `t`."""
    volatility: float
    """The trailing volatility of one bar, as known at that close."""
    sizing: float
    """What `volatility_target` multiplies a target by; 1 without it."""
    fill_price: float
    """Where an order fills: the next open or, in data with no opens, `close`."""
    fill_rate: float
    """The cost of a fill, as a fraction of its value."""
    years: float
    """The time to the next bar."""
    first: float
    """The first price of the next bar that a stop could have had."""
    low: float
    high: float
    next_close: float
    cash_rate: float
    """The yearly rate on idle cash."""
    market_return: float
    """The log return from `close` to `next_close`."""
    unit_impact: float
    """The square-root law's cost of trading one unit, as a fraction of its price; 0 if off."""


class Terms:
    """The fields of `Rules` and `Costs` that the ledger reads. An option that is off is 0."""

    cash: float
    band: float
    long_rate: float
    short_rate: float
    borrow_rate: float
    lot_size: float
    margin: float
    leverage: float
    close_out_margin: float
    """The position is closed when equity falls to this share of its value."""
    stop_loss: float
    take_profit: float
    trailing_stop: float
    impact: float
    push: float
    push_decay: float
    """The share of the price push that is left after one bar."""
    depth: float
    """1 over the square root of the daily volume."""
    risk_aversion: float
    adaptation: float
    derivative: int
    has_stops: int
    stops_in_volatility: int
    cooldown: int
    """-1 bars a side until the policy gives it up."""
    delay: int
    reward: int
    """A `Reward`."""


class Account:
    """Everything about one account that changes as it trades."""

    cash: float
    units: float
    """Ounces held; negative when short."""
    equity: float
    """Cash plus units, at the latest close."""
    position: float
    """The target in force: the last one filled, or 0 after a forced exit."""
    borrowed: float
    """The loan that holds more gold than the equity pays for."""
    push: float
    """How far its own orders have moved the price. `ledger._fill` explains the unit."""
    entry_price: float
    """Where the open side was first entered. Stop-losses and take-profits are set from here."""
    best_price: float
    """The best high or low since then, from which a trailing stop is set."""
    stop_unit: float
    """What a stop's distance is a multiple of, as a fraction of the price."""
    barred_side: float
    """1 or -1 after a forced exit from that side; else 0."""
    fees: float
    """Paid for fills so far."""
    financing: float
    """Paid for holding so far."""
    previous_equity: float
    peak_equity: float
    mean_return: float
    """The moving mean of its returns, for the differential Sharpe ratio."""
    mean_square: float
    """The moving mean of their squares."""
    row: int
    """The bar that it stands at."""
    last_row: int
    """The bar at which its episode is truncated."""
    orders_to_ignore: int
    """Until the barred side is open again; -1 for no limit."""
    unfilled_orders: int
    """How many orders were too small for one lot."""
    fill_count: int
    status: int
    """`RUNNING`, `TRUNCATED`, `RUINED` or `IDLE`."""
    stream: int
    """The state of its own random numbers, which place its episodes."""


class Fill:
    """One trade."""

    units: float
    price: float
    cost: float
    row: int
    """The bar at whose close it first shows in the equity."""
    reason: int
    """A `Reason`."""


class Mark:
    """An account at one bar's close."""

    equity: float
    position: float


def _layout(record: type) -> np.dtype[np.void]:
    kinds = {float: np.float64, int: np.int64}
    fields = [(name, kinds[kind]) for name, kind in record.__annotations__.items()]
    return np.dtype((np.record, fields), align=True)


ORDER = _layout(Order)
STEP = _layout(Step)
TERMS = _layout(Terms)
ACCOUNT = _layout(Account)
FILL = _layout(Fill)
MARK = _layout(Mark)


class Books(NamedTuple):
    """Accounts that trade one market on the same terms."""

    accounts: Array
    terms: Array
    """One `Terms`."""
    steps: Array
    """A `Step` for each bar."""
    queues: Array
    """For each account, a ring of `delay + 1` orders."""


class Log(NamedTuple):
    """All that one account has done."""

    orders: Array
    """The `Order` given at each bar."""
    marks: Array
    """A `Mark` for each bar."""
    fills: Array
    """Room for every `Fill`. The account counts how many there are."""


class Sight(NamedTuple):
    """What observations are made from."""

    features: Array
    """A row for each bar."""
    states: Array
    """The `State` of each column after the position; `-k` is the order due in `k` bars."""


class Reason(IntEnum):
    """Why a fill happened."""

    ORDER = 0
    STOP_LOSS = 1
    TRAILING_STOP = 2
    TAKE_PROFIT = 3
    CLOSE_OUT = 4
    RUIN = 5


RUNNING = 0
TRUNCATED = 1
RUINED = 2
IDLE = 3
"""The status of an account that must be reset before it steps."""
