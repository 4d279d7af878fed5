import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import goldenv
from goldenv import Costs, agents, backtest, monitor, signal, simulate
from goldenv.errors import DataError

MARKET = simulate.known_market("trend", 6000, seed=3).market
COSTS = Costs(commission_bps=15)
RETURNS = np.expm1(MARKET.returns[1:])


@pytest.fixture(scope="module")
def agent():
    return agents.train(MARKET.span(0, 4000), steps=150_000, costs=COSTS)


def then(returns):
    """The agent's training bars, followed by bars with these returns."""
    return simulate.from_returns(np.append(RETURNS[:3999], returns))


def test_the_signal_is_sized_in_ounces_and_lots():
    holder = agents.train(simulate.random_walk(300), steps=1, costs="cfd", positions=[1])
    market = simulate.random_walk(310)
    answer = signal(holder, market, equity=250_000)
    assert (answer.time, answer.target) == (market.index[-1], 1)
    assert answer.ounces == 250_000 // market.close[-1]
    assert answer.lots == answer.ounces / 100
    assert "found no edge" in answer.notes[0]
    assert "too small" in signal(holder, market, equity=10).notes[1]


def test_recent_history_gives_the_same_signal_or_says_how_much_is_needed(agent):
    with pytest.raises(DataError, match=r"needs at least [\d,]+ bars") as error:
        signal(agent, MARKET.bars[-400:], position=0)
    needed = int(re.search(r"least ([\d,]+)", str(error.value))[1].replace(",", ""))
    for position in (-1, 0, 0.3, 1):
        assert signal(agent, MARKET.bars[-needed:], position) == signal(agent, MARKET, position)
    with pytest.raises(DataError, match=f"at least {needed:,}"):
        signal(agent, MARKET.bars[1 - needed :], position=0)
    assert signal(agent, MARKET.bars[-1900:]) == signal(agent, MARKET)


def test_the_signal_matches_a_backtest_with_stops():
    agent = agents.train(
        MARKET.span(0, 600), steps=30_000, fallback=False, trailing_stop=0.01, cooldown=2
    )
    for position in (None, 1):
        with pytest.raises(DataError, match=r"whole path .* about [45],\d{3} more earlier bars"):
            signal(agent, MARKET.bars[-1900:], position)
    targets = backtest(agent, MARKET.span(600, 700)).targets
    for row in range(0, 100, 9):
        assert signal(agent, MARKET.span(0, 601 + row)).target == targets.iloc[row]


def test_a_custom_feature_with_a_long_memory_refuses_a_short_file():
    features = {"age": lambda bars: np.arange(len(bars)) / 1000}
    agent = agents.train(MARKET.span(0, 300), steps=1, features=features)
    with pytest.raises(DataError, match="depends on all the bars before it"):
        signal(agent, MARKET.bars[-500:], position=0)


def test_an_unchanged_market_is_kept(agent):
    health = monitor(agent, MARKET.span(0, 4500))
    assert (health.advice, health.bars, health.performance.flag) == ("keep", 500, None)
    assert monitor(agent, MARKET.bars[4000:4500]).scores.equals(health.scores)
    starts_in_training = health.similar["from"] <= MARKET.index[3999]
    assert health.similar["trained_on"].tolist() == starts_in_training.tolist()
    assert health.similar["to"].max() < MARKET.index[4250]


def test_a_spell_of_volatility_is_dated_even_after_it_has_passed(agent):
    later = RETURNS[3999:4799] * np.repeat([1, 2.5, 1, 1], 200)
    health = monitor(agent, then(later))
    [span] = health.spans
    rows = MARKET.index.get_indexer([span.start, span.found, span.end]) - 4000
    assert rows == approx([200, 230, 400], abs=50)
    assert not span.ongoing
    assert "spread" in span.moved["market_return"]
    assert "recovered" in str(health)


def test_an_edge_that_changes_sign_means_retrain(agent):
    flipped = simulate.known_market("trend", 1501, seed=5, k=-0.05).market
    assert monitor(agent, then(np.expm1(flipped.returns[1:]))).advice == "retrain"


def test_results_that_are_too_good_are_flagged(agent):
    assert monitor(agent, then(0.006 + RETURNS[3999:4299])).performance.flag == "far better"


