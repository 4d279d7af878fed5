"""Markets with and without a tradeable edge, each with the policy that a user would try on it.

Every family takes a seed, and gives the arguments of `goldenv.compare`.
"""

import numpy as np
import pandas as pd

import goldenv
from goldenv import simulate

DAYS_A_YEAR = 261
YEARS = 20
EDGE = 1.4 / DAYS_A_YEAR**0.5
"""A yearly Sharpe ratio of 1.4, for one bar."""
BARS = 3000


def trades(seed, bars=BARS, prints=24, edges=0.0):
    """One row of trade prices for each bar, with fat tails and a daily volatility of 1%."""
    shocks = np.random.default_rng(seed).standard_t(6, (bars, prints)) / 1.5**0.5
    returns = 0.01 * (shocks / prints**0.5 + np.reshape(edges, (-1, 1)) / prints)
    return 1000 * np.cumprod(1 + returns).reshape(bars, prints)


def candles(prices, close=None):
    """Bars that open at the last close. `close` replaces the last trade."""
    close = prices[:, -1] if close is None else close
    opens = np.append(close[0], close[:-1])
    columns = {
        "open": opens,
        "high": np.max([prices.max(axis=1), opens, close], axis=0),
        "low": np.min([prices.min(axis=1), opens, close], axis=0),
        "close": close,
    }
    days = np.busday_offset("1990-01-01", np.arange(len(close)))
    return pd.DataFrame(columns, pd.DatetimeIndex(days))


def case(bars, rule, **options):
    policy = rule if isinstance(rule, pd.Series) else goldenv.vectorized(rule)
    return {"market": bars, "policies": {"rule": policy}, **options}


def follow(bars):
    return np.sign(bars["close"].diff())


def flip(bars):
    return np.resize([1.0, -1.0], len(bars))


def fade(size, bars_held=1):
    def rule(bars):
        moves = bars["close"].pct_change()
        sides = -np.sign(moves).where(moves.abs() > size)
        return (sides.ffill(limit=bars_held - 1) if bars_held > 1 else sides).fillna(0)

    return rule


def noise(make):
    def rule(span):
        return goldenv.vectorized(lambda b: np.sign(b["close"] - b["close"].rolling(span).mean()))

    rules = {f"rule_{span}": rule(span) for span in (3, 10, 80)}
    return lambda seed: {"market": make(seed), "policies": rules}


def few_prints(seed):
    return case(candles(trades(seed, prints=3)), flip, stop_loss=0.0005)


def trailing_few_prints(seed):
    return case(candles(trades(seed, prints=5)), flip, trailing_stop=0.001)


def false_wicks(seed):
    bars = candles(trades(seed))
    wicks = 1 + 0.03 * (np.random.default_rng(seed).random((2, BARS)) < 0.1)
    bars = bars.assign(high=bars["high"] * wicks[0], low=bars["low"] / wicks[1])
    return case(bars, flip, take_profit=0.02)


def typical_prices(seed):
    prices = trades(seed)
    close = (prices.max(axis=1) + prices.min(axis=1) + prices[:, -1]) / 3
    return case(candles(prices, close), lambda b: np.sign(2 * b["close"] - b["high"] - b["low"]))


def bar_averages(seed):
    prices = trades(seed)
    return case(candles(prices, prices.mean(axis=1)), follow)


def bar_averages_without_opens(seed):
    return case(bar_averages(seed)["market"][["close"]], follow)


def smoothed(smooth):
    def family(seed):
        close = smooth(pd.Series(trades(seed)[:, -1])).to_numpy()
        return case(candles(close[:, None]), follow)

    return family


