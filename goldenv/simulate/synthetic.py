"""Markets that are nothing but an edge and normal noise."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from goldenv.arrays import Floats
from goldenv.errors import SettingError
from goldenv.market.market import Market
from goldenv.simulate.best import State
from goldenv.simulate.kinds import Conditions, Kind, kind_named, with_lead
from goldenv.simulate.known import KnownMarket
from goldenv.simulate.paths import Bars, Volatility, from_returns
from goldenv.validation import NonNegative, Number, Whole, checked, validated

CALM_SIZE = 0.7
WILD_SIZE = 1.4
REGIME_BARS = 150
REHEARSAL_BARS = 200_000


@checked
def known_market(
    kind: str = "trend",
    bars: Bars = 5000,
    seed: Whole = 0,
    *,
    rho: float | None = None,
    k: float | None = None,
    cost_bps: NonNegative | None = None,
    volatility: Volatility | None = None,
) -> KnownMarket:
    """Simulate a market with an edge, whose best policy is known.

    Args:
        kind: `trend`, `reversion`, `noise`, `weekday`, `session`, `lead`, `weak_trend`, `regime`
            or `shock`.
        bars: How many.
        seed: The same seed gives the same market.
        rho: For a linear edge, the share of it that lasts to the next bar.
        k: For a linear edge, the share of each shock that is added to it.
        cost_bps: The cost of trading one unit, in place of the kind's own.
        volatility: That of one bar's noise. It is 0.01, or 0.002 for `session`.

    Returns:
        The market, with its true expected returns and its best policy.

    Example:
        >>> known = goldenv.simulate.known_market("lead", 250)
        >>> list(known.market.related), known.cost_bps
        (['lead'], 5.0)
    """
    edge = kind_named(kind)
    if rho is not None or k is not None:
        if not edge.is_linear:
            raise SettingError(f"rho and k describe linear edges, and {kind} is not one")
        rho = edge.rho if rho is None else rho
        k = edge.k if k is None else k
        validated("rho", rho, Annotated[Number, Field(ge=-0.999, le=0.999)])
        validated("k", k, Annotated[Number, Field(ge=round(rho - 1, 9), le=rho + 1)])
        edge = replace(edge, rho=rho, k=k)
    if volatility is not None:
        edge = replace(edge, volatility=volatility)
    market, truth = _simulate(edge, bars, np.random.default_rng(seed))
    return KnownMarket(
        market=replace(market, name=f"{kind} market"),
        rho=edge.rho,
        k=edge.k,
        cost_bps=edge.cost_bps if cost_bps is None else cost_bps,
        volatility=edge.volatility,
        _truth=truth,
        _read=partial(_read, edge),
        _rehearse=partial(_rehearse, edge),
    )


def _simulate(edge: Kind, bars: int, generator: np.random.Generator) -> tuple[Market, State]:
    flat, noise, truth = _draw(edge, bars, generator)
    returns = noise + truth.expected[:-1]
    if edge.is_linear and edge.needs == "closes":
        from scipy.signal import lfilter

        # The same sum, rounded so that a seed keeps its published prices to the last digit.
        returns = noise + lfilter([0, edge.k], [1, -edge.rho], noise)
    prices = from_returns(returns).bars.set_axis(flat.index)
    return replace(flat, _history=prices, _cache={}), truth


def _draw(edge: Kind, bars: int, generator: np.random.Generator) -> tuple[Market, Floats, State]:
    """A market with its times and related series but flat prices; its noise; and its state."""
    shocks = generator.normal(size=bars - 1)
    flat = from_returns(np.zeros(bars - 1))
    if edge.hourly:
        rows = np.arange(bars)
        hours = flat.times[rows // 24] + (rows % 24).astype("timedelta64[h]")
        flat = Market.of(flat.bars.set_axis(pd.DatetimeIndex(hours, name="time")), flat.name)
    if edge.needs == "lead":
        flat = with_lead(flat, generator)
    conditions = _steady(edge, flat.joined)
    if edge.needs == "regime":
        switches = generator.random(bars) < 1 / REGIME_BARS
        wild = (generator.integers(2) + switches.cumsum()) % 2 == 1
        sizes = edge.volatility * np.where(wild, WILD_SIZE, CALM_SIZE)
        conditions = replace(conditions, sizes=sizes, wild=wild)
    noise = conditions.sizes[:-1] * shocks
    return flat, noise, edge.state(conditions, noise)


def _steady(edge: Kind, bars: pd.DataFrame) -> Conditions:
    return Conditions(bars, np.full(len(bars), edge.volatility), np.zeros(len(bars), bool))


def _read(edge: Kind, bars: pd.DataFrame) -> State:
    if edge.needs == "regime":
        raise SettingError(
            "the bars do not say for sure which regime holds: use best_targets and expected"
        )
    conditions = _steady(edge, bars)
    return edge.state(conditions, edge.recover_noise(conditions))


def _rehearse(edge: Kind) -> list[State]:
    generator = np.random.default_rng(0).spawn(1)[0]  # a stream that no seed gives
    _, _, state = _draw(edge, REHEARSAL_BARS, generator)
    return [state]
