"""The best policy for an edge, when each trade costs in proportion to its size.

With such costs, the value of the future is linear in the position. So one number decides: the
worth of one more unit, which is the expected return plus what the unit is expected to be worth
at the next bar. There it is worth no more than the cost of buying it, and no less than the cost
of selling it. Go fully long if the worth exceeds the cost, fully short in the opposite case, and
otherwise keep the position. No fractional position does better.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats

LEVEL_CELLS = 80
SIZE_CELLS = 4
PHASES = 7 * 24
MOST_SWEEPS = 2000
TIE = 1e-9
"""A trade must gain this much, so that rounding starts none."""


@dataclass(frozen=True)
class State:
    """What is true at each bar's close. A policy that knows it knows all but the next shock."""

    expected: Floats
    """The next simple return's expectation."""
    sizes: Floats
    """Its volatility."""
    level: Floats
    """The quantity that the edge responds to."""
    phase: Array
    """The hour of the week, or the regime: a whole number below `PHASES`."""


class BestPolicy:
    """Value iteration over cells of the state, which move as they did in some rehearsals.

    A rehearsal is the same edge under other shocks, so the market's own future has no say.
    """

    def __init__(self, rehearsals: Sequence[State], cost: float) -> None:
        self._cost = cost
        self._level_bounds = _bounds([state.level for state in rehearsals], LEVEL_CELLS)
        self._size_bounds = _bounds([state.sizes for state in rehearsals], SIZE_CELLS)
        self._later_worth = self._solve(rehearsals)

    def targets(self, state: State) -> Floats:
        """The best target at each bar, starting flat."""
        worth = state.expected + self._later_worth[self._cells(state)]
        sides = np.where(abs(worth) > self._cost + TIE, np.sign(worth), np.nan)
        return np.array(pd.Series(sides).ffill().fillna(0.0))

    def _cells(self, state: State) -> Array:
        level = self._level_bounds.searchsorted(state.level)
        size = self._size_bounds.searchsorted(state.sizes)
        return np.asarray((state.phase * SIZE_CELLS + size) * LEVEL_CELLS + level)

    def _solve(self, rehearsals: Sequence[State]) -> Floats:
        """For each cell, what a unit is expected to be worth at the next bar."""
        from scipy.sparse import csr_array

        paths = [self._cells(state) for state in rehearsals]
        before = np.concatenate([path[:-1] for path in paths])
        after = np.concatenate([path[1:] for path in paths])
        count = PHASES * SIZE_CELLS * LEVEL_CELLS
        chances = 1 / np.bincount(before)[before]
        moves = csr_array((chances, (before, after)), shape=(count, count))
        returns = np.concatenate([state.expected[1:] for state in rehearsals])
        expected = np.bincount(after, returns / np.bincount(after)[after], count)

        later = np.zeros(count)
        for _ in range(MOST_SWEEPS):
            change = moves @ np.clip(expected + later, -self._cost, self._cost) - later
            if abs(change).max() < TIE / 100:
                break
            later += change / 2  # whole steps could circle for ever round a calendar
        return later


def _bounds(values: Sequence[Floats], cells: int) -> Floats:
    """Where to cut, for cells that are equally full."""
    return np.asarray(np.quantile(np.concatenate(values), np.arange(1, cells) / cells))
