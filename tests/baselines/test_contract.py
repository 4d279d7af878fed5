"""What every forecaster promises."""

import copy

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import goldenv
from goldenv import baselines as b
from goldenv.errors import DataError, PolicyError, SettingError
from goldenv.features.forecasts import NamedForecaster

NOISE = np.random.default_rng(0).normal(size=1500)
VALUES = 100 + pd.Series(NOISE).ewm(alpha=0.4).mean().to_numpy()


class Halfway:
    """A user's forecaster: halfway between the last value and the mean."""

    def fit(self, values):
        self.params = {"mean": np.mean(values)}
        self.last = values[-1]
        return self

    def forecast(self, h):
        return np.full(h, (self.last + self.params["mean"]) / 2)

    def update(self, value):
        self.last = value


MODELS = {
    "naive": b.Naive(),
    "drift": b.Drift(),
    "mean": b.Mean(),
    "moving_average": b.MovingAverage(7),
    "weighted": b.WeightedMovingAverage(7),
    "ses": b.SES(),
    "holt": b.Holt(),
    "damped": b.Holt(damped=True),
    "additive": b.HoltWinters(5),
    "multiplicative": b.HoltWinters(4, seasonal="multiplicative", damped=True),
    "ar": b.AR(2),
    "arma": b.ARMA(1, 1),
    "arima": b.ARMA(2, 1, d=1, method="mle"),
    "chosen": b.ARMA(max_order=1),
    "var": b.VAR(),
    "lstm": b.LSTM(5, 4, epochs=2),
    "ensemble": b.Ensemble([b.Naive(), b.VAR(1), Halfway()], weights="errors"),
}


@pytest.fixture(params=MODELS)
def model(request):
    return copy.deepcopy(MODELS[request.param])


def test_updates_agree_with_the_rolling_forecast(model):
    rolled = [b.rolling_forecast(model, VALUES[:120], 100, 50, horizon) for horizon in (1, 3)]
    model.fit(VALUES[:100])
    for row in range(100, 120):
        assert model.update(VALUES[row]).forecast(3)[[0, 2]] == approx(
            [r[row] for r in rolled], abs=1e-9
        )
    assert isinstance(model.params, dict)


def test_later_values_change_nothing_and_nan_only_leads(model):
    changed = np.append(VALUES[:90], 2 * VALUES[90:130])
    first, second = (b.rolling_forecast(model, v, 60, 25) for v in (VALUES[:130], changed))
    np.testing.assert_array_equal(first[:90], second[:90])
    assert np.isnan(first).tolist() == [row < model.min_values - 1 for row in range(130)]


def test_a_constant_series_is_forecast_as_itself(model):
    assert b.rolling_forecast(model, np.full(60, 7.5))[model.min_values :] == approx(7.5)


def test_intervals_cover_what_they_claim(model):
    model.fit(VALUES[:900])
    lower, upper = model.interval(3, level=0.8)
    assert (np.diff(upper - lower) >= -1e-12).all()
    half_width = (upper - lower)[[0, 2]] / 2
    inside = []
    for row in range(900, 1497):
        inside.append(abs(model.forecast(3)[[0, 2]] - VALUES[[row, row + 2]]) <= half_width)
        model.update(VALUES[row])
    assert np.mean(inside, axis=0) == approx([0.8, 0.8], abs=0.08)


