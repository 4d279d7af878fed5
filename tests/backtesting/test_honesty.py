"""Peeks, memory between runs, and what a policy carries."""

import functools
import itertools
import sqlite3
import sys
import threading
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import random_bars

import goldenv
from goldenv import backtest, baselines, fitted, simulate, vectorized
from goldenv.backtesting.policies import as_policy
from goldenv.errors import LookAheadError, PolicyError, SettingError
from goldenv.settings import Settings

MARKET = goldenv.load_market(random_bars(1500, 0))
TEST = MARKET.span(1400, 1500)


def trend(bars):
    return (bars["close"] > bars["close"].rolling(20).mean()).astype(float)


EVENTS = {
    "body": lambda bars: (bars["close"] / bars["open"]).shift(-1) < 0.975,
    "gap": lambda bars: bars["open"].shift(-1) / bars["close"] > 1.027,
    "range": lambda bars: (bars["high"] / bars["low"]).shift(-3) > 1.06,
    "volume": lambda bars: (bars["volume"].shift(-1) > 980) & (bars.index.day_of_week == 4),
}


@pytest.mark.parametrize("name", EVENTS)
def test_a_rare_peek_behind_a_busy_signal_is_refused(name):
    assert 0 < EVENTS[name](MARKET.bars).sum() < 15
    with pytest.raises(LookAheadError):
        backtest(vectorized(lambda bars: trend(bars).mask(EVENTS[name](bars), -1)), MARKET)


def test_a_recheck_finds_a_peek_at_exactly_its_row():
    day = TEST.index[37]

    def peek(bars):
        return trend(bars).mask((bars.index == day) & bars["close"].shift(-1).notna(), -1)

    for policy, features in ((vectorized(peek), []), (lambda view: 0, [peek])):
        check = functools.partial(as_policy(policy).recheck, settings=Settings(features=features))
        check(TEST, np.array([36, 38]))
        with pytest.raises(LookAheadError, match=str(day.date())):
            check(TEST, np.array([36, 37]))


def test_randomness_is_not_called_look_ahead():
    def forest(bars):
        return np.random.default_rng().random(len(bars))

    for policy, features in (
        (vectorized(forest), []),
        (lambda view: view.observation[0], [forest]),
    ):
        with pytest.raises(PolicyError, match="not deterministic: fix its seed") as error:
            backtest(policy, MARKET, features=features)
        assert not isinstance(error.value, LookAheadError)


