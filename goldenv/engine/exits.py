"""The prices at which a position is closed without an order: stops and the margin close-out.

Levels are kept as `side * price`, so that lower is worse for long and short positions alike.
"""

import math

from goldenv.arrays import Record
from goldenv.compiled import inlined
from goldenv.engine.records import Reason


@inlined
def stop_levels(account: Record, terms: Record) -> tuple[float, float, float]:
    """The stop-loss, trailing and take-profit levels. One that is off is infinitely far."""
    side = math.copysign(1.0, account.units)
    loss, trail, profit = -math.inf, -math.inf, math.inf
    if terms.stop_loss > 0:
        loss = account.entry * (side - terms.stop_loss * account.stop_unit)
    if terms.trailing_stop > 0:
        trail = account.best * (side - terms.trailing_stop * account.stop_unit)
    if terms.take_profit > 0:
        profit = account.entry * (side + terms.take_profit * account.stop_unit)
    return loss, trail, profit


@inlined
def find_exit(
    account: Record, terms: Record, first: float, low: float, high: float
) -> tuple[float, Reason]:
    """The price and reason of a forced exit, or `Reason.ORDER` when there is none.

    A level that `first` is already beyond fills at `first`. Otherwise the worse end of the
    range is taken to come before the better one.
    """
    side = math.copysign(1.0, account.units)
    start = side * first
    worst, best = min(side * low, side * high), max(side * low, side * high)
    floor, ceiling, reason = -math.inf, math.inf, Reason.ORDER
    if terms.has_stops:
        loss, trail, ceiling = stop_levels(account, terms)
        floor = max(loss, trail)
        reason = Reason.STOP_LOSS if loss >= trail else Reason.TRAILING_STOP
    # Equity less the close-out margin is `cash + slope * level`.
    slope = abs(account.units) - terms.close_out * account.units
    if account.cash + slope * worst <= 0 and terms.close_out > 0 and -account.cash > floor * slope:
        floor, reason = -account.cash / slope, Reason.CLOSE_OUT
    if (worst > floor and best < ceiling) or account.units == 0:
        return 0.0, Reason.ORDER
    if worst <= floor and start < ceiling:
        return side * min(start, floor), reason
    return side * max(start, ceiling), Reason.TAKE_PROFIT
