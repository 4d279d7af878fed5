"""Numbers as people write them: decimal commas, thousands marks, currency signs, K and M."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from goldenv.arrays import Array, Floats
from goldenv.errors import DataError
from goldenv.market.reading import vendors
from goldenv.market.reading.table import Column, Table

DecimalMark = Literal[".", ","]
_THOUSANDS_MARK = {".": ",", ",": "."}
"""The mark that groups digits beside each decimal mark."""
_DECORATION = "[\\s\u00a0\u202f\u2009\u200e\u200f'\u2019$€£¥₹%]|US\\$|USD|EUR|GBP"
_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9}
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*(e[-+]?\d+|[kmb])?", re.IGNORECASE)


def looks_like_number(cell: str) -> bool:
    one_decimal_mark = cell.count(".") < 2 or cell.count(",") < 2
    return one_decimal_mark and bool(_NUMBER.fullmatch(re.sub(_DECORATION, "", cell)))


def is_text(column: Column) -> bool:
    return _are_text(column.cells)


def _are_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def sample_rows(table: Table, count: int = 2000) -> Array:
    """The first rows, and others spread over the whole table."""
    size = len(table.rows)
    first = np.arange(min(size, count // 4))
    spread = np.linspace(0, size - 1, count, dtype=int)
    return np.union1d(first, spread)


def sample_text(table: Table, column: Column, count: int = 2000) -> list[str]:
    """Some of a column's cells that are not missing."""
    cells = (str(cell).strip() for cell in take(column, sample_rows(table, count)).to_pylist())
    return [cell for cell in cells if cell.lower() not in vendors.MISSING]


def take(column: Column, rows: Array) -> pa.ChunkedArray:
    """The cells at sorted `rows`. Arrow's own `take` would first copy the whole column."""
    parts = []
    start = 0
    for chunk in column.cells.chunks:
        inside = (rows >= start) & (rows < start + len(chunk))
        parts.append(chunk.take(rows[inside] - start))
        start += len(chunk)
    return pa.chunked_array(parts, column.cells.type)


def decimal_mark(table: Table, columns: list[Column], others: Sequence[Column] = ()) -> str | None:
    """The decimal mark that these columns use, or else that `others` do; None if either may be."""
    cells = _digits_and_marks(table, columns)
    marked = [cell for cell in cells if not cell.isdigit()]
    if not marked:
        return "."
    if proven := _proven_mark(cells) or _proven_mark(_digits_and_marks(table, others)):
        return proven
    # Every mark has three digits after it, as in 1.234.
    mark = "." if "." in marked[0] else ","
    other = _THOUSANDS_MARK[mark]
    size = float(np.median([int(cell[:-4]) for cell in marked]))
    whole = [int(cell) for cell in cells if cell.isdigit() and int(cell)]
    if whole:  # 998 beside 1.002
        return other if np.median(whole) > 30 * size else mark
    return mark if size >= 10 and (mark == "." or table.separator == ";") else None


def _digits_and_marks(table: Table, columns: Sequence[Column]) -> list[str]:
    return [
        re.sub(r"[^\d.,]", "", cell)
        for column in columns
        if is_text(column)
        for cell in sample_text(table, column, 400)
        if looks_like_number(cell)
    ]


def _proven_mark(cells: list[str]) -> str | None:
    """The decimal mark of most of the cells that allow only one."""
    votes = {mark: sum(_proves(cell, mark) for cell in cells) for mark in _THOUSANDS_MARK}
    if not any(votes.values()):
        return None
    return max(votes, key=lambda mark: votes[mark])


def _proves(cell: str, mark: str) -> bool:
    """Whether `mark` is the only decimal mark that a cell allows."""
    other = _THOUSANDS_MARK[mark]
    if cell.count(other) > 1:
        return True
    if cell.count(mark) != 1 or cell.rfind(mark) < cell.rfind(other):
        return False
    could_be_thousands = re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell)
    return not could_be_thousands


def price_mark(table: Table, columns: list[Column], others: list[Column]) -> str:
    mark = decimal_mark(table, columns, others)
    if mark is None:
        raise DataError(
            f"{table.source}: the mark in {sample_text(table, columns[0])[0]!r} could be a decimal "
            "or a thousands mark: set decimal (--decimal) to '.' or ','"
        )
    return mark


def parse_numbers(cells: pa.ChunkedArray, mark: str, suffixes: bool = True) -> tuple[Floats, Array]:
    """The cells' values, NaN where missing or unreadable, and which ones are unreadable.

    `suffixes` allows K, M and B, which after a price are more likely a slip.
    """
    if mark == "." or not _are_text(cells):
        try:
            return _floats(cells), np.zeros(len(cells), bool)
        except pa.ArrowException:
            pass
    # Prices repeat, so tidying each spelling once is much quicker than tidying every cell.
    encoded = pc.dictionary_encode(cells.cast(pa.string())).combine_chunks()
    trimmed = pc.utf8_lower(pc.utf8_trim_whitespace(encoded.dictionary))
    text = pc.replace_substring_regex(trimmed, f"(?i){_DECORATION}", "")
    text = pc.replace_substring(text, "\u2212", "-")
    group = _THOUSANDS_MARK[mark]
    digits = rf"(?:\d+|\d{{1,3}}(?:\{group}\d{{2,3}})*\{group}\d{{3}})"
    scale = r"e[-+]?\d+|[kmb]" if suffixes else r"e[-+]?\d+"
    shape = rf"^[-+]?(?:(?:{digits}(?:\{mark}\d*)?|\{mark}\d+)(?:{scale})?|inf|infinity)$"
    readable = pc.match_substring_regex(text, shape)
    bare = pc.replace_substring(text, group, "")
    bare = pc.replace_substring(bare, mark, ".")
    values = _floats(pc.if_else(readable, pc.utf8_rtrim(bare, "kmb"), None))
    for suffix, size in _SCALES.items():
        values[np.asarray(pc.ends_with(text, suffix))] *= size
    known = np.asarray(pc.or_(readable, pc.is_in(trimmed, pa.array(vendors.MISSING))))
    codes = np.asarray(encoded.indices)
    return values[codes], ~known[codes]


def _floats(cells: pa.ChunkedArray) -> Floats:
    return np.array(cells.cast(pa.float64(), safe=False), dtype=float)
