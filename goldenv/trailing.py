"""Statistics over a bounded trailing window, the only kind that a decision may use."""

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import reordered

VOLATILITY_BARS = 60


@reordered
def _weighted_sums(values: Floats, oldest_first: Floats) -> Floats:
    # Each window is summed afresh. A running sum would carry rounding from rows long gone, and
    # a file of recent history would no longer give the same figures as the whole history.
    sums = np.empty(len(values))
    for row in range(len(values)):
        size = min(row + 1, len(oldest_first))
        window = values[row + 1 - size :]
        weights = oldest_first[len(oldest_first) - size :]
        total = 0.0
        for index in range(size):
            total += window[index] * weights[index]
        sums[row] = total
    return sums


def weighted_sum(values: Array, newest_first: Array) -> Floats:
    """Each row's weighted sum of itself and the rows before it, as far as they exist."""
    oldest_first = np.array(newest_first[::-1], dtype=float)
    return _weighted_sums(np.array(values, dtype=float), oldest_first)


def mean(values: Array, bars: int) -> Floats:
    """The mean of the last `bars` rows, or of all rows while there are fewer."""
    counts = np.minimum(np.arange(1, len(values) + 1), bars)
    return weighted_sum(values, np.ones(bars)) / counts


def bars_since(flags: Array) -> Array:
    """How many rows ago a flag was last set, taking one to be set just before the first row."""
    rows = np.arange(len(flags))
    last_set = np.maximum.accumulate(np.where(flags, rows, -1))
    return np.asarray(rows - last_set)


def changes(values: Array) -> Floats:
    """Each row less the one before; 0 in the first row."""
    return np.diff(values, prepend=values[:1]).astype(float, copy=False)


def ratio(top: Array, bottom: Array) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))


def volatility(returns: Array, bars: int = VOLATILITY_BARS) -> Floats:
    """The root mean square of the last `bars` returns. Row 0 has no return and reads 0."""
    return np.sqrt(np.concatenate(([0.0], mean(returns[1:] ** 2, bars))))
