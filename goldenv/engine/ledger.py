"""The ledger: everything that moves money, for one account over one bar.

The environments, the backtest and `signal` all go through it. `fills` is an array that receives
each fill, or None, in which case numba compiles the bookkeeping away.
"""

import math

import numpy as np

from goldenv.arrays import Array
from goldenv.compiled import inlined
from goldenv.engine.exits import arm_stops, find_exit, trail_stop
from goldenv.engine.records import RUINED, Account, Order, Reason, Step, Terms

RUIN = 1e-4
"""Equity at or below this share of the previous bar's is ruin."""


@inlined
def settle(account: Account, terms: Terms, step: Step, order: Order, fills: Array | None) -> None:
    """Carry an account from one close to the next, filling the order that is due."""
    ruin = RUIN * account.equity
    account.previous_equity = account.equity
    has_exits = terms.has_stops or terms.close_out_margin > 0
    opening = step.fill_price

    if has_exits:  # a gap reaches resting orders before any new one
        _exit_if_due(account, terms, step, (opening, opening, opening), fills)
    if _worth(account, opening) <= ruin:
        _close(account, terms, step, opening, Reason.RUIN, fills)
    elif not math.isnan(order.target):
        execute(account, terms, step, order, fills)
    _finance(account, terms, step)

    if has_exits:
        _exit_if_due(account, terms, step, (step.first, step.low, step.high), fills)
    if _worth(account, step.next_close) <= ruin:
        _close(account, terms, step, step.next_close, Reason.RUIN, fills)
        account.status = RUINED

    account.equity = _worth(account, step.next_close)
    account.push *= terms.push_decay
    if terms.trailing_stop > 0:
        trail_stop(account, step)


@inlined
def is_barred(account: Account, order: Order) -> bool:
    """Whether the order asks again for the side that a stop or a close-out has just ended."""
    return order.target * account.barred_side > 0 and account.orders_to_ignore != 0


@inlined
def exposure_for(terms: Terms, step: Step, order: Order) -> float:
    """The fraction of equity that an order asks for, after sizing and the leverage limit."""
    return max(-terms.leverage, min(terms.leverage, order.target * step.sizing))


@inlined
def whole_lots(terms: Terms, units: float) -> float:
    """Units rounded toward zero to what the broker trades."""
    if terms.lot_size > 0:  # the small factor keeps 2.9999999999999996 lots from becoming 2
        return float(np.trunc(units / terms.lot_size * (1 + 1e-12)) * terms.lot_size)
    return units


@inlined
def push_per_unit(terms: Terms, step: Step, price: float) -> float:
    """The square root of the dollars by which one unit pushes the price."""
    return math.sqrt(terms.push * price * step.unit_impact * terms.depth)


@inlined
def _worth(account: Account, price: float) -> float:
    return account.cash + account.units * price


@inlined
def execute(account: Account, terms: Terms, step: Step, order: Order, fills: Array | None) -> None:
    """Trade to the order's target, unless it is unchanged and exposure is still within the band."""
    if account.barred_side != 0:
        if is_barred(account, order):
            if account.orders_to_ignore > 0:
                account.orders_to_ignore -= 1
            return
        account.barred_side = 0.0
        account.orders_to_ignore = 0

    target = order.target
    price = step.fill_price
    equity = _worth(account, price)
    value = exposure_for(terms, step, order) * equity
    if target == account.position and abs(account.units * price - value) <= terms.band * equity:
        return

    units = whole_lots(terms, value / price)
    if terms.lot_size > 0 and units == 0 and target != 0:
        account.unfilled_orders += 1
        target = 0.0
    if terms.has_stops and units * account.units <= 0:
        arm_stops(account, terms, step, price)
    account.position = target
    account.borrowed = 0.0 if terms.derivative else max(0.0, units * price - equity)
    _fill(account, terms, step, units, price, Reason.ORDER, fills)


@inlined
def _fill(
    account: Account,
    terms: Terms,
    step: Step,
    units: float,
    price: float,
    reason: Reason,
    fills: Array | None,
) -> None:
    """Trade at `price` until `units` are held, and pay for it."""
    traded = units - account.units
    cost = abs(traded) * price * step.fill_rate
    if step.unit_impact > 0:
        cost += terms.impact * abs(traded) * price * step.unit_impact * math.sqrt(abs(traded))
        # The push is kept so that its square, halved, is what past orders paid to build it.
        # An order pays the change in that sum, so no sequence can get back more than it put
        # in, even when prices and volatility change between its fills.
        pushed = account.push + traded * push_per_unit(terms, step, price)
        cost += (pushed * pushed - account.push * account.push) / 2
        account.push = pushed
    account.cash -= traded * price + cost
    account.units = units
    account.fees += cost

    if fills is not None:  # noqa: SIM102 (numba prunes only a plain test for None)
        if traded != 0:
            fill = fills[account.fill_count]
            fill.units = traded
            fill.price = price
            fill.cost = cost
            fill.row = account.row + 1
            fill.reason = reason.value
            account.fill_count += 1


@inlined
def _finance(account: Account, terms: Terms, step: Step) -> None:
    """Pay for holding the position until the next bar, and earn on idle cash."""
    value = account.units * step.close
    charge = max(value, 0.0) * terms.long_rate - min(value, 0.0) * terms.short_rate
    charge += account.borrowed * (terms.borrow_rate + step.cash_rate)
    account.financing += charge * step.years
    if step.cash_rate != 0:  # the proceeds of a short sale are collateral and earn nothing
        held = account.units * step.fill_price
        tied_up = terms.margin * abs(held) if terms.derivative else max(held, 0.0)
        charge -= max(account.cash + held - tied_up, 0.0) * step.cash_rate
    account.cash -= charge * step.years


@inlined
def _exit_if_due(
    account: Account,
    terms: Terms,
    step: Step,
    prices: tuple[float, float, float],
    fills: Array | None,
) -> None:
    """Close the position if a stop or the margin demands it at these first, low and high prices."""
    first, low, high = prices
    price, reason = find_exit(account, terms, first, low, high)
    if reason != Reason.ORDER:
        account.barred_side = math.copysign(1.0, account.units)
        account.orders_to_ignore = terms.cooldown
        _close(account, terms, step, price, reason, fills)


@inlined
def _close(
    account: Account, terms: Terms, step: Step, price: float, reason: Reason, fills: Array | None
) -> None:
    _fill(account, terms, step, 0.0, price, reason, fills)
    account.position = 0.0
    account.borrowed = 0.0
