"""Dates and times as people write them.

Cells are split into a day and a time of day. Even millions of rows hold few of either, so each
distinct one is parsed once.
"""

import datetime as dt
import functools
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from goldenv.arrays import Array
from goldenv.errors import DataError
from goldenv.market.reading import vendors
from goldenv.market.reading.numbers import is_text, parse_numbers, sample_text
from goldenv.market.reading.table import Column, Table, plain
from goldenv.market.reading.times_of_day import parse_times_of_day

DateOrder = Literal["dmy", "mdy", "ymd"]
_SPREADSHEET_DAY_OF_1970 = 25_569
_NAME = r"[^\W\d_]{3,}"
"""A word long enough to name a month."""
_SPLIT = (
    r"(?i)^(?P<day>.*?)(?:(?:[ T_]|,\s)\s*(?P<clock>(?:\d{1,2}:\d\d|\d{1,2} ?[ap]\.?m|\d{6}$).*))?$"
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
    words = re.findall(_NAME, day)
    if words:
        return bool(_month_names(frozenset(map(plain, words))))
    return not day[0].isalpha()


def looks_like_time(cell: str) -> bool:
    """Whether a cell is a date, or a number that could be a unix time or a spreadsheet's date."""
    return bool(_STAMP.fullmatch(cell.strip())) or looks_like_date(cell)


@dataclass(frozen=True)
class Stamps:
    """A table's times as they are written."""

    times: Array
    """NaT in a row that has none."""
    ahead: Array | None
    """How far each is ahead of UTC, if the table says."""
    unix: bool


def parse_times(
    table: Table, column: Column, clock: Column | None, order: DateOrder | None
) -> Stamps:
    """Each row's time, from a column of days or times and perhaps one of the time of day."""
    ahead = None
    clocks = None
    unix = False
    if pa.types.is_timestamp(column.cells.type):
        times = column.cells.cast(pa.timestamp("us"), safe=False).to_numpy()
        if column.cells.type.tz is not None:
            local = pc.local_timestamp(column.cells).cast(pa.timestamp("us"), safe=False)
            ahead = local.to_numpy() - times
            times = local.to_numpy()
    elif not any(map(looks_like_date, sample_text(table, column, 40))):
        times, unix = _from_numbers(table, column)
    else:
        days, clocks = _split(column.cells.cast(pa.string()))
        times = _parse_days(table, days, order).astype("datetime64[us]")
    if clock is not None:
        clocks = clock.cells
        if not is_text(clock):  # as a number, 09:30:00 is 93000
            clocks = pc.utf8_lpad(clocks.cast(pa.string()), 6, "0")
    if clocks is not None:
        spellings, codes = _distinct(clocks)
        of_day = parse_times_of_day(spellings)
        times = times + of_day.since_midnight[codes]
        if not np.isnat(of_day.ahead).all():
            ahead = of_day.ahead[codes]
            if (unzoned := np.isnat(ahead) & ~np.isnat(times)).any():
                problem = "has no time zone, but other rows do"
                table.refuse(clock or column, unzoned.argmax(), problem)
    if ahead is None and {"gmt", "utc"} & set(plain(column.name).split()):
        ahead = np.zeros(len(times), "timedelta64[us]")
    return Stamps(times, ahead, unix)


def _from_numbers(table: Table, column: Column) -> tuple[Array, bool]:
    """The times, and whether they were unix times."""
    has_commas = any("," in cell for cell in sample_text(table, column, 9))
    values, _ = parse_numbers(column.cells, "," if has_commas else ".")
    largest = np.nanmax(abs(values), initial=0)
    if largest < 2200:  # years
        return (values - 1970).astype("datetime64[Y]").astype("datetime64[us]"), False
    if largest < 100_000:  # a spreadsheet's days
        seconds = ((values - _SPREADSHEET_DAY_OF_1970) * 86_400).round()
        return (seconds * 1e6).astype("datetime64[us]"), False
    for digits, form in ((12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        century = 10 ** (digits - 2)
        if 19 < np.nanmin(values) / century <= largest / century < 21:
            text = np.nan_to_num(values).astype(np.int64).astype(str)
            return pd.to_datetime(text, errors="coerce", format=form).to_numpy("M8[us]"), False
    # Unix times. Binance changed from milliseconds to microseconds, so large ones go by the row.
    smallest_unit = 1e6 if largest < 1e10 else 1e3
    microseconds = np.select([abs(values) > 1e16, abs(values) > 1e13], [1e-3, 1.0], smallest_unit)
    return (values * microseconds).round().astype("datetime64[us]"), True


def _split(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """The day and the time of day in each cell."""
    cells = pc.utf8_trim(cells, " \t\u00a0'")
    first_cell = cells[0].as_py()
    first = re.match(_SPLIT, first_cell)
    if first and first["clock"] and first_cell.isascii():  # a fixed width needs no pattern
        width = len(first["day"])
        separator = first_cell[width].replace("_", r"\_")
        same_shape = pc.match_like(cells, "_" * width + separator + "%")
        if pc.all(same_shape).as_py():
            raw = cells.cast(pa.binary())
            days = pc.binary_slice(raw, 0, width)
            clocks = pc.binary_slice(raw, width + 1, 99)
            return days.cast(pa.string()), clocks.cast(pa.string())
    spellings, codes = _distinct(cells)
    spellings = pc.replace_substring(spellings, "\u00a0", " ")
    parts = pa.chunked_array([pc.extract_regex(spellings, "(?s)" + _SPLIT).take(codes)])
    return pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """Each different spelling, and which of them each cell has."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices)


class _WrittenDay(NamedTuple):
    numbers: list[str]
    """In the order written; none if the text is not a day."""
    named_month: int = 0
    """From 1 to 12 if the month is a word."""


def _parse_days(table: Table, cells: pa.ChunkedArray, order: DateOrder | None) -> Array:
    """The days under the one order of day, month and year that fits the whole column."""
    distinct, codes = _distinct(cells)
    spellings = distinct.to_pylist()
    words = set(re.findall(_NAME, " ".join(spellings)))
    months = _month_names(frozenset(map(plain, words)))
    written = [_written_day(spelling, months) for spelling in spellings]
    orders = get_args(DateOrder)
    if order:
        orders = (order,)
    elif all(len(day.numbers[0]) == 4 for day in written if day.numbers):
        orders = ("ymd",)
    readings = {
        name: np.array([_date(day, name) for day in written], "datetime64[D]") for name in orders
    }
    for merit in (_readable, _in_order, _regular):
        scores = {name: merit(days) for name, days in readings.items()}
        best = max(scores.values())
        readings = {name: days for name, days in readings.items() if scores[name] == best}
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


def _written_day(text: str, months: dict[str, int]) -> _WrittenDay:
    text = " ".join(text.split())
    if not _DAY.fullmatch(text):
        return _WrittenDay([])
    if text.isdigit():  # 20200131
        return _WrittenDay([text[:4], text[4:6], text[6:]])
    words = map(plain, re.findall(_NAME, text))
    named = [months[word] for word in words if word in months]
    # A weekday comes first, and may look like a month: "mar" is a Tuesday in Spanish.
    return _WrittenDay(re.findall(r"\d+", text), named[-1] if named else 0)


def _date(day: _WrittenDay, order: str) -> dt.date | None:
    """The date if its numbers are in this order, or None if there is no such date."""
    if not day.numbers:
        return None
    letters = "ymd" if len(day.numbers[0]) == 4 else order
    if day.named_month:
        letters = letters.replace("m", "")
    if len(day.numbers) == len(letters) - 1:  # a whole month
        letters = letters.replace("d", "")
    if len(day.numbers) != len(letters):
        return None
    parts = dict(zip(letters, day.numbers, strict=True))
    if len(parts["y"]) not in (2, 4):
        return None
    year = int(parts["y"])
    if len(parts["y"]) == 2:  # prices are never from the future
        year += 2000 if year <= dt.date.today().year - 2000 else 1900
    try:
        return dt.date(year, day.named_month or int(parts["m"]), int(parts.get("d", 1)))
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

    months: dict[str, int] = {}
    for context in ("format", "stand-alone"):
        for month, name in get_month_names("wide", context, language).items():
            word = plain(name)
            months |= dict.fromkeys((word[:3], word[:4], word), month)
    for month, name in get_month_names("abbreviated", locale=language).items():
        months[plain(name)] = month
    return months
