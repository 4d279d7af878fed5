"""Printing results as text and tables, or as one JSON document."""

import json
import shutil
import sys
import textwrap
from collections.abc import Container, Mapping
from typing import TYPE_CHECKING

from goldenv.files import plain_json

if TYPE_CHECKING:
    from goldenv.report.tables import Table

WIDEST_TEXT = 100
WIDEST_TABLE = 400
"""Wide enough never to cut a number short."""


class Output:
    """A command gives both forms of its result, and only the one that was asked for is printed."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._stream = sys.stdout

    def document(self, content: Mapping[str, object]) -> None:
        """The result for programs."""
        if self._as_json:
            print(json.dumps(plain_json(content), indent=2), file=self._stream)

    def note(self, line: str) -> None:
        """A line for people, which must not join the JSON document."""
        if self._as_json:
            print(line, file=sys.stderr)
        self.text(line)
        self._stream.flush()

    def text(self, *paragraphs: str) -> None:
        """Paragraphs for people, wrapped on a terminal."""
        if self._as_json:
            return
        for paragraph in paragraphs:
            self._write(self._wrapped(paragraph))

    def table(self, table: "Table", marked: Container[str] = ()) -> None:
        """A table for people. The rows whose names are `marked` stand out."""
        if self._as_json:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Table as RichTable

        shown = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        shown.add_column(table.header[0], justify="left")
        for heading in table.header[1:]:
            shown.add_column(heading, justify="right")
        for name, *cells in table.rows:
            shown.add_row(name, *cells, style="bold cyan" if name in marked else None)
        # Names are users' text, not markup.
        console = Console(
            file=self._stream, width=WIDEST_TABLE, markup=False, emoji=False, highlight=False
        )
        with console.capture() as captured:
            console.print(shown)
        self._write(f"\n{captured.get()}")

    def _wrapped(self, paragraph: str) -> str:
        width = min(WIDEST_TEXT, shutil.get_terminal_size().columns)
        if not self._stream.isatty() or len(paragraph) <= width:
            return paragraph
        return textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)

    def _write(self, text: str) -> None:
        encoding = self._stream.encoding or "utf-8"  # a Windows pipe cannot hold every name
        printable = text.encode(encoding, "replace").decode(encoding)
        print(printable, file=self._stream)
