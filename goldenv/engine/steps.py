"""A market laid out for the ledger: one record for each step from a close to the next."""

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.engine.records import STEP
from goldenv.engine.rules import Rules
from goldenv.market import clock
from goldenv.market.market import Market

ASSUMED_VOLATILITY = 0.16
"""Gold's usual yearly volatility. It stands in until the bars give an estimate."""
MIN_RETURNS = 10
TRADING_DAYS = 252
BARE_BARS = 10
CLOCK_BARS = 600  # five weeks of hourly bars, so that one weekend hardly matters


def market_steps(market: Market, rules: Rules) -> Array:
    """One `STEP` for each bar of `market.bars`. The last has no future, and is never settled."""
    bars, close = market.history, market.close
    column = {name: bars[name].to_numpy() for name in bars}
    has_opens = "open" in column
    last = _next(close)
    opens = _next(column["open"]) if has_opens else last
    low = _next(column["low"]) if "low" in column else np.minimum(opens, last)
    high = _next(column["high"]) if "high" in column else np.maximum(opens, last)
    fill = opens if has_opens else close
    first = opens if has_opens else np.clip(close, low, high)  # the nearest that the bar reached
    yearly = yearly_volatility(market)
    fields = {
        "close": close,
        "volatility": bar_volatility(market),
        "size": rules.volatility_target / yearly if rules.volatility_target else 1.0,
        "fill": fill,
        "fee": _next(fill_rates(market, rules, "open")) if has_opens else fill_rates(market, rules),
        "years": _next(clock.elapsed_years(market.times)),
        "first": np.where(_next(_has_true_range(bars)), first, last),
        "low": low,
        "high": high,
        "last": last,
        "cash_rate": cash_rates(market, rules),
        "market_return": _next(market.returns),
        # The square-root law's cost of trading one unit, as a fraction of its price.
        "liquidity": yearly / np.sqrt(TRADING_DAYS * rules.daily_volume)
        if rules.daily_volume
        else 0,
        "decay": 0.5 ** (1 / rules.push_half_life),
    }
    tape = np.empty(len(market), STEP)
    for name, values in fields.items():
        tape[name] = np.broadcast_to(values, close.shape)[market.start :]
    return tape


def _has_true_range(bars: pd.DataFrame) -> Array:
    """Where highs and lows are real, and not just the open and close again.

    Elsewhere a bar's whole move is taken as a gap. Filling a stop at its level only in the bars
    that close beyond it, and never in those that recover, would be free money.
    """
    if "high" not in bars or "low" not in bars:
        return np.zeros(len(bars), bool)
    ends = bars.get("open", bars["close"]).to_numpy(), bars["close"].to_numpy()
    beyond = (bars["high"].to_numpy() > np.maximum(*ends)) | (
        bars["low"].to_numpy() < np.minimum(*ends)
    )
    return trailing.bars_since(beyond) < BARE_BARS


def fill_rates(market: Market, rules: Rules, price: str = "close") -> Floats:
    """The cost of a fill at each bar, as a fraction of its value."""
    costs, bars = rules.costs, market.history
    rates = np.full(len(bars), costs.fill_rate)
    if costs.file_spread and "spread" in bars:
        own = (bars["spread"] / bars[price]).to_numpy()
        rates += np.maximum(own - costs.spread_bps / 10_000, 0) / 2
    return np.asarray(rates * rules.cost_multiple)


def cash_rates(market: Market, rules: Rules) -> Floats:
    """The latest cash rate dated at or before each bar; 0 before the first."""
    if not isinstance(rules.cash_rate, pd.Series):
        return np.full(len(market.close), float(rules.cash_rate))
    known = clock.without_zone(rules.cash_rate.index).searchsorted(market.history.index, "right")
    return np.asarray(np.concatenate(([0.0], rules.cash_rate.to_numpy(float)))[known])


def bar_volatility(market: Market) -> Floats:
    """The trailing volatility of one bar, never 0."""

    def estimate() -> Floats:
        years = _years_per_bar(market)
        assumed = ASSUMED_VOLATILITY * np.sqrt(np.where(years > 0, years, 1 / TRADING_DAYS))
        trusted = np.maximum(market.volatility, assumed / 10)  # stale prices are not calm ones
        return np.where(np.arange(len(years)) < MIN_RETURNS, assumed, trusted)

    return market.cached("bar_volatility", estimate)


def yearly_volatility(market: Market) -> Floats:
    """The trailing yearly volatility, never 0."""
    years = _years_per_bar(market)
    return np.asarray(
        bar_volatility(market) / np.sqrt(np.where(years > 0, years, 1 / TRADING_DAYS))
    )


def _years_per_bar(market: Market) -> Floats:
    """The time that a bar has lately stood for, closed hours included."""

    def estimate() -> Floats:
        gaps = clock.elapsed_years(market.times)[1:]
        # A hole counts as an ordinary gap. Only earlier bars may say what that is.
        usual = pd.Series(gaps).rolling(9, min_periods=1).median().shift().to_numpy()
        gaps = np.where((gaps > 14 / 365) & (gaps > 5 * usual), usual, gaps)
        return np.concatenate(([0.0], trailing.mean(gaps, CLOCK_BARS)))

    return market.cached("years_per_bar", estimate)


def _next(values: Array) -> Floats:
    return np.append(values[1:], values[-1])
