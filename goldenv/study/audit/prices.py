"""Prices that could surely have been traded, in place of those that a file claims.

Each function takes and gives one price for each bar: that at which the bar's decision fills.
They look at later bars, which is safe because they only ever judge decisions already made.
"""

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Floats
from goldenv.market import quality
from goldenv.market.market import Market

BAD_TICK_SIZE = 4
"""In local volatilities. Half the size that `inspect` reports, since here doubt is enough."""
SHORTEST_PATIENCE = 5
LONGEST_PATIENCE = 50


def fill_prices(market: Market) -> Floats:
    """The next open or, in data with no opens, the close."""
    if not market.has("open"):
        return market.close
    return np.append(market.column("open")[1:], market.close[-1])


def later(prices: Floats, bars: int) -> Floats:
    """Each price replaced by the one so many bars on, as far as there is one."""
    return prices[np.minimum(np.arange(len(prices)) + bars, len(prices) - 1)]


def without_repeats(prices: Floats) -> Floats:
    """A price that only repeats the one before may be stale, so the next new one replaces it."""
    is_new = np.append(True, np.diff(prices) != 0)
    return np.asarray(pd.Series(prices).where(is_new).bfill().ffill().to_numpy())


def without_bad_ticks(prices: Floats) -> Floats:
    """The same path without the large moves that the next bars mostly take back."""
    returns = trailing.changes(np.log(prices))
    mended = prices.copy()
    for start, end in quality.undone_moves(returns, BAD_TICK_SIZE, left=1 / 3, within=_patience):
        mended[start:end] = prices[start - 1]
    return mended


def market_at(market: Market, prices: Floats) -> Market:
    """The same bars at these prices alone. With no ranges, a stop too can fill only at one."""
    whole = market.whole
    earlier = fill_prices(whole)[: -len(market)]
    bars = pd.DataFrame({"close": np.append(earlier, prices)}, whole.index)
    if whole.has("spread"):
        bars["spread"] = later(whole.column("spread"), int(whole.has("open")))
    return Market.of(bars, market.name).tail(len(market))


def _patience(size: float) -> int:
    """The bars within which a move of this many volatilities is undone too fast for chance.

    A random walk needs about `size ** 2` bars to go that far.
    """
    return int(np.clip(size**2 / 4, SHORTEST_PATIENCE, LONGEST_PATIENCE))
