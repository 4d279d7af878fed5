"""The account's part of an observation."""

import math
from enum import IntEnum

from goldenv.arrays import Record
from goldenv.compiled import inlined
from goldenv.engine.exits import stop_levels
from goldenv.engine.ledger import push_per_unit

LIMIT = 10.0
"""Observations are clipped to this, so that their space has finite bounds."""


class State(IntEnum):
    """What an observation may show besides the position. Lower-cased, these are its columns."""

    STOP_LOSS_DISTANCE = 0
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
def read_state(account: Record, terms: Record, step: Record, column: int) -> float:
    """One column, or NaN if these rules lack it. Distances are volatilities, squashed to LIMIT."""
    if column <= State.STOP_UNIT:
        held = account.units != 0
        if column == State.STOP_UNIT:
            return float(held * account.stop_unit / step.volatility)
        distance = abs(abs(stop_levels(account, terms)[column]) - step.close)
        return float(held * distance / (step.close * step.volatility + distance / LIMIT))
    if column == State.BLOCKED_SIDE:
        return float(account.blocked)
    if column == State.COOLDOWN_LEFT:
        return float(account.wait / terms.cooldown) if terms.cooldown > 0 else 0.0
    if column == State.EXPOSURE:
        return float(account.units * step.close / account.equity)
    if column == State.PRICE_PUSH:
        dollars = account.push * push_per_unit(terms, step, step.close)
        return float(dollars / (step.close * step.volatility))
    if column == State.LOG_EQUITY:
        return math.log(max(account.equity / terms.cash, 1e-9))
    if column == State.DRAWDOWN:
        return float(1 - account.equity / account.peak)
    if column == State.RETURN_MEAN:
        return float(account.mean / step.volatility)
    return float(math.sqrt(account.square) / step.volatility)
