import itertools
import json
import pickle
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from helpers import market_of, random_bars
from scipy.signal import lfilter
from scipy.stats import rankdata, ttest_1samp

import goldenv
from goldenv import Costs
from goldenv.backtesting.backtest import annotated_record, record, replay
from goldenv.backtesting.policy import Policy
from goldenv.errors import LookAheadError, PolicyError, SettingError
from goldenv.features import lookahead
from goldenv.learners.learner import Fold
from goldenv.learners.relay import Relay
from goldenv.learners.sweeping.overfitting import probability_of_overfitting
from goldenv.learners.sweeping.summary import SweepSummary
from goldenv.learners.sweeping.sweep import sweep
from goldenv.report import pages, sweep_charts
from goldenv.settings import Settings

MARKET = goldenv.load_market(random_bars(600, seed=1))
FOLDS = [Fold(0, start, start, start + 90) for start in range(240, 600, 90)]
ROLLING_FOLDS = [Fold(start - 240, start - 7, start, end) for _, _, start, end in FOLDS]


class Long(Policy):
    def __init__(self, **options):
        self.own = options

    def options(self):
        return self.own

    def drive(self, run, end):
        run.follow(np.ones(end - run.row))


def test_each_fold_has_its_own_stops_measured_from_the_handover():
    market = market_of([100, 100, 80, 80, 76, 70, 70, 70, 35, 35])
    relay = Relay([Long(), Long(stop_loss=0.1, costs="cfd"), Long()], [3, 7, 10])
    result = record(relay, market, Settings(costs=Costs()))
    assert list(result.trades["reason"]) == ["order", "stop_loss", "order"]
    assert list(result.trades["price"]) == [100, 70, 70]
    assert result.equity.iloc[-1] == pytest.approx(3500)
    assert result.settings.stop_loss is None


def test_a_replay_makes_the_same_changes_of_options():
    policies = [Long(volatility_target=0.05), Long(), Long(trailing_stop=0.02, cooldown=3)]
    relay = Relay(policies, [200, 400, 600])
    result = record(relay, MARKET, Settings())
    sized = goldenv.backtest("buy_and_hold", MARKET, volatility_target=0.05)
    assert result.equity[:201].equals(sized.equity[:201])
    assert replay(result).equity.equals(result.equity)
    worse = replace(result.settings, cost_multiple=4, delay=1)
    assert replay(result, settings=worse).equity.equals(record(relay, MARKET, worse).equity)


def test_a_relay_judges_each_policy_on_its_own_fold():
    def verified(last_row):
        dated = goldenv.fitted(lambda view: 1, until=MARKET.index[last_row])
        return annotated_record(Relay([Long(), dated], [300, 600]), MARKET, Settings(), "").verified

    assert verified(299)
    assert not verified(300)

    peeker = goldenv.vectorized(lambda bars: bars["close"].diff(-1) / 1000)
    relay = Relay([Long(), peeker], [300, 600])
    relay.recheck(MARKET, np.array([5, 299]), Settings())
    with pytest.raises(LookAheadError):
        relay.recheck(MARKET, np.array([5, 300]), Settings())


def crossover(fast, slow):
    def rule(bars):
        return bars["close"].rolling(fast).mean() > bars["close"].rolling(slow).mean()

    return goldenv.vectorized(rule) if fast < slow else None


def crossover_on_view(fast, slow):
    def rule(view):
        close = view.close
        return float(len(close) >= slow and close[-fast:].mean() > close[-slow:].mean())

    return rule if fast < slow else None


def chosen_by(learner, market=MARKET, folds=FOLDS, **trading):
    """Each fold's policy and the summary, with every task sent as to another process."""
    bound = learner.bound("cross", trading)
    tasks = pickle.loads(cloudpickle.dumps(bound.surveys(market, folds)))
    return bound.choose(market, folds, [task() for task in tasks])


def traded(learner):
    return goldenv.compare(MARKET, {"cross": learner}, algos=[], jobs=1).results["cross"]


