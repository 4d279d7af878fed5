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
BAD_TICK_BARS = 5


def fill_prices(market: Market) -> Floats:
    """The next open or, in data with no opens, the close."""
    if "open" not in market.history:
        return market.close
    return np.append(market.history["open"].to_numpy()[1:], market.close[-1])


def later(prices: Floats, bars: int) -> Floats:
    """Each price replaced by the one so many bars on, as far as there is one."""
    return prices[np.minimum(np.arange(len(prices)) + bars, len(prices) - 1)]


def without_repeats(prices: Floats) -> Floats:
    """A price that only repeats the one before may be stale, so the next new one replaces it."""
    is_new = np.append(True, np.diff(prices) != 0)
    return np.asarray(pd.Series(prices).where(is_new).bfill().ffill().to_numpy())


def without_bad_ticks(prices: Floats) -> Floats:
    """The same path without the large moves that a later bar mostly takes back."""
    returns = trailing.changes(np.log(prices))
    starts, ends = quality.undone_moves(returns, BAD_TICK_SIZE, left=1 / 2, within=BAD_TICK_BARS)
    mended = prices.copy()
    for start, end in zip(starts, ends, strict=True):
        mended[start:end] /= np.exp(returns[start])
    return mended


def market_at(market: Market, prices: Floats) -> Market:
    """A market of these prices alone. With no ranges, a stop too can fill only at one of them."""
    bars = pd.DataFrame({"close": prices}, market.history.index)
    if "spread" in market.history:
        bars["spread"] = later(market.history["spread"].to_numpy(), int("open" in market.history))
    return Market(bars, bars[[]], market.name, market.start)
