"""The built-in features. Each is free of the price's scale and looks back a bounded way.

Each is given a whole market, with no earlier history.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.engine.risk import next_volatility
from goldenv.features.forecasts import LONGEST_WAIT, related_moves
from goldenv.market import clock
from goldenv.market import volatility as sizing
from goldenv.market.market import Market
from goldenv.market.refits import WINDOW

Columns = dict[str, Floats]
LAGS = 5
TREND_SPANS = (4, 8, 16, 32, 64, 128)
BAR_TREND_SPANS = (4, 16)
SHORT = 20
LONG = 250
LONGEST = 1000
CHANNEL_BARS = (20, 60, 250)
REGIME_SPANS = (8, 24, 72)
RISK_SPAN = 60
RISK_SHARE = 0.8
SHAPE_SOURCES = {
    "bar_gap": "open",
    "bar_range": "high",
    "bar_close": "high",
    "bar_volume": "volume",
}
"""The column of the bars that each column of `bar_shape` needs."""


class Cycle(NamedTuple):
    """One part of a date."""

    field: str
    """Its name in pandas."""
    first: int
    length: int


DATE_CYCLES = {
    "hour": Cycle("hour", 0, 24),
    "weekday": Cycle("day_of_week", 0, 7),
    "day": Cycle("day", 1, 31),
    "month": Cycle("month", 1, 12),
}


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
    return {
        f"trend_{span}": in_volatilities(market, _trend(market.returns, span), needs=2 * span)
        for span in TREND_SPANS
    }


def channels(market: Market) -> Columns:
    """The close's place between the lowest and highest of recent closes, from -1 to 1."""
    columns = {}
    for bars in CHANNEL_BARS:
        recent = pd.Series(market.close).rolling(bars)
        low = recent.min().to_numpy()
        high = recent.max().to_numpy()
        columns[f"channel_{bars}"] = trailing.ratio(2 * market.close - high - low, high - low)
    return columns


def regime(market: Market) -> Columns:
    """The log of recent volatility over that of the last few years."""
    usual = trailing.volatility(market.returns, LONGEST)
    return {
        f"regime_{span}": _after(SHORT, _log_ratio(_recent_volatility(market, span), usual))
        for span in REGIME_SPANS
    }


def risk(market: Market) -> Columns:
    """The next bar's likely volatility, in percent: the recent one, drawn toward the usual."""
    recent = _recent_volatility(market, RISK_SPAN)
    usual = trailing.volatility(market.returns, LONGEST)
    return {
        "risk": _after(SHORT, 100 * np.sqrt(RISK_SHARE * recent**2 + (1 - RISK_SHARE) * usual**2))
    }


def volatility(market: Market) -> Columns:
    """The log of recent volatility over its longer-run level."""
    recent = trailing.volatility(market.returns, SHORT)
    usual = trailing.volatility(market.returns, LONG)
    return {"volatility": _after(LONG, _log_ratio(recent, usual))}


def predicted_volatility(model: str, market: Market) -> Columns:
    """The log of the next bar's predicted volatility over the longer-run level."""
    usual = trailing.volatility(market.returns, LONG)
    return {f"{model}_volatility": _after(LONG, _log_ratio(next_volatility(market, model), usual))}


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


def bar_shape(market: Market) -> Columns:
    """Whatever the bars hold besides closes. A column that they cannot give is 0."""
    blank = np.zeros(len(market))
    ranges = bar_range(market) if market.has("high") and market.has("low") else {}
    gaps = blank
    if market.has("open"):
        gaps = np.append(0, np.log(market.column("open")[1:] / market.close[:-1]))
    return {
        "bar_gap": in_volatilities(market, gaps),
        "bar_range": ranges.get("range", blank),
        "bar_close": ranges.get("close_in_range", blank),
        "bar_volume": volume(market)["volume"] if market.has("volume") else blank,
    }


def bar_trends(market: Market) -> Columns:
    """Short averages of each bar's direction and shape, since an edge may lie in a run of bars."""
    sources = {"bar_direction": np.sign(market.returns)} | bar_shape(market)
    del sources["bar_range"]  # `regime` and `risk` remember it
    return {
        f"{name}_{span}": _after(SHORT, _trend(values, span))
        for name, values in sources.items()
        for span in BAR_TREND_SPANS
    }


def dates(market: Market) -> Columns:
    """The hour, the weekday, the day and the month, each rising from 0 toward 1."""
    columns = {}
    for name, cycle in DATE_CYCLES.items():
        counts = getattr(market.index, cycle.field).to_numpy()
        columns[name] = (counts - cycle.first) / cycle.length
    return columns


def related_trends(market: Market) -> Columns:
    """As `trends`, of each related series' changes."""
    return {
        f"{name}_trend_{span}": _after(2 * span, _trend(moves, span))
        for name, moves in related(market).items()
        for span in TREND_SPANS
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
_FITTED = LONGEST_WAIT + WINDOW + 1
INDICATORS = {
    "returns": Indicator(returns, _SCALED),
    "trends": Indicator(trends, 2 * TREND_SPANS[-1] + 1),
    "volatility": Indicator(volatility, LONG + 1),
    "ewma_volatility": Indicator(partial(predicted_volatility, "ewma"), _FITTED),
    "garch_volatility": Indicator(partial(predicted_volatility, "garch"), _FITTED),
    "bar_volatility": Indicator(bar_volatility, sizing.CLOCK_BARS + 1),
    "related": Indicator(related, LONG + 2),
    "range": Indicator(bar_range, _SCALED, ("high", "low")),
    "volume": Indicator(volume, _SCALED, ("volume",)),
    "calendar": Indicator(calendar, 1),
    "dates": Indicator(dates, 1),
    "channels": Indicator(channels, CHANNEL_BARS[-1]),
    "regime": Indicator(regime, LONGEST + 1),
    "risk": Indicator(risk, LONGEST + 1),
    "bar_shape": Indicator(bar_shape, _SCALED),
    "bar_trends": Indicator(bar_trends, _SCALED + 2 * BAR_TREND_SPANS[-1]),
    "related_trends": Indicator(related_trends, LONG + 2 * TREND_SPANS[-1] + 1),
}


def _trend(moves: Floats, span: int) -> Floats:
    weights = _fading_weights(span)
    return trailing.weighted_sum(moves, weights / np.linalg.norm(weights))


def _recent_volatility(market: Market, span: int) -> Floats:
    weights = _fading_weights(span)
    squares = trailing.weighted_sum(market.returns**2, weights)
    known = weights.cumsum()[np.clip(np.arange(len(market)) - 1, 0, len(weights) - 1)]
    return np.asarray(np.sqrt(squares / known))


def _fading_weights(span: int) -> Floats:
    """Those of an exponential average, newest first, cut off so that its lookback is bounded."""
    return np.asarray((1 - 2 / (span + 1)) ** np.arange(2 * span))


def _after(row: int, values: Floats) -> Floats:
    values[:row] = 0
    return values


def _log_ratio(top: Array, bottom: Array) -> Floats:
    return np.where(bottom > 0, np.log(np.maximum(trailing.ratio(top, bottom), 0.01)), 0.0)