@pytest.mark.parametrize(
    ("folds", "trading"),
    [
        (FOLDS, {}),
        (ROLLING_FOLDS, {"costs": "cfd", "delay": 1, "cash_rate": 0.03}),
    ],
)
def test_each_fold_chooses_what_backtests_on_its_training_bars_would(folds, trading):
    bars = random_bars(700, seed=2)
    market = goldenv.load_market(bars.drop(bars.index[150:250]))
    assert len(market.holes)
    options = {"trailing_stop": [None, 0.02], "volatility_target": [0.1, None]}
    grid = {"fast": np.array([3, 12]), "slow": range(10, 40, 20), **options}
    _, summary = chosen_by(sweep(crossover_on_view, **grid), market, folds, **trading)
    _, at_once = chosen_by(sweep(crossover, **grid), market, folds, **trading)
    assert at_once.choices.equals(summary.choices)

    combinations = [values for values in itertools.product(*grid.values()) if values[0] < values[1]]

    def sharpe_ratios(span):
        ratios = []
        for fast, slow, *values in combinations:
            own = dict(zip(options, values, strict=True))
            result = goldenv.backtest(crossover_on_view(fast, slow), span, **own, **trading)
            ratios.append(result.metrics["sharpe"])
        return ratios

    for fold, (*choice, sharpe) in zip(folds, summary.choices.to_numpy(), strict=True):
        ratios = sharpe_ratios(market.span(fold.train_start, fold.train_end))
        assert tuple(choice) == combinations[np.argmax(ratios)]
        assert sharpe == pytest.approx(max(ratios))
    ratios = sharpe_ratios(market)
    assert list(summary.scores["sharpe"]) == pytest.approx(ratios)
    assert tuple(summary.winner.values()) == combinations[np.argmax(ratios)]


def test_later_bars_never_change_a_choice_and_the_first_of_equals_wins():
    def make(fast, unused):
        return crossover(fast, 30)

    learner = sweep(make, fast=range(2, 12), unused=["b", "a"])
    folds = FOLDS[:2]
    _, early = chosen_by(learner, MARKET.span(0, folds[-1].train_end), folds)
    _, late = chosen_by(learner, MARKET, folds)
    assert early.choices.equals(late.choices)
    assert set(late.choices["unused"]) == {"b"}


def test_one_combination_trades_as_its_backtest_does():
    def make(slow, take_profit):
        assert take_profit == 0.03
        return crossover_on_view(5, slow)

    result = traded(sweep(make, slow=[20], take_profit=[0.03], cooldown=[2]))
    alone = goldenv.backtest(make(20, 0.03), result.market, take_profit=0.03, cooldown=2)
    assert "take_profit" in set(result.trades["reason"])
    assert result.equity.equals(alone.equity)


def test_only_chosen_rules_are_checked_and_each_once(monkeypatch):
    checked = []
    check = lookahead.causal_values

    def counted(what, *others):
        checked.append(what)
        return check(what, *others)

    monkeypatch.setattr(lookahead, "causal_values", counted)
    (one, *_, other), _ = chosen_by(sweep(crossover, fast=range(2, 9), slow=[10, 20, 40]))
    assert one is not other
    record(Relay([one, other, one], [200, 400, 600]), MARKET, Settings())
    assert checked == [f"policy {one.name}", f"policy {other.name}"]


def test_a_chosen_rule_that_peeks_is_refused():
    def make(shift):
        return goldenv.vectorized(lambda bars: bars["close"].diff().shift(shift) > 0)

    with pytest.raises(LookAheadError, match=r"cross\(shift=-1\) looks ahead"):
        traded(sweep(make, shift=[1, 0, -1]))


def test_a_table_in_the_rule_or_in_its_maker_leaves_it_unverified():
    table = MARKET.close.copy()

    def holding(row):
        return lambda view: float(view.close[-1] < table[row])

    def reading(row):
        level = table[row]
        return lambda view: float(view.close[-1] < level)

    def dated(row):
        return goldenv.fitted(reading(row), until=MARKET.index[row])

    assert not traded(sweep(holding, row=[5, 599])).verified
    assert not traded(sweep(reading, row=[5, 599])).verified
    assert traded(sweep(dated, row=[5, 9])).verified
    assert traded(
        sweep(crossover_on_view, fast=np.geomspace(2, 40, 30).astype(int), slow=[5])
    ).verified


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "needs values"),
        ({"fast": [], "slow": [9]}, "fast has no values"),
        ({"fast": "10", "slow": [9]}, "fast must be a list"),
        ({"fast": 10, "slow": [9]}, "fast must be a list"),
        ({"fast": {1, 2}, "slow": [9]}, "fast must be a list"),
        ({"fast": [1], "slwo": [9]}, r"slwo is neither .* crossover\(fast, slow\)"),
        ({"fast": [1]}, "missing .* 'slow'"),
        ({"fast": [1], "slow": [9], "delay": [0, 1]}, "delay is one of the broker's terms"),
        ({"fast": [1], "slow": [9], "spread_bps": [0]}, "spread_bps is one of the broker's terms"),
        ({"fast": [1], "slow": [9], "stop_loss": [None, -1]}, "stop_loss must be greater than 0"),
        ({"fast": range(9999), "slow": range(9999)}, "99,980,001 combinations.* 100,000"),
        ({"fast": range(10**30), "slow": [9]}, "fast has too many values"),
        ({"fast": itertools.count(), "slow": [9]}, "fast has too many values"),
    ],
)
def test_a_bad_grid_is_refused_at_once(grid, message):
    with pytest.raises(SettingError, match=message):
        sweep(crossover, **grid)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda size: None, "None for every combination"),
        (lambda size: 1 / size, r"making policy cross\(size=0\) failed in .*ZeroDivisionError"),
        (lambda size: size, r"cross\(size=0\): 0 is not a policy"),
        (lambda size: lambda view: np.nan, r"policy cross\(size=0\) gave nan"),
    ],
)
def test_a_failure_names_its_combination(make, message):
    with pytest.raises(PolicyError, match=message):
        chosen_by(sweep(make, size=[0]))


