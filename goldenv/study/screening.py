"""Whether a series of returns shows anything to forecast, and how well forecasts did."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from goldenv.arrays import Floats
from goldenv.errors import DataError

LAGS = 10
MIN_RETURNS = 3 * LAGS


@dataclass(frozen=True)
class Screen:
    autocorrelations: list[float]
    """Of returns, at lags 1 to 10."""
    p_value: float
    size_autocorrelations: list[float]
    """Of the ranks of squared returns, which a few huge moves cannot dominate."""
    size_p_value: float
    reading: str


def screen(returns: Floats) -> Screen:
    """Portmanteau tests of returns and of their size.

    Ljung and Box's test mistakes clustered volatility for direction. This one divides each lag by
    its own standard error, as Lobato, Nankervis and Savin do, and so does not.
    """
    if len(returns) < MIN_RETURNS:
        raise DataError(f"the screen needs at least {MIN_RETURNS} returns, not {len(returns)}")
    _, group, counts = np.unique(returns**2, return_inverse=True, return_counts=True)
    correlations, p_value = _portmanteau(returns)
    ranks = (counts.cumsum() - counts / 2)[group]  # ties share their mean rank
    sizes, size_p_value = _portmanteau(ranks)
    explained = sum(correlation**2 for correlation in correlations)
    direction = (
        f"Returns are correlated with their own past, which explains about {explained:.1%} of "
        "their variance. That may be less than it costs to trade, and averaged or stale prices "
        "look the same."
        if p_value < 0.05
        else "Past returns show no sign of predicting direction: expect naive to be hard to beat."
    )
    size = (
        "The size of moves clusters, so risk can be forecast."
        if size_p_value < 0.05
        else "The size of moves shows no clustering."
    )
    return Screen(
        autocorrelations=correlations,
        p_value=p_value,
        size_autocorrelations=sizes,
        size_p_value=size_p_value,
        reading=f"{direction} {size}",
    )


def _portmanteau(values: Floats) -> tuple[list[float], float]:
    """The autocorrelations, and the p-value of their all being zero."""
    centred = values - values.mean()
    correlations = []
    statistic = 0.0
    for lag in range(1, LAGS + 1):
        products = centred[lag:] * centred[:-lag]
        correlations.append(float(products.sum() / (centred @ centred or 1)))
        statistic += products.sum() ** 2 / (products @ products or 1)
    return correlations, float(special.chdtrc(LAGS, statistic))


def diebold_mariano(errors: Floats, rival_errors: Floats, horizon: int = 1) -> tuple[float, float]:
    """The statistic, negative when `errors` are the smaller, and its two-sided p-value.

    It uses squared errors.
    """
    return loss_test(errors**2 - rival_errors**2, horizon)


def loss_test(gaps: Floats, horizon: int = 1) -> tuple[float, float]:
    """Diebold and Mariano's statistic and two-sided p-value, from one loss less another.

    The gaps' long-run variance is the mean square of their slowest cosine waves (Lazarus, Lewis,
    Stock and Watson), so the statistic follows Student's t even when few forecasts are
    independent. Newey and West's variance is too small for forecasts that overlap.
    """
    if len(gaps) == 0 or np.ptp(gaps) == 0:
        return 0.0, 1.0
    count = len(gaps)
    # Overlap damps faster waves. Those of six horizons or longer keep nearly all their size.
    waves = max(1, int(min(count ** (2 / 3), count / (3 * horizon))))
    sizes = fft.dct(gaps, norm="ortho")[1 : waves + 1]
    variance = np.mean(sizes**2)
    if variance == 0:
        return 0.0, 1.0
    statistic = float(gaps.mean() * np.sqrt(count / variance))
    return statistic, float(2 * special.stdtr(waves, -abs(statistic)))
