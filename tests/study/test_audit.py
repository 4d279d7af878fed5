import families
import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared, random_bars
from pytest import approx

import goldenv
from goldenv import Costs, agents, simulate
from goldenv.backtesting.policies import Vectorized
from goldenv.cli import main
from goldenv.errors import DataError, LookAheadError
from goldenv.market import quality
from goldenv.study.audit import prices
from goldenv.study.statistics import SharpeBootstrap

FREE = {"algos": [], "costs": Costs(), "train_fraction": 0}


def verdict_of(case):
    return goldenv.compare(**FREE | case).verdicts["rule"]


@pytest.mark.parametrize(
    ("family", "test"),
    [
        ("fills: tight stops, three trades a bar", "fills inside a bar"),
        ("fills: take-profits on false wicks", "fills inside a bar"),
        ("not trades: (high + low + close) / 3", "prices that are not trades"),
        ("not trades: closes set in mid-bar", "prices that are not trades"),
        ("not trades: repeated quotes", "prices that are not trades"),
        ("bad ticks: 150 of 3%", "bad ticks"),
        ("bad ticks: opens that dip at a fixed time", "bad ticks"),
        ("bad ticks: bid-ask bounce, with stops", "fills inside a bar"),
    ],
)
def test_a_lead_that_nobody_could_trade_is_denied_by_name(family, test):
    verdict = verdict_of(families.FALSE[family](0))
    assert (verdict.beats_baselines, verdict.failed_test) == (False, test)
    assert test in verdict.answer
    assert verdict.lead_interval[0] < 0 < verdict.lead


@pytest.mark.parametrize("family", [name for name in families.REAL if "two bars" in name])
def test_a_real_edge_survives_the_audit(family):
    verdict = verdict_of(families.REAL[family](0))
    assert verdict.beats_baselines
    assert verdict.lead_interval[0] > 0
    assert "provided that it was not fitted or chosen on these bars" in verdict.answer
    assert "while short" in verdict.evidence
    assert "gaps" not in verdict.evidence


def test_a_win_from_gaps_says_so():
    bars = families.candles(families.trades(0))
    is_roll = np.arange(len(bars)) % 20 == 19
    rolls = 1.03 ** (is_roll * np.resize([1] * 20 + [-1] * 20, len(bars))).cumsum()

    sides = [0] * 17 + [1, 0, 0] + [0] * 17 + [-1, 0, 0]  # bought a bar early, and held overnight
    early = goldenv.vectorized(lambda frame: np.resize(sides, len(frame)))
    verdict = verdict_of({"market": bars.mul(rolls, axis=0), "policies": {"rule": early}})
    assert verdict.beats_baselines
    assert "mostly from gaps between bars" in verdict.evidence


def test_the_bars_that_earned_a_lead_are_checked_again():
    bars = families.candles(families.trades(0))
    ahead = bars["close"].pct_change().shift(-1).fillna(0)
    checked = []

    class Caught(Vectorized):
        def recheck(self, market, rows, settings):
            checked.extend(market.index[rows])
            raise LookAheadError("it looks ahead")

    policy = Caught(lambda frame: np.sign(ahead[frame.index]))
    verdict = verdict_of({"market": bars, "policies": {"rule": policy}})
    assert (verdict.beats_baselines, verdict.verified) == (False, False)
    assert verdict.failed_test == "peeks"
    assert ahead[checked[0]] ** 2 > ahead.pow(2).quantile(0.99)


def test_a_fitted_model_wins_only_once_it_is_dated_before_the_bars():
    case = families.REAL["lasts two bars"](0)
    model = goldenv.baselines.Mean().fit(case["market"]["volume"][:100])
    policy = goldenv.vectorized(lambda bars: np.sign(bars["volume"] - model.forecast()[0]))
    policies = {
        "undated": policy,
        "late": goldenv.fitted(policy, until="2000"),
        "dated": goldenv.fitted(policy, until="1990"),
    }
    verdicts = [
        goldenv.compare(case["market"], {name: each}, algos=[], train_fraction=0.1).verdicts[name]
        for name, each in policies.items()
    ]
    assert [verdict.failed_test for verdict in verdicts] == ["fitting", "fitting", None]
    assert [verdict.beats_baselines for verdict in verdicts] == [False, False, True]


