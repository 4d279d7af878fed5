"""The account's part of an observation."""

import math
from enum import IntEnum

from goldenv.compiled import inlined
from goldenv.engine.exits import stop_levels
from goldenv.engine.ledger import push_per_unit
from goldenv.engine.records import Account, Step, Terms

LIMIT = 10.0
"""Observations are clipped to this, so that their space has finite bounds."""


class State(IntEnum):
    """What an observation may show besides the position. Lower-cased, these are its columns."""

    STOP_LOSS_DISTANCE = 0  # the three distances are in the order of `stop_levels`
    TRAILING_STOP_DISTANCE = 1
    TAKE_PROFIT_DISTANCE = 2
    STOP_UNIT = 3
    BLOCKED_SIDE = 4
    COOLDOWN_LEFT = 5
    EXPOSURE = 6
    PRICE_PUSH = 7
    LOG_EQUITY = 8
    DRAWDOWN = 9
    RETURN_MEAN = 10
    RETURN_SIZE = 11


@inlined
def read_state(account: Account, terms: Terms, step: Step, column: int) -> float:
    """One column, or NaN if these rules lack it. Distances are volatilities, squashed to LIMIT."""
    if column <= State.STOP_UNIT:
        if account.units == 0:
            return 0.0
        if column == State.STOP_UNIT:
            return account.stop_unit / step.volatility
        distance = abs(abs(stop_levels(account, terms)[column]) - step.close)
        return float(distance / (step.close * step.volatility + distance / LIMIT))
    if column == State.BLOCKED_SIDE:
        return float(account.barred_side)
    if column == State.COOLDOWN_LEFT:
        return float(account.orders_to_ignore / terms.cooldown) if terms.cooldown > 0 else 0.0
    if column == State.EXPOSURE:
        return float(account.units * step.close / account.equity)
    if column == State.PRICE_PUSH:
        dollars = account.push * push_per_unit(terms, step, step.close)
        return float(dollars / (step.close * step.volatility))
    if column == State.LOG_EQUITY:
        return math.log(max(account.equity / terms.cash, 1e-9))
    if column == State.DRAWDOWN:
        return float(1 - account.equity / account.peak_equity)
    if column == State.RETURN_MEAN:
        return float(account.mean_return / step.volatility)
    return float(math.sqrt(account.mean_square) / step.volatility)
