"""Dates and times as people write them.

Cells are split into a day and a time of day. Even millions of rows hold few of either, so each
distinct one is parsed once.
"""

import datetime as dt
import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from goldenv.arrays import Array
from goldenv.errors import DataError
from goldenv.market.reading import vendors
from goldenv.market.reading.numbers import is_text, parse_numbers, sample_text
from goldenv.market.reading.table import Column, Table, plain

ORDERS = ("dmy", "mdy", "ymd")
NO_DAY = np.datetime64("NaT", "D")
_SPLIT = (
    r"(?i)^(?P<day>.*?)(?:(?:[ T_]|,\s)\s*(?P<clock>(?:\d{1,2}:\d\d|\d{1,2} ?[ap]\.?m|\d{6}$).*))?$"
)
_CLOCK = re.compile(
    r"(?:(\d{1,2})(?::?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)?)?\s*(?:([AP])\.?\s?M\.?)?"
    r"\s*([A-Z]+)?\s*(?:([-+])(\d{1,2}):?(\d\d)?)?"
)
_WORD = r"[^\W\d_]+\.?"
_DAY = re.compile(
    rf"({_WORD},? )?(\d{{1,4}}(?P<mark>[-/.]) ?\d{{1,2}}(?P=mark) ?\d{{1,4}}\.?"  # 31/01/2020
    r"|\d{4}[-/M]\d\d|\d\d?/\d{4}|(1[89]|20)\d\d[01]\d[0-3]\d"  # 2020-01, 20200131
    rf"|(\d{{1,4}}(st|nd|rd|th)?[-/. ]*)?({_WORD}[-/, ]*){{1,3}}\d{{1,4}}"  # 31 Jan 2020
    rf"((st|nd|rd|th|{_WORD})?[-/, ]*\d{{1,4}})?\s*({_WORD})?)",  # Jan 31, 2020; 2020年1月31日
    re.IGNORECASE,
)
_STAMP = re.compile(r"-?\d{9,19}(\.0*)?|\d{9,10}\.\d+|[1-5]\d{4}(\.\d+)?")


def looks_like_date(cell: str) -> bool:
    day = re.sub(_SPLIT, r"\g<day>", " ".join(cell.split()).strip("'"))
    if not _DAY.fullmatch(day):
        return False
    words = re.findall(r"[^\W\d_]{3,}", day)
    return bool(_month_names(frozenset(map(plain, words)))) if words else not day[0].isalpha()


def looks_like_time(cell: str) -> bool:
    """Whether a cell is a date, or a number that could be a unix time or a spreadsheet's date."""
    return bool(_STAMP.fullmatch(cell.strip())) or looks_like_date(cell)


def looks_like_clock(cell: str) -> bool:
    return bool(re.match(r"\d{1,2}:\d\d", cell) and _CLOCK.fullmatch(cell.upper()))


@dataclass(frozen=True)
class Stamps:
    """A table's times as they are written."""

    times: Array
    """NaT in a row that has none."""
    ahead: Array | None
    """How far each is ahead of UTC, if the table says."""
    unix: bool


def parse_times(table: Table, column: Column, clock: Column | None, order: str | None) -> Stamps:
    """Each row's time, from a column of days or times and perhaps one of the time of day."""
    ahead = None
    clocks = None
    unix = False
    if pa.types.is_timestamp(column.cells.type):
        times = column.cells.cast(pa.timestamp("us"), safe=False).to_numpy()
        if column.cells.type.tz is not None:
            local = pc.local_timestamp(column.cells).cast(pa.timestamp("us"), safe=False)
            times, ahead = local.to_numpy(), local.to_numpy() - times
    elif not any(map(looks_like_date, sample_text(table, column, 40))):
        times, unix = _from_numbers(table, column)
    else:
        days, clocks = _split(column.cells.cast(pa.string()))
        times = _parse_days(table, days, order).astype("datetime64[us]")
    if clock is not None:
        clocks = (
            clock.cells if is_text(clock) else pc.utf8_lpad(clock.cells.cast(pa.string()), 6, "0")
        )
    if clocks is not None:
        spellings, codes = _distinct(clocks)
        elapsed, zones = np.array(list(map(_parse_clock, spellings)), "timedelta64[us]").T
        times = times + elapsed[codes]
        if not np.isnat(zones).all():
            ahead = zones[codes]
            if (unzoned := np.isnat(ahead) & ~np.isnat(times)).any():
                problem = "has no time zone, but other rows do"
                table.refuse(clock or column, unzoned.argmax(), problem)
    if ahead is None and {"gmt", "utc"} & set(plain(column.name).split()):
        ahead = np.zeros(len(times), "timedelta64[us]")
    return Stamps(times, ahead, unix)


