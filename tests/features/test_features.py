import numpy as np
import pandas as pd
import pytest
from helpers import make, random_bars
from hypothesis import given, settings
from hypothesis import strategies as st

import goldenv
from goldenv import baselines
from goldenv.backtesting.baselines import DEFAULT_BASELINES
from goldenv.errors import DataError, LookAheadError, PolicyError
from goldenv.features.selection import choose, feature_matrix

EVERYTHING = choose(
    ["default", "range", "volume", "calendar", "bar_volatility", "drift", "ensemble"]
)
MARKET = goldenv.load_market(random_bars(400, 0))


def table(market, features=EVERYTHING):
    return pd.DataFrame(feature_matrix(market, choose(features)))


@settings(max_examples=12)
@given(st.integers(2, 590), st.sampled_from(["B", "h"]), st.booleans())
def test_the_future_never_changes_the_past(known, freq, truncate):
    bars = random_bars(600, 1, freq=freq).assign(silver=random_bars(600, 3, freq=freq)["close"])
    future = random_bars(600, 2, 0.05, freq).assign(silver=1.0).iloc[known:]
    future.index += pd.Timedelta(days=3)
    changed = bars.iloc[:known] if truncate else pd.concat([bars.iloc[:known], future])
    markets = [goldenv.load_market(frame, related=["silver"]) for frame in (bars, changed)]
    pd.testing.assert_frame_equal(*(table(m)[:known] for m in markets), check_exact=True)
    for name in DEFAULT_BASELINES:
        first, second = (goldenv.backtest(name, m).targets[:known] for m in markets)
        assert first.equals(second), name


def test_recent_history_gives_the_same_last_row(gold):
    features = choose(["default", "bar_volatility"])
    needed = max(feature.lookback(gold) for feature in features)
    recent = goldenv.load_market(gold.bars.iloc[-needed:])
    assert needed < 1400
    np.testing.assert_equal(
        table(recent, features).iloc[-1].to_numpy(), table(gold, features).iloc[-1].to_numpy()
    )


def test_features_do_not_depend_on_the_unit_of_price(gold):
    dollars = gold.bars.iloc[:1500]
    first, second = (
        table(goldenv.load_market(bars), "default") for bars in (dollars, dollars * 150)
    )
    np.testing.assert_allclose(first, second, atol=5e-3)


def test_features_match_pandas():
    returns = np.log(MARKET.bars["close"]).diff()
    volatility = (returns**2).rolling(60).mean() ** 0.5
    last = table(MARKET).iloc[-1]
    assert last["return_2"] == pytest.approx(returns.iloc[-2] / volatility.iloc[-1])
    assert last["forecast_moving_average"] == pytest.approx(
        returns[-20:].mean() / volatility.iloc[-1]
    )
    assert last["volatility"] == pytest.approx(
        np.log((returns[-20:] ** 2).mean() / (returns[-250:] ** 2).mean()) / 2
    )


def test_a_feature_without_history_reads_zero_but_a_test_span_has_history():
    env = make(MARKET)
    known = np.array(env.observation_names)[env.reset()[0] != 0]
    assert set(known) <= {"hour", "weekday", "day", "month", "bar_close"}
    train, test = MARKET.split(0.7)
    np.testing.assert_equal(
        make(test).reset()[0][:-1], table(MARKET, "default").iloc[len(train)].to_numpy()
    )
    assert train.history.index[-1] < test.index[0]
    assert train.close.base is None or train.close.base.size <= train.history.size


def test_users_add_functions_and_forecasters():
    features = {"level": lambda bars: bars["close"].rolling(2).mean(), "mine": baselines.AR(1)}
    env = make(MARKET, features=["trends", features])
    assert env.observation_names[-3:] == ("level", "forecast_mine", "position")
    assert env.reset()[0][-3] == 0
    observation = env.step(1)[0]
    assert observation[-3] == pytest.approx(MARKET.close[:2].mean())
    assert observation in env.observation_space


LEAKS = {
    "tomorrow": lambda bars: bars["close"].shift(-1),
    "rises": lambda bars: bars["close"].shift(-1) > bars["close"],
    "jumps": lambda bars: bars["close"].pct_change().shift(-1) > 0.03,
    "centred": lambda bars: bars["close"].rolling(5, center=True, min_periods=1).mean(),
    "scaled": lambda bars: (bars["close"] - bars["close"].mean()) / bars["close"].std(),
    "backfilled": lambda bars: bars["close"].rolling(30).mean().bfill(),
    "weekly": lambda bars: bars["close"].groupby(bars.index.to_period("W")).transform("last"),
    "wrapped": lambda bars: np.roll(bars["close"].to_numpy(), -1),
}


@pytest.mark.parametrize("name", LEAKS)
def test_look_ahead_is_refused_with_the_name_and_bar(name):
    with pytest.raises(LookAheadError, match=rf"feature {name} looks ahead: its value at 201\d-"):
        make(MARKET, features={name: LEAKS[name]})
    with pytest.raises(LookAheadError):
        goldenv.backtest(goldenv.vectorized(LEAKS[name]), MARKET)


def test_a_peek_at_rare_moves_is_refused():
    def dodge(bars):
        return bars["close"].pct_change().shift(-1) < -0.2

    with pytest.raises(LookAheadError):
        make(MARKET, features=[dodge])


def test_a_scale_fitted_on_the_first_call_is_refused_every_time():
    class Scaler:
        mean = None

        def __call__(self, bars):
            self.mean = self.mean or bars["close"].mean()
            return bars["close"] / self.mean

    scaler = Scaler()
    for _ in range(2):
        with pytest.raises(LookAheadError):
            make(MARKET, features=[scaler])


def test_honest_features_pass_the_check():
    honest = {
        "ewm": lambda bars: bars["close"].ewm(span=10).std(),
        "expanding": lambda bars: bars["close"] / bars["close"].expanding().max(),
        "single": lambda bars: np.convolve(bars["close"].astype("f4"), np.ones(9, "f4"))[:-8],
        "dropped": lambda bars: bars[["high", "low"]].diff(30).dropna(),
        "fussy": lambda bars: (
            bars["close"] - bars["close"].iloc[:1].item() + 0 * bars["close"].iloc[20]
        ),
    }
    assert "dropped_low" in make(MARKET, features=honest).observation_names


def test_unusable_features_are_explained(gold):
    with pytest.raises(DataError, match="needs a high column"):
        make(gold, features=["range"])
    with pytest.raises(PolicyError, match="3 values for 400 bars"):
        make(MARKET, features=[lambda bars: [1, 2, 3]])
    with pytest.raises(PolicyError, match="is inf at 2015-01-05"):
        make(MARKET, features=[lambda bars: bars["close"] / 0])
    with pytest.raises(PolicyError, match=r"test_features.py, line \d+: KeyError: 'Close'"):
        make(MARKET, features=[lambda bars: bars["Close"]])
