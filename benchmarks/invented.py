"""Edges that `simulate.known_market` does not offer, planted in bars with every column."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from goldenv import load_market, simulate

BARS = 15_000
COST_BPS = 3


def plain_market(seed):
    """Daily bars with gaps, wicks, volume and a related series, none of which says anything."""
    generator = np.random.default_rng([seed, 1])
    gaps = generator.normal(0, 0.003, BARS)
    paths = generator.normal(0, 0.0095 / 12**0.5, (BARS, 12)).cumsum(axis=1)
    close = 1000 * np.cumprod((1 + gaps) * (1 + paths[:, -1]))
    opens = close / (1 + paths[:, -1])
    columns = {
        "open": opens,
        "high": opens * (1 + paths.max(axis=1).clip(min=0)),
        "low": opens * (1 + paths.min(axis=1).clip(max=0)),
        "close": close,
        "volume": generator.lognormal(10, 0.4, BARS).round(),
        "other": 100 * np.exp(generator.normal(0, 0.01, BARS).cumsum()),
    }
    frame = pd.DataFrame(columns, pd.bdate_range("1965-01-04", periods=BARS))
    return load_market(frame, related=["other"])


def first(bars):
    """Gold rises round the turn of the month, and gives it back in between."""
    return np.where((bars.index.day >= 28) | (bars.index.day <= 3), 0.24, -0.065)


def second(bars):
    """A move on heavy volume carries on, and one on light volume is undone."""
    heavy = np.sign(bars["volume"] - bars["volume"].rolling(50).median())
    return 0.18 * heavy * np.sign(bars["close"].diff())


def third(bars):
    """A close near the top of its bar's range is followed by a fall."""
    place = (bars["close"] - bars["low"]) / (bars["high"] - bars["low"])
    return 0.4 * (0.5 - place)


def fourth(bars):
    """The last week's opening gaps point the way."""
    gaps = bars["open"] / bars["close"].shift() - 1
    return 0.11 * gaps.rolling(5).sum() / (0.003 * 5**0.5)


def fifth(bars):
    """Gold is a haven: it rises after a month in which the other series moved far, either way."""
    move = np.log(bars["other"]).diff(20) / (0.01 * 20**0.5)
    return 0.15 * (abs(move) - 0.8)


def sixth(bars):
    """Three moves in a row the same way are followed by one against them."""
    run = np.sign(bars["close"].diff()).rolling(3).sum()
    return -0.25 * np.sign(run).where(abs(run) == 3, 0)


def planted(edge, seed):
    return simulate.plant(plain_market(seed), edge, cost_bps=COST_BPS)


INVENTED: dict[str, Callable[[int], simulate.KnownMarket]] = {
    f"invented_{number}": partial(planted, edge)
    for number, edge in enumerate([first, second, third, fourth, fifth, sixth], start=1)
}
