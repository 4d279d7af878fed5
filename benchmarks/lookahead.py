"""How many peeks at later bars the check refuses, and how many honest rules."""

import itertools

import numpy as np
import pandas as pd
from timing import table

import goldenv
from goldenv import simulate
from goldenv.errors import LookAheadError, PolicyError

BARS = 5000


def simulated(seed, freq):
    """Fat-tailed weekday bars with gaps, wicks, volume, a spread and a related series."""
    generator = np.random.default_rng(seed)
    close = simulate.clustered(BARS, seed, volatility=0.01 if freq == "D" else 0.002).close
    size = np.diff(np.log(close)).std()
    opens = np.append(close[0], close[:-1]) * np.exp(0.2 * size * generator.standard_t(3, BARS))
    wicks = np.exp(generator.exponential(size / 2, (2, BARS)))
    columns = {
        "open": opens,
        "high": np.maximum(opens, close) * wicks[0],
        "low": np.minimum(opens, close) / wicks[1],
        "close": close,
        "volume": np.ceil(generator.lognormal(7, 0.6, BARS)),
        "spread": generator.lognormal(-1.5, 0.4, BARS),
        "silver": simulate.clustered(BARS, seed + 1000).close,
    }
    times = pd.date_range("2005-01-03", periods=2 * BARS, freq=freq)
    bars = pd.DataFrame(columns, times[times.day_of_week < 5][:BARS])
    return goldenv.load_market(bars, related=["silver"])


def trend(bars, length=20):
    return (bars.close > bars.close.rolling(length).mean()).astype(float)


def by(bars, period):
    return bars.groupby(bars.index.to_period(period))


MEASURES = {
    "return": lambda b: b.close.pct_change(),
    "body": lambda b: b.close / b.open - 1,
    "gap": lambda b: b.open / b.close.shift() - 1,
    "range": lambda b: b.high / b.low - 1,
    "upper wick": lambda b: b.high / np.maximum(b.open, b.close),
    "low": lambda b: b.low / b.close.shift(),
    "volume": lambda b: b.volume / b.volume.rolling(20).mean(),
    "spread": lambda b: b.spread,
    "related": lambda b: b.silver.pct_change(),
}
STATES = {
    "any bar": lambda b: b.close > 0,
    "long": lambda b: trend(b) > 0,
    "Fridays": lambda b: b.index.day_of_week == 4,
    "one hour or day": lambda b: (b.index.hour == 14) | (b.index.day_of_year % 24 == 14),
    "month ends": lambda b: b.index.day >= 28,
    "after a cross": lambda b: trend(b, 50).diff() != 0,
}
WHOLE_SAMPLE = {
    "centred mean": lambda b: np.sign(b.close.rolling(9, center=True).mean() - b.close).fillna(0),
    "z-score": lambda b: b.close > b.close.mean(),
    "quantile": lambda b: b.volume > b.volume.quantile(0.95),
    "share of the top": lambda b: b.close / b.close.max(),
    "rank": lambda b: b.close.rank(pct=True),
    "back-filled": lambda b: (b.close / b.close.rolling(100).mean().bfill()).clip(0, 2),
    "week's last": lambda b: by(b, "W").close.transform("last") > b.close,
    "month's high": lambda b: by(b, "M").high.transform("max") > b.high,
    "resampled": lambda b: b.close.resample("MS").last().reindex(b.index, method="ffill") > b.close,
    "gradient": lambda b: np.sign(np.gradient(b.close.to_numpy())),
    "fitted line": lambda b: np.sign(np.polyfit(range(len(b)), b.close, 1)[0]) * trend(b),
    "next time": lambda b: trend(b) * ~(b.index.to_series().diff().shift(-1) > pd.Timedelta("2D")),
}


def overlay(measure, state, ahead, limit, side):
    """A busy rule that is overridden where a later bar is extreme."""

    def rule(bars):
        fires = (side * measure(bars).shift(-ahead) > side * limit) & state(bars)
        return trend(bars).mask(fires, -1.0)

    return rule


