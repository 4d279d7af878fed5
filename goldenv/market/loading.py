"""`load_market`: from a file or a frame to a market."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from goldenv.errors import DataError
from goldenv.market import quality, withholding
from goldenv.market.clock import Time
from goldenv.market.market import Market
from goldenv.market.reading.cleaning import Reader
from goldenv.market.reading.dates import DateOrder
from goldenv.market.reading.numbers import DecimalMark
from goldenv.market.reading.sources import Source, open_table
from goldenv.market.reading.zones import parse_zone
from goldenv.market.related import Related, align
from goldenv.market.related_sources import RelatedZones, ZoneName, main_series, read_related
from goldenv.validation import Whole, checked

MarketLike = Market | Source
BUNDLED = Path(__file__).parent / "data" / "london_gold.csv.gz"


@checked
def load_market(
    source: Source | None = None,
    *,
    price: str | None = None,
    sheet: str | None = None,
    related: Source | Market | Sequence[Source | Market] | None = None,
    related_lag: Whole | None = None,
    zone: ZoneName | None = None,
    related_zone: RelatedZones | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    timeframe: str | None = None,
    start: Time | None = None,
    end: Time | None = None,
) -> Market:
    """Read prices from a file, a DataFrame or a Series; with no source, London gold since 1979.

    Exports from the usual vendors need no options. docs/data.md has the details.

    Args:
        source: The prices.
        price: The column, or the ticker, of gold.
        sheet: The sheet of a workbook.
        related: Other series: columns of the same source, other files, frames or markets.
        related_lag: Bars by which related series lag, in place of the waits that are surely safe.
        zone: The clock of the source's times, which then become UTC: an IANA name, an offset such
            as `UTC-5`, or `metatrader` for New York's time plus seven hours.
        related_zone: Likewise for related files and frames: one for all, a list with one for each,
            or a mapping from their paths or names.
        date_order: `dmy`, `mdy` or `ymd`, where the dates allow two readings.
        decimal: `.` or `,`, where the numbers allow two readings.
        timeframe: Resample to larger bars, such as `4h` or `1d`.
        start: The first bar to trade. Earlier ones stay as history.
        end: Keep only the bars that have finished by then.

    Returns:
        The market. Its `summary` says what was read and done.

    Example:
        >>> days = pd.date_range("2024-01-08", periods=3)
        >>> prices = pd.Series([2028.1, 2030.2, 2024.4], days, name="gold")
        >>> goldenv.load_market(prices)
        gold: 3 bars, 2024-01-08 to 2024-01-10
    """
    gold_zone = None if zone is None else parse_zone(zone, "zone")
    table = open_table(BUNDLED if source is None else source, sheet)
    reader = Reader(table, date_order=date_order, decimal=decimal, zone=gold_zone)
    roles = reader.roles(None if price is None else str(price))
    bars = reader.bars(roles)
    quality.refuse_heikin_ashi(bars, table.source)
    others = read_related(related, related_zone, source, reader)
    aligned = _align_all(others, bars, reader, related_lag)
    market = Market(
        bars,
        aligned.values,
        "London gold" if source is None else table.source,
        utc=reader.clock.utc,
        related_lag=related_lag,
        repairs=reader.describe_repairs(),
        columns={"time": reader.time_name} | {role: roles[role].name for role in bars},
        zone_known=reader.clock.known,
        waits=aligned.waits,
    )
    market.require(2, "a market")
    if timeframe:
        market = market.resample(timeframe)
    if start is not None or end is not None:
        market = market.between(start, end)
    withholding.check(market)
    logging.getLogger("goldenv").info(market.summary)
    return market


class _Aligned(NamedTuple):
    values: pd.DataFrame
    """A column for each related series, and a row for each of gold's bars."""
    waits: tuple[str, ...]


def _align_all(
    others: list[Related], bars: pd.DataFrame, reader: Reader, lag: int | None
) -> _Aligned:
    values = pd.DataFrame(index=bars.index)
    waits = []
    for other in others:
        name = str(other.series.name)
        while name in values or name in bars:
            name += "_related"
        values[name], wait = align(other, bars, reader.clock, lag)
        if values[name].isna().all():
            raise DataError(
                f"the related series {name} has no value before the last bar of gold; it {wait}"
            )
        waits.append(f"{name} {wait}")
    return _Aligned(values, tuple(waits))


def as_market(market: MarketLike | None) -> Market:
    """The market itself, or else the one that `load_market` reads from this source."""
    return market if isinstance(market, Market) else load_market(market)


def load_series(source: Source, date_order: DateOrder | None = None) -> pd.Series:
    """The main series of a file, which may be zero or negative, such as an interest rate."""
    return main_series(Reader(open_table(source), date_order))
