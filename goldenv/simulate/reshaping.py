"""Changing the returns of real bars, while their gaps and wicks keep their size."""

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.simulate.kinds import simple_returns
from goldenv.simulate.paths import WORST_RETURN


def with_returns(bars: pd.DataFrame, returns: Floats) -> pd.DataFrame:
    """The bars with other returns. The change falls after each open, where it can be traded."""
    return _rebuild(bars, returns, np.ones(len(bars)))


def flipped(bars: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    """The bars with about half turned upside down, so that no return has an expectation."""
    signs = np.append(1.0, generator.choice([-1.0, 1.0], len(bars) - 1))
    return _rebuild(bars, signs[1:] * simple_returns(bars), signs)


def _rebuild(bars: pd.DataFrame, returns: Floats, signs: Floats) -> pd.DataFrame:
    old_close = bars["close"].to_numpy()
    close = old_close[0] * np.cumprod(np.append(1, 1 + np.maximum(returns, WORST_RETURN)))
    prices = {"close": close}
    old_body = [old_close]
    if "open" in bars:
        old_open = bars["open"].to_numpy()
        gaps = signs * (old_open / _previous(old_close) - 1)
        prices["open"] = _previous(close) * (1 + np.maximum(gaps, WORST_RETURN))
        old_body.append(old_open)

    old_top = np.max(old_body, axis=0)
    old_bottom = np.min(old_body, axis=0)
    upper_wick = np.asarray(bars.get("high", old_top)) / old_top
    lower_wick = old_bottom / np.asarray(bars.get("low", old_bottom))
    body = list(prices.values())
    prices["high"] = np.max(body, axis=0) * np.where(signs > 0, upper_wick, lower_wick)
    prices["low"] = np.min(body, axis=0) / np.where(signs > 0, lower_wick, upper_wick)
    return bars.assign(**{name: values for name, values in prices.items() if name in bars})


def _previous(close: Floats) -> Floats:
    return np.append(close[0], close[:-1])
