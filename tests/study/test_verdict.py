import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared
from pytest import approx
from scipy.stats import norm

import goldenv
from goldenv import Costs, simulate
from goldenv.backtesting.metrics import sharpe_ratio
from goldenv.study import statistics

WALK = simulate.random_walk(1500, 1, drift=0.001)


def judged(market, **policies):
    return goldenv.compare(market, policies, algos=[], costs=Costs())


def peeking(market):
    return np.sign(market.bars["close"].diff().shift(-1)).fillna(0)


def test_the_deflated_sharpe_ratio_matches_the_paper():
    threshold = statistics.luck_threshold(100, 0.5 / 250)
    assert threshold == approx(0.113172, abs=1e-6)
    assert statistics.deflated_sharpe(2.5 / 250**0.5, 1250, -3, 10, threshold) == approx(
        0.900397, abs=1e-6
    )


def test_seeds_are_summed_up_by_their_middle():
    assert statistics.seed_summary([0.1, 0.4, 0.5, 0.6, 2.7]) == approx(
        {"median": 0.5, "interquartile_mean": 0.5}
    )


def test_holm_matches_statsmodels():
    from statsmodels.stats.multitest import multipletests

    raw = {"a": 0.04, "b": 0.001, "c": 0.03, "d": 0.6}
    factors = statistics.holm_factors(raw)
    assert {name: raw[name] * factors[name] for name in raw} == approx(
        dict(zip(raw, multipletests(list(raw.values()), method="holm")[1], strict=True))
    )


@pytest.mark.parametrize("bars", [2500, 50_000])
def test_the_bootstrap_gives_the_textbook_interval_for_independent_returns(bars):
    good, poor = np.random.default_rng(0).normal([[0.002], [0]], 0.01, (2, bars))
    bootstrap = statistics.SharpeBootstrap({"good": good, "thrice": 3 * good, "poor": poor}, 250)
    assert bootstrap.sharpe["good"] == approx(sharpe_ratio(good, 250))
    assert np.ptp(bootstrap.interval("poor")) == approx(2 * 1.96 * (250 / bars) ** 0.5, rel=0.15)
    assert bootstrap.p_value("good", ["poor"]) < 0.001
    assert bootstrap.p_value("thrice", ["poor", "good"]) == 1
    assert bootstrap.confidence_set() == ["good", "thrice"]


def test_a_real_edge_beats_the_baselines_and_a_leak_looks_too_good():
    noise = np.random.default_rng(0).random(1500) < 0.35
    study = judged(WALK, leak=peeking(WALK), blurred=peeking(WALK).mask(noise, -peeking(WALK)))
    verdict = study.verdicts["leak"]
    assert verdict.beats_baselines
    assert not verdict.verified
    assert "too good to be true" in str(verdict)
    assert "cannot be checked for look-ahead" in str(verdict)
    assert study.fragility["leak"].one_bar_later < 2 < study.fragility["leak"].doubled_costs
    assert study.confidence_set == ["leak"]


def test_holding_and_leverage_never_win():
    study = judged(
        WALK, long=lambda view: 1, double=goldenv.vectorized(lambda bars: np.full(len(bars), 2.0))
    )
    assert "one action throughout" in str(study.verdicts["long"])
    assert "equals buy_and_hold" in str(study.verdicts["long"])
    assert not any(verdict.beats_baselines for verdict in study.verdicts.values())


def test_ruin_and_short_records_are_named():
    assert "ruined" in str(judged(WALK, reckless=lambda view: -80).verdicts["reckless"])
    short = WALK.span(0, 120)
    verdict = judged(short, leak=peeking(short)).verdicts["leak"]
    assert verdict.too_short
    assert not verdict.beats_baselines
    assert "too short a record" in verdict.answer


def test_an_edge_from_averaged_prices_does_not_count():
    fine = simulate.random_walk(40_000, 3, volatility=0.003).close
    averaged = pd.Series(fine.reshape(-1, 10).mean(axis=1), pd.bdate_range("2000", periods=4000))
    follower = goldenv.vectorized(lambda bars: np.sign(bars["close"].diff()))
    study = judged(averaged, follower=follower)
    assert study.table.loc["follower", "sharpe"] > 2
    assert not study.verdicts["follower"].beats_baselines
    closes_only = judged(WALK.bars["close"], leak=peeking(WALK)).verdicts["leak"]
    assert not closes_only.beats_baselines
    assert "fills one bar later" in closes_only.answer


