"""The prices at which a position is closed without an order: stops and the margin close-out.

Levels are kept as `side * price`, so that lower is worse for long and short positions alike.
"""

import math

from goldenv.compiled import inlined
from goldenv.engine.records import Account, Reason, Step, Terms


@inlined
def arm_stops(account: Account, terms: Terms, step: Step, price: float) -> None:
    """Measure the stops of a new position from `price`."""
    account.entry_price = price
    account.best_price = price
    account.stop_unit = step.volatility if terms.stops_in_volatility else 1.0


@inlined
def trail_stop(account: Account, step: Step) -> None:
    """Move the trailing stop with the bar that has just closed."""
    highest = max(account.best_price, step.high)
    lowest = min(account.best_price, step.low)
    account.best_price = highest if account.units > 0 else lowest


@inlined
def stop_levels(account: Account, terms: Terms) -> tuple[float, float, float]:
    """The stop-loss, trailing and take-profit levels. One that is off is infinitely far."""
    side = math.copysign(1.0, account.units)
    loss = -math.inf
    trail = -math.inf
    profit = math.inf
    if terms.stop_loss > 0:
        loss = account.entry_price * (side - terms.stop_loss * account.stop_unit)
    if terms.trailing_stop > 0:
        trail = account.best_price * (side - terms.trailing_stop * account.stop_unit)
    if terms.take_profit > 0:
        profit = account.entry_price * (side + terms.take_profit * account.stop_unit)
    return loss, trail, profit


@inlined
def find_exit(
    account: Account, terms: Terms, first: float, low: float, high: float
) -> tuple[float, Reason]:
    """The price and reason of a forced exit, or `Reason.ORDER` when there is none.

    A level that `first` is already beyond fills at `first`. Otherwise the worse end of the
    range is taken to come before the better one.
    """
    side = math.copysign(1.0, account.units)
    start = side * first
    worst = min(side * low, side * high)
    best = max(side * low, side * high)
    floor = -math.inf
    ceiling = math.inf
    reason = Reason.ORDER
    if terms.has_stops:
        loss, trail, ceiling = stop_levels(account, terms)
        floor = max(loss, trail)
        reason = Reason.STOP_LOSS if loss >= trail else Reason.TRAILING_STOP

    # Equity less the close-out margin is `cash + slope * level`.
    slope = abs(account.units) - terms.close_out_margin * account.units
    short_of_margin = account.cash + slope * worst <= 0 and terms.close_out_margin > 0
    if short_of_margin and -account.cash > floor * slope:
        floor = -account.cash / slope
        reason = Reason.CLOSE_OUT

    if (worst > floor and best < ceiling) or account.units == 0:
        return 0.0, Reason.ORDER
    if worst <= floor and start < ceiling:
        return side * min(start, floor), reason
    return side * max(start, ceiling), Reason.TAKE_PROFIT
