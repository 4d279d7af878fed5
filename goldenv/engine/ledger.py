"""The ledger: everything that moves money, for one account over one bar.

The environment, the vector environment and the backtest all call `settle`. `journal` is an array
that receives each fill, or None, in which case numba compiles the bookkeeping away.
"""

import math

import numpy as np

from goldenv.arrays import Array, Record
from goldenv.compiled import inlined
from goldenv.engine.exits import find_exit
from goldenv.engine.records import RUINED, Reason

RUIN = 1e-4
"""Equity at or below this share of the previous bar's is ruin."""


@inlined
def settle(
    account: Record, terms: Record, step: Record, target: float, journal: Array | None
) -> None:
    """Carry an account from one close to the next. A NaN `target` means that no order is due."""
    floor = RUIN * account.equity
    account.previous_equity = account.equity
    guarded = terms.has_stops or terms.close_out > 0
    if guarded:  # a gap reaches resting orders before any new one
        _leave_if_due(account, terms, step, step.fill, step.fill, step.fill, journal)
    if account.cash + account.units * step.fill <= floor:
        _close(account, terms, step, step.fill, Reason.RUIN, journal)
    elif not math.isnan(target):
        _order(account, terms, step, target, journal)
    _finance(account, terms, step)
    if guarded:
        _leave_if_due(account, terms, step, step.first, step.low, step.high, journal)
    if account.cash + account.units * step.last <= floor:
        _close(account, terms, step, step.last, Reason.RUIN, journal)
        account.status = RUINED
    account.equity = account.cash + account.units * step.last
    account.push *= step.decay
    if terms.trailing_stop > 0:
        highest, lowest = max(account.best, step.high), min(account.best, step.low)
        account.best = highest if account.units > 0 else lowest


@inlined
def _order(
    account: Record, terms: Record, step: Record, target: float, journal: Array | None
) -> None:
    """Trade to `target`, unless it is unchanged and exposure is still within the band."""
    if account.blocked != 0:
        if target * account.blocked > 0 and account.wait != 0:
            account.wait -= account.wait > 0
            return
        account.blocked = 0.0
        account.wait = 0
    price = step.fill
    equity = account.cash + account.units * price
    value = max(-terms.leverage, min(terms.leverage, target * step.size)) * equity
    if target == account.position and abs(account.units * price - value) <= terms.band * equity:
        return
    units = value / price
    if terms.lot_size > 0:  # the small factor keeps 2.9999999999999996 lots from becoming 2
        units = np.trunc(units / terms.lot_size * (1 + 1e-12)) * terms.lot_size
        if units == 0 and target != 0:
            account.unfilled += 1
            target = 0.0
    if terms.has_stops and units * account.units <= 0:
        account.entry = account.best = price
        account.stop_unit = step.volatility if terms.stops_in_volatility else 1.0
    account.position = target
    account.borrowed = 0.0 if terms.derivative else max(0.0, units * price - equity)
    _fill(account, terms, step, units, price, Reason.ORDER, journal)


@inlined
def _fill(
    account: Record,
    terms: Record,
    step: Record,
    units: float,
    price: float,
    reason: Reason,
    journal: Array | None,
) -> None:
    """Trade at `price` until `units` are held, and pay for it."""
    traded = units - account.units
    cost = abs(traded) * price * step.fee
    if step.liquidity > 0:
        cost += terms.impact * abs(traded) * price * step.liquidity * math.sqrt(abs(traded))
        # The push is kept so that its square, halved, is what past orders paid to build it.
        # An order pays the change in that sum, so no sequence can get back more than it put
        # in, even when prices and volatility change between its fills.
        pushed = account.push + traded * push_per_unit(terms, step, price)
        cost += (pushed * pushed - account.push * account.push) / 2
        account.push = pushed
    account.cash -= traded * price + cost
    account.units = units
    account.fees += cost
    if journal is not None:  # noqa: SIM102 (numba prunes only a plain test for None)
        if traded != 0:
            entry = journal[account.fills]
            entry.units, entry.price, entry.cost = traded, price, cost
            entry.row, entry.reason = account.row + 1, reason.value
            account.fills += 1


@inlined
def push_per_unit(terms: Record, step: Record, price: float) -> float:
    """The square root of the dollars by which one unit pushes the price."""
    return math.sqrt(terms.push * price * step.liquidity * terms.depth)


@inlined
def _finance(account: Record, terms: Record, step: Record) -> None:
    value = account.units * step.close
    charge = max(value, 0.0) * terms.long_rate - min(value, 0.0) * terms.short_rate
    charge += account.borrowed * (terms.borrow_rate + step.cash_rate)
    account.financing += charge * step.years
    if step.cash_rate != 0:  # the proceeds of a short sale are collateral and earn nothing
        held = account.units * step.fill
        tied = terms.margin * abs(held) if terms.derivative else max(held, 0.0)
        charge -= max(account.cash + held - tied, 0.0) * step.cash_rate
    account.cash -= charge * step.years


@inlined
def _leave_if_due(
    account: Record,
    terms: Record,
    step: Record,
    first: float,
    low: float,
    high: float,
    journal: Array | None,
) -> None:
    """Close the position if prices that start at `first` and span `low` to `high` demand it."""
    price, reason = find_exit(account, terms, first, low, high)
    if reason != Reason.ORDER:
        account.blocked = math.copysign(1.0, account.units)
        account.wait = terms.cooldown
        _close(account, terms, step, price, reason, journal)


@inlined
def _close(
    account: Record,
    terms: Record,
    step: Record,
    price: float,
    reason: Reason,
    journal: Array | None,
) -> None:
    _fill(account, terms, step, 0.0, price, reason, journal)
    account.position = account.borrowed = 0.0
