"""What an estimator learns to predict: the return that a decision went on to earn."""

from typing import NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.features.indicators import SHORT
from goldenv.market.market import Market
from goldenv.market.volatility import bar_volatility
from goldenv.settings import Settings


class Labels(NamedTuple):
    """The decisions whose outcomes lie within a market's bars."""

    rows: Array
    values: Floats
    """What a long earned from fill to fill, in units of `label_unit`."""
    reach: int
    """How many bars after its decision a label is known."""


def labels_of(market: Market, settings: Settings, horizon: int) -> Labels:
    """Label each decision, except in the warm-up, across a hole, or too near the end."""
    fills_at_open = market.has("open")
    prices = market.column("open") if fills_at_open else market.close
    wait = settings.delay + int(fills_at_open)
    reach = wait + horizon
    earlier_bars = len(market.whole) - len(market)
    warm_up = max(0, SHORT + settings.window - 1 - earlier_bars)
    rows = np.arange(warm_up, len(market) - reach)
    spans_hole = market.holes.searchsorted(rows) < market.holes.searchsorted(rows + reach)
    rows = rows[~spans_hole]
    earned = prices[rows + reach] / prices[rows + wait] - 1
    return Labels(rows, earned / label_unit(market, horizon)[rows], reach)


def label_unit(market: Market, horizon: int) -> Floats:
    """The volatility of `horizon` bars, as known at each decision."""
    return np.asarray(bar_volatility(market) * np.sqrt(horizon))
