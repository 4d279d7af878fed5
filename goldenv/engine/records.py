"""The records that compiled code works on.

Each is a NumPy structured type, so the ledger reads `account.cash` at no cost.
"""

from enum import IntEnum

import numpy as np


def _record(floats: str, integers: str = "") -> np.dtype[np.void]:
    layout = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()]
    return np.dtype((np.record, layout), align=True)


STEP = _record(
    # Known at the close of bar t:
    "close volatility size "
    # What then happens, up to the close of bar t + 1:
    "fill fee years first low high last cash_rate market_return liquidity decay"
)
"""One step of the market. `tape.py` says what each field holds."""

TERMS = _record(
    "cash band long_rate short_rate borrow_rate lot_size margin leverage close_out "
    "stop_loss take_profit trailing_stop impact push depth risk_aversion adaptation",
    "derivative has_stops stops_in_volatility cooldown delay reward",
)
"""The rules as plain numbers. An option that is off is 0."""

ACCOUNT = _record(
    "cash units equity position borrowed push "
    "entry best stop_unit blocked "  # the open position's stops, and the side barred after one
    "fees financing "  # paid so far
    "previous_equity peak mean square",  # what rewards remember
    "row end wait unfilled fills status stream",
)

FILL = _record("units price cost", "row reason")


class Reason(IntEnum):
    """Why a fill happened."""

    ORDER = 0
    STOP_LOSS = 1
    TRAILING_STOP = 2
    TAKE_PROFIT = 3
    CLOSE_OUT = 4
    RUIN = 5


RUNNING, TRUNCATED, RUINED = 0, 1, 2