@needs_shared
def test_following_monthly_averages_does_not_beat_the_baselines():
    follower = goldenv.vectorized(lambda bars: np.sign(bars["close"].diff()))
    assert (
        not judged(SHARED / "dialects/datahub_monthly.csv", follower=follower)
        .verdicts["follower"]
        .beats_baselines
    )


def test_at_the_break_even_cost_the_return_is_gone():
    rule = goldenv.vectorized(lambda bars: np.sign(bars["close"].diff(10)))
    market = simulate.known_market("trend", 3000).market
    study = goldenv.compare(market, {"rule": rule}, algos=[], costs=Costs(commission_bps=5))
    dear = Costs(commission_bps=study.fragility["rule"].break_even_bps)
    assert goldenv.backtest(rule, study.market, costs=dear).metrics["sharpe"] == approx(0, abs=0.03)
    doubled = goldenv.backtest(rule, study.market, costs=Costs(commission_bps=10))
    assert study.fragility["rule"].doubled_costs == approx(doubled.metrics["sharpe"])


def test_forecast_accuracy_matches_a_plain_calculation(gold):
    market = gold.span(0, 600)
    report = goldenv.forecast(market, 5, ["moving_average"])
    logs = np.log(market.bars["close"])
    errors = (logs.shift(-5) - logs - 5 * logs.diff().rolling(20).mean())[99:].dropna()
    row = report.table.loc["moving_average"]
    assert (row["rmse"], row["mae"]) == approx(((errors**2).mean() ** 0.5, errors.abs().mean()))
    assert report.table.loc["naive", ["relative_rmse", "next_price"]].tolist() == approx(
        [1, market.close[-1]]
    )


def test_forecasting_finds_an_edge_only_where_there_is_one():
    assert "arma" in goldenv.forecast(simulate.known_market("trend", 10_000).market).reading
    report = goldenv.forecast(simulate.random_walk(3000), 3)
    assert report.reading.startswith("No model")
    assert report.table["coverage"].between(0.92, 0.97).all()


def test_a_policy_may_share_its_functions_name_with_a_baseline():
    def momentum(view):
        return view.close[-1] > view.close[-5:].mean()

    kinds = goldenv.compare(WALK, [momentum], algos=[]).table["kind"]
    assert (kinds["momentum"], kinds["momentum_custom"]) == ("baseline", "custom")


def test_a_lead_that_rests_on_two_lucky_bars_is_not_significant():
    lucky = np.zeros(2000)
    lucky[[500, 1500]] = 0.05
    bootstrap = statistics.SharpeBootstrap({"lucky": lucky, "flat": 0 * lucky}, 252, 0)
    assert bootstrap.p_value("lucky", ["flat"]) > 0.05


def test_baselines_may_short_if_a_candidate_does():
    falling = simulate.random_walk(3000, drift=-0.002)
    study = goldenv.compare(falling, {"short": lambda view: -1}, algos=[], positions=(0, 1))
    assert not study.verdicts["short"].beats_baselines


def test_whole_lots_do_not_decide_a_studys_ranking(gold):
    def sharpes(**lots):
        costs = Costs.preset("cfd", **lots)
        return goldenv.compare(2 * gold.bars[-500:], algos=[], costs=costs).table["sharpe"]

    assert (sharpes() - sharpes(lot_size=0)).abs().max() < 0.02


@pytest.mark.parametrize("factor", [1, 10])
def test_the_detectable_lead_matches_the_textbook_for_independent_records(factor):
    returns = np.random.default_rng(0).normal(0, 0.01, 2500)
    bootstrap = statistics.SharpeBootstrap({"rival": returns}, 250)
    textbook = (norm.ppf(1 - 0.05 / factor) + norm.ppf(0.8)) * (2 * 250 / 2500) ** 0.5
    assert bootstrap.detectable_lead(["rival"], factor) == approx(textbook, rel=0.1)


def test_a_no_states_the_lead_that_could_have_been_shown():
    study = judged(WALK, copy=lambda view: 1, idle=lambda view: 0, leak=peeking(WALK))
    standard_error = (WALK.bars_per_year / len(study.returns)) ** 0.5
    for name in ("copy", "idle"):
        verdict = study.verdicts[name]
        assert 2.5 < verdict.detectable_lead / standard_error < 6
        assert f"80% of the time is about {verdict.detectable_lead:.2f}" in str(verdict)
    assert "80% of the time" not in str(study.verdicts["leak"])


def test_no_lead_is_detectable_in_very_few_bars():
    verdict = judged(WALK.span(0, 150), copy=lambda view: 1).verdicts["copy"]
    assert verdict.detectable_lead is None
    assert "No lead can be shown" in str(verdict)
