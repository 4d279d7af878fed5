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
    """What `fetch` did."""

    added: int
    """The number of new bars."""
    last: str
    """The time of the file's last bar."""
    note: str = ""
    """Says so if the new bars do not join up with the stored ones."""


def fetch(out: str | os.PathLike[str], symbol: str = "GC=F", interval: str = "1d") -> Fetched:
    """Add the bars that are newer than the file's last. Stored rows are never rewritten.

    Args:
        out: The CSV file to create, or one that `fetch` wrote earlier.
        symbol: Yahoo's ticker. The default is COMEX gold futures.
        interval: The size of a bar: `1m`, `2m`, `5m`, `15m`, `30m`, `1h` or `1d`.

    Returns:
        How many bars were added, and the time of the last.

    Example:
        This needs the network and the `fetch` extra.

        >>> from goldenv.market.fetching import fetch
        >>> fetched = fetch("gold.csv", interval="1h")  # doctest: +SKIP
        >>> market = goldenv.load_market("gold.csv")  # doctest: +SKIP
    """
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
        if bars.empty:
            return Fetched(added=0, last=clock.show(last), note=note)
    content = stored or HEADER.encode()
    if not content.endswith(b"\n"):
        content += b"\n"
    write_atomically(path, content + _as_csv(bars, symbol, interval))
    return Fetched(added=len(bars), last=clock.show(bars.index[-1]), note=note)


def _as_csv(bars: pd.DataFrame, symbol: str, interval: str) -> bytes:
    _time, *names = HEADER.split(",")
    rows = bars.reindex(columns=names).assign(symbol=symbol, interval=interval)
    date_format = "%Y-%m-%d" if interval == "1d" else "%Y-%m-%dT%H:%M:%SZ"
    text: str = rows.to_csv(header=False, date_format=date_format, lineterminator="\n")
    return text.encode()


def _last_stored(path: Path, stored: bytes, symbol: str, interval: str) -> pd.Timestamp | None:
    lines = stored.decode("utf-8-sig", "replace").strip().splitlines()
    if lines in ([], [HEADER]):
        return None
    if lines[0] != HEADER:
        raise DataError(
            f"{path} was not written by goldenv fetch, so it is left alone: choose another file"
        )
    rows = [row for row in csv.reader(lines[1:]) if row]
    for row in rows:
        symbol_and_interval = row[-2:]
        if symbol_and_interval != [symbol, interval]:
            held = " ".join(symbol_and_interval)
            raise DataError(f"{path} holds {held}, not {symbol} {interval}: choose another file")
    # A spreadsheet may have sorted the file newest first.
    end_times = [time for time, *_ in (rows[0], rows[-1])]
    return max(clock.timestamp(time, f"each time in {path}") for time in end_times)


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
    now = clock.without_zone(pd.Timestamp.now("UTC"))
    finished = clock.without_zone(times) + size + FEED_DELAY <= now
    # Yahoo adds the latest quote as a last row, off the grid of bars.
    if len(times) > 1 and (times[-1].second or times[-1] - times[-2] < 0.9 * size):
        finished[-1] = False
    if finished.sum() < 2:
        raise DataError("Yahoo Finance sent too few finished bars; nothing was stored")
    if interval == "1d":
        reply = reply.set_axis(times.tz_localize(None).normalize())  # the exchange's own date
    return load_market(reply[finished]).bars
