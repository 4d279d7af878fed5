"""Baseline targets from plain series. Row `t` of each result uses rows `0..t` only."""

import numpy as np

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled

PATIENCE = 20
"""How long forecasts may be too small to matter. At 10 a slow trend is left and entered again
more often, and at 60 less of it is earned."""


def follow_forecasts(
    expected_returns: Floats,
    cost_rate: float | Floats,
    long_charge: float | Floats = 0.0,
    short_charge: float | Floats = 0.0,
) -> Floats:
    """Take a side when its forecast is worth a fill, and keep it while forecasts support it.

    A side's gain is the forecast in its favour, less the charge for holding it a bar. It is entered
    when a bar's gain exceeds the cost of a fill. It is left when a bar's loss does, or when
    `PATIENCE` bars have passed without such a gain and all of them together were not worth a fill.

    Args:
        expected_returns: At each bar, the forecast of the next return.
        cost_rate: The cost of a fill, as a fraction of its value.
        long_charge: The cost of being long for a bar, likewise.
        short_charge: The cost of being short for a bar.

    Returns:
        A target of -1, 0 or 1 for each bar.
    """
    costs = np.full(len(expected_returns), cost_rate, dtype=float)
    return _follow_gains(expected_returns - long_charge, -expected_returns - short_charge, costs)


@compiled
def _follow_gains(long_gains: Floats, short_gains: Floats, costs: Floats) -> Floats:
    targets = np.zeros(len(costs))
    side = 0
    confirmed_row = 0
    for row, cost in enumerate(costs):
        if max(long_gains[row], short_gains[row]) > cost:
            side = 1 if long_gains[row] >= short_gains[row] else -1
            confirmed_row = row
        elif side != 0:
            gains = long_gains if side > 0 else short_gains
            contradicted = gains[row] < -cost
            overdue = row - confirmed_row >= PATIENCE
            if contradicted or (overdue and gains[row + 1 - PATIENCE : row + 1].sum() <= cost):
                side = 0
        targets[row] = side
    return targets


def random_positions(bars: int, seed: int = 0, mean_hold: int = 20) -> Floats:
    """Short, flat or long at random, redrawn every `mean_hold` bars on average."""
    # One pair of draws to a bar, so that a longer series begins with the same positions.
    timing, side = np.random.default_rng(seed).random((bars, 2)).T
    return _hold_between(timing < 1 / mean_hold, np.floor(3 * side) - 1)


def volatility_targeted(yearly_volatility: Floats, target: float = 0.1) -> Floats:
    """Long by `target / volatility`, without borrowing, resized when that has moved by a tenth."""
    wanted = np.minimum(target / yearly_volatility, 1.0)
    targets = []
    held = 0.0
    for size in wanted.tolist():
        if abs(size - held) > 0.1 * held:
            held = size
        targets.append(held)
    return np.array(targets)


def momentum(prices: Floats, bars: int = 250) -> Floats:
    """Time-series momentum: the sign of the change over the last `bars` bars."""
    targets = np.zeros(len(prices))
    targets[bars:] = np.sign(prices[bars:] - prices[:-bars])
    return targets


def crossover(prices: Floats, fast: int = 50, slow: int = 200) -> Floats:
    """Long while the fast moving average is above the slow one, short while it is below."""
    gap = trailing.mean(prices, fast) - trailing.mean(prices, slow)
    decided = (np.arange(len(prices)) >= slow - 1) & (abs(gap) > 1e-12 * prices)
    return np.where(decided, np.sign(gap), 0.0)


def _hold_between(acts: Array, wanted: Floats) -> Floats:
    """What was wanted at the latest row that acts; flat before the first."""
    latest = np.maximum.accumulate(np.where(acts, np.arange(len(acts)), -1))
    return np.where(latest >= 0, wanted[latest], 0.0)
