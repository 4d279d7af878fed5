"""Refusing to load a fold's own prices while a user's code is being fitted for that fold."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

from goldenv.errors import LookAheadError
from goldenv.market import clock
from goldenv.market.market import Market

SAME_PRICES = 0.9
"""A correlation of returns this high means the same instrument, if from another vendor."""
FEWEST_SHARED_BARS = 20
_PAST: ContextVar[Market | None] = ContextVar("past", default=None)


@contextlib.contextmanager
def nothing_after(past: Market) -> Iterator[None]:
    """Within this, `check` refuses a market that carries `past` on."""
    token = _PAST.set(past)
    try:
        yield
    finally:
        _PAST.reset(token)


def check(market: Market) -> None:
    """Simulated and unrelated prices pass, whatever their dates."""
    past = _PAST.get()
    if past is None or market.times[-1] <= past.times[-1]:
        return
    _, rows, past_rows = np.intersect1d(market.times, past.times, return_indices=True)
    if len(rows) < FEWEST_SHARED_BARS:
        return
    moves = np.diff(np.log([market.close[rows], past.close[past_rows]]))
    if moves.std(axis=1).all() and np.corrcoef(moves)[0, 1] > SAME_PRICES:
        raise LookAheadError(
            f"a learner loaded {market.name}, which goes on after its last training bar, "
            f"{clock.show(past.index[-1])}: use the market that it is given"
        )
