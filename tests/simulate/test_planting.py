"""A planted edge changes the returns by what is known, and leaves the rest of the bars alone."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_bars

from goldenv import load_market, simulate
from goldenv.errors import DataError, LookAheadError, PolicyError, SettingError
from goldenv.market.volatility import bar_volatility

KINDS = ["trend", "reversion", "weekday", "session", "lead", "weak_trend", "regime", "shock"]
HOURS = pd.date_range("2020-01-06", periods=600, freq="h")
FRAME = random_bars(600, 0).set_axis(HOURS).assign(volume=7.0, silver=np.arange(600.0))
MARKET = load_market(FRAME, related=["silver"])


def follow_the_average(bars):
    return 0.1 * np.sign(bars["close"] - bars["close"].rolling(20).mean())


def shape(bars):
    body = bars[["open", "close"]]
    gaps = bars["open"] / bars["close"].shift()
    return np.array([gaps, bars["high"] / body.max(axis=1), bars["low"] / body.min(axis=1)])


@pytest.mark.parametrize("kind", [*KINDS, follow_the_average])
def test_only_the_known_expectation_is_added_and_it_looks_only_back(kind):
    known = simulate.plant(MARKET, kind)
    bars = known.market.bars
    added = bars["close"].pct_change() - MARKET.bars["close"].pct_change()
    assert known.expected.std() > 0
    assert np.allclose(added.iloc[1:], known.expected.iloc[:-1])
    assert np.allclose(shape(bars), shape(MARKET.bars), equal_nan=True)
    assert bars["volume"].equals(MARKET.bars["volume"])
    assert known.market.related["silver"].equals(MARKET.related["silver"])
    assert np.array_equal(known.best_policy(known.market.joined), known.best_targets)
    earlier = simulate.plant(MARKET.span(0, 300), kind)
    assert np.allclose(earlier.expected, known.expected.iloc[:300])


def test_a_function_is_true_of_the_planted_bars_and_their_history():
    known = simulate.plant(MARKET.tail(200), follow_the_average, strength=2)
    whole = known.market.whole
    expected = 2 * follow_the_average(whole.bars) * bar_volatility(whole)
    assert np.allclose(known.expected, expected.iloc[-200:])


def test_flips_remove_an_edge_that_was_there():
    market = simulate.known_market("trend", 3000, rho=0.0, k=0.5).market
    before = market.bars["close"].pct_change()
    after = simulate.plant(market, "noise", flip_signs=True).market.bars["close"].pct_change()
    assert before.autocorr() > 0.3
    assert abs(after.autocorr()) < 0.06
    assert np.allclose(abs(after), abs(before), equal_nan=True)


def test_the_lead_is_not_the_noise_of_a_market_with_the_same_seed():
    market = simulate.plant(simulate.random_walk(2000), "lead").market
    changes = np.log(market.joined[["close", "lead"]]).diff()
    for lag in range(-3, 4):
        assert abs(changes["close"].corr(changes["lead"].shift(lag))) < 0.1


def test_impossible_edges_are_refused():
    with pytest.raises(LookAheadError):
        simulate.plant(MARKET, lambda bars: bars["close"].pct_change().shift(-1))
    with pytest.raises(PolicyError, match="each bar"):
        simulate.plant(MARKET, lambda bars: 0.1)
    with pytest.raises(SettingError, match="strength"):
        simulate.plant(MARKET, "weekday", strength=1000)
    with pytest.raises(DataError, match="4 hours"):
        simulate.plant(simulate.random_walk(100), "session")


@pytest.mark.parametrize("count", [1, 10, 20, 30, 45])
def test_a_look_ahead_on_few_bars_is_refused(count):
    fall = MARKET.bars["close"].pct_change().iloc[100:].nsmallest(count).max()
    with pytest.raises(LookAheadError):
        simulate.plant(MARKET, lambda bars: -0.1 * (bars["close"].pct_change().shift(-1) <= fall))
