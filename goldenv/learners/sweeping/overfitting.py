"""The probability of backtest overfitting, by combinatorially symmetric cross-validation.

The method is that of Bailey, Borwein, López de Prado and Zhu.
"""

import itertools

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.backtesting.metrics import NO_VARIATION

BLOCKS = 16
"""The parts that the bars are cut into. Half of them can be picked in 12,870 ways."""
_CELLS_AT_ONCE = 50_000
"""Small enough for the processor's cache."""


def sharpe_ratios(sums: Floats, squares: Floats, counts: Array | int) -> Floats:
    """Sharpe ratios of one bar, from the sums of returns and of squares; 0 if they never vary."""
    means = sums / counts
    variances = (squares - sums * means) / (counts - 1)
    return np.asarray(means / np.sqrt(np.where(variances > NO_VARIATION**2, variances, np.inf)))


def probability_of_overfitting(sums: Floats, squares: Floats, counts: Array) -> float | None:
    """How often the best rule on half of the blocks is below the median on the other half.

    A rule at the median itself counts as half, so that rules with no edge give one half.

    Args:
        sums: The sum of returns, with a row for each block and a column for each rule.
        squares: The same for their squares.
        counts: The returns in each block.

    Returns:
        The share of all the ways to pick half. None with one rule, or with too few returns.
    """
    blocks, rules = sums.shape
    if rules < 2 or counts.min() < 2:
        return None

    def ratios_on(halves: Floats) -> Floats:
        return sharpe_ratios(halves @ sums, halves @ squares, halves @ counts[:, None])

    splits = _splits(blocks)
    batch = max(1, _CELLS_AT_ONCE // rules)
    failures = 0.0
    for start in range(0, len(splits), batch):
        halves = splits[start : start + batch]
        one = ratios_on(halves)
        other = ratios_on(1 - halves)
        failures += _failures(one, other) + _failures(other, one)
    return failures / (2 * len(splits))


def _splits(blocks: int) -> Floats:
    """A row for each way to halve the blocks, with 1 in the half that holds the first."""
    others = np.array(list(itertools.combinations(range(1, blocks), blocks // 2 - 1)))
    splits = np.zeros((len(others), blocks))
    splits[:, 0] = 1
    np.put_along_axis(splits, others, 1, axis=1)
    return splits


def _failures(seen: Floats, unseen: Floats) -> float:
    """In how many rows the best rule in `seen` is below the median in `unseen`."""
    winners = np.take_along_axis(unseen, seen.argmax(axis=1)[:, None], axis=1)
    better = np.count_nonzero(unseen > winners, axis=1)
    worse = np.count_nonzero(unseen < winners, axis=1)
    return float(np.sum(better > worse) + np.sum(better == worse) / 2)
