"""`load_market`: from a file or a frame to a market."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from goldenv.errors import DataError, check_choice, check_count
from goldenv.market.market import Market, Time
from goldenv.market.reading import columns
from goldenv.market.reading.cleaning import Reader
from goldenv.market.reading.dates import ORDERS
from goldenv.market.reading.sources import Source, open_table
from goldenv.market.related import align

BUNDLED = Path(__file__).parent / "data" / "london_gold.csv.gz"


def load_market(
    source: Source | None = None,
    *,
    price: str | None = None,
    sheet: str | None = None,
    related: Source | Market | Sequence[Source | Market] | None = None,
    related_lag: int | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    timeframe: str | None = None,
    start: Time = None,
    end: Time = None,
) -> Market:
    """Read prices from a file, a DataFrame or a Series; with no source, London gold since 1979.

    Exports from the usual vendors need no options. `price`, `sheet`, `date_order` and `decimal`
    settle a file that allows two readings. `related` names other series: columns of the same
    source, other files or frames. docs/data.md has the details.
    """
    if date_order is not None:
        check_choice("date_order", date_order, ORDERS)
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if related_lag is not None:
        check_count("related_lag", related_lag, 0)
    reader = Reader(open_table(BUNDLED if source is None else source, sheet), date_order, decimal)
    roles = reader.roles(None if price is None else str(price))
    bars = reader.bars(roles)
    others = pd.DataFrame(index=bars.index)
    listed = related if isinstance(related, list | tuple) else [related] * (related is not None)
    for wanted in listed:
        series, utc = _related_series(wanted, reader)
        name = str(series.name)
        while name in others or name in bars:
            name += "_related"
        others[name] = align(series, utc, bars, reader.utc, related_lag)
        if others[name].isna().all():
            raise DataError(f"the related series {name} has no value before the last bar of gold")
    name = "London gold" if source is None else reader.table.source
    used = {"time": reader.time_name} | {role: roles[role].name for role in bars}
    repairs = tuple(
        repair.format(f"{count:,} row{'s' * (count > 1)}")
        for repair, count in reader.repairs.items()
        if count
    )
    market = Market(
        bars, others, name, utc=reader.utc, related_lag=related_lag, repairs=repairs, columns=used
    )
    market.require(2, "a market")
    market = market.resample(timeframe) if timeframe else market
    market = market if start is None and end is None else market.between(start, end)
    logging.getLogger("goldenv").info(market.summary)
    return market


def as_market(market: Market | Source | None) -> Market:
    return market if isinstance(market, Market) else load_market(market)


def load_series(source: Source, date_order: str | None = None) -> pd.Series:
    """The main series of a file, which may be zero or negative, such as an interest rate."""
    return _main_series(Reader(open_table(source), date_order))


def _main_series(reader: Reader) -> pd.Series:
    series = reader.series(reader.roles(None)["close"])
    return series.rename(reader.table.source.split(".")[0])


def _related_series(wanted: Any, gold: Reader) -> tuple[pd.Series, bool]:
    if isinstance(wanted, Market):
        return wanted.history["close"].rename(wanted.name.split(".")[0]), wanted.utc
    if isinstance(wanted, str):
        path, _, name = wanted.rpartition(":")
        if name and os.path.isfile(path):  # noqa: PTH113 (Path raises on some column names)
            return _column_of(Reader(open_table(path), gold.date_order), name)
        if columns.lookup(gold.values, wanted) or not os.path.exists(wanted):  # noqa: PTH110
            return _column_of(gold, wanted)
    other = Reader(open_table(wanted), gold.date_order)
    return _main_series(other), other.utc


def _column_of(reader: Reader, name: str) -> tuple[pd.Series, bool]:
    return reader.series(columns.find(reader.table, reader.values, name, "related")), reader.utc
