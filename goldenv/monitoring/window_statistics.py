"""Statistics of every rolling window of a series of normal scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.baselines import ARMA

DAMPING = 0.1
"""Added to a size or a variance before it is divided by or its log is taken. It is small beside
the scores' usual variance of 1, yet keeps a window that hardly varies from looking extreme."""
STRETCHES = 20
"""The variance ratio compares the means of this many stretches of a window."""


class Windows(NamedTuple):
    """One statistic's value in each window."""

    ends: Array
    """The row at which each window ends."""
    values: Floats


Statistic = Callable[[Floats, int], Windows]
"""Takes the scores and the length of a window."""


def rolling_mean(values: Floats, window: int) -> Floats:
    """The mean of each run of `window` values."""
    sums = np.append(0, values.cumsum())
    return np.asarray((sums[window:] - sums[:-window]) / window)


def window_ends(values: Floats, window: int) -> Array:
    """The row at which each run of `window` values ends."""
    return np.arange(window - 1, len(values))


def level(scores: Floats, window: int) -> Windows:
    """The mean, discounted in a wild spell, when it strays further by chance."""
    mean = rolling_mean(scores, window)
    variance = _rolling_variance(scores, window)
    discounted = mean / np.sqrt(np.maximum(variance, 1))
    return Windows(window_ends(scores, window), discounted)


def spread(scores: Floats, window: int) -> Windows:
    """The log of the mean size."""
    size = rolling_mean(abs(scores), window)
    return Windows(window_ends(scores, window), np.log(size + DAMPING))


def autocorrelation(scores: Floats, window: int) -> Windows:
    """Von Neumann's ratio of squared changes to variance."""
    squared_changes = rolling_mean(np.diff(scores) ** 2, window - 1)
    variance = _rolling_variance(scores, window)
    ratio = squared_changes / 2 / (variance + DAMPING)
    return Windows(window_ends(scores, window), ratio)


def persistence(scores: Floats, window: int) -> Windows:
    """The log of a variance ratio, which sums many small autocorrelations: a trend, or its loss."""
    stretch = window // STRETCHES
    stretch_means = rolling_mean(scores, stretch)
    mean_square = rolling_mean(stretch_means**2, window + 1 - stretch)
    slow_variance = np.maximum(mean_square - rolling_mean(scores, window) ** 2, 0)
    variance = _rolling_variance(scores, window)
    ratio = (stretch * slow_variance + DAMPING) / (variance + DAMPING)
    return Windows(window_ends(scores, window), np.log(ratio))


def arma_gain(scores: Floats, window: int) -> Windows:
    """How much better ARMA(1,1) fits than ARMA(0,0), as the root of a log variance ratio."""
    # A fit is slow, so the windows overlap only by half. The last ends on the latest score.
    ends = np.arange(len(scores) - 1, window - 2, -window // 2)[::-1]
    ratios = []
    for end in ends:
        part = scores[end + 1 - window : end + 1]
        unexplained = ARMA(1, 1).fit(part).params["variance"]
        ratios.append((part.var() + DAMPING) / (unexplained + DAMPING))
    return Windows(ends, np.sqrt(np.log(np.maximum(ratios, 1))))


def _rolling_variance(scores: Floats, window: int) -> Floats:
    mean = rolling_mean(scores, window)
    mean_square = rolling_mean(scores**2, window)
    return np.maximum(mean_square - mean**2, 0)