def rare_events(markets, measures, states, generator):
    """Each overlay fires on 1 to 30 real bars."""
    for (name, measure), (when, state), side in itertools.product(
        measures.items(), states.items(), (1, -1)
    ):
        for market in markets:
            bars = market.joined
            ahead = int(generator.choice([1, 1, 1, 2, 5, 20]))
            ranked = np.sort(side * measure(bars).shift(-ahead)[state(bars)].dropna())[::-1]
            count = min(generator.choice([1, 3, 10, 30]), len(ranked) // 2)
            limit = side * (ranked[count - 1] + ranked[count]) / 2
            if (ranked > side * limit).any():
                label = f"{name} {side:+} in {ahead} on {when}, {count} times"
                yield label, overlay(measure, state, ahead, limit, side), market


def validating(bars):
    assert (bars.high >= bars[["open", "close"]].max(axis=1)).all()
    assert (bars.low <= bars[["open", "close"]].min(axis=1)).all()
    return trend(bars)


def refitting(bars):
    returns = bars.close.pct_change().fillna(0).to_numpy()
    targets = np.zeros(len(bars))
    for row in range(500, len(bars), 250):
        slope = np.polyfit(returns[: row - 1], returns[1:row], 1)[0]
        targets[row : row + 250] = np.sign(slope * returns[row : row + 250])
    return targets


def rsi(bars):
    moves = bars.close.diff()
    return moves.clip(0).ewm(alpha=1 / 14).mean() / moves.abs().ewm(alpha=1 / 14).mean()


def vwap(bars):
    days = bars.index.normalize()
    return (bars.close * bars.volume).groupby(days).cumsum() / bars.volume.groupby(days).cumsum()


def breakout(bars):
    above = bars.close > bars.high.rolling(55).max().shift()
    below = bars.close < bars.low.rolling(20).min().shift()
    return above.astype(float).where(above | below).ffill()


HONEST = {
    "crossover": lambda b: np.sign(b.close.rolling(50).mean() - b.close.rolling(200).mean()),
    "ewm": lambda b: np.sign(b.close.ewm(span=12).mean() - b.close.ewm(span=300).mean()),
    "bands": lambda b: b.close < b.close.rolling(20).mean() - 2 * b.close.rolling(20).std(),
    "skew": lambda b: np.tanh(b.close.pct_change().rolling(60).skew()),
    "skew of prices": lambda b: np.tanh(b.close.rolling(60).skew()),
    "correlation": lambda b: b.close.rolling(60).corr(b.silver) > 0,
    "expanding": lambda b: b.close.expanding().rank(pct=True),
    "drawdown": lambda b: b.close / b.close.cummax(),
    "vwap": lambda b: b.close > 1.0001 * vwap(b),
    "last week": lambda b: (
        b.close
        > b.close.resample("W")
        .last()
        .reindex(b.index - pd.Timedelta("1D"), method="ffill")
        .to_numpy()
    ),
    "last month": lambda b: (
        b.close > b.close.resample("MS").last().shift().reindex(b.index, method="ffill")
    ),
    "float32": lambda b: np.tanh(np.log(b.close.astype("f4")).diff().cumsum()),
    "convolution": lambda b: b.close > np.convolve(b.close, np.ones(9) / 9)[: len(b)],
    "seeded": lambda b: np.random.default_rng(1).integers(-1, 2, len(b)),
    "calendar": lambda b: (b.index.day_of_week == 4) | b.index.is_month_end,
    "volume": lambda b: trend(b) * (b.volume > b.volume.rolling(30).median()),
    "constant": lambda b: np.ones(len(b)),
    "rsi": lambda b: rsi(b) < 0.3,
    "breakout": breakout,
    "validating": validating,
    "refitting": refitting,
}

MORE_MEASURES = {
    "lower wick's share": lambda b: (np.minimum(b.open, b.close) - b.low) / (b.high - b.low),
    "move on volume": lambda b: b.close.pct_change() * b.volume,
    "ratio to silver": lambda b: (b.close / b.silver).pct_change(),
    "size of the body": lambda b: abs(b.close / b.open - 1),
    "three-bar move": lambda b: b.close.pct_change(3),
    "realised volatility": lambda b: b.close.pct_change().rolling(5).std(),
    "spread over range": lambda b: b.spread / (b.high - b.low),
}
MORE_STATES = {
    "oversold": lambda b: rsi(b) < 0.35,
    "three falls": lambda b: (b.close.diff() < 0).rolling(3).sum() == 3,
    "Mondays while long": lambda b: (b.index.day_of_week == 0) & (trend(b, 100) > 0),
    "heavy volume": lambda b: b.volume > 2 * b.volume.rolling(50).mean(),
    "March": lambda b: b.index.month == 3,
}
MORE_LEAKS = {
    "swing highs": lambda b: trend(b).mask(b.high == b.high.rolling(41, center=True).max(), -1),
    "worst ten bars": lambda b: trend(b) * (b.close.pct_change().shift(-1).rank().fillna(99) > 10),
    "winsorised": lambda b: np.tanh(b.close.diff().clip(upper=b.close.diff().quantile(0.999))),
    "interpolated": lambda b: b.close.where(b.index.day % 9 > 0).interpolate() > b.close,
    "reversed average": lambda b: b.close[::-1].ewm(span=3).mean()[::-1] > 1.02 * b.close,
    "weekday means": lambda b: b.close.diff().groupby(b.index.day_of_week).transform("mean") > 0,
    "short weeks": lambda b: trend(b) * (by(b, "W").close.transform("size") >= 5),
    "low-pass": lambda b: np.fft.irfft(np.fft.rfft(b.close)[:200], len(b)) > b.close,
    "crash in 60 bars": lambda b: trend(b).mask(b.close.shift(-60) < 0.96 * b.close, 0),
    "inside bars": lambda b: trend(b).mask(
        (b.high.shift(-1) < b.high) & (b.low.shift(-1) > b.low), 0
    ),
    "middling falls": lambda b: trend(b).mask(
        b.close.pct_change().shift(-1).between(-0.0062, -0.006), -1
    ),
}

# These were written last, and the check was not adjusted to them.
FRESH_MEASURES = {
    "new high": lambda b: b.high / b.high.rolling(30).max().shift(),
    "close in the range": lambda b: (b.close - b.low) / (b.high - b.low),
    "dollars": lambda b: b.close.diff(),
    "open to open": lambda b: b.open.pct_change(),
    "move per lot": lambda b: abs(b.close.pct_change()) / b.volume,
    "silver's week": lambda b: b.silver.pct_change(5),
}
FRESH_STATES = {
    "golden cross": lambda b: b.close.rolling(50).mean() > b.close.rolling(200).mean(),
    "in a drawdown": lambda b: b.close < 0.97 * b.close.cummax(),
    "calm Wednesdays": lambda b: (b.index.day_of_week == 2) & (rsi(b).between(0.4, 0.6)),
    "a month's first days": lambda b: b.index.day <= 2,
    "silver leads": lambda b: b.silver.pct_change(250) > b.close.pct_change(250),
}


def refusal(rule, market):
    try:
        goldenv.backtest(goldenv.vectorized(rule), market)
    except PolicyError as error:
        return error
    return None


def on_each(rules, markets):
    return [(name, rule, market) for name, rule in rules.items() for market in markets]


def rows():
    markets = [simulated(0, "D"), simulated(1, "h")]
    others = [simulated(2, "D"), simulated(3, "h")]
    unseen = [simulated(4, "D"), simulated(5, "h")]
    generator = np.random.default_rng(0)
    families = {
        "peeks at rare events": rare_events(markets, MEASURES, STATES, generator),
        "peeks at the whole sample": on_each(WHOLE_SAMPLE, markets),
        "peeks with narrower conditions": rare_events(
            others, MORE_MEASURES, MORE_STATES, generator
        ),
        "other leaks": on_each(MORE_LEAKS, others),
        "fresh kinds": rare_events(unseen, FRESH_MEASURES, FRESH_STATES, generator),
    }
    for family, cases in families.items():
        errors = [(name, refusal(rule, market)) for name, rule, market in cases]
        missed = [name for name, error in errors if not isinstance(error, LookAheadError)]
        yield family, len(errors), len(errors) - len(missed), "; ".join(missed)
    honest = on_each(HONEST, markets + others)
    refused = [name for name, rule, market in honest if refusal(rule, market)]
    yield "honest rules", len(honest), len(refused), "; ".join(refused)


if __name__ == "__main__":
    table(("Rules", "Tried", "Refused", "Wrongly judged"), rows())