def _from_numbers(table: Table, column: Column) -> tuple[Array, bool]:
    """The times, and whether they were unix times."""
    values, _ = parse_numbers(
        column.cells, "," if "," in "".join(sample_text(table, column, 9)) else "."
    )
    largest = np.nanmax(abs(values), initial=0)
    if largest < 2200:  # years
        return (values - 1970).astype("datetime64[Y]").astype("datetime64[us]"), False
    if largest < 100_000:  # a spreadsheet's days
        seconds = ((values - 25_569) * 86_400).round()
        return (seconds * 1e6).astype("datetime64[us]"), False
    for digits, form in ((12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 19 < np.nanmin(values) / 10 ** (digits - 2) <= largest / 10 ** (digits - 2) < 21:
            text = np.nan_to_num(values).astype(np.int64).astype(str)
            return pd.to_datetime(text, errors="coerce", format=form).to_numpy("M8[us]"), False
    # Unix times. Binance changed from milliseconds to microseconds, so large ones go by the row.
    smallest_unit = 1e6 if largest < 1e10 else 1e3
    microseconds = np.select([abs(values) > 1e16, abs(values) > 1e13], [1e-3, 1.0], smallest_unit)
    return (values * microseconds).round().astype("datetime64[us]"), True


def _split(cells: Any) -> tuple[Any, Any]:
    """The day and the time of day in each cell."""
    cells = pc.utf8_trim(cells, " \t\u00a0'")
    first = re.match(_SPLIT, cells[0].as_py())
    if first and first["clock"] and first[0].isascii():  # a fixed width needs no pattern
        cut, raw = len(first["day"]), cells.cast(pa.binary())
        if pc.all(
            pc.match_like(cells, "_" * cut + first[0][cut].replace("_", r"\_") + "%")
        ).as_py():
            days, clocks = pc.binary_slice(raw, 0, cut), pc.binary_slice(raw, cut + 1, 99)
            return days.cast(pa.string()), clocks.cast(pa.string())
    encoded = pc.dictionary_encode(cells).combine_chunks()
    spellings = pc.replace_substring(encoded.dictionary, "\u00a0", " ")
    parts = pa.chunked_array([pc.extract_regex(spellings, "(?s)" + _SPLIT).take(encoded.indices)])
    return pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")


def _distinct(cells: Any) -> tuple[list[str], Array]:
    encoded = pc.dictionary_encode(cells).combine_chunks()
    return encoded.dictionary.to_pylist(), np.asarray(encoded.indices)


def _parse_clock(text: str) -> tuple[int | None, int | None]:
    """Microseconds from midnight, and those by which its zone is ahead of UTC, if it has one."""
    match = _CLOCK.fullmatch(text.strip().upper())
    if not match:
        return None, None
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = match.groups("")
    hours, minutes, seconds = int(hour or 0), int(minute or 0), float(second.replace(",", ".") or 0)
    if hours > 24 or minutes > 59 or seconds > 60 or (zone and zone not in vendors.ZONES):
        return None, None
    if half:
        hours = hours % 12 + 12 * (half == "P")
    ahead = (int(zone_hours or 0) * 60 + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    ahead += 60 * vendors.ZONES.get(zone, 0)
    elapsed = round(((hours * 60 + minutes) * 60 + seconds) * 1e6)
    return elapsed, round(ahead * 60e6) if zone or sign else None


def _parse_days(table: Table, cells: Any, order: str | None) -> Array:
    """The days under the one order of day, month and year that fits the whole column."""
    spellings, codes = _distinct(cells)
    words = frozenset(map(plain, set(re.findall(r"[^\W\d_]{3,}", " ".join(spellings)))))
    fields = [_fields(spelling, _month_names(words)) for spelling in spellings]
    fixed = all(len(numbers[0]) == 4 for numbers, _ in fields if numbers)
    orders = [order] if order else ORDERS[-1:] if fixed else ORDERS
    readings = {o: np.array([_day(*field, o) for field in fields], "datetime64[D]") for o in orders}
    for merit in (_readable, _in_order, _regular):
        scores = {name: merit(days) for name, days in readings.items()}
        readings = {name: readings[name] for name in scores if scores[name] == max(scores.values())}
    if len(readings) > 1:
        readings.pop("ymd", None)  # a two-digit year rarely comes first
    first, *others = readings.values()
    dotted = "." in spellings[0]  # nobody who writes 01.02.2020 puts the month first
    if others and not dotted and not np.array_equal(first, others[0], equal_nan=True):
        example = spellings[int(np.argmax((first != others[0]) & ~np.isnat(first)))]
        raise DataError(
            f"{table.source}: the date {example!r} could be day first or month first: "
            "set date_order (--date-order) to dmy or mdy"
        )
    return np.asarray(first[codes])


def _readable(days: Array) -> int:
    return int((~np.isnat(days)).sum())


def _gaps(days: Array) -> Array:
    return np.diff(days[~np.isnat(days)]).astype(int)


def _in_order(days: Array) -> bool:
    return bool((_gaps(days) >= 0).all() or (_gaps(days) <= 0).all())


def _regular(days: Array) -> bool:
    """A monthly series read the wrong way round is twelve days in each January."""
    gaps = _gaps(np.unique(days))
    return bool(len(gaps) < 3 or gaps.max() <= 15 * np.median(gaps))


def _fields(text: str, months: dict[str, int]) -> tuple[list[str], int]:
    """A day's numbers as written, and its month if that is named."""
    text = " ".join(text.split())
    if not _DAY.fullmatch(text):
        return [], 0
    if text.isdigit():
        return [text[:4], text[4:6], text[6:]], 0
    named = [months.get(plain(word), 0) for word in re.findall(r"[^\W\d_]{3,}", text)]
    return re.findall(r"\d+", text), next((month for month in reversed(named) if month), 0)


def _day(numbers: list[str], month: int, order: str) -> dt.date | None:
    if not numbers:
        return None
    roles = "ymd" if len(numbers[0]) == 4 else order
    if len(numbers) + bool(month) == 2:
        roles = roles.replace("d", "")
    parts = dict(zip(roles.replace("m", "") if month else roles, numbers, strict=False))
    if len(numbers) + bool(month) != len(roles) or len(parts["y"]) not in (2, 4):
        return None
    year = int(parts["y"])
    if len(parts["y"]) == 2:  # prices are never from the future
        year += 2000 if year <= dt.date.today().year - 2000 else 1900
    try:
        return dt.date(year, month or int(parts["m"]), int(parts.get("d", 1)))
    except ValueError:
        return None


@functools.lru_cache(maxsize=1000)
def _month_names(words: frozenset[str]) -> dict[str, int]:
    """The months of the language that explains most of these words; none if no language does."""
    if not words:
        return {}
    best: dict[str, int] = {}
    for language in vendors.LANGUAGES.split():
        names = _months_in(language)
        if len(words & names.keys()) > len(words & best.keys()):
            best = names
        if words <= best.keys():
            break
    return best


@functools.cache
def _months_in(language: str) -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        plain(name)[:length]: month
        for context in ("format", "stand-alone")
        for month, name in get_month_names("wide", context, language).items()
        for length in (3, 4, 99)
    } | {
        plain(name): month
        for month, name in get_month_names("abbreviated", locale=language).items()
    }
