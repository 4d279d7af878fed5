"""A short file, or one with a hole, has as many bars a year as a long one of its kind."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import goldenv
from goldenv import load_market

WEEKS = 365.25 / 7


def market_at(times):
    return load_market(pd.Series(np.arange(1.0, len(times) + 1), times))


@pytest.mark.parametrize("days", [2, 3, 5, 6, 9, 12, 40])
@pytest.mark.parametrize("first", ["2024-01-08", "2024-01-11 13:00"])
@pytest.mark.parametrize(
    ("size", "hours", "a_day"),
    [("h", range(1, 24), 23), ("min", range(1, 24), 1380), ("5min", range(9, 16), 84)],
)
def test_a_few_weekdays_stand_for_whole_weeks(size, hours, a_day, first, days):
    times = pd.date_range(first, pd.Timestamp(first) + pd.Timedelta(days=days), freq=size)
    times = times[(times.day_of_week < 5) & times.hour.isin(hours)]
    assert market_at(times).bars_per_year == approx(5 * a_day * WEEKS, rel=0.001)


@pytest.mark.parametrize("ahead", [-7, 0, 9])
def test_a_week_is_the_same_on_any_clock(ahead):
    times = pd.date_range("2024-01-08", "2024-01-12 23:00", freq="h")
    times = times[times.hour > 0] + pd.Timedelta(hours=ahead)
    assert market_at(times).bars_per_year == approx(115 * WEEKS)


@pytest.mark.parametrize(
    ("size", "count", "expected"),
    [
        ("h", 100, 8766),
        ("h", 300, 8766),
        ("B", 4, 5 * WEEKS),
        ("B", 12, 5 * WEEKS),
        ("W", 5, WEEKS),
    ],
)
def test_other_short_files(size, count, expected):
    times = pd.date_range("2024-01-11", periods=count, freq=size)
    assert market_at(times).bars_per_year == approx(expected)


@pytest.mark.parametrize(("size", "expected"), [("B", 5 * WEEKS), ("W", WEEKS), ("MS", 12)])
def test_a_hole_is_reported_and_is_not_counted_as_time(size, expected):
    times = pd.date_range("2005", "2020", freq=size)
    market = market_at(times[(times.year < 2009) | (times.year > 2014)])
    assert market.bars_per_year == approx(expected, rel=0.002)
    assert market.index[market.holes].year.tolist() == [2008]
    assert "a hole of 2," in market.summary
    assert "hole" not in market.between(start="2015").summary


def test_slower_bars_and_long_holidays_are_not_holes(gold):
    days = pd.date_range("2015", "2020", freq="B")
    days = days[(days.month != 10) | (days.day > 8)]
    for market in (market_at(pd.date_range("2010", "2014-12", freq="MS").append(days)), gold):
        years = (market.index[-1] - market.index[0]).days / 365.25
        assert market.bars_per_year == approx((len(market) - 1) / years)
        assert not len(market.holes)


def test_a_hole_distorts_no_yearly_figure_of_a_backtest():
    whole = goldenv.simulate.random_walk(4000, drift=0.0008).bars
    parts = whole[:1200], whole[2800:]
    returns = pd.concat([part["close"].pct_change() for part in parts]).dropna()
    metrics = goldenv.backtest("buy_and_hold", pd.concat(parts), costs=goldenv.Costs()).metrics
    assert metrics["volatility"] == pytest.approx(returns.std() * 261**0.5, rel=0.01)
    assert metrics["sharpe"] == pytest.approx(returns.mean() / returns.std() * 261**0.5, rel=0.01)
    assert 1 + metrics["annual_return"] == pytest.approx(
        (1 + returns).prod() ** (261 / len(returns)), rel=0.002
    )
