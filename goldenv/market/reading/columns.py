"""Deciding which column holds what."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from goldenv.arrays import Array, Floats
from goldenv.errors import DataError
from goldenv.market.reading import dates, numbers, vendors
from goldenv.market.reading.table import Column, Table, plain
from goldenv.market.reading.times_of_day import looks_like_clock

PRICES = ("open", "high", "low", "close")
Roles = dict[str, Column]


class _Header(NamedTuple):
    role: str
    instrument: str
    rank: int
    """The place of its name among those for the role, best first."""


class _Match(NamedTuple):
    """A role's name that was found in a header. The longest sorts last."""

    length: int
    role: str
    rank: int
    name: str


def time_columns(table: Table) -> tuple[Column, Column | None]:
    """The column of dates, and the column of times of day if they stand apart."""
    day = max(table.columns, key=lambda column: _merit_as_dates(table, column), default=None)
    if day is None or not _merit_as_dates(table, day):
        problem = "has no column of dates" if len(table.rows) else "is empty"
        raise DataError(f"{table.source} {problem}")
    others = (column for column in table.columns if column is not day)
    return day, next((column for column in others if _holds_clocks(table, column)), None)


def _merit_as_dates(table: Table, column: Column) -> int:
    """2 if a column surely holds dates, 1 if it may, and 0 if it does not."""
    name = plain(column.name)
    if pa.types.is_timestamp(column.cells.type) or _mostly(table, column, dates.looks_like_date):
        return 2
    if not _mostly(table, column, dates.looks_like_time):
        return 1 if name == "year" else 0
    if name in vendors.NAMES["time"]:
        return 2
    return 1 if column.number == 1 and not _header(column).role else 0


def _holds_clocks(table: Table, column: Column) -> bool:
    if _mostly(table, column, looks_like_clock):
        return True
    return plain(column.name) == "time" and _mostly(table, column, re.compile(r"\d{1,6}$").match)


def value_columns(table: Table, times: tuple[Column, Column | None]) -> list[Column]:
    """The columns that hold numbers, or that their header says should."""

    def holds_values(column: Column) -> bool:
        if any(column is time for time in times) or pa.types.is_timestamp(column.cells.type):
            return False
        if _header(column).role:
            return True
        return not _counts_rows(table, column) and _mostly(table, column, numbers.looks_like_number)

    return list(filter(holds_values, table.columns))


def price_columns(table: Table, columns: list[Column], price: str | None, times: Array) -> Roles:
    """The columns of one instrument: the one that `price` names, or else gold."""
    series = _by_header(table, columns)
    if not any(all(role in roles for role in PRICES) for roles in series.values()):
        laid_out = _by_layout(table, columns, times)
        series = {"": laid_out} if laid_out else series
    if price is not None:
        chosen = find(table, columns, price, "price")
        with_that_close = (roles for roles in series.values() if roles["close"] is chosen)
        return next(with_that_close, {"close": chosen})
    if not series:
        raise DataError(f"{table.source} has no column of prices")
    whole = [name for name in series if "open" in series[name]]
    # Bars with no instrument's name are what the file is about, whatever stands beside them.
    names = whole if "" in whole else list(series)
    names = [name for name in names if re.search(vendors.GOLD, name)] or names
    names = [name for name in names if name in whole] or names
    for pattern in ("^$", *vendors.PREFERRED):
        names = [name for name in names if re.search(pattern, name)] or names
    if len(names) > 1:
        choices = ", ".join(series[name]["close"].name for name in names[:12])
        raise DataError(
            f"{table.source} has several series: set price (--price) to one of {choices}"
        )
    return series[names[0]]


def lookup(columns: list[Column], name: str) -> Column | None:
    """The column with this name, or the close of the instrument with this name."""
    exact = [column for column in columns if column.name == name]
    alike = [column for column in columns if plain(column.name) == plain(name)]
    closes = [column for column in columns if _header(column).role == "close"]
    closes = [column for column in closes if _header(column).instrument == plain(name)]
    closes.sort(key=lambda column: _header(column).rank)
    return next(iter(exact + alike + closes), None)


def find(table: Table, columns: list[Column], name: str, setting: str) -> Column:
    column = lookup(columns, name)
    if column is None:
        names = ", ".join(column.name for column in columns[:20])
        raise DataError(f"{setting}={name!r} is not a column of {table.source}, which has {names}")
    return column


