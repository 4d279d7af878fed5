"""The built-in features. Each is free of the price's scale and looks back a bounded way.

Each is given a whole market, with no earlier history.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.features.forecasts import related_moves
from goldenv.market import clock
from goldenv.market import volatility as sizing
from goldenv.market.market import Market

Columns = dict[str, Floats]
LAGS = 5
TREND_SPANS = (4, 8, 16, 32, 64, 128)
SHORT = 20
LONG = 250


def in_volatilities(market: Market, values: Floats, needs: int = 0) -> Floats:
    """`values` over the trailing volatility; 0 until `needs` returns are known."""
    return _after(max(needs, SHORT), trailing.ratio(values, market.volatility))


def returns(market: Market) -> Columns:
    padded = np.append(np.zeros(LAGS), market.returns)
    return {
        f"return_{lag + 1}": in_volatilities(market, padded[LAGS - lag : len(padded) - lag])
        for lag in range(LAGS)
    }


def trends(market: Market) -> Columns:
    """Exponential averages of returns, scaled to unit variance in a random walk."""
    columns = {}
    for span in TREND_SPANS:
        weights = (1 - 2 / (span + 1)) ** np.arange(2 * span)
        total = trailing.weighted_sum(market.returns, weights / np.linalg.norm(weights))
        columns[f"trend_{span}"] = in_volatilities(market, total, len(weights))
    return columns


def volatility(market: Market) -> Columns:
    """The log of recent volatility over its longer-run level."""
    recent = trailing.volatility(market.returns, SHORT)
    usual = trailing.volatility(market.returns, LONG)
    return {"volatility": _after(LONG, _log_ratio(recent, usual))}


def bar_volatility(market: Market) -> Columns:
    """The volatility that sizes stops, positions and some rewards, in percent."""
    return {"bar_volatility": 100 * sizing.bar_volatility(market)}


def bar_range(market: Market) -> Columns:
    high = market.column("high")
    low = market.column("low")
    return {
        "range": in_volatilities(market, np.log(high / low)),
        "close_in_range": trailing.ratio(2 * market.close - high - low, high - low),
    }


def volume(market: Market) -> Columns:
    traded = market.column("volume")
    bars = trailing.VOLATILITY_BARS
    return {"volume": _after(bars - 1, _log_ratio(traded, trailing.mean(traded, bars)))}


def calendar(market: Market) -> Columns:
    """The weekday and the hour as points on a circle. Daily bars have a constant hour."""
    days = (market.times - np.datetime64("1970-01-05")) / clock.DAY
    turns = {"weekday": days // 1 % 7 / 7, "hour": days % 1}
    return {
        f"{name}_{wave.__name__}": wave(2 * np.pi * turn)
        for name, turn in turns.items()
        for wave in (np.sin, np.cos)
    }


def related(market: Market) -> Columns:
    moves = np.nan_to_num(related_moves(market)).T
    return {f"related_{name}": move for name, move in zip(market.related, moves, strict=True)}


@dataclass(frozen=True)
class Indicator:
    compute: Callable[[Market], Columns]
    lookback: int
    """The bars needed for the same value as the whole history gives."""
    needs: tuple[str, ...] = ()
    """The columns that the bars must have."""


_SCALED = trailing.VOLATILITY_BARS + 1
INDICATORS = {
    "returns": Indicator(returns, _SCALED),
    "trends": Indicator(trends, 2 * TREND_SPANS[-1] + 1),
    "volatility": Indicator(volatility, LONG + 1),
    "bar_volatility": Indicator(bar_volatility, sizing.CLOCK_BARS + 1),
    "related": Indicator(related, LONG + 2),
    "range": Indicator(bar_range, _SCALED, ("high", "low")),
    "volume": Indicator(volume, _SCALED, ("volume",)),
    "calendar": Indicator(calendar, 1),
}


def _after(row: int, values: Floats) -> Floats:
    values[:row] = 0
    return values


def _log_ratio(top: Array, bottom: Array) -> Floats:
    return np.where(bottom > 0, np.log(np.maximum(trailing.ratio(top, bottom), 0.01)), 0.0)