COUNTERS = {
    "global": "n = 0\ndef policy(view):\n global n\n n += 1\n return n <= 2",
    "helper": "n = []\ndef f():\n n.append(1)\ndef policy(view):\n f()\n return len(n) <= 2",
    "module": "import aid\ndef policy(view):\n aid.n += 1\n return aid.n <= 2",
    "default": "def policy(view, n=[]):\n n.append(1)\n return len(n) <= 2",
    "attribute": "def policy(v):\n policy.n = getattr(policy, 'n', 0) + 1\n return policy.n <= 2",
    "closure": (
        "def make(n=0):\n def f(view):\n  nonlocal n\n  n += 1\n  return n <= 2\n return f\n"
        "policy = make()"
    ),
    "array": "n = np.zeros(1)\ndef policy(view):\n n[0] += 1\n return n[0] <= 2",
    "series": "n = pd.Series([0])\ndef policy(view):\n n[0] += 1\n return n[0] <= 2",
    "class": "class C:\n n = 0\ndef policy(view):\n C.n += 1\n return C.n <= 2",
    "nested": "n = {1: {2: []}}\ndef policy(v):\n n[1][2] += [1]\n return len(n[1][2]) < 3",
    "iterator": "n = itertools.count(1)\ndef policy(view):\n return next(n) <= 2",
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_function_starts_each_run_afresh(name, monkeypatch):
    aid = ModuleType("aid")
    aid.n = 0
    monkeypatch.setitem(sys.modules, "aid", aid)
    space = {"__name__": "mine", "np": np, "pd": pd, "itertools": itertools}
    exec(COUNTERS[name], space)
    results = [backtest(space["policy"], TEST) for _ in range(3)]
    assert [result.targets.sum() for result in results] == [2, 2, 2]
    assert all(result.verified for result in results)


def test_a_log_outlives_its_run_and_the_users_changes_are_kept():
    state = {"size": 1.0, "calls": 0}
    log = []
    generator = np.random.default_rng(0)

    def policy(view):
        state["calls"] += 1
        log.append(view.close[-1])
        return state["size"] * generator.random()

    first = backtest(policy, TEST)
    state["size"] = 0.5
    second = backtest(lambda view: policy(view), TEST)
    assert second.targets.equals(first.targets / 2)
    assert log == TEST.bars["close"].tolist()
    assert state["calls"] == len(TEST)
    assert second.verified


def test_locks_and_connections_do_not_break_a_run():
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()
            self.store = sqlite3.connect(":memory:")
            self.calls = 0

        def __call__(self, view):
            with self.lock:
                self.calls += self.store.execute("select 1").fetchone()[0]
            return self.calls <= 2

    policy = Locked()
    assert [backtest(policy, TEST).targets.sum() for _ in range(2)] == [2, 2]
    policy.store.close()


class Estimator:
    def fit(self, values):
        self.mean_ = float(np.mean(values))
        return self


def carried_things():
    import torch

    returns = MARKET.returns
    return {
        "fitted Estimator": Estimator().fit(returns),
        "fitted RegressionResults": sm.OLS(returns[1:], returns[:-1]).fit(),
        "fitted Linear": torch.nn.Linear(2, 1),
        "fitted AR": baselines.AR(1).fit(MARKET.close),
        "ndarray": returns[1:7].copy(),
        "Series": MARKET.bars["close"],
        "list": np.sign(returns).tolist(),
        "dict": dict.fromkeys(MARKET.index[::7], 1),
        "market's bars": MARKET,
    }


def test_what_a_policy_carries_is_named_until_it_is_dated():
    for name, thing in carried_things().items():
        policy = functools.partial(lambda view, held: held is not None, held=thing)
        result = backtest(policy, TEST)
        assert not result.verified, name
        assert name in result.notes[0]
        assert "in held" in result.notes[0]
        assert "goldenv.fitted(policy, until=)" in result.notes[0]
        assert backtest(fitted(policy, until="2014-12-31"), TEST).verified


def test_weights_count_when_scattered_and_in_features():
    nodes = [SimpleNamespace(threshold=value) for value in MARKET.returns[1:41].tolist()]
    assert "weights" in backtest(lambda view: bool(nodes), TEST).notes[0]
    features = {"score": lambda bars: trend(bars) * nodes[0].threshold}
    assert "feature score carries" in backtest(lambda view: 0, TEST, features=features).notes[0]


def test_a_date_must_come_before_the_scored_bars():
    policy = vectorized(lambda bars, weights=MARKET.returns: trend(bars))
    dates = (MARKET.index[1399], TEST.index[0].date(), str(TEST.index[0].year))
    assert [backtest(fitted(policy, day), TEST).verified for day in dates] == [True, False, False]
    assert not backtest(fitted(trend(MARKET.bars), "2014"), TEST).verified
    with pytest.raises(SettingError, match="until"):
        fitted(policy, "long ago")


def test_plain_rules_and_fitting_inside_stay_verified():
    estimator = Estimator()
    unfitted = baselines.AR(1)
    weights = np.array([0.4, 0.25, 0.15, 0.1, 0.06, 0.04])

    def inside(bars):
        level = estimator.fit(bars["close"].iloc[:1]).mean_
        return (bars["close"] > level) * weights[0] * bool(unfitted)

    known = simulate.known_market(bars=300)
    for _ in range(2):
        assert backtest(vectorized(inside), MARKET).verified
        assert backtest(vectorized(known.best_policy), known.market).verified