def _header(column: Column) -> _Header:
    words = f" {plain(column.name)} "

    def is_in_header(name: str) -> bool:
        if len(name) == 1:  # a letter counts only by itself
            return words == f" {name} "
        return f" {name} " in words

    found = [
        _Match(len(name), role, rank, name)
        for role, names in vendors.NAMES.items()
        for rank, name in enumerate(names)
        if role != "time" and is_in_header(name)
    ]
    # "Open Price" is an open, and "Close time" or "Open interest" is no price at all.
    found = [match for match in found if match.name not in ("price", "value")] or found
    if not found or re.search(r" (time|date|interest|int|change) ", words):
        return _Header(role="", instrument=words.strip(), rank=0)
    best = max(found)
    rest = words.replace(f" {best.name} ", " ").replace(" price ", " ")
    return _Header(best.role, " ".join(rest.split()), best.rank)


def _by_header(table: Table, columns: list[Column]) -> dict[str, Roles]:
    """Each instrument's columns. A column with no role is the close of an instrument of its own."""
    series: dict[str, Roles] = defaultdict(dict)
    for column in sorted(columns, key=lambda column: _header(column).rank):
        role, instrument, rank = _header(column)
        if role == "volume" and not np.nansum(_sample(table, column)):
            continue  # MetaTrader's real volume is all zeros; its tick volume is not
        earlier = series[instrument].get(role)
        if role == "close" and earlier and _header(earlier).rank == rank:
            raise DataError(f"{table.source} has two columns named {column.name!r}: remove one")
        series[instrument].setdefault(role or "close", column)
    return {name: roles for name, roles in series.items() if "close" in roles}


def _by_layout(table: Table, columns: list[Column], times: Array) -> Roles | None:
    """The known layout that the prices bear out, if any."""
    if len(columns) < len(PRICES):
        return None
    rows = numbers.sample_rows(table)
    order = times[rows].argsort(kind="stable")
    samples = [_sample(table, column)[order] for column in columns]
    best = None
    least_misfit = np.inf
    for layout in vendors.LAYOUTS:
        roles = layout.removesuffix(" ...").split()
        allows_more = layout.endswith("...")
        if len(roles) > len(columns) or (len(roles) < len(columns) and not allows_more):
            continue
        # A role that a layout repeats belongs to the first of its columns.
        places = {role: roles.index(role) for role in reversed(roles)}
        if any(_header(columns[place]).role not in ("", role) for role, place in places.items()):
            continue
        bars = {role: samples[place] for role, place in places.items()}
        if "volume" in bars and np.nanmin(bars["volume"], initial=0) < 0:
            continue
        if roles.count("close") > 1 and not _is_near(samples[places["close"] + 1], bars["close"]):
            continue
        misfit = _misfit(bars)
        if misfit < least_misfit:
            least_misfit = misfit
            best = {role: columns[place] for role, place in places.items() if role in vendors.NAMES}
    return best


def _is_near(adjusted_close: Floats, close: Floats) -> bool:
    near = np.isclose(adjusted_close, close, rtol=0.2)
    return bool(near.sum() > np.isfinite(close).sum() / 2)


def _misfit(bars: dict[str, Floats]) -> float:
    """How far opens lie from the previous close; infinite if these are not bars at all."""
    prices = np.array([bars[role] for role in PRICES])
    opens, high, low, close = prices[:, (prices > 0).all(axis=0)]
    inside = (high >= np.maximum(opens, close)) & (low <= np.minimum(opens, close))
    if len(close) < 2 or inside.mean() < 0.7 or np.median(high / low) > 1.25:
        return np.inf
    return float(abs(opens[1:] - close[:-1]).mean())


def _sample(table: Table, column: Column) -> Floats:
    cells = numbers.take(column, numbers.sample_rows(table))
    mark = numbers.decimal_mark(table, [column]) or "."
    values, _ = numbers.parse_numbers(cells, mark)
    return values


def _mostly(table: Table, column: Column, test: Callable[[str], object]) -> bool:
    cells = numbers.sample_text(table, column, 40) or numbers.sample_text(table, column)
    return sum(bool(test(cell)) for cell in cells) > len(cells) / 2


def _counts_rows(table: Table, column: Column) -> bool:
    """A saved DataFrame's row numbers are not prices."""
    unnamed = re.fullmatch(r"column 1|index|unnamed 0|id|no|row", plain(column.name))
    return bool(unnamed and column.number == 1 and _mostly(table, column, str.isdigit))
