"""Appending finished bars from Yahoo Finance to a file."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from goldenv.errors import DataError, check_choice, import_extra
from goldenv.files import write_atomically
from goldenv.market import clock
from goldenv.market.loading import load_market

PERIODS = {
    "1m": "7d",
    "2m": "59d",
    "5m": "59d",
    "15m": "59d",
    "30m": "59d",
    "1h": "729d",
    "1d": "max",
}
"""The intervals, and how far back Yahoo serves each."""
FEED_DELAY = pd.Timedelta(minutes=20)
"""Quotes arrive late, so a bar that has just ended may still change."""
HEADER = "time,open,high,low,close,volume,symbol,interval"


@dataclass(frozen=True)
class Fetched:
    added: int
    last: str
    note: str = ""


def fetch(out: str | os.PathLike[str], symbol: str = "GC=F", interval: str = "1d") -> Fetched:
    """Add the bars that are newer than the file's last. Stored rows are never rewritten."""
    check_choice("interval", interval, PERIODS)
    path = Path(out)
    stored = path.read_bytes() if path.exists() else b""
    last = _last_stored(path, stored, symbol, interval)
    bars = _finished_bars(_download(symbol, interval), interval)
    note = ""
    if last is not None:
        if bars.index[0] > last:
            note = (
                f"Yahoo no longer serves the bars between {clock.show(last)} and "
                f"{clock.show(bars.index[0])}."
            )
        bars = bars[bars.index > last]
    if len(bars):
        rows = bars.reindex(columns=HEADER.split(",")[1:]).assign(symbol=symbol, interval=interval)
        stamp = "%Y-%m-%d" if interval == "1d" else "%Y-%m-%dT%H:%M:%SZ"
        text = rows.to_csv(header=False, date_format=stamp, lineterminator="\n")
        start = stored or HEADER.encode()
        write_atomically(path, start + b"\n" * (not start.endswith(b"\n")) + text.encode())
    return Fetched(len(bars), clock.show(bars.index[-1] if len(bars) else last), note)


def _last_stored(path: Path, stored: bytes, symbol: str, interval: str) -> pd.Timestamp | None:
    lines = stored.decode("utf-8-sig", "replace").strip().splitlines()
    if lines in ([], [HEADER]):
        return None
    if lines[0] != HEADER:
        raise DataError(
            f"{path} was not written by goldenv fetch, so it is left alone: choose another file"
        )
    rows = [row for row in csv.reader(lines[1:]) if row]
    if other := next((row[-2:] for row in rows if row[-2:] != [symbol, interval]), None):
        raise DataError(
            f"{path} holds {' '.join(other)}, not {symbol} {interval}: choose another file"
        )
    return max(clock.timestamp(rows[end][0], f"each time in {path}") for end in (0, -1))


def _download(symbol: str, interval: str) -> pd.DataFrame:
    yfinance = import_extra("yfinance", "fetch")
    try:
        reply = yfinance.Ticker(symbol).history(
            period=PERIODS[interval], interval=interval, auto_adjust=False
        )
    except Exception as error:  # yfinance passes on whatever its HTTP client and parsers raise
        raise DataError(f"Yahoo Finance did not serve {symbol}: {error}") from error
    if reply is None or reply.empty:
        raise DataError(
            f"Yahoo Finance sent no prices for {symbol}: check the symbol and the network, or wait "
            "out a rate limit"
        )
    return reply


def _finished_bars(reply: pd.DataFrame, interval: str) -> pd.DataFrame:
    size = pd.Timedelta(interval.replace("m", "min").replace("d", "D"))
    times = reply.index
    finished = clock.without_zone(times) + size + FEED_DELAY <= clock.without_zone(
        pd.Timestamp.now("UTC")
    )
    # Yahoo adds the latest quote as a last row, off the grid of bars.
    if len(times) > 1 and (times[-1].second or times[-1] - times[-2] < 0.9 * size):
        finished[-1] = False
    if finished.sum() < 2:
        raise DataError("Yahoo Finance sent too few finished bars; nothing was stored")
    if interval == "1d":
        reply = reply.set_axis(times.tz_localize(None).normalize())  # the exchange's own date
    return load_market(reply[finished]).bars
