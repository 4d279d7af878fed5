"""`load_market`: from a file or a frame to a market."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from goldenv.errors import DataError, check_choice, check_count
from goldenv.market import quality
from goldenv.market.market import Market, Time
from goldenv.market.reading.cleaning import Reader
from goldenv.market.reading.dates import ORDERS
from goldenv.market.reading.sources import Source, open_table
from goldenv.market.reading.zones import parse_zone
from goldenv.market.related import align
from goldenv.market.related_sources import RelatedZones, ZoneName, main_series, read_related

MarketLike = Market | Source
BUNDLED = Path(__file__).parent / "data" / "london_gold.csv.gz"


def load_market(
    source: Source | None = None,
    *,
    price: str | None = None,
    sheet: str | None = None,
    related: Source | Market | Sequence[Source | Market] | None = None,
    related_lag: int | None = None,
    zone: ZoneName | None = None,
    related_zone: RelatedZones | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    timeframe: str | None = None,
    start: Time = None,
    end: Time = None,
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
    """
    if date_order is not None:
        check_choice("date_order", date_order, ORDERS)
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if related_lag is not None:
        check_count("related_lag", related_lag, 0)
    gold_zone = None if zone is None else parse_zone(zone, "zone")
    table = open_table(BUNDLED if source is None else source, sheet)
    reader = Reader(table, date_order, decimal, gold_zone)
    roles = reader.roles(None if price is None else str(price))
    bars = reader.bars(roles)
    quality.refuse_heikin_ashi(bars, table.source)
    others = pd.DataFrame(index=bars.index)
    waits = []
    for other in read_related(related, related_zone, source, reader):
        name = str(other.series.name)
        while name in others or name in bars:
            name += "_related"
        others[name], wait = align(other, bars, reader.clock, related_lag)
        waits.append(f"{name} {wait}")
        if others[name].isna().all():
            raise DataError(
                f"the related series {name} has no value before the last bar of gold; it {wait}"
            )
    name = "London gold" if source is None else reader.table.source
    used = {"time": reader.time_name} | {role: roles[role].name for role in bars}
    repairs = tuple(
        repair.format(f"{count:,} row{'s' * (count > 1)}")
        for repair, count in reader.repairs.items()
        if count
    )
    market = Market(
        bars,
        others,
        name,
        utc=reader.clock.utc,
        related_lag=related_lag,
        repairs=repairs,
        columns=used,
        zone_known=reader.clock.known,
        waits=tuple(waits),
    )
    market.require(2, "a market")
    market = market.resample(timeframe) if timeframe else market
    market = market if start is None and end is None else market.between(start, end)
    logging.getLogger("goldenv").info(market.summary)
    return market


def as_market(market: MarketLike | None) -> Market:
    return market if isinstance(market, Market) else load_market(market)


def load_series(source: Source, date_order: str | None = None) -> pd.Series:
    """The main series of a file, which may be zero or negative, such as an interest rate."""
    return main_series(Reader(open_table(source), date_order))
