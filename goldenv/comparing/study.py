"""A finished study, and the files that it writes."""

import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import tomli_w
from pyarrow import csv

from goldenv.comparing.book import RESULTS, Book
from goldenv.errors import SettingError
from goldenv.files import write_atomically
from goldenv.report.pages import study_page
from goldenv.study.findings import Findings


@dataclass(frozen=True, eq=False, repr=False)
class Study(Findings):
    """What `compare` returns: a ranking, verdicts and records, which can be saved.

    Example:
        >>> study = goldenv.compare(goldenv.simulate.random_walk(300), algos=[])
        >>> (study.save("my-study") / "report.html").exists()
        True
    """

    folder: Path | None
    """The `out` that `compare` was given."""

    def save(self, folder: str | os.PathLike[str] | None = None) -> Path:
        """Write `report.html`, `results.json`, `returns.csv`, `table.tex` and `settings.toml`.

        The files of an earlier study in that folder move to its `history`.

        Args:
            folder: Where to. The default is the `out` that `compare` was given.

        Returns:
            The folder.
        """
        out = self.folder if folder is None else folder
        if out is None:
            raise SettingError("save needs a folder, since compare was not given one")
        book = Book.open(out, self.market)
        uncounted = book.trials.keys() - self.setup["candidates"].keys()
        is_own = self.folder is not None and book.folder.resolve() == self.folder.resolve()
        if uncounted and not is_own:
            raise SettingError(
                f"{book.folder} has seen other candidates ({len(uncounted)}), which these "
                "verdicts do not allow for: pass it to compare as out, or choose another folder"
            )
        book.claim(self.market)
        book.turn_page(self.setup["id"], self.setup["candidates"])
        home = book.folder
        if not (home / "settings.toml").exists():  # once there, it is the user's to edit
            settings = tomli_w.dumps(_without_none(self.setup["settings"]))
            write_atomically(home / "settings.toml", settings)
        write_atomically(home / "returns.csv", returns_csv(self.returns))
        write_atomically(home / "table.tex", self.paper_table())
        write_atomically(home / "report.html", study_page(self))
        # Written last, since it marks the run as finished.
        write_atomically(home / RESULTS, json.dumps(self.to_dict(), indent=2))
        return home


def returns_csv(returns: pd.DataFrame) -> bytes:
    times = returns.index.to_numpy()
    for unit in ("D", "s", "us"):  # the coarsest that loses nothing
        stamps = times.astype(f"datetime64[{unit}]")
        if (stamps == times).all():
            break
    names = ["time_" if "time" in returns else "time", *map(_as_text, returns)]
    columns = [pa.array(stamps), *(returns[name].to_numpy() for name in returns)]
    file = io.BytesIO()
    csv.write_csv(pa.table(columns, names), file)
    return file.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) or name[:1] in "\t\r" else name


def _without_none(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        k: _without_none(v) if isinstance(v, dict) else v
        for k, v in settings.items()
        if v is not None
    }