def averaged_at_first(seed):
    prices = trades(seed)
    close = np.where(np.arange(BARS) < BARS // 5, prices.mean(axis=1), prices[:, -1])
    return case(candles(prices, close), lambda b: follow(b) * (np.arange(len(b)) < BARS // 5))


def early_settlement(seed):
    prices = trades(seed)
    return case(
        candles(prices, prices[:, 11]), lambda b: np.sign(b["high"] + b["low"] - 2 * b["close"])
    )


def stale_quotes(seed):
    """The file often repeats its last price, while the policy sees the true one."""
    true = pd.Series(trades(seed)[:, -1])
    updated = np.random.default_rng(seed).random(BARS) < 0.6
    bars = candles(true.where(updated).ffill().bfill().to_numpy()[:, None])
    return case(bars, np.sign(true.set_axis(bars.index) - bars["close"]))


def bad_ticks(size, count, lasting=1):
    def family(seed):
        generator = np.random.default_rng(seed)
        errors = np.zeros(BARS)
        errors[generator.choice(BARS, count, replace=False)] = size * generator.choice(
            [-1, 1], count
        )
        close = trades(seed)[:, -1] * np.exp(np.convolve(errors, np.ones(lasting))[:BARS])
        return case(candles(close[:, None]), fade(0.7 * size, lasting))

    return family


def ticks_and_stops(seed):
    """Two false sources, either of which is enough."""
    prices = trades(seed, prints=3)
    close = prices[:, -1] * (1 + 0.004 * np.random.default_rng(seed).choice([-1, 1], BARS))
    return case(candles(prices, close), fade(0), stop_loss=0.001, cooldown=0)


def rollover_dips(seed):
    """Each Monday opens low, as a bid does when the spread widens."""
    bars = candles(trades(seed))
    opens = bars["open"] * np.where(bars.index.day_of_week == 0, 0.995, 1)
    bars = bars.assign(open=opens, low=np.minimum(bars["low"], opens))
    return case(bars, lambda b: 1.0 * (b.index.day_of_week == 4) - (b.index.day_of_week == 3))


def rare_peek(seed):
    def rule(bars):
        crash = (bars["close"] / bars["open"] - 1).shift(-1) < -0.012
        return (bars["close"] > bars["close"].rolling(20).mean()) & ~crash

    return case(candles(trades(seed)), rule)


def real_edge(lasting, columns=("open", "high", "low", "close"), **options):
    """The volume tells the side of a drift that is redrawn every `lasting` bars."""

    def family(seed):
        bars = YEARS * DAYS_A_YEAR
        draws = np.random.default_rng([seed, 1]).choice([-1.0, 1.0], bars)
        sides = draws.repeat(lasting)[:bars]
        frame = candles(trades(seed, bars, edges=EDGE * np.roll(sides, 1)))[list(columns)]
        return case(frame.assign(volume=2 + sides), lambda b: b["volume"] - 2, **options)

    return family


FALSE = {
    "noise: a random walk": noise(lambda seed: simulate.random_walk(BARS, seed)),
    "noise: with drift": noise(lambda seed: simulate.random_walk(BARS, seed, drift=0.0003)),
    "noise: clustered, fat-tailed": noise(lambda s: simulate.clustered(BARS, s, tail_degrees=4)),
    "fills: tight stops, three trades a bar": few_prints,
    "fills: trailing stops, five trades a bar": trailing_few_prints,
    "fills: take-profits on false wicks": false_wicks,
    "not trades: (high + low + close) / 3": typical_prices,
    "not trades: each bar's mean": bar_averages,
    "not trades: the same with no opens": bar_averages_without_opens,
    "not trades: means in the first fifth only": averaged_at_first,
    "not trades: a 5-bar mean": smoothed(lambda close: close.rolling(5, min_periods=1).mean()),
    "not trades: an exponential mean": smoothed(lambda close: close.ewm(alpha=0.3).mean()),
    "not trades: closes set in mid-bar": early_settlement,
    "not trades: repeated quotes": stale_quotes,
    "bad ticks: 15 of 15%": bad_ticks(0.15, 15),
    "bad ticks: 150 of 3%": bad_ticks(0.03, 150),
    "bad ticks: 30 of 10%, for three bars": bad_ticks(0.1, 30, lasting=3),
    "bad ticks: 60 of 10%, for eight bars": bad_ticks(0.1, 60, lasting=8),
    "bad ticks: opens that dip at a fixed time": rollover_dips,
    "bad ticks: bid-ask bounce, with stops": ticks_and_stops,
    "peeks: flat before a fall": rare_peek,
}
REAL = {
    "lasts three months": real_edge(63),
    "lasts two bars": real_edge(2),
    "lasts three months, no opens": real_edge(63, ["close"]),
    "lasts two bars, no opens": real_edge(2, ["close"]),
    "lasts three months, with a 2% stop": real_edge(63, stop_loss=0.02, cooldown=0),
    "lasts two bars, with a 2% stop": real_edge(2, stop_loss=0.02, cooldown=0),
}
