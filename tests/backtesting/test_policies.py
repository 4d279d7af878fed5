import numpy as np
import pandas as pd
import pytest
from helpers import market_of, random_bars, trade
from pytest import approx

import goldenv
from goldenv import Costs, backtest, baselines
from goldenv.errors import PolicyError

MARKET = goldenv.load_market(random_bars(400, 0))
TEST = MARKET.split(0.5)[1]


def above_average(view):
    return 1.0 if view.close[-1] > view.close[-3:].mean() else 0.0


def test_the_last_bar_is_decided_as_a_longer_backtest_decides_it():
    short, longer = (
        backtest(above_average, market_of(c)) for c in ([100, 102, 104], [100, 102, 104, 1])
    )
    assert short.targets.tolist() == longer.targets.tolist()[:3] == [0, 1, 1]


def test_every_kind_of_policy_gives_the_same_record():
    def everywhere(bars):
        return bars["close"] > bars["close"].rolling(3).mean()

    def from_bars(view):
        return view.bars["close"].iloc[-1] > view.bars["close"].tail(3).mean()

    kinds = [above_average, from_bars, goldenv.vectorized(everywhere), everywhere(MARKET.bars)]
    results = [backtest(policy, TEST) for policy in kinds]
    assert all(result.equity.equals(results[0].equity) for result in results)
    assert [result.verified for result in results] == [True, True, True, False]


def test_the_view_is_read_only_and_holds_no_later_bar():
    seen = []

    def snoop(view):
        bars, row = view.bars, len(view.close) - 1
        assert view.time == bars.index[-1] == MARKET.index[row]
        for array in (view.close, bars["close"].to_numpy(), bars.index.to_numpy()):
            assert not array.flags.writeable
            while array.base is not None:
                array = array.base
            later = MARKET.times if array.dtype.kind == "M" else MARKET.close
            assert not np.isin(later[row + 1 :], array).any()
        with pytest.raises(AttributeError):
            view.position = 1
        seen.append(view.forecasts["moving_average"])
        return 0

    backtest(snoop, TEST.span(0, 30))
    assert seen[-1] == approx(np.log(MARKET.close[229] / MARKET.close[209]) / 20)


class Counter:
    def __init__(self):
        self.bars = 0

    def __call__(self, view):
        self.bars += 1
        return self.bars <= 2


class Resetting(Counter):
    def reset(self):
        self.bars = 0


class Predicting(Counter):
    def predict(self, observation):
        return 1 + self(observation), None


@pytest.mark.parametrize(
    "policy", [Counter, Counter(), Resetting(), Resetting().__call__, Predicting()]
)
def test_a_stateful_policy_starts_each_run_afresh(policy):
    assert [backtest(policy, TEST).targets.sum() for _ in range(2)] == [2, 2]


@pytest.mark.parametrize("answer", [np.nan, None, "long", np.inf, 2.5, [1, 0]])
def test_an_unusable_target_is_named(answer):
    with pytest.raises(PolicyError, match="at 2015-01-05") as error:
        backtest(lambda view: answer, MARKET)
    assert repr(answer) in str(error.value)


def test_a_series_must_cover_the_bars():
    targets = pd.Series(1.0, MARKET.index)
    with pytest.raises(PolicyError, match="no target for 2015-01-05"):
        backtest(targets[1:], MARKET)
    with pytest.raises(PolicyError, match="gave nan at 2015-01-07"):
        backtest(targets.mask(np.arange(400) == 2), MARKET)


def test_an_error_shows_the_users_file_line_and_bar():
    def broken(view):
        return 1 / (3 - len(view.close)) > 0

    line = broken.__code__.co_firstlineno + 1
    with pytest.raises(
        PolicyError, match=rf"at 2015-01-07 in .*test_policies.py, line {line}: Zero"
    ):
        backtest(broken, MARKET)


def test_forecast_benchmarks_trade_only_when_the_gain_exceeds_the_cost():
    expected = np.array([0.5, 2, -0.5, 0, -3, 0.9])
    assert baselines.targets.follow_forecasts(expected, 1.0).tolist() == [0, 1, 1, 1, -1, -1]
    cheap, dear = (backtest("arma", MARKET, costs=Costs(commission_bps=bps)) for bps in (1, 500))
    assert len(cheap.trades) > 10
    assert dear.trades.empty


@pytest.mark.parametrize(
    ("later", "short_charge", "bars_held"),
    [
        (0.0, 0.0, 20),  # the forecast has gone
        (-0.01, 0.0, 20),  # too small to matter
        (0.5, 0.0, 20),  # against it, but not by a fill's worth
        (-0.1, 0.0, 100),  # small, but it adds up
        (-0.1, 0.08, 20),  # but not after the charge for holding
        (0.9, 0.2, 1),  # one more bar would lose more than leaving costs
        (-2.0, 2.5, 0),  # never worth entering
    ],
)
def test_a_position_does_not_outlive_its_forecast(later, short_charge, bars_held):
    expected = np.append(-3.0, np.full(99, later))
    targets = baselines.targets.follow_forecasts(expected, 1.0, short_charge=short_charge)
    assert targets.tolist() == [-1] * bars_held + [0] * (100 - bars_held)


def test_forecast_benchmarks_allow_for_the_charge_of_holding():
    rising = goldenv.simulate.from_returns(np.full(400, 0.0002), "rising")  # 5% a year
    assert backtest("mean", rising, costs=Costs(long_rate=0.03)).targets.iloc[-1] == 1
    assert not backtest("mean", rising, costs=Costs(long_rate=0.07)).targets.any()
    assert not backtest("mean", rising, costs=Costs(), cash_rate=0.07).targets.any()


def test_rules_of_thumb_match_pandas():
    close = MARKET.bars["close"]
    crossover = np.sign(close.rolling(50).mean() - close.rolling(200).mean())
    assert backtest("crossover", MARKET).targets.tolist() == crossover.fillna(0).tolist()
    assert (
        backtest("momentum", MARKET).targets.tolist() == np.sign(close.diff(250)).fillna(0).tolist()
    )
    assert backtest("momentum", MARKET, positions=(0, 1)).targets.min() == 0


def test_metrics_match_worked_numbers():
    metrics = trade(market_of([100, 110, 99, 118.8]), [1]).metrics
    assert metrics["bars_per_year"] == approx(365.25)
    assert metrics["total_return"] == approx(0.188)
    assert metrics["max_drawdown"] == approx(0.1)
    assert metrics["sharpe"] == approx((0.2 / 3) / np.std([0.1, -0.1, 0.2], ddof=1) * 365.25**0.5)
    assert metrics["turnover"] == approx(365.25 / 3)


def test_returns_go_into_quantstats_as_they_are():
    import quantstats

    result = backtest("momentum", MARKET)
    figures = result.metrics
    assert quantstats.stats.sharpe(result.returns, periods=figures["bars_per_year"]) == approx(
        figures["sharpe"]
    )
    assert quantstats.stats.max_drawdown(result.returns) == approx(-figures["max_drawdown"])
    assert "data:image/png" in result._repr_html_()