def test_too_few_new_bars(agent):
    with pytest.raises(DataError, match="no bars after training"):
        monitor(agent, MARKET.span(0, 4000))
    assert "too early to tell: 9 new bars" in monitor(agent, MARKET.span(0, 4009)).reason


def test_any_outputs_can_be_monitored():
    market = simulate.random_walk(3000)
    close = market.bars["close"]
    forecasts = goldenv.baselines.rolling_forecast(goldenv.baselines.Naive(), close)
    errors = np.log(close.shift(-1) / forecasts)
    assert not monitor(errors[:2500], errors[2500:]).drift
    sluggish = errors[2500:].ewm(alpha=0.4).mean() * 2
    span = monitor(errors[:2500], sluggish).spans[0]
    [failed_tests] = span.moved.values()
    assert {"autocorrelation", "ARMA structure"} <= set(failed_tests)


def test_a_trend_is_followed_out_of_the_training_range():
    noise = np.random.default_rng(0).normal(size=(2400, 2))
    values = pd.DataFrame(noise, pd.date_range("2020", periods=2400), ["steady", "creeping"])
    values.iloc[2000:, 1] += np.linspace(0, 1.5, 400)
    [trend] = monitor(values[:2000], values[2000:]).trends
    assert (trend.name, trend.rising) == ("creeping", True)
    assert trend.bars_left == approx((2.58 - 1.5) / 1.5 * 400, rel=0.35)
    assert trend.time == values.index[-1] + pd.Timedelta(days=trend.bars_left)


def test_autocorrelated_inputs_rarely_alarm():
    def alarms(seed):
        values = pd.Series(simulate.clustered(3000, seed).returns).ewm(span=30).mean()
        return monitor(values[:2500], values[2500:]).drift

    assert sum(map(alarms, range(60))) <= 3


def test_a_custom_feature_with_a_bounded_memory_needs_only_that_much():
    features = {"stretch": lambda bars: bars["close"] / bars["close"].rolling(200).mean() - 1}
    agent = agents.train(MARKET.span(0, 900), steps=1, features=features, fallback=False)
    with pytest.raises(DataError, match="needs at least 200 bars"):
        signal(agent, MARKET.bars[-150:], position=0)
    assert signal(agent, MARKET.bars[-200:], position=0) == signal(agent, MARKET, position=0)


def hours_with_holidays():
    """Round weeks of hours. The last ones close early on some days."""
    times = pd.date_range("2023-01-02", periods=4200, freq="h")
    early = (times > "2023-05-20") & (times.day % 3 == 0) & (times.hour > 8)
    times = times[(times.day_of_week < 5) & ~early]
    return goldenv.load_market(pd.Series(simulate.random_walk(len(times), 1).close, times))


def test_holidays_do_not_set_off_features_that_tell_the_time():
    def own(bars):
        there = bars.index.tz_localize("UTC").tz_convert("America/New_York")
        return pd.DataFrame({"open": there.hour > 9, "move": bars["close"].diff() > 0}, bars.index)

    market = hours_with_holidays()
    agent = agents.train(market.between(end="2023-05-19"), steps=1, features=["calendar", own])
    health = monitor(agent, market)
    assert health.advice == "keep"
    assert set(health.scores) == {"market_return", "agent_return", "target", "own_move"}


def test_dated_columns_that_tell_the_time_are_no_evidence_but_others_are():
    times = hours_with_holidays().index
    table = pd.DataFrame({"wave": np.sin(times.hour / 4), "late": times.hour > 15}, times)
    assert not monitor(table[:"2023-05-19"], table["2023-05-20":]).drift
    table["switch"] = times >= "2023-06-01"
    [span] = monitor(table[:"2023-05-19"], table["2023-05-20":]).spans
    assert list(span.moved) == ["switch"]


def test_a_crash_in_the_first_weeks_is_found(agent):
    assert monitor(agent, then(RETURNS[3999:4019] - 0.035)).drift
    assert not monitor(agent, then(RETURNS[3999:4019])).drift


def test_a_signal_says_when_prices_are_in_another_unit(agent):
    assert "not for an ounce" in signal(agent, MARKET.bars / 10).notes[-1]


@pytest.mark.parametrize(("scale", "drift"), [(1, False), (5, True), (0.05, True)])
def test_a_varied_reference_does_not_hide_a_gross_change(gold, scale, drift):
    returns = pd.Series(gold.returns, gold.index)
    assert monitor(returns["2000":"2015"], scale * returns["2016"]).drift == drift
