"""The compiled loops of a backtest: one account, with a log of all that it does."""

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import hot, inlined
from goldenv.engine.exits import arm_stops
from goldenv.engine.ledger import exposure_for, is_barred, whole_lots
from goldenv.engine.queue import queued
from goldenv.engine.records import RUINED, RUNNING, TRUNCATED, Books, Log
from goldenv.engine.rewards import Reward
from goldenv.engine.stepping import advance, last_reward


@inlined
def _trade(books: Books, log: Log, row: int) -> None:
    """Send the order logged at `row`, and log the account at the next close."""
    account = books.accounts[0]
    terms = books.terms[0]
    if account.status != RUNNING:  # the last bar's order is logged, but has no bar to fill in
        return
    queued(books, 0, terms.delay).target = log.orders[row].target
    advance(books, 0, log.fills)
    if terms.reward != Reward.LOG_RETURN:  # for the state that it keeps, which a policy may observe
        last_reward(books, 0)
    log.marks[row + 1].equity = account.equity
    log.marks[row + 1].position = account.position


@hot
def decide(books: Books, log: Log, row: int, target: float) -> tuple[float, float]:
    """Trade one bar's target. Returns the next equity, which is NaN after ruin, and position."""
    log.orders[row].target = target
    _trade(books, log, row)
    account = books.accounts[0]
    return np.nan if account.status == RUINED else account.equity, account.position


@hot
def look_up(books: Books, log: Log, first_row: int, orders: Array, positions: Floats) -> None:
    """Trade bars from `first_row` on. `orders[bar, i]` applies while holding `positions[i]`."""
    account = books.accounts[0]
    for bar in range(len(orders)):
        if account.status == RUINED:
            return
        column = 0
        while column < len(positions) - 1 and positions[column] != account.position:
            column += 1
        log.orders[first_row + bar] = orders[bar, column]
        _trade(books, log, first_row + bar)


@hot
def take_over(books: Books, log: Log, row: int, exposure: float) -> None:
    """Move a fresh account to `row`, holding this fraction of equity as if bought at its close."""
    account = books.accounts[0]
    step = books.steps[row]
    account.row = row
    account.status = TRUNCATED if row == account.last_row else RUNNING
    account.position = exposure / step.sizing
    account.units = exposure * account.cash / step.close
    account.cash -= account.units * step.close
    account.mean_square = step.volatility**2
    arm_stops(account, books.terms[0], step, step.close)
    log.marks[row].position = account.position


@hot
def preview(books: Books, log: Log, equity: float) -> tuple[bool, float, float]:
    """What the last bar's order would do at its close, for an account of this equity.

    Returns whether it is barred, the fraction of equity that it would hold, and the units.
    """
    terms = books.terms[0]
    step = books.steps[-1]
    order = log.orders[-1]
    if is_barred(books.accounts[0], order):
        return True, 0.0, 0.0
    exposure = exposure_for(terms, step, order)
    return False, exposure, whole_lots(terms, exposure * equity / step.close)