def test_a_learner_is_not_a_policy():
    with pytest.raises(PolicyError, match=r"pass it to goldenv\.compare"):
        goldenv.backtest(sweep(crossover, fast=[1], slow=[2]), MARKET)


@pytest.mark.parametrize(("rules", "edge"), [(2, 0), (7, 0.1), (1500, 0.2)])
def test_overfitting_agrees_with_the_plain_definition(rules, edge):
    returns = np.random.default_rng(rules).normal(size=(203, rules))
    returns[:, 0] += edge
    blocks = np.array_split(returns, 8)
    logits = []
    for half in itertools.combinations(range(8), 4):
        seen = np.vstack([blocks[block] for block in half])
        unseen = np.vstack([blocks[block] for block in range(8) if block not in half])
        best = np.argmax(seen.mean(0) / seen.std(0))
        rank = rankdata(unseen.mean(0) / unseen.std(0))[best] / (rules + 1)
        logits.append(np.log(rank / (1 - rank)))
    expected = np.mean(np.heaviside(-np.array(logits), 0.5))
    sums = np.array([block.sum(0) for block in blocks])
    squares = np.array([np.square(block).sum(0) for block in blocks])
    counts = np.array([len(block) for block in blocks])
    assert probability_of_overfitting(sums, squares, counts) == pytest.approx(expected)


def section(name, summary):
    macros = pages._TEMPLATES.get_template("sweep.html").module
    return str(macros.sweep_section(name, summary, sweep_charts))


def test_the_report_shows_the_parameters_that_matter_and_keeps_text_as_text():
    def make(tag, fast, slow):
        return crossover(fast, slow)

    learner = sweep(make, tag=["<img src=x>", None], fast=[2, 15], slow=[10, 30])
    _, summary = chosen_by(learner)
    saved = SweepSummary.from_dict(json.loads(json.dumps(summary.to_dict())))
    assert saved.scores.equals(summary.scores)
    page = section("<b>", saved)
    assert "<img" not in page
    assert "<b>" not in page
    assert f"overfitting is {summary.overfitting:.0%}" in page

    surface = sweep_charts.heat_map(saved)["data"][0]
    assert (surface["y"], surface["x"]) == (["2", "15"], ["10", "30"])
    sharpe = goldenv.backtest(crossover_on_view(15, 30), MARKET).metrics["sharpe"]
    assert surface["z"][1] == [None, round(sharpe, 3)]


def study_of(market, **options):
    grid = {"fast": [1, 3, 8, 20], "slow": [2, 10, 40], "stop_loss": [None, 0.02]}
    policies = {"cross": sweep(crossover_on_view, **grid)}
    return goldenv.compare(market, policies, algos=[], jobs=1, **options)


def test_on_noise_a_sweep_shows_no_skill_though_its_hindsight_winner_does():
    markets = [goldenv.simulate.random_walk(800, seed=seed) for seed in range(8)]
    studies = [study_of(market, costs=Costs()) for market in markets]
    assert not any(study.verdicts["cross"].beats_baselines for study in studies)

    def leads(sharpe_ratios):
        medians = [study.sweeps["cross"].scores["sharpe"].median() for study in studies]
        return np.subtract(sharpe_ratios, medians)

    in_hindsight = leads([study.sweeps["cross"].winner_sharpe for study in studies])
    as_traded = leads([study.table.loc["cross", "sharpe"] for study in studies])
    assert ttest_1samp(in_hindsight, 0).pvalue < 0.001
    assert ttest_1samp(as_traded, 0).pvalue > 0.05
    assert 0.3 < np.mean([study.sweeps["cross"].overfitting for study in studies]) < 0.7


def test_a_sweep_finds_a_real_edge():
    noise = np.random.default_rng(0).normal(0, 0.01, 1500)
    returns = lfilter([1], [1, -0.4], noise)
    study = study_of(market_of(1000 * np.exp(returns.cumsum())))
    assert study.choices["cross"][["fast", "slow"]].to_numpy().tolist() == [[1, 2]] * 4
    assert study.sweeps["cross"].overfitting < 0.1
    assert study.table.loc["cross", "sharpe"] > 2
