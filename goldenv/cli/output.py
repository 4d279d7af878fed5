"""Printing results as text and tables, or as one JSON document."""

import json
import shutil
import sys
import textwrap
from typing import Any

from goldenv.files import plain_json


class Output:
    def __init__(self, as_json: bool) -> None:
        self._as_json, self._stream = as_json, sys.stdout

    def document(self, content: dict[str, Any]) -> None:
        if self._as_json:
            print(json.dumps(plain_json(content), indent=2), file=self._stream)

    def note(self, line: str) -> None:
        """A line for people, which must not join the JSON document."""
        if self._as_json:
            print(line, file=sys.stderr)
        self.text(line)
        self._stream.flush()

    def text(self, *paragraphs: str) -> None:
        width = min(100, shutil.get_terminal_size().columns)
        for paragraph in () if self._as_json else paragraphs:
            wraps = self._stream.isatty() and len(paragraph) > width
            self._write(
                textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)
                if wraps
                else paragraph
            )

    def table(self, table: Any, marked: Any = ()) -> None:
        if self._as_json:
            return
        from rich import box
        from rich.console import Console
        from rich.table import Table

        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, heading in enumerate(table.header):
            shown.add_column(heading, justify="right" if place else "left")
        for row in table.rows:
            shown.add_row(*row, style="bold cyan" if row[0] in marked else None)
        # Wide enough never to cut a number short. Names are users' text, not markup.
        console = Console(file=self._stream, width=400, markup=False, emoji=False, highlight=False)
        with console.capture() as captured:
            console.print(shown)
        self._write(f"\n{captured.get()}")

    def _write(self, text: str) -> None:
        encoding = self._stream.encoding or "utf-8"  # a Windows pipe cannot hold every name
        print(text.encode(encoding, "replace").decode(encoding), file=self._stream)
