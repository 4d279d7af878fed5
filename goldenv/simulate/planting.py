"""Planting an edge in real prices."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.errors import DataError, SettingError
from goldenv.market.market import Market
from goldenv.market.volatility import bar_volatility
from goldenv.simulate.best import State
from goldenv.simulate.kinds import Conditions, Kind, kind_named, simple_returns, with_lead
from goldenv.simulate.known import KnownMarket
from goldenv.simulate.own_edge import EdgeFunction, OwnEdge
from goldenv.simulate.reshaping import flipped, with_returns
from goldenv.validation import Flag, NonNegative, Number, Whole, checked

USUAL_VOLATILITY_BARS = 500
"""A bar is wild if the trailing volatility is above its mean over this many."""
REHEARSAL_BARS = 200_000
MOST_REHEARSALS = 20
SETTLED = 1e-13
LARGEST_EXPECTED_RETURN = 0.5


@checked
def plant(
    market: Market,
    kind: str | EdgeFunction,
    seed: Whole = 0,
    strength: Number = 1.0,
    *,
    cost_bps: NonNegative | None = None,
    flip_signs: Flag = False,
) -> KnownMarket:
    """Add an edge to a market's own returns, whose tails and clustering are real.

    Each return gains `strength * edge * trailing volatility`, as these stood a bar before. Times,
    gaps, wicks, volume, spread and related series are kept. Any drift or edge that the prices
    already had stays in them, but is not in the known expectation, unless `flip_signs` removes it.

    Args:
        market: The prices. Their history gets the edge too.
        kind: A kind that `known_market` takes, or a function. That takes the planted bars and
            related series as a DataFrame, and gives the edge after each bar, in units of
            volatility. NaN means none.
        seed: Fixes the flips, and the related series that `lead` adds.
        strength: A multiple of the edge.
        cost_bps: The cost of trading one unit. The default is the kind's, or 3 for a function.
        flip_signs: First turn bars upside down at random, so that the planted edge is the only one.

    Returns:
        The new market, with the planted expected returns and the best policy for them.

    Example:
        >>> known = goldenv.simulate.plant(goldenv.load_market(), "weekday", flip_signs=True)
        >>> len(known.market), known.cost_bps
        (10750, 2.0)
    """
    if not isinstance(market, Market):
        raise SettingError(f"plant takes a Market, as load_market gives, not {market!r:.40}")
    market.require(2, "planting an edge")
    # A stream of its own, or the lead would repeat the shocks of a market simulated with this seed.
    generator = np.random.default_rng(seed).spawn(2)[1]
    whole = market.whole
    if flip_signs:
        whole = replace(whole, _history=flipped(whole.bars, generator), _cache={})

    edge: Kind | OwnEdge
    if callable(kind):
        edge = OwnEdge(kind, strength)
        edge.check(whole.joined)
    else:
        edge = replace(kind_named(kind), strength=strength)
        if edge.hourly and whole.bar_size > pd.Timedelta(hours=4):
            raise DataError(f"a {kind} edge needs bars of 4 hours or less: {market}")
        if edge.needs == "lead":
            whole = with_lead(whole, generator)

    bars, truth = _settle(edge, whole.joined)
    name = f"{market.name} with a planted edge"
    planted = replace(whole, _history=bars[whole.bars.columns], name=name, _cache={})
    return KnownMarket(
        market=planted.tail(len(market)),
        rho=edge.rho,
        k=edge.k,
        cost_bps=edge.cost_bps if cost_bps is None else cost_bps,
        volatility=float(np.median(truth.sizes)),
        _truth=truth,
        _read=partial(_read, edge),
        _rehearse=partial(_rehearse, edge, whole.joined),
    )


def _settle(edge: Kind | OwnEdge, original: pd.DataFrame) -> tuple[pd.DataFrame, State]:
    """The bars whose returns are the original ones plus the edge that these very bars imply.

    The edge moves the prices that it is worked out from. Since it looks only back, each round
    gets at least one more bar right, and usually a few rounds get them all.
    """
    noise = simple_returns(original)
    bars = original
    planted = np.zeros(len(bars))
    for _ in range(len(bars) + 1):
        state = edge.state(_conditions(bars), noise)
        if abs(state.expected - planted).max() < SETTLED:
            return bars, state
        planted = state.expected
        with np.errstate(all="ignore"):
            bars = with_returns(original, noise + planted[:-1])
        is_sound = bars["close"].between(1e-100, 1e100).all()
        if abs(planted).max() > LARGEST_EXPECTED_RETURN or not is_sound:
            raise SettingError("the edge makes prices run away: lower its strength")
    raise SettingError("the edge never settles: it must follow from its own bar and earlier ones")


def _conditions(bars: pd.DataFrame) -> Conditions:
    if not isinstance(bars.index, pd.DatetimeIndex):
        raise DataError("a planted edge needs the bars with their times")
    sizes = bar_volatility(Market.of(bars, "planted"))
    usual = trailing.mean(sizes, USUAL_VOLATILITY_BARS)
    return Conditions(bars, sizes, wild=sizes > usual * (1 + 1e-9))  # rounding makes no regime


def _read(edge: Kind | OwnEdge, bars: pd.DataFrame) -> State:
    conditions = _conditions(bars)
    if isinstance(edge, OwnEdge):
        return edge.state(conditions, simple_returns(bars))
    if not edge.is_traceable:
        raise SettingError(
            "the bars do not reveal an edge of this strength: use best_targets and expected"
        )
    return edge.state(conditions, edge.recover_noise(conditions))


def _rehearse(edge: Kind | OwnEdge, original: pd.DataFrame) -> list[State]:
    generator = np.random.default_rng(0).spawn(1)[0]
    count = min(MOST_REHEARSALS, REHEARSAL_BARS // len(original) + 1)
    copies = (flipped(original, generator) for _ in range(count))
    return [edge.state(_conditions(bars), simple_returns(bars)) for bars in copies]
