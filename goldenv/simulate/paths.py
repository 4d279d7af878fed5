"""Markets with nothing to find but drift and changing volatility."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from goldenv.errors import SettingError
from goldenv.market.market import Market
from goldenv.validation import Count, Number, Positive, Share, Whole, checked, validated

Bars = Annotated[Whole, Field(ge=2)]
Volatility = Annotated[Positive, Field(le=0.2)]
WORST_RETURN = -0.9
"""Keeps prices positive, however fat the tails."""


@checked
def random_walk(
    bars: Bars = 5000,
    seed: Whole = 0,
    *,
    volatility: Volatility = 0.01,
    drift: Annotated[Number, Field(ge=-0.1, le=0.1)] = 0.0,
) -> Market:
    """Simulate independent normal returns.

    Args:
        bars: How many.
        seed: The same seed gives the same market.
        volatility: The standard deviation of one bar's return.
        drift: Its mean.

    Example:
        >>> len(goldenv.simulate.random_walk(250, seed=1))
        250
    """
    shocks = np.random.default_rng(seed).normal(size=bars - 1)
    return from_returns(drift + volatility * shocks, "random walk")


@checked
def clustered(
    bars: Bars = 5000,
    seed: Whole = 0,
    *,
    volatility: Volatility = 0.01,
    reaction: Share = 0.06,
    persistence: Share = 0.92,
    tail_degrees: Annotated[Number, Field(gt=2)] = 6.0,
) -> Market:
    """Simulate clustered volatility and fat tails: GARCH(1,1) with Student's t shocks.

    Args:
        bars: How many.
        seed: The same seed gives the same market.
        volatility: The long-run standard deviation of one bar's return.
        reaction: The weight of the last squared return in the next variance.
        persistence: The weight of the last variance. With `reaction`, it must stay under 1.
        tail_degrees: The shocks' degrees of freedom. Fewer give fatter tails.

    Example:
        >>> len(goldenv.simulate.clustered(250, tail_degrees=4))
        250
    """
    validated("persistence", persistence, Annotated[Number, Field(le=0.9999 - reaction)])
    draws = np.random.default_rng(seed).standard_t(tail_degrees, bars - 1)
    shocks = draws * np.sqrt(1 - 2 / tail_degrees)
    returns = []
    variance = 1.0
    for shock in shocks.tolist():
        returns.append(shock * variance**0.5)
        variance = 1 - reaction - persistence + (reaction * shock**2 + persistence) * variance
    return from_returns(volatility * np.array(returns), "clustered volatility")


@checked
def regimes(
    bars: Bars = 5000,
    seed: Whole = 0,
    *,
    drifts: Sequence[float] = (0.0005, -0.0005),
    volatilities: Sequence[float] = (0.007, 0.018),
    mean_length: Annotated[Number, Field(ge=1)] = 250,
) -> Market:
    """Simulate regimes that take turns, for random lengths.

    Args:
        bars: How many.
        seed: The same seed gives the same market.
        drifts: Each regime's mean return for one bar.
        volatilities: Each regime's standard deviation.
        mean_length: The bars that a regime lasts on average.

    Example:
        >>> len(goldenv.simulate.regimes(250, mean_length=50))
        250
    """
    if len(drifts) != len(volatilities) or not len(drifts):
        raise SettingError("drifts and volatilities need one entry for each regime")
    validated("volatilities", min(volatilities), Volatility)
    generator = np.random.default_rng(seed)
    switches = generator.random(bars - 1) < 1 / mean_length
    regime = switches.cumsum() % len(drifts)
    returns = generator.normal(np.array(drifts)[regime], np.array(volatilities)[regime])
    return from_returns(returns, "regimes")


@checked
def block_bootstrap(
    market: Market, bars: Bars | None = None, seed: Whole = 0, *, block: Count = 20
) -> Market:
    """Reshuffle a market's own bars in blocks, so that their tails and clustering survive.

    Args:
        market: The bars to draw from.
        bars: How many to draw. The default is as many as it has.
        seed: The same seed gives the same market.
        block: How many consecutive bars stay together.

    Example:
        >>> len(goldenv.simulate.block_bootstrap(goldenv.load_market(), 250))
        250
    """
    bars = len(market) if bars is None else bars
    market.require(block + 1, f"block={block}")
    starts = np.random.default_rng(seed).integers(1, len(market) - block + 1, bars // block + 1)
    drawn_rows = (starts[:, None] + np.arange(block)).ravel()[: bars - 1]
    close = market.close
    path = close[0] * np.cumprod(np.append(1, close[drawn_rows] / close[drawn_rows - 1]))
    rows = np.append(0, drawn_rows)
    drawn = scaled(market.bars.iloc[rows], path / close[rows])
    gaps = np.resize(np.diff(market.times), bars - 1)
    times = np.append(market.times[0], market.times[0] + gaps.cumsum())
    drawn.index = pd.DatetimeIndex(times, name="time")
    return Market.of(drawn, f"bootstrap of {market.name}")


def from_returns(returns: ArrayLike, name: str = "simulated") -> Market:
    """Make a market from returns, starting at 1,000.

    Args:
        returns: Simple returns, one fewer than the bars.
        name: What messages call it.

    Example:
        >>> goldenv.simulate.from_returns([0.5, -0.5]).close.tolist()
        [1000.0, 1500.0, 750.0]
    """
    close = 1000 * np.cumprod(np.append(1, 1 + np.maximum(returns, WORST_RETURN)))
    opens = np.append(close[0], close[:-1])
    days = np.busday_offset(np.datetime64("2000-01-03"), np.arange(len(close)))
    columns = {
        "open": opens,
        "high": np.maximum(opens, close),
        "low": np.minimum(opens, close),
        "close": close,
    }
    index = pd.DatetimeIndex(days.astype("datetime64[us]"), name="time")
    return Market.of(pd.DataFrame(columns, index), name)


def scaled(bars: pd.DataFrame, factors: ArrayLike) -> pd.DataFrame:
    """The bars with every price multiplied by its row's factor."""
    prices = bars.columns.difference(["volume"])
    return bars.assign(**{name: bars[name] * factors for name in prices})