@pytest.mark.parametrize("seed", range(6))
def test_the_interval_is_above_zero_exactly_when_the_test_passes(seed):
    generator = np.random.default_rng(seed)
    returns = {f"rival_{n}": generator.normal(0, 0.01, 500) for n in range(3)}
    rivals, noise = list(returns), generator.standard_t(3, 500) / 173
    returns |= {f"own_{n}": noise + n * 1e-4 for n in range(40)}
    bootstrap = SharpeBootstrap(returns, 252, draws=400)
    tests = [bootstrap.test_lead(f"own_{n}", rivals, 1 + seed) for n in range(40)]
    assert {test.passed for test in tests} == {True, False}
    assert all(test.passed == (test.low > 0) for test in tests)


def test_mended_prices_match_worked_numbers():
    assert prices.without_repeats(np.array([1.0, 2, 2, 2, 3, 3])).tolist() == [1, 2, 3, 3, 3, 3]
    calm = 100 + np.resize([0, 0.1], 100)
    spiked = calm * np.where(np.isin(np.arange(100), [20, 50, 51]), 1.1, 1)
    assert prices.without_bad_ticks(spiked) == approx(calm, abs=0.21)
    crashed = calm * np.where(np.arange(100) > 50, 0.9, 1)
    assert prices.without_bad_ticks(crashed).tolist() == crashed.tolist()


@pytest.mark.parametrize("decimals", [0, 2])
def test_heikin_ashi_candles_are_refused_by_name(decimals):
    bars = random_bars(300, 0)[["open", "high", "low", "close"]]
    close = bars.mean(axis=1)
    opens = close.shift(fill_value=bars["open"].iloc[0]).ewm(alpha=0.5, adjust=False).mean()
    with pytest.raises(DataError, match="Heikin-Ashi"):
        goldenv.load_market(bars.assign(open=opens, close=close).round(decimals))


@pytest.mark.parametrize("factor", [1 / 10, 1 / 31.1035, 2, 2 / 3, 4 / 5])
def test_a_split_is_refused_with_its_date_and_the_option(factor):
    bars = simulate.random_walk(400).bars
    bars.loc["2000-10-02":] *= factor
    for job in (lambda: goldenv.compare(bars, algos=[]), lambda: agents.train(bars)):
        with pytest.raises(DataError, match=r"2000-10-02.*allow_jumps"):
            job()
    assert goldenv.compare(bars, algos=[], allow_jumps=True).setup["settings"]["allow_jumps"]


def test_spikes_crashes_and_long_silences_are_not_splits(gold):
    close = simulate.random_walk(400).bars["close"]
    spiked = close * np.where(np.arange(400) == 200, 10, 1)
    silent = pd.concat([close[:200], 2 * close[200:].shift(2000, "D")])
    for market in (gold, *map(goldenv.load_market, (spiked, silent))):
        assert quality.jumps(market).empty


@pytest.mark.parametrize("command", ["run --algo none", "train --steps 1"])
def test_commands_report_spikes_and_take_the_option(command, tmp_path, capsys):
    bars = simulate.random_walk(400).bars
    bars.iloc[100] *= 1.2
    bars.iloc[300:] /= 10
    bars.to_csv(tmp_path / "p.csv")
    arguments = [*command.split(), "--data", str(tmp_path / "p.csv"), "--out", str(tmp_path / "o")]
    assert main(arguments) == 2
    assert main([*arguments, "--allow-jumps"]) == 0
    assert "1 spike that the next bar undoes" in capsys.readouterr().out


@needs_shared
def test_tight_stops_on_a_thin_futures_series_do_not_win():
    case = families.case(SHARED / "dialects/yfinance_multiheader_d1.csv", families.flip)
    assert verdict_of(case | {"stop_loss": 0.0005}).failed_test == "fills inside a bar"
