"""Volatility forecasters: by themselves, as features, for sizing, and scored."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from pytest import approx

import goldenv
from goldenv import Costs, simulate
from goldenv.baselines import EWMA, GARCH
from goldenv.errors import DataError, SettingError
from goldenv.features.selection import choose, feature_matrix
from goldenv.settings import Settings

MARKET = goldenv.load_market().span(0, 2000)
RETURNS = MARKET.returns[-1000:]
FEATURES = choose(["ewma_volatility", "garch_volatility"])


def features_of(bars):
    return pd.DataFrame(feature_matrix(goldenv.load_market(bars), FEATURES)).to_numpy()


def ewma_variances(market):
    return pd.Series(market.returns**2).ewm(alpha=0.06, adjust=False).mean()


def test_ewma_matches_pandas():
    model = EWMA().fit(RETURNS[:-1]).update(RETURNS[-1])
    assert model.forecast(3) ** 2 == approx([ewma_variances(MARKET).iloc[-1]] * 3)


def test_garch_matches_arch():
    reference = arch_model(100 * RETURNS, mean="Zero").fit(disp="off", last_obs=990)
    variances = reference.forecast(horizon=20).variance.iloc[-1].to_numpy() / 100**2
    model = GARCH().fit(RETURNS[:990])
    assert model.params["beta"] == approx(reference.params["beta[1]"], abs=0.01)
    assert model.walk(RETURNS[990:], h=20)[-1] == approx(variances.sum(), rel=0.02)
    assert model.forecast(20) ** 2 == approx(variances, rel=0.02)


def test_misuse_is_refused():
    with pytest.raises(DataError, match="at least 30"):
        GARCH().fit(RETURNS[:5])
    with pytest.raises(SettingError, match="call fit"):
        EWMA().forecast()
    with pytest.raises(SettingError, match="garch_volatility"):
        goldenv.backtest(GARCH(), MARKET)
    with pytest.raises(SettingError, match="volatility_model"):
        goldenv.backtest("flat", MARKET, volatility_model="arch")


def test_the_features_ignore_later_bars_distant_ones_and_the_unit_of_price():
    whole = features_of(MARKET.bars)
    needed = max(feature.lookback(MARKET) for feature in FEATURES)
    assert whole[250:].all()
    for known in (50, 100, 101, 700):
        np.testing.assert_equal(features_of(MARKET.bars[:known]), whole[:known])
    np.testing.assert_equal(features_of(MARKET.bars[-needed:])[-1], whole[-1])
    np.testing.assert_allclose(features_of(150 * MARKET.bars), whole, atol=5e-3)


def test_sizing_divides_by_the_forecast():
    options = {"volatility_target": 0.1, "volatility_model": "ewma"}
    result = goldenv.backtest("buy_and_hold", MARKET, costs=Costs(), band=0, **options)
    exposure = result.equity.pct_change().iloc[-1] / np.expm1(MARKET.returns[-1])
    yearly = np.sqrt(ewma_variances(MARKET).iloc[-2] * MARKET.bars_per_year)
    assert exposure == approx(0.1 / yearly, rel=0.01)
    assert "ewma_volatility" in [feature.name for feature in Settings.of(options).features]


def test_signal_equals_the_backtest_under_garch_sizing():
    options = {"volatility_target": 0.1, "volatility_model": "garch", "features": "returns"}
    agent = goldenv.agents.train(MARKET.span(0, 1900), steps=1, fallback=False, **options)
    targets = goldenv.backtest(agent, MARKET.tail(100)).targets
    whole = goldenv.signal(agent, MARKET.span(0, 1990))
    recent = goldenv.signal(agent, MARKET.bars[300:1990])
    assert recent == whole
    assert whole.target == targets[whole.time]


def test_qlike_matches_pandas_and_clustering_is_found():
    report = goldenv.forecast(MARKET.tail(1500), horizon=5, models=[])
    squares = pd.Series(MARKET.returns**2)
    actual = sum(squares.shift(-step) for step in range(1, 6))
    references = {"ewma": ewma_variances(MARKET), "trailing": squares.rolling(60).mean()}
    for name, variances in references.items():
        predicted = 5 * variances.tail(1500)
        losses = np.log(predicted) + actual / predicted
        assert report.volatility.loc[name, "qlike"] == approx(losses.mean())
        next_variance = report.volatility.loc[name, "next_volatility"] ** 2
        assert next_variance == approx(5 * variances.iloc[-1])
    assert report.volatility_reading.startswith("Risk can be forecast")


def test_a_constant_volatility_is_not_called_forecastable():
    report = goldenv.forecast(simulate.random_walk(1500), models=[])
    assert report.volatility_reading.startswith("No forecast of volatility beats")


def test_a_failed_fit_falls_back_and_is_counted(caplog):
    stale = simulate.from_returns(np.append(np.zeros(120), RETURNS[:100]), "stale")
    table = goldenv.forecast(stale, models=[]).volatility
    assert table.loc["garch", "failed_fits"] == 1
    assert table.loc["garch", "qlike"] == table.loc["ewma", "qlike"]
    assert "garch: 1 of 1 fits failed" in caplog.text


def test_arch_is_not_imported_until_it_is_needed():
    script = "import sys, goldenv.engine.risk; sys.exit('arch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
