"""Opening whatever holds the prices: text, compressed text, Parquet, a workbook or a frame."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Protocol, TypeAlias

import charset_normalizer
import pandas as pd
import pyarrow as pa
import python_calamine
from pyarrow import parquet

from goldenv.errors import DataError
from goldenv.market.reading import table, vendors
from goldenv.market.reading.table import Table, check_size, frame_table, plain
from goldenv.market.reading.text import grid_table, holds_data, text_table


class FrameOrSeries(Protocol):
    """A pandas DataFrame or Series.

    Without pandas-stubs a type checker takes pandas' own classes to be anything at all, and would
    then accept any value as a source.
    """

    @property
    def index(self) -> object: ...

    def to_numpy(self) -> object: ...


Source: TypeAlias = str | os.PathLike[str] | FrameOrSeries
"""Where prices come from: the path of a file, a DataFrame or a Series."""
_UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,  # an encrypted archive
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
    python_calamine.CalamineError,
)


def open_table(source: Source, sheet: str | None = None) -> Table:
    """The cells of a source, before any is given a meaning."""
    if isinstance(source, pd.Series):
        return frame_table(source.to_frame("close"), str(source.name or "the Series"))
    if isinstance(source, pd.DataFrame):
        return frame_table(source, "the DataFrame")
    if not isinstance(source, str | os.PathLike):
        raise DataError(
            f"prices must be a path, a DataFrame or a Series, not {type(source).__name__}"
        )
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        check_size(path.name, size=path.stat().st_size)
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return _workbook(path, sheet)
        if suffix in (".parquet", ".pq"):
            check_size(path.name, parquet.read_metadata(path).num_rows)
            return frame_table(pd.read_parquet(path), path.name)
        return text_table(_as_utf8(_read(path), path.name), path.name)
    except _UNREADABLE as error:
        reason = error.strerror if isinstance(error, OSError) else None
        raise DataError(f"cannot read {path}: {reason or error}") from None


def _as_utf8(content: bytes, name: str) -> bytes:
    text = charset_normalizer.from_bytes(
        content, threshold=1.0, cp_isolation=vendors.ENCODINGS
    ).best()
    if text is None:
        raise DataError(f"{name} is not text; other kinds of file are known by their extension")
    return content if text.encoding == "utf_8" and not text.bom else text.output()  # spare a copy


def _read(path: Path) -> bytes:
    openers: dict[str, Callable[[Path], IO[bytes] | io.BufferedIOBase]] = {
        ".gz": gzip.GzipFile,
        ".bz2": bz2.BZ2File,
        ".xz": lzma.LZMAFile,
        ".zst": pa.input_stream,
        ".zip": _zip_member,
    }
    opener = openers.get(path.suffix.lower())
    with opener(path) if opener else path.open("rb") as file:
        content: bytes = file.read(table.MAX_BYTES + 1)
    check_size(path.name, size=len(content))
    return content


def _zip_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [file for file in archive.infolist() if not file.is_dir()]
        files = [file for file in files if "__MACOSX" not in file.filename]
        # HistData packs a status report beside the prices.
        files = [file for file in files if file.filename.lower().endswith(".csv")] or files
        if len(files) != 1:
            raise DataError(f"{path.name} holds {len(files)} files; unpack the one with the prices")
        check_size(path.name, size=files[0].file_size)
        return archive.open(files[0])


def _workbook(path: Path, sheet: str | None) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path.name, size=sum(part.file_size for part in archive.infolist()))
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if plain(name) == plain(sheet or vendors.SHEET)]
        if sheet is not None and not names:
            raise DataError(
                f"{path.name} has no sheet {sheet!r}: it has {', '.join(book.sheet_names)}"
            )
        grids = {name: _grid(book, name) for name in names or book.sheet_names}
    names = [name for name, grid in grids.items() if holds_data(grid)] or list(grids)[:1]
    if len(names) > 1:
        raise DataError(
            f"{path.name} has several sheets of prices: set sheet (--sheet) to one of "
            f"{', '.join(names)}"
        )
    [name] = names
    source = f"{path.name} ({name})" if len(book.sheet_names) > 1 else path.name
    return grid_table(grids[name], source)


def _grid(book: python_calamine.CalamineWorkbook, name: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell)
    if cell.is_integer() or "e" in text:
        return text.removesuffix(".0")
    _, _, decimals = text.partition(".")
    if len(decimals) == 3:  # a final 0 keeps 1.234 from looking like thousands
        return text + "0"
    return text
