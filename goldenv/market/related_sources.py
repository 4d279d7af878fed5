"""Finding and reading the related series that a user names, each in its own zone."""

import datetime as dt
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import pandas as pd

from goldenv.errors import SettingError
from goldenv.market.market import Market
from goldenv.market.reading import columns
from goldenv.market.reading.cleaning import Reader
from goldenv.market.reading.sources import Source, open_table
from goldenv.market.reading.zones import Clock, Zone, parse_zone
from goldenv.market.related import Related

ZoneName = str | dt.tzinfo
RelatedZones = ZoneName | Sequence[ZoneName | None] | Mapping[str, ZoneName]


def main_series(reader: Reader) -> pd.Series:
    """The column that would be a table's close, named after its source."""
    series = reader.series(reader.roles(None)["close"])
    return series.rename(reader.table.source.split(".")[0])


def read_related(
    related: Source | Market | Sequence[Source | Market] | None,
    zones: RelatedZones | None,
    source: Source | None,
    gold: Reader,
) -> list[Related]:
    """Each series that `related` names, beside the `source` that `gold` reads."""
    if related is None:
        related = []
    listed = related if isinstance(related, (list, tuple)) else [cast(Source | Market, related)]
    requests = [_Request.parse(wanted, source, gold) for wanted in listed]
    outside = [request for request in requests if request.source is not None]
    chosen = dict(zip(outside, _zones_of(outside, zones), strict=True))
    return [request.read(gold, chosen.get(request)) for request in requests]


@dataclass(frozen=True, eq=False)
class _Request:
    """Where one related series is to be found."""

    source: Source | Market | None
    """None for gold's own file or frame."""
    column: str | None = None

    @classmethod
    def parse(cls, wanted: Source | Market, gold_source: Source | None, gold: Reader) -> Self:
        if not isinstance(wanted, str):
            return cls(wanted)
        path, _, column = wanted.rpartition(":")
        if column and os.path.isfile(path):  # noqa: PTH113 (Path raises on some column names)
            # A workbook's column may be on another sheet than gold.
            beside = _same_file(path, gold_source) and columns.lookup(gold.values, column)
            return cls(None if beside else path, column)
        if columns.lookup(gold.values, wanted) or not os.path.exists(wanted):  # noqa: PTH110
            return cls(None, wanted)
        return cls(wanted)

    @property
    def names(self) -> list[str]:
        """What a mapping of zones may call it."""
        if isinstance(self.source, str | os.PathLike):
            path = Path(self.source)
            files = [path.name, path.name.split(".")[0], os.fspath(self.source)]
            if self.column is None:
                return files
            return [*files, self.column, *(f"{file}:{self.column}" for file in files)]
        if isinstance(self.source, (pd.Series, Market)):
            return [str(self.source.name)]
        return ["the DataFrame"]

    def is_called(self, name: str) -> bool:
        return name in self.names or _same_file(name, self.source)

    def read(self, gold: Reader, zone: Zone | None) -> Related:
        if isinstance(self.source, Market):
            return _from_market(self.source, zone)
        reader = gold
        if self.source is not None:
            reader = Reader(open_table(self.source), gold.date_order, zone=zone)
        if self.column is None:
            series = main_series(reader)
        else:
            column = columns.find(reader.table, reader.values, self.column, "related")
            series = reader.series(column)
        return Related(series, reader.clock, beside_gold=reader is gold)


def _from_market(market: Market, zone: Zone | None) -> Related:
    series = market.history["close"].rename(market.name.split(".")[0])
    if zone is None:
        return Related(series, Clock(utc=market.utc, known=market.zone_known))
    if market.zone_known:
        raise SettingError(f"{market.name} is already in UTC: name no related_zone for it")
    reader = Reader(open_table(series), zone=zone)
    return Related(main_series(reader), reader.clock)


def _same_file(path: str, source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(path).expanduser().resolve() == Path(source).expanduser().resolve()


def _zones_of(requests: list[_Request], zones: RelatedZones | None) -> list[Zone | None]:
    """The zone that the user gave for each related source outside gold's own."""
    given: list[ZoneName | None]
    if zones is None:
        return [None] * len(requests)
    if not requests:
        raise SettingError(
            "related_zone is for related files and frames, and there are none: "
            "the columns of gold's own source follow zone (--zone)"
        )
    if isinstance(zones, Mapping):
        given = [None] * len(requests)
        for name, zone in zones.items():
            rows = [row for row, request in enumerate(requests) if request.is_called(str(name))]
            if not rows:
                choices = ", ".join(request.names[0] for request in requests)
                raise SettingError(f"related_zone names {name!r}, which is not one of {choices}")
            for row in rows:
                given[row] = zone
    else:
        given = list(zones) if isinstance(zones, list | tuple) else [cast(ZoneName, zones)]
    if len(given) == 1:
        given *= len(requests)
    if len(given) != len(requests):
        raise SettingError(
            f"related_zone lists {len(given)} zones: give one for all, or one for each of the "
            f"related files and frames, of which there are {len(requests)}"
        )
    return [None if zone in (None, "") else parse_zone(zone, "related_zone") for zone in given]
