"""Small markets, and ways to trade them, that many tests share."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import goldenv
from goldenv import Costs

ID = "goldenv/GoldTrading-v0"
ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the real exports are not here")


def market_of(close, index=None, **columns):
    index = pd.date_range("2024-01-01", periods=len(close)) if index is None else index
    return goldenv.load_market(pd.DataFrame({"close": close, **columns}, pd.DatetimeIndex(index)))


def trade(market, targets, **options):
    """A backtest of these targets, the last of which is held to the end. It is free by default."""
    padded = [*targets, *[targets[-1]] * (len(market) - len(targets))]
    return goldenv.backtest(pd.Series(padded, market.index), market, **{"costs": Costs()} | options)


def make(market, **options):
    return gymnasium.make(ID, market=market, **options).unwrapped


def random_bars(size, seed, volatility=0.01, freq="B"):
    """Bars with gaps, ranges, volume and a spread."""
    rng = np.random.default_rng(seed)
    path = 1000 * np.exp(rng.normal(0, volatility, 2 * size).cumsum())
    opens, close = path[::2], path[1::2]
    reach = np.exp(abs(rng.normal(0, volatility, (2, size))))
    columns = {
        "open": opens,
        "high": np.maximum(opens, close) * reach[0],
        "low": np.minimum(opens, close) / reach[1],
        "close": close,
        "volume": rng.integers(1, 1000, size).astype(float),
        "spread": rng.uniform(0, 0.5, size),
    }
    return pd.DataFrame(columns, pd.date_range("2015-01-05", periods=size, freq=freq, name="time"))
