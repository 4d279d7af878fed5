"""Estimators as learners, against walk-forwards and labels that are worked out by hand."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import make, market_of, random_bars
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeCV,
    SGDRegressor,
)
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import goldenv
from goldenv import Costs, feature_table, supervised
from goldenv.backtesting.backtest import record
from goldenv.baselines.targets import follow_forecasts
from goldenv.learners.relay import Relay
from goldenv.market.volatility import bar_volatility

FEW = ["returns", "trends"]
MARKET = goldenv.load_market(random_bars(500, seed=1).drop(columns="spread"))
FEE = Costs(commission_bps=10)


def boosted():
    return HistGradientBoostingRegressor(
        max_iter=60, max_depth=3, min_samples_leaf=150, learning_rate=0.04
    )


def fit(estimator, market=MARKET, horizon=1, seed=0, **trading):
    learner = supervised(estimator, horizon).bound("model", {"features": FEW} | trading)
    return learner.fit(market, seed, {})


def walk(estimator, starts, market=MARKET, horizon=1, **trading):
    """The targets of a walk-forward whose folds begin at these rows."""
    learner = supervised(estimator, horizon).bound("model", {"features": FEW} | trading)
    policies = [learner.fit(market.span(0, start), 0, {}) for start in starts]
    ends = [end - starts[0] for end in [*starts[1:], len(market)]]
    scored = market.span(starts[0], len(market))
    return record(Relay(policies, ends), scored, learner.settings).targets.to_numpy()


class Recorder:
    def fit(self, table, labels):
        self.table = table
        self.labels = labels

    def predict(self, table):
        return np.zeros(len(table))


class Scripted(Recorder):
    """Predicts the given labels at some rows of MARKET, and 0 elsewhere."""

    def __init__(self, script):
        self.script = {MARKET.index[row]: label for row, label in script.items()}

    def predict(self, table):
        return [self.script.get(time, 0.0) for time in table.index]


def test_the_table_is_what_an_agent_observes():
    later = MARKET.span(300, 500)
    table = feature_table(later, FEW, window=3)
    env = make(later, features=FEW, window=3, episode_length=None)
    observations = [env.reset(seed=0)[0], *(env.step(1)[0] for _ in range(50))]
    assert table.index.equals(later.index)
    np.testing.assert_array_equal(table[:51], np.array(observations)[:, :-1])
    table.iloc[0, 0] = 0.123456789
    assert feature_table(later, FEW, window=3).iloc[0, 0] != 0.123456789


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("price", ["open", "close"])
def test_labels_run_from_fill_to_fill_and_are_purged(price, delay):
    market = MARKET if price == "open" else market_of(MARKET.close, MARKET.index)
    past = market.span(0, 300)
    seen = fit(Recorder(), past, horizon=4, delay=delay).estimates[0].estimator
    fills = past.bars[price].shift(-delay - (price == "open"))
    labels = ((fills.shift(-4) / fills - 1) / bar_volatility(past) / 2).dropna()[20:]
    np.testing.assert_allclose(seen.labels, labels)
    pd.testing.assert_frame_equal(
        seen.table, feature_table(market, FEW).loc[labels.index], check_freq=False
    )


def test_no_label_spans_a_hole():
    days = pd.bdate_range("2010", periods=250).append(pd.bdate_range("2016", periods=250))
    seen = fit(Recorder(), market_of(MARKET.close, days), horizon=3).estimates[0].estimator
    assert list(days[20:-3].difference(seen.table.index)) == list(days[247:250])


def test_a_study_matches_a_walk_forward_by_hand():
    study = goldenv.compare(
        MARKET,
        {"ridge": supervised(Ridge(300), features=FEW)},
        algos=[],
        costs=FEE,
        folds=1,
        train_fraction=0.5,
        jobs=1,
    )
    table = feature_table(MARKET, FEW)
    opens = MARKET.bars["open"]
    volatility = bar_volatility(MARKET)
    labels = (opens.shift(-2) / opens.shift(-1) - 1) / volatility
    targets = study.results["ridge"].targets
    start = MARKET.index.get_loc(targets.index[0])
    last_known = MARKET.index.get_loc(study.folds["train_to"].iloc[0])
    model = Ridge(300).fit(table[20 : last_known - 1], labels[20 : last_known - 1])
    wanted = follow_forecasts((model.predict(table) * volatility)[start:], 0.001)
    assert set(wanted) >= {-1, 1}
    np.testing.assert_array_equal(targets, wanted)
    assert study.results["ridge"].verified


def test_each_fold_trades_its_own_fit():
    table = feature_table(MARKET, FEW)
    opens = MARKET.bars["open"]
    volatility = bar_volatility(MARKET)
    labels = (opens.shift(-2) / opens.shift(-1) - 1) / volatility
    forecasts = []
    for start in (200, 300, 400):
        model = Ridge().fit(table[20 : start - 2], labels[20 : start - 2])
        forecasts += list((model.predict(table) * volatility)[start : start + 100])
    wanted = follow_forecasts(np.array(forecasts), 0.001)
    np.testing.assert_array_equal(walk(Ridge(), [200, 300, 400], costs=FEE), wanted)


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize(("horizon", "held"), [(1, 20), (5, 20), (50, 50)])
def test_a_position_crosses_folds_but_does_not_outlive_its_forecast(horizon, held, delay):
    starts = [200, 211, 215, 225]
    targets = walk(Scripted({210: -0.5}), starts, horizon=horizon, costs=FEE, delay=delay)
    np.testing.assert_array_equal(targets, [0] * 10 + [-1] * held + [0] * (290 - held))


def test_a_forecast_must_pay_for_the_fill_and_for_its_whole_horizon():
    script = Scripted({210: 0.1})  # 0.1 volatilities of 25 bars: about 70 basis points
    assert walk(script, [200], horizon=25, costs=Costs(commission_bps=40)).any()
    assert not walk(script, [200], horizon=25, costs=Costs(commission_bps=100)).any()
    assert not walk(script, [200], horizon=25, costs=Costs(long_rate=0.1)).any()


@pytest.mark.parametrize(
    ("positions", "short", "long"), [((0, 1), 0, 1), ((-0.5, 0, 0.5), -0.5, 0.5)]
)
def test_it_keeps_to_the_allowed_positions(positions, short, long):
    targets = walk(Scripted({200: 1, 202: -1}), [200], positions=positions)
    assert list(targets[:4]) == [long, long, short, short]


@pytest.mark.parametrize("estimator", [Ridge(), LogisticRegression(), RidgeClassifier()])
def test_later_bars_change_no_earlier_decision(estimator):
    targets = walk(estimator, [200, 300], horizon=5)
    assert targets.any()
    for end in (301, 377):
        early = walk(estimator, [200, 300], MARKET.span(0, end), horizon=5)
        np.testing.assert_array_equal(early, targets[: end - 200])


@pytest.mark.parametrize(
    "step",
    [
        lambda table: table.shift(-1).fillna(0),
        lambda table: table.sort_index().shift(-1).fillna(0),
        lambda table: table - table.mean(),
        lambda table: table.rank(pct=True),
    ],
)
def test_a_step_that_reads_the_rest_of_its_batch_is_refused(step):
    with pytest.raises(goldenv.LookAheadError, match="its own row alone"):
        walk(make_pipeline(FunctionTransformer(step), Ridge()), [300])


def test_an_old_fit_is_forgotten_and_the_users_object_is_left_alone():
    table = feature_table(MARKET, FEW)
    fresh = SGDRegressor(warm_start=True)
    used = SGDRegressor(warm_start=True).fit(table, 100 * np.roll(MARKET.returns, -1))
    weights = used.coef_.copy()
    np.testing.assert_array_equal(walk(used, [200, 300]), walk(fresh, [200, 300]))
    np.testing.assert_array_equal(used.coef_, weights)
    assert not hasattr(fresh, "coef_")
    assert fresh.random_state is None


def test_unset_random_states_come_from_the_seed():
    forest = make_pipeline(StandardScaler(), RandomForestRegressor(2, max_depth=2))
    search = GridSearchCV(forest, {}, cv=KFold(2, shuffle=True))
    policies = [fit(search, seed=seed) for seed in (3, 3, 4)]
    first, same, other = (policy.forecasts(MARKET, 0, 500) for policy in policies)
    assert (first == same).all()
    assert (first != other).any()
    assert policies[0].estimates[0].estimator.cv.random_state == 3
    together = pickle.loads(pickle.dumps(supervised(search).combine(policies[1:])))
    np.testing.assert_allclose(together.forecasts(MARKET, 0, 500), (first + other) / 2)
    assert supervised(search).seeded
    assert not supervised(LinearRegression()).seeded
    assert not supervised(RandomForestRegressor(random_state=1)).seeded


def test_only_a_fit_from_elsewhere_brings_a_caveat():
    table = feature_table(MARKET, FEW)
    scaler = StandardScaler().fit(table)
    by_name = make_column_transformer((scaler, list(table)[:2]))
    for step in (scaler, by_name, FunctionTransformer(np.tanh)):
        assert supervised(make_pipeline(step, RidgeCV(np.logspace(-3, 3)))).caveat() is None
    past, later = MARKET.split(0.5)
    for step in (
        FrozenEstimator(scaler),
        FunctionTransformer(scaler.transform),
        FunctionTransformer(lambda rows: scaler.transform(rows)),
    ):
        result = goldenv.backtest(fit(make_pipeline(step, Ridge()), past), later)
        assert result.maybe_in_sample
        assert not result.verified
    assert goldenv.backtest(fit(Ridge(), past), later).verified
    assert not goldenv.backtest(fit(Ridge(), past), MARKET).verified


def test_a_chance_becomes_the_mean_return_of_such_bars():
    class Sure(Recorder):
        def predict_proba(self, table):
            return np.tile([0.25, 0.75], (len(table), 1))

    labels = fit(Recorder()).estimates[0].estimator.labels
    wanted = 0.25 * labels[labels <= 0].mean() + 0.75 * labels[labels > 0].mean()
    np.testing.assert_allclose(
        fit(Sure()).forecasts(MARKET, 0, 500), wanted * bar_volatility(MARKET)
    )


def test_plain_predictions_are_not_taken_as_certain():
    class Memoriser:
        _estimator_type = "classifier"

        def fit(self, table, classes):
            self.tree = DecisionTreeClassifier(random_state=0).fit(table, classes)

        def predict(self, table):
            return self.tree.predict(table)

    noise = goldenv.simulate.random_walk(3000)
    forecasts = fit(Memoriser(), noise).forecasts(noise, 0, 3000)
    assert abs(forecasts / bar_volatility(noise)).max() < 0.15  # certainty would give 0.8


@pytest.mark.parametrize(
    ("kind", "estimator", "least"),
    [
        ("trend", Ridge(3000), 0.6),
        ("trend", LogisticRegression(C=0.001), 0.5),
        ("trend", RidgeClassifier(3000), 0.2),
        ("shock", boosted(), 0.3),
    ],
)
def test_it_earns_a_fair_share_of_a_known_edge(kind, estimator, least):
    known = goldenv.simulate.known_market(kind, 8000)
    costs = Costs(commission_bps=known.cost_bps)
    targets = walk(estimator, [5000], known.market, costs=costs)
    assert known.share(pd.Series(targets, known.market.index[5000:])) > least


def test_noise_shows_no_skill():
    learners = {"ridge": supervised(Ridge(), horizon=5), "boosted": supervised(boosted())}
    noise = goldenv.simulate.random_walk(2000)
    study = goldenv.compare(noise, learners, algos=[], features=FEW, folds=2, seeds=1, jobs=1)
    for name in learners:
        assert study.results[name].metrics["trades"] > 20
        assert study.table.loc[name, "sharpe_low"] < 0
        assert not study.verdicts[name].beats_baselines


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Ridge(), 0), "horizon must be at least 1"),
        ((Ridge(), 2.5), "horizon must be a whole number"),
        ((Ridge(), True), "horizon must be a whole number"),
        ((Ridge(), 1, "nothing"), "unknown feature"),
        ((Ridge,), r"pass Ridge\(\)"),
        ((StandardScaler(),), "fit and predict"),
        ((type("Own", (Recorder,), {"__init__": lambda own: setattr(own, "w_", 1)})(),), "fitted"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(goldenv.SettingError, match=message):
        supervised(*arguments)


def test_failures_are_named_in_one_line():
    spoiled = make_pipeline(FunctionTransformer(lambda table: table * np.nan), Ridge())
    with pytest.raises(goldenv.PolicyError, match=r"^the fit of estimator Pipeline [^\n]*NaN.*$"):
        fit(spoiled)
    with pytest.raises(goldenv.PolicyError, match="Scripted predicted nan at 2015-10-26"):
        walk(Scripted({210: np.nan}), [200])
    with pytest.raises(goldenv.DataError, match="horizon=480"):
        fit(Ridge(), horizon=480)


def test_scikit_learn_is_not_imported():
    code = "import sys, goldenv; goldenv.supervised; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
