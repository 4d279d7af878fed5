"""The volatility that sizes stops, positions and rewards. Unlike the raw one, it is never 0."""

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Floats
from goldenv.market import clock
from goldenv.market.market import Market

ASSUMED_VOLATILITY = 0.16
"""Gold's usual yearly volatility. It stands in until the bars give an estimate."""
MIN_RETURNS = 10
TRADING_DAYS = 252
CLOCK_BARS = 600
"""Five weeks of hourly bars, so that one weekend hardly matters to a bar's share of a year."""
SHORTEST_HOLE = 14 / 365
"""In years."""


def bar_volatility(market: Market) -> Floats:
    """The trailing volatility of one bar."""

    def estimate(whole: Market) -> Floats:
        trusted = np.maximum(whole.volatility, least_volatility(whole))
        return np.where(np.arange(len(whole)) < MIN_RETURNS, _assumed(whole), trusted)

    return market.cached("bar_volatility", estimate)


def least_volatility(market: Market) -> Floats:
    """The lowest estimate for one bar that is believed: stale prices are not calm ones."""
    return _assumed(market) / 10


def _assumed(market: Market) -> Floats:
    return np.asarray(ASSUMED_VOLATILITY * np.sqrt(years_per_bar(market)))


def yearly_volatility(market: Market) -> Floats:
    """The trailing volatility of a year."""
    return np.asarray(bar_volatility(market) / np.sqrt(years_per_bar(market)))


def years_per_bar(market: Market) -> Floats:
    """The time that a bar has lately stood for, closed hours included."""

    def estimate(whole: Market) -> Floats:
        gaps = clock.elapsed_years(whole.times)[1:]
        # A hole counts as an ordinary gap. Only earlier bars may say what that is.
        if (gaps > SHORTEST_HOLE).any():
            usual = pd.Series(gaps).rolling(9, min_periods=1).median().shift().to_numpy()
            gaps = np.where((gaps > SHORTEST_HOLE) & (gaps > 5 * usual), usual, gaps)
        return np.append(1 / TRADING_DAYS, trailing.mean(gaps, CLOCK_BARS))

    return market.cached("years_per_bar", estimate)
