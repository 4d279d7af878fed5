"""Baseline targets from plain series. Row `t` of each result uses rows `0..t` only."""

import numpy as np

from goldenv import trailing
from goldenv.arrays import Array, Floats


def follow_forecasts(expected_returns: Floats, cost_rate: float | Floats) -> Floats:
    """Take the side of a forecast that exceeds the cost of trading; otherwise keep the position."""
    worth_trading = abs(expected_returns) > cost_rate
    return _hold_between(worth_trading, np.sign(expected_returns))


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
