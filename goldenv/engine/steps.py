"""A market laid out for the ledger: one `Step` from each close to the next."""

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.engine.records import STEP
from goldenv.engine.risk import sizing_volatility
from goldenv.engine.rules import Rules
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.market.volatility import TRADING_DAYS, bar_volatility, yearly_volatility, years_per_bar

BARE_BARS = 10
"""After this many bars whose highs and lows only repeat the open and close, ranges are unknown."""


def market_steps(market: Market, rules: Rules) -> Array:
    """One `STEP` for each bar. The last has no future, and is never settled."""
    steps = np.zeros(len(market), STEP)
    steps["close"] = market.close
    steps["volatility"] = bar_volatility(market)
    steps["years"] = _next(clock.elapsed_years(market.times))
    steps["cash_rate"] = _cash_rates(market, rules)
    steps["market_return"] = _next(market.returns)
    steps["sizing"] = 1.0
    if rules.volatility_target:
        steps["sizing"] = rules.volatility_target / sizing_volatility(
            market, rules.volatility_model
        )
    if rules.daily_volume:
        yearly_volume = TRADING_DAYS * rules.daily_volume
        steps["unit_impact"] = yearly_volatility(market) / np.sqrt(yearly_volume)

    next_close = _next(market.close)
    opens = _next(market.column("open")) if market.has("open") else next_close
    low = _next(market.column("low")) if market.has("low") else np.minimum(opens, next_close)
    high = _next(market.column("high")) if market.has("high") else np.maximum(opens, next_close)
    steps["next_close"] = next_close
    steps["low"] = low
    steps["high"] = high
    if market.has("open"):
        steps["fill_price"] = opens
        steps["fill_rate"] = _next(fill_rates(market, rules, "open"))
        first = opens
    else:
        steps["fill_price"] = market.close
        steps["fill_rate"] = fill_rates(market, rules)
        first = np.clip(market.close, low, high)  # the nearest that the bar reached
    has_range = market.cached("has_true_range", _has_true_range)
    steps["first"] = np.where(_next(has_range), first, next_close)
    return steps


def fill_rates(market: Market, rules: Rules, price: str = "close") -> Floats:
    """The cost of a fill at each bar, as a fraction of its value."""
    costs = rules.costs
    rates = np.full(len(market), costs.fill_rate)
    if costs.file_spread and market.has("spread"):
        own_spread = market.column("spread") / market.column(price)
        rates += np.maximum(own_spread - costs.spread_bps / 10_000, 0) / 2
    return np.asarray(rates * rules.cost_multiple)


def holding_charges(market: Market, rules: Rules) -> tuple[Floats, Floats]:
    """What a long and a short can expect to pay for the next bar, as fractions of their value."""
    terms = rules.terms()[0]
    forgone_interest = 0.0 if rules.costs.derivative else _cash_rates(market, rules)
    years = years_per_bar(market)
    return (terms["long_rate"] + forgone_interest) * years, terms["short_rate"] * years


def _has_true_range(market: Market) -> Array:
    """Where highs and lows are real, and not just the open and close again.

    Elsewhere a bar's whole move is taken as a gap. Filling a stop at its level only in the bars
    that close beyond it, and never in those that recover, would be free money.
    """
    if not (market.has("high") and market.has("low")):
        return np.zeros(len(market), bool)
    opens = market.column("open") if market.has("open") else market.close
    above = market.column("high") > np.maximum(opens, market.close)
    below = market.column("low") < np.minimum(opens, market.close)
    return trailing.bars_since(above | below) < BARE_BARS


def _cash_rates(market: Market, rules: Rules) -> Floats | float:
    """The latest cash rate dated at or before each bar; 0 before the first."""
    if isinstance(rules.cash_rate, pd.Series):
        known = clock.without_zone(rules.cash_rate.index).searchsorted(market.index, "right")
        return np.asarray(np.append(0.0, rules.cash_rate.to_numpy(float))[known])
    return float(rules.cash_rate)


def _next(values: Array) -> Floats:
    return np.append(values[1:], values[-1])
