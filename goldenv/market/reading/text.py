"""Finding the table in delimited text or on a sheet: its separator, header and first row."""

import csv
import re
from collections.abc import Sequence
from statistics import mode

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from goldenv.arrays import Array
from goldenv.errors import DataError
from goldenv.market.reading import vendors
from goldenv.market.reading.dates import looks_like_time
from goldenv.market.reading.numbers import looks_like_number
from goldenv.market.reading.table import Column, Table, check_size, plain

Row = Sequence[str]
SEPARATORS = "\t;|, "
SAMPLE_ROWS = 400


def text_table(text: bytes, source: str) -> Table:
    """The table in UTF-8 text."""
    lines = [line.decode(errors="ignore") for line in text[:500_000].splitlines()[:SAMPLE_ROWS]]
    if not any(line.strip() for line in lines):
        raise DataError(f"{source} is empty")
    if re.search(r"<(!doctype|html|head|body|\?xml)\b", " ".join(lines[:5]), re.IGNORECASE):
        raise DataError(f"{source} is a web page, not prices: the download probably failed")
    check_size(source, text.count(b"\n"))
    splits = {mark: [_split(line, mark) for line in lines] for mark in SEPARATORS}
    separator = max(splits, key=lambda mark: sum(map(_is_data, splits[mark])))
    sample = splits[separator]
    first = _first_row(sample, source)
    headers = _headers(sample[:first])
    data_width = mode(len(row) for row in sample[first:] if _is_data(row))
    width = max([data_width, *map(len, headers)])
    padding = "  |^ " if separator == " " else f'[{separator}] +"|^ +"'
    if re.search(padding, "\n".join(lines[first:]), re.MULTILINE):
        text = re.sub(rb"(?m)(^|[%b]) +" % separator.encode(), rb"\1", text)  # Arrow keeps padding
    cells, rows = _parse(text, source, separator=separator, first=first, width=width)
    table = Table(source, _columns(headers, cells), rows, separator)
    _check_header_fits(table, sample[first:])
    return table


def grid_table(grid: Sequence[Row], source: str) -> Table:
    """The table on a sheet of text cells."""
    first = _first_row(grid[:SAMPLE_ROWS], source)
    cells = [pa.chunked_array([column], pa.string()) for column in zip(*grid[first:], strict=True)]
    columns = _columns(_headers(grid[:first]), cells)
    return Table(source, columns, rows=np.arange(first, len(grid)) + 1)


def holds_data(grid: Sequence[Row]) -> bool:
    return sum(map(_is_data, grid[:SAMPLE_ROWS])) > 1


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _is_data(row: Row) -> bool:
    """Whether a row has a time and, apart from it, a number."""
    time = next((index for index, cell in enumerate(row) if looks_like_time(cell)), None)
    return time is not None and any(map(looks_like_number, [*row[:time], *row[time + 1 :]]))


def _is_text(row: Row) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return bool(filled) and not any(looks_like_time(c) or looks_like_number(c) for c in filled)


def _first_row(sample: Sequence[Row], source: str) -> int:
    """The row after the header, so that a fault in the first prices is seen and not skipped."""
    data = [index for index, row in enumerate(sample) if _is_data(row)]
    if not data:
        start = next((",".join(row)[:60] for row in sample if any(row)), "")
        raise DataError(f"{source} has no rows with a date and a price; it begins {start!r}")
    width = mode(len(sample[index]) for index in data)
    first = next(index for index in data if len(sample[index]) >= min(width, 3))
    above = [index for index in range(first) if _is_text(sample[index])]
    return above[-1] + 1 if above else 0


def _headers(above: Sequence[Row]) -> list[list[str]]:
    """The header among the rows above the data: not a title, and not a row of units below it."""
    rows = [[cell.strip() for cell in row] for row in above if _is_text(row)]
    wide = [row for row in rows if any(row[1:])][-3:]
    if any(cell.lower() in vendors.TICKER_ROWS for row in wide for cell in row):
        return [row for row in wide if sum(map(bool, row)) > 1][-2:]

    def merit(row: Row) -> tuple[bool, int]:
        names_time = any(plain(cell) in vendors.NAMES["time"] for cell in row)
        different_names = len(set(row[1:]) - {""})
        return names_time, different_names

    fullest = max((sum(map(bool, row[1:])) for row in wide), default=0)
    full = [row for row in wide if 2 * sum(map(bool, row[1:])) > fullest]
    return [max(reversed(full), key=merit)] if full else []


def _parse(
    text: bytes, source: str, *, separator: str, first: int, width: int
) -> tuple[list[pa.ChunkedArray], Array]:
    """Every cell as text, and the line of each row. Short rows are padded."""
    uneven: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number] = _split(row.text, separator)
        return "skip"

    names = [str(index) for index in range(width)]
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=1 << 24, skip_rows=first, column_names=names
            ),
            arrow_csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, invalid_row_handler=keep
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid as error:
        raise DataError(f"{source} is not a readable table: {str(error)[:100]!r}") from None
    lines = np.arange(len(parsed) + len(uneven)) + first + 1
    if not uneven:
        return parsed.columns, lines
    data = {line: row for line, row in uneven.items() if _is_data(row)}
    for line, row in uneven.items():
        cut_short = list(data) == [line] == [lines[-1]] and len(row) < width
        unclosed_quote = any("\n" in cell for cell in row)
        too_long = line in data and any(map(str.strip, row[width:]))
        if cut_short or unclosed_quote or too_long:
            raise DataError(
                f"{source}, row {line}: {separator.join(row)[:60]!r} has {len(row)} cells "
                f"where the others have {width}"
            )
    padded = [(row + [""] * width)[:width] for row in uneven.values()]
    extra = pa.table([list(column) for column in zip(*padded, strict=True)], names)
    uneven_lines = np.array(list(uneven))
    even_lines = np.delete(lines, uneven_lines - lines[0])
    order = np.append(even_lines, uneven_lines).argsort()
    return pa.concat_tables([parsed, extra]).take(order).columns, lines


def _columns(headers: Sequence[Row], cells: list[pa.ChunkedArray]) -> list[Column]:
    columns = []
    for index, column in enumerate(cells):
        labels = tuple(row[index] for row in headers if index < len(row) and row[index])
        columns.append(Column(labels, column, number=index + 1))
    return columns


def _check_header_fits(table: Table, sample: Sequence[Row]) -> None:
    """Unquoted commas inside numbers shift every later cell, and must not be read as prices."""
    named = max((column.number for column in table.columns if column.labels), default=0)
    if named < 2:
        return
    for index, row in enumerate(sample):
        if _is_data(row) and any(map(looks_like_number, row[named:])):
            raise DataError(
                f"{table.source}, row {table.rows[index]}: {table.separator.join(row)[:60]!r} "
                f"has more cells than the header's {named}; quote numbers that hold the separator"
            )
