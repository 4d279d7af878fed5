"""Replies are built by yfinance's own parser from the JSON that Yahoo's chart service sends."""

import sys

import pandas as pd
import pytest
import yfinance
from yfinance.exceptions import YFRateLimitError
from yfinance.utils import empty_df, parse_quotes

from goldenv import load_market
from goldenv.errors import DataError, SettingError
from goldenv.market.fetching import fetch

NOW = pd.Timestamp.now("America/New_York")


def reply(times, price=2000.0):
    quote = {name: [price] * len(times) for name in ("open", "high", "low", "close", "volume")}
    frame = parse_quotes(
        {"timestamp": [int(t.timestamp()) for t in times], "indicators": {"quote": [quote]}}
    )
    frame.index = frame.index.tz_localize("UTC").tz_convert("America/New_York")
    return frame.assign(**{"Dividends": 0.0, "Stock Splits": 0.0})


@pytest.fixture
def serve(monkeypatch):
    def set_reply(answer):
        def history(self, **options):
            if isinstance(answer, Exception):
                raise answer
            return answer

        monkeypatch.setattr(yfinance.Ticker, "history", history)

    return set_reply


def test_it_appends_and_never_rewrites(serve, tmp_path):
    days = pd.date_range("2024-03-04", periods=9, tz="America/New_York")
    path = tmp_path / "gold.csv"
    serve(reply(days[:4]))
    assert fetch(path).added == 4
    stored = path.read_bytes()
    serve(reply(days[2:], price=2100.0))
    assert (fetch(path).added, fetch(path).added) == (5, 0)
    assert path.read_bytes().startswith(stored)
    assert load_market(path).close.tolist() == [2000] * 4 + [2100] * 5
    assert load_market(path).index.equals(days.tz_localize(None))


def test_unfinished_bars_and_live_quotes_are_not_stored(serve, tmp_path):
    serve(
        reply(pd.date_range(end=NOW - pd.Timedelta(minutes=30), periods=5, freq="h").floor("min"))
    )
    assert fetch(tmp_path / "now.csv", interval="1h").added == 4
    closed = pd.to_datetime(
        ["2024-03-08 14:00:00Z", "2024-03-08 15:00:00Z", "2024-03-08 15:59:59Z"]
    )
    serve(reply(closed))
    assert fetch(tmp_path / "closed.csv", interval="1h").last == "2024-03-08 15:00"
    assert load_market(tmp_path / "closed.csv").utc


@pytest.mark.parametrize("answer", [empty_df(), YFRateLimitError()])
def test_a_failure_leaves_the_file_as_it_was(serve, tmp_path, answer):
    serve(reply(pd.date_range("2024-03-04", periods=3, tz="America/New_York")))
    fetch(tmp_path / "gold.csv")
    stored = (tmp_path / "gold.csv").read_bytes()
    serve(answer)
    with pytest.raises(DataError, match=r"(?i)rate limit"):
        fetch(tmp_path / "gold.csv")
    with pytest.raises(DataError, match="holds GC=F 1d, not GLD 1d"):
        fetch(tmp_path / "gold.csv", "GLD")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [stored]


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "mine.csv").write_text("Date,Close\n2024-01-02,1\n")
    with pytest.raises(DataError, match="left alone"):
        fetch(tmp_path / "mine.csv")


def test_a_missing_extra_names_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    with pytest.raises(SettingError, match=r'pip install "\.\[fetch\]"'):
        fetch(tmp_path / "gold.csv")
