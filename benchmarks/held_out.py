"""Edges that no learner was designed for. Do not read them while you work on a learner."""

from collections.abc import Callable
from functools import partial

import numpy as np
from invented import planted

from goldenv import simulate


def first(bars):
    """A bar that moves far on little volume is illiquid, and holders are paid for that."""
    impact = np.log(np.log(bars["high"] / bars["low"]) / bars["volume"])
    return 0.24 * (impact - impact.rolling(100).mean())


def second(bars):
    """Unusually heavy trading over the last week draws in buyers, whichever way the price went."""
    volume = np.log(bars["volume"])
    return 0.12 * (volume.rolling(5).mean() - volume.rolling(60).mean()) / (0.4 / 5**0.5)


def third(bars):
    """Buyers overpay for lottery tickets: a month of right-skewed returns is followed by a fall."""
    return -0.24 * np.log(bars["close"]).diff().rolling(21).skew()


def fourth(bars):
    """An inside bar is followed by a rise, and an outside bar by a fall."""
    high, low = bars["high"].diff(), bars["low"].diff()
    return 0.25 * ((high < 0) & (low > 0)) - 0.25 * ((high > 0) & (low < 0))


def fifth(bars):
    """Gold earns a premium while it moves with the other series, and pays one while it hedges."""
    gold, other = np.log(bars["close"]).diff(), np.log(bars["other"]).diff()
    return 0.12 * gold.rolling(30).corr(other) * 29**0.5


def sixth(bars):
    """Gold rises in the wedding season, from September to February, and sags after it."""
    return np.where((bars.index.month >= 9) | (bars.index.month <= 2), 0.12, -0.12)


HELD_OUT: dict[str, Callable[[int], simulate.KnownMarket]] = {
    f"held_out_{number}": partial(planted, edge)
    for number, edge in enumerate([first, second, third, fourth, fifth, sixth], start=1)
}
