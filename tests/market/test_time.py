"""Related series, resampling and spans never show a bar before it has finished."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import make, random_bars

from goldenv import load_market
from goldenv.errors import SettingError
from goldenv.market import quality


def counting(start, periods, freq, tz=None):
    return pd.Series(
        np.arange(1.0, periods + 1), pd.date_range(start, periods=periods, freq=freq, tz=tz)
    )


def visible(gold, other, **options):
    return load_market(gold, related=[other], **options).related.iloc[:, 0].fillna(0).tolist()


def test_the_same_date_is_first_visible_on_the_next_bar():
    gold = counting("2024-01-04", 4, "B")
    assert visible(gold, gold) == [0, 1, 2, 3]
    assert visible(gold, gold, related_lag=0) == [1, 2, 3, 4]
    assert visible(pd.DataFrame({"gold": gold, "spx": -gold}), "spx") == [0, -1, -2, -3]


def test_zones_can_prove_which_closed_first():
    london = counting("2024-01-08 15:00", 3, "D", "Europe/London")
    assert visible(london, counting("2024-01-08 15:00", 3, "D", "Asia/Tokyo")) == [1, 2, 3]
    assert visible(london, counting("2024-01-08 16:00", 3, "D", "America/New_York")) == [0, 1, 2]
    assert visible(london, london) == [0, 1, 2]
    assert visible(london, counting("2024-01-08", 72, "h", "UTC")) == [16, 40, 64]


def test_a_slower_series_waits_for_its_own_bar_to_end():
    seen = visible(counting("2024-01-08", 76, "h"), counting("2024-01-08", 3, "D"))
    assert seen == [0] * 50 + [1] * 24 + [2] * 2  # a day, 26 hours for the clocks, and a bar
    assert visible(counting("2024-01-30", 4, "D"), counting("2023-12-01", 3, "MS")) == [0, 1, 2, 2]


def test_a_clock_with_no_zone_may_be_fourteen_hours_from_one_with_a_zone():
    seen = visible(counting("2024-01-08", 18, "h"), counting("2024-01-08", 18, "h", "UTC"))
    assert seen == [0] * 15 + [1, 2, 3]


def test_a_series_that_later_turns_daily_is_monthly_until_then():
    gold = counting("2023-01-01", 500, "D")
    months = counting("2023-01-01", 12, "MS")
    mixed = pd.concat([months, counting("2024-01-01", 100, "D")])
    assert visible(gold, mixed)[:365] == visible(gold, months)[:365]
    assert visible(gold, load_market(months)) == visible(gold, months)


def test_related_files_feed_features_and_var_only_when_named(tmp_path):
    bars = random_bars(400, 0)[["close"]]
    rates = np.log(bars["close"]).shift(-2).iloc[50:-2] - 7  # late, partly negative, and prescient
    rates.rename("DGS10").to_csv(tmp_path / "rates.csv")
    alone = make(load_market(bars.assign(rates=rates)))
    joined = make(load_market(bars, related=[tmp_path / "rates.csv"]))
    added = set(joined.observation_names) - set(alone.observation_names)
    assert {name.partition("_trend_")[0] for name in added} == {"related_rates"}
    column = joined.observation_names.index("forecast_var")
    joined.reset()
    forecasts = [joined.step(1)[0][column] for _ in range(397)]
    assert np.corrcoef(forecasts[150:], joined.market.returns[152:399])[0, 1] > 0.9


def test_resampling_matches_pandas_and_drops_the_unfinished_bar():
    bars = random_bars(26, 0, freq="h")
    rules = {
        "open": "first",
        "high": "max",
        "low": "min",
        "close": "last",
        "volume": "sum",
        "spread": "mean",
    }
    expected = bars.resample("4h").agg(rules)[:-1]
    for timeframe in ("4h", "H4", "240min"):
        pd.testing.assert_frame_equal(
            load_market(bars, timeframe=timeframe).bars, expected, check_freq=False
        )
    days = load_market(counting("2024-01-01", 65, "D"))
    assert days.resample("1w").close[:2].tolist() == [7, 14]
    assert days.resample("1mo").close.tolist() == [31, 60]
    with pytest.raises(SettingError, match="finer"):
        days.resample("1h")


@pytest.mark.parametrize(
    ("spellings", "rule"),
    [
        (["100ms", "0.1s", "100 milliseconds"], "100ms"),
        (["15min", "15m", "M15", "m15", "15 minutes", "900s"], "15min"),
        (["90min", "1.5h", "1h30min", datetime.timedelta(minutes=90)], "90min"),
        (["1d", "D1", "D", "1 day", "24H"], "1D"),
        (["1w", "W1", "1wk", "1 week"], "W-MON"),
        (["1mo", "MN1", "1M", "MS", "ME", "month"], "MS"),
        (["3mo", "1q"], "QS"),
        (["12mo", "1y", "1 year"], "YS"),
    ],
)
def test_a_timeframe_means_what_it_says(spellings, rule):
    prices = counting("2024-01-01", 900, {"100ms": "10ms"}.get(rule, "D"))
    if "min" in rule:
        prices = counting("2024-01-01", 900, "min")
    expected = prices.resample(rule, closed="left", label="left").last()[:2]
    for spelling in spellings:
        found = load_market(prices).resample(spelling).bars["close"][:2]
        assert found.to_dict() == expected.to_dict(), spelling


@pytest.mark.parametrize(
    "spelling",
    [
        "15M",
        "15mn",
        "100MS",
        "15",
        15,
        "0h",
        "0w",
        "-1h",
        "1.5mo",
        "1ns",
        "1h30",
        "h" * 3,
        "999999d",
    ],
)
def test_a_doubtful_timeframe_is_refused(spelling):
    with pytest.raises(SettingError, match="timeframe"):
        load_market(counting("2024-01-01", 900, "min")).resample(spelling)


def test_start_and_end_keep_only_finished_bars():
    hours = counting("2024-01-01", 96, "h")
    assert load_market(hours, start="2024-01-02", end="2024-01-02").bars["close"].tolist() == list(
        range(25, 49)
    )
    assert load_market(hours, timeframe="4h", end="2024-01-01 10:00").close.tolist() == [4, 8]
    assert len(load_market(hours, end=datetime.date(2024, 1, 2))) == 48
    assert len(load_market(hours, start=2024, end=2024)) == 96


def test_split(gold):
    train, test = gold.split("2015-01-01")
    assert (train.history.index[-1], test.bars.index[0]) == tuple(
        pd.to_datetime(["2014-12-31", "2015-01-01"])
    )
    assert len(gold.split(0.7)[0]) == 7525
    assert "7,525 bars" in gold.split(0.7)[0].summary
    assert "7 days each" in gold.resample("1w").summary
    for at in ("1900-01-01", 1.5, "soon"):
        with pytest.raises(ValueError, match="split"):
            gold.split(at)


def test_faults_are_found():
    close = random_bars(300, 0, 0.002)["close"].copy()
    close.iloc[100] *= 1.2
    close.iloc[200:206] = close.iloc[200]
    market = load_market(close.drop(close.index[250:270]))
    assert quality.spikes(market)["time"].tolist() == [close.index[100]]
    assert quality.stale_runs(market)["bars"].tolist() == [6]
    assert quality.gaps(market)["to"].tolist() == [close.index[270]]
