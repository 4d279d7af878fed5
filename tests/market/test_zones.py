"""Zones put times in UTC, and no pair of clocks shows a related value early."""

import itertools
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from goldenv import load_market
from goldenv.errors import DataError, SettingError

HOUR = pd.Timedelta(hours=1)
UTC = pd.date_range("2024-01-08", periods=240, freq="h")


def on_clock(ahead, size="h"):
    """Bars on a clock so many hours ahead. Each price is the hour, in UTC, at which it was set."""
    hours = pd.Series(np.arange(1.0, len(UTC) + 1), UTC + ahead * HOUR, name="other")
    return hours.resample(size).last()


def lateness(market):
    """By how many hours each related value is older than gold's close."""
    return (market.close - market.related.iloc[:, 0]).dropna()


def in_unix(series):
    return pd.DataFrame({"time": series.index.as_unit("s").asi8, "close": series.to_numpy()})


@pytest.mark.parametrize("sizes", [("h", "h"), ("h", "D"), ("D", "h"), ("4h", "h"), ("h", "4h")])
def test_no_pair_of_clocks_shows_the_future(sizes):
    for gold, other in itertools.product([-12, -5, 0, 2, 14], repeat=2):
        for named in ({}, {"zone": f"UTC{gold:+}"}, {"related_zone": f"UTC{other:+}"}):
            market = load_market(
                on_clock(gold, sizes[0]), related=on_clock(other, sizes[1]), **named
            )
            assert lateness(market).min() >= 0, (gold, other, named)


@pytest.mark.parametrize("form", [in_unix, load_market, lambda bars: load_market(in_unix(bars))])
def test_unix_times_and_markets_prove_no_shared_clock(form):
    market = load_market(in_unix(on_clock(2)), related=form(on_clock(-5)))
    assert set(lateness(market)) == {26 + 1 - 7}
    assert "waits 26 hours and 1 bar, as neither its zone nor gold's is known" in market.summary
    assert "UTC" not in market.summary


@pytest.mark.parametrize("form", [pd.Series, in_unix, load_market])
def test_zones_win_the_time_back(form):
    other = form(on_clock(-5))
    market = load_market(on_clock(2), related=other, zone="metatrader", related_zone="UTC-5")
    assert set(lateness(market)) == {0}
    assert market.index.equals(UTC)
    assert "both zones are known" in market.summary


@pytest.mark.parametrize(("gold", "other"), [(14, -12), (-12, 14), (2, -5)])
def test_zones_place_plain_dates_among_hours(gold, other):
    zones = {"zone": f"UTC{gold:+}", "related_zone": f"UTC{other:+}"}
    assert lateness(load_market(on_clock(gold), related=on_clock(other, "D"), **zones)).min() == 1
    days = load_market(on_clock(gold, "D"), related=on_clock(other), **zones)
    assert set(lateness(days)[:-1]) == {24}


def test_columns_of_one_source_share_its_clock(tmp_path):
    frame = pd.DataFrame({"gold": on_clock(0), "other": on_clock(0)})
    path = tmp_path / "both.csv"
    frame.to_csv(path)
    assert set(lateness(load_market(frame, related="other"))) == {1}
    assert set(lateness(load_market(path, related=f"{path}:other"))) == {1}
    assert set(lateness(load_market(frame, related="other", zone="Asia/Tokyo"))) == {0}
    unix = in_unix(on_clock(0)).assign(other=on_clock(0).to_numpy())
    assert set(lateness(load_market(unix, related="other"))) == {0}


def test_each_related_file_may_have_its_own_zone(tmp_path):
    files = [tmp_path / "west.csv", tmp_path / "east.csv"]
    on_clock(-5).to_csv(files[0])
    on_clock(9).to_csv(files[1])
    gold = pd.DataFrame({"gold": on_clock(0), "other": on_clock(0)})

    def read(zones):
        return load_market(gold, related=["other", *files], zone="UTC", related_zone=zones)

    for zones in (
        ["-05:00", ZoneInfo("Asia/Tokyo")],
        {"east": "GMT+9", str(files[0]): "Etc/GMT+5"},
    ):
        assert read(zones).related.eq(on_clock(0), axis=0).all(axis=None)
    assert "east waits 14 hours and 1 bar" in read({"west.csv": "UTC-5"}).summary
    for zones in (["UTC"] * 3, {"north": "UTC"}, "Mars"):
        with pytest.raises(SettingError, match="related_zone"):
            read(zones)
    with pytest.raises(SettingError, match="there are none"):
        load_market(gold, related="other", related_zone="UTC")


@pytest.mark.parametrize("size", ["h", "20min"])
@pytest.mark.parametrize(
    ("zone", "place", "shift"),
    [
        ("Europe/London", "Europe/London", 0),
        ("Europe/Dublin", "Europe/Dublin", 0),
        ("Australia/Sydney", "Australia/Sydney", 0),
        ("MetaTrader", "America/New_York", 7),
        ("UTC+5:30", "Asia/Kolkata", 0),
    ],
)
def test_times_survive_the_changes_of_the_clocks(zone, place, shift, size):
    utc = pd.date_range("2023-03-01", "2023-11-10", freq=size)
    local = utc.tz_localize("UTC").tz_convert(place).tz_localize(None) + shift * HOUR
    prices = pd.Series(np.arange(1.0, len(utc) + 1), local)
    for rows in (prices, prices[::-1], prices.sort_index(kind="stable")):
        market = load_market(rows, zone=zone)
        assert market.index.equals(utc)
        assert np.array_equal(market.close, prices)


def test_a_repeated_hour_that_comes_once_is_dropped():
    prices = pd.Series([1.0, 2, 3, 4], pd.date_range("2023-10-29", periods=4, freq="h"))
    market = load_market(prices, zone="Europe/London")
    assert market.close.tolist() == [1, 3, 4]
    assert market.repairs == ("dropped 1 row that could be in either of two hours",)


def test_a_zone_that_contradicts_the_file_is_refused():
    prices = pd.Series([1.0, 2, 3, 4], pd.date_range("2023-03-26", periods=4, freq="h"))
    with pytest.raises(DataError, match=r"row 2.*hour that Europe/London skips"):
        load_market(prices, zone="Europe/London")
    tokyo = prices.tz_localize("Asia/Tokyo")
    with pytest.raises(DataError, match="its own zone, which is not UTC-5"):
        load_market(tokyo, zone="UTC-5")
    assert load_market(tokyo, zone="UTC+9").bars.equals(load_market(tokyo).bars)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "UTC+15", "UTC+2:75", "", 2, True])
def test_a_bad_zone_is_refused(zone):
    with pytest.raises(SettingError, match="zone must be"):
        load_market(on_clock(0), zone=zone)
