"""A table as it was found, before its cells mean anything."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NoReturn, SupportsInt

import pandas as pd
import pyarrow as pa

from goldenv.arrays import Array
from goldenv.errors import DataError

MAX_ROWS = 10_000_000
MAX_BYTES = 800_000_000


@dataclass(frozen=True)
class Column:
    labels: tuple[str, ...]
    """Its header cells from top to bottom; none in a file with no header."""
    cells: pa.ChunkedArray
    """Text, numbers or times."""
    number: int
    """Its place in the table, from 1."""

    @property
    def name(self) -> str:
        return " ".join(self.labels) or f"column {self.number}"


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[Column]
    rows: Array
    """Each row's number as the user would count it."""
    separator: str = ""

    def refuse(self, column: Column, index: SupportsInt, problem: str) -> NoReturn:
        value = str(column.cells[int(index)].as_py())[:60]
        raise DataError(
            f"{self.source}, row {self.rows[int(index)]}, {column.name}: {value!r} {problem}"
        )


def plain(label: str) -> str:
    """A label as lower-case words without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", label.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W_]+", unaccented))


def check_size(source: str, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS or size > MAX_BYTES:
        raise DataError(
            f"{source} is too large: the limit is {MAX_ROWS:,} rows and "
            f"{MAX_BYTES // 10**6} MB uncompressed"
        )


def frame_table(frame: pd.DataFrame, source: str) -> Table:
    """A DataFrame, with its index as the first columns unless it only counts rows."""
    check_size(source, len(frame))
    parts = list(frame.items())
    if not isinstance(frame.index, pd.RangeIndex):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        parts = [(level.name or "index", level) for level in levels] + parts
    columns = []
    for number, (label, values) in enumerate(parts, 1):
        if isinstance(values.dtype, pd.PeriodDtype):
            values = pd.PeriodIndex(values).to_timestamp()
        elif values.dtype.kind not in "Miuf":
            values = values.astype("string").fillna("")
        labels = label if isinstance(label, tuple) else (label,)
        named = tuple(part for part in labels if isinstance(part, str) and part)
        cells = pa.table({"cells": pa.array(values)})["cells"]  # chunked, whatever pandas held
        columns.append(Column(named, cells, number))
    return Table(source, columns, pd.RangeIndex(1, len(frame) + 1).to_numpy())
