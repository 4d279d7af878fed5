"""Opening whatever holds the prices: text, compressed text, Parquet, a workbook or a frame."""

import bz2
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeAlias

import charset_normalizer
import pandas as pd
import pyarrow as pa
import python_calamine
from pyarrow import parquet

from goldenv.errors import DataError
from goldenv.market.reading import table, vendors
from goldenv.market.reading.table import Table, check_size, frame_table, plain
from goldenv.market.reading.text import grid_table, holds_data, text_table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series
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
        raise DataError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _as_utf8(content: bytes, name: str) -> bytes:
    text = charset_normalizer.from_bytes(
        content, threshold=1.0, cp_isolation=vendors.ENCODINGS
    ).best()
    if text is None:
        raise DataError(f"{name} is not text; other kinds of file are known by their extension")
    return content if text.encoding == "utf_8" and not text.bom else text.output()  # spare a copy


def _read(path: Path) -> bytes:
    openers: dict[str, Callable[..., Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zst": lambda path, mode: pa.input_stream(path),
        ".zip": _zip_member,
    }
    with openers.get(path.suffix.lower(), open)(path, "rb") as file:
        content: bytes = file.read(table.MAX_BYTES + 1)
    check_size(path.name, size=len(content))
    return content


def _zip_member(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        files = [f for f in archive.infolist() if not f.is_dir() and "__MACOSX" not in f.filename]
        # HistData packs a status report beside the prices.
        files = [f for f in files if f.filename.lower().endswith(".csv")] or files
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
        grids = {
            name: [
                list(map(_cell_text, row))
                for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            ]
            for name in names or book.sheet_names
        }
    names = [name for name, grid in grids.items() if holds_data(grid)] or list(grids)[:1]
    if len(names) > 1:
        raise DataError(
            f"{path.name} has several sheets of prices: set sheet (--sheet) to one of "
            f"{', '.join(names)}"
        )
    return grid_table(
        grids[names[0]], f"{path.name} ({names[0]})" if len(book.sheet_names) > 1 else path.name
    )


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):  # a final 0 keeps 1.234 from looking like thousands
        text = repr(cell)
        return (
            text.removesuffix(".0")
            if cell.is_integer() or "e" in text
            else text + "0" * (text[-4:-3] == ".")
        )
    return str(cell)
