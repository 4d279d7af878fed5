"""Known markets follow their definitions, and no simple rule beats their best policies."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from goldenv import Costs, backtest, load_market, simulate, vectorized
from goldenv.errors import DataError, SettingError

EDGES = ["trend", "reversion", "weekday", "session", "lead", "weak trend", "regime", "shock"]


def average(shocks, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], np.append(0, shocks))


def noise_of(known):
    return (known.market.bars["close"].pct_change() - known.expected.shift()).to_numpy()[1:]


@pytest.mark.parametrize(
    ("kind", "rho", "k"), [("trend", 0.95, 0.05), ("reversion", 0.7, -0.15), ("noise", 0, 0)]
)
def test_a_seed_keeps_its_linear_prices(kind, rho, k):
    shocks = 0.01 * np.random.default_rng(3).normal(size=4999)
    market = simulate.from_returns(shocks + lfilter([0, k], [1, -rho], shocks))
    known = simulate.known_market(kind, seed=3)
    assert known.market.bars.equals(market.bars)
    assert np.allclose(known.expected_returns(market.close), known.expected)


def test_the_edges_of_past_shocks_are_as_defined():
    known = simulate.known_market("weak_trend")
    assert np.allclose(known.expected, 0.07 * average(noise_of(known), 0.95))

    known = simulate.known_market("shock")
    level = average(noise_of(known) / 0.01, 0.7)
    edge = 0.17 * np.sign(level) * np.where(abs(level) > 1.54, -2, 0.7)
    assert np.allclose(known.expected, 0.01 * edge)

    known = simulate.known_market("regime", 30_000)
    shocks = np.random.default_rng(0).normal(size=29_999)
    sizes = (noise_of(known) / shocks).round(4)
    assert set(sizes) == {0.007, 0.014}
    assert np.count_nonzero(np.diff(sizes)) == pytest.approx(200, rel=0.2)
    edge = 0.17 * average(shocks, 0.8)[:-1] * np.where(sizes > 0.01, -1, 1)
    assert np.allclose(known.expected.iloc[:-1], sizes * edge)


def test_the_calendars_edges_are_as_defined():
    weekday = simulate.known_market("weekday", 5).expected
    assert np.allclose(weekday, [-0.0015, -0.001, 0, 0.002, 0.0005])
    session = simulate.known_market("session", 240).expected
    assert set(session.index.day_of_week) == {0, 1, 2, 3, 4}
    hours = (session / 0.002).round(2).groupby(session.index.hour).mean().round(2)
    assert hours.value_counts().to_dict() == {0: 16, 0.12: 4, -0.12: 4}


def test_the_lead_is_visible_as_it_would_be_from_a_file():
    known = simulate.known_market("lead", 500)
    visible = known.market.related["lead"]
    changes = np.log(visible).diff().fillna(0).to_numpy()[1:]
    assert np.allclose(known.expected, 0.13 * average(changes, 0.97))
    loaded = load_market(known.market.bars.assign(lead=visible.shift(-1)), related=["lead"])
    assert np.allclose(loaded.related["lead"], visible, equal_nan=True)
    assert loaded.waits == known.market.waits


@pytest.mark.parametrize("kind", EDGES)
def test_no_threshold_rule_beats_the_best_policy(kind):
    known = simulate.known_market(kind, 30_000, seed=1)
    expected = known.expected
    for threshold in np.linspace(0, 2, 21) * expected.std():
        sides = np.sign(expected).where(abs(expected) > threshold)
        assert known.share(sides.ffill().fillna(0)) < 1.003
        assert known.share(sides.fillna(0)) < 1.003


@pytest.mark.parametrize("kind", [kind for kind in EDGES if kind != "regime"])
def test_the_best_policy_needs_only_the_bars_so_far(kind):
    known = pickle.loads(pickle.dumps(simulate.known_market(kind, 300)))
    costs = Costs(commission_bps=known.cost_bps)
    result = backtest(vectorized(known.best_policy), known.market, costs=costs)
    assert result.verified
    assert known.share(result.targets) == pytest.approx(1)


def test_fractional_targets_are_scored():
    known = simulate.known_market("weekday", 5)
    targets = pd.Series([-0.5, 0.25], known.market.index[:2])
    assert known.score(targets) == pytest.approx((0.00075 - 0.00025 - 1.25 * 0.0002) / 2)


def test_what_has_no_answer_is_refused():
    regime = simulate.known_market("regime", 50)
    with pytest.raises(SettingError, match="best_targets"):
        regime.best_policy(regime.market.bars)
    with pytest.raises(DataError, match="not a bar"):
        regime.score(regime.best_targets.shift(1, "h"))
    with pytest.raises(SettingError, match="linear"):
        simulate.known_market("shock", rho=0.5)
    noise = simulate.known_market("noise", 50)
    with pytest.raises(DataError, match="earns nothing"):
        noise.share(noise.best_targets)


@pytest.mark.parametrize(
    ("kind", "sharpe", "share"), [("trend", 1.7, 0.86), ("reversion", 2.0, 0.90)]
)
def test_the_known_best_policies_earn_the_published_figures(kind, sharpe, share):
    known = simulate.known_market(kind, 60_000)
    best = known.score(pd.Series(known.best_policy(known.market.bars), known.market.index))
    signs = pd.Series(np.sign(known.expected_returns(known.market.close)), known.market.index)
    assert best / 0.01 * 252**0.5 == pytest.approx(sharpe, abs=0.15)
    assert known.score(signs) / best == pytest.approx(share, abs=0.03)


def test_the_best_policy_on_noise_is_flat():
    known = simulate.known_market("noise", 100)
    assert not known.best_policy(known.market.bars).any()