def test_bad_input_is_refused(model):
    with pytest.raises(SettingError, match="call fit"):
        model.forecast(1)
    with pytest.raises(DataError, match="needs at least"):
        model.fit([])
    with pytest.raises(DataError, match="value 99 is nan"):
        model.fit([*VALUES[:99], np.nan])
    before = model.fit(VALUES[:99]).forecast(1)
    with pytest.raises(DataError, match="inf"):
        model.update(np.inf)
    assert model.forecast(1) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b.AR(True), "p must be a whole number"),
        (lambda: b.ARMA(method="best"), "method must be 'least_squares' or 'mle'"),
        (lambda: b.Holt(beta=1.5), "beta must be at most 1"),
        (lambda: b.HoltWinters(1), "season_length must be at least 2"),
        (lambda: b.LSTM(learning_rate=0), "learning_rate must be greater than 0"),
        (lambda: b.VAR(0), "p must be at least 1"),
        (lambda: b.Naive().fit([1]).forecast("2"), "h must be a whole number"),
        (lambda: b.rolling_forecast(b.Naive(), [1, 2], horizon=0), "horizon must be at least 1"),
    ],
)
def test_an_impossible_setting_is_named(make, message):
    with pytest.raises(SettingError, match=message):
        make()


def test_a_failed_fit_falls_back_and_is_counted(caplog):
    class Fussy(Halfway):
        def fit(self, values):
            if values[-1] % 20 != 19:
                raise np.linalg.LinAlgError
            return super().fit(values)

    rolled = b.roll(Fussy(), np.arange(40.0), window=10, refit_every=10)
    assert (rolled.fits, len(rolled.failures)) == (4, 2)
    assert rolled.paths[[12, 32], 0].tolist() == [12, (32 + 14.5) / 2]
    b.rolling_forecast(Fussy(), np.arange(40.0), window=10, refit_every=10)
    assert "2 of 4 fits failed" in caplog.text


def test_a_users_forecaster_is_a_feature_and_a_baseline(gold):
    market = gold.span(0, 400)
    study = goldenv.compare(market, algos=[], features=["trends", {"halfway": Halfway()}])
    assert study.table.loc["halfway", "kind"] == "baseline"
    assert study.results["halfway"].equity.equals(goldenv.backtest(Halfway(), study.market).equity)

    class Broken(Halfway):
        def fit(self, values):
            raise ValueError("no good")

    with pytest.raises(PolicyError, match=r"test_contract.py, line \d+: ValueError: no good"):
        goldenv.backtest(Broken(), market)


def test_the_lstm_learns_a_pattern_and_leaves_torch_unseeded():
    import torch

    wave = np.sin(np.arange(600) * 0.9) + 0.05 * NOISE[:600]
    state = torch.get_rng_state()
    assert b.LSTM(8).fit(wave[:597]).forecast(3) == approx(wave[597:], abs=0.2)
    assert torch.equal(state, torch.get_rng_state())


def test_ensemble_weights_favour_the_accurate():
    walk = NOISE.cumsum()
    assert b.Ensemble([b.Naive(), b.Mean()]).fit(walk).forecast(1) == approx(
        (walk[-1] + walk.mean()) / 2
    )
    assert b.Ensemble([b.Naive(), b.Mean()], "errors").fit(walk).params["weights"][0] > 0.95


def test_a_subclass_keeps_its_overrides_when_rolled():
    class Raised(b.Naive):
        def forecast(self, h=1):
            return super().forecast(h) + 1

    assert b.rolling_forecast(Raised(), VALUES[:30]) == approx(VALUES[:30] + 1)


def test_intervals_widen_far_ahead_only_if_the_series_wanders():
    def growth(model, values):
        lower, upper = model.fit(values).interval(100)
        return (upper - lower)[-1] / (upper - lower)[0]

    assert growth(b.AR(1), NOISE[:60]) < 1.5
    assert growth(b.Naive(), NOISE[:60].cumsum()) > 4
    with pytest.raises(DataError, match="too few values"):
        b.Naive().fit([1]).interval()


def test_in_a_market_each_member_of_an_ensemble_gets_what_it_would_alone(gold):
    def predicted(model):
        return NamedForecaster("model", model).next_returns(gold.span(0, 600))

    members = [b.Naive(), b.Drift(), b.MovingAverage(5)]
    assert predicted(b.Ensemble(members)) == approx(np.mean([*map(predicted, members)], axis=0))
    assert abs(predicted(b.Ensemble([b.Naive(), b.VAR(1)], "errors"))).max() < 0.05
