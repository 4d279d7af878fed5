"""A study's folder as a lab book: whose prices it is for, and all that has been tried in it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from goldenv.errors import SettingError
from goldenv.files import PARTIAL, write_atomically
from goldenv.market.market import Market
from goldenv.study import identity, shelf

FORMAT = 2
MANIFEST = "goldenv-run.json"
RESULTS = "results.json"
OUTPUTS = ("report.html", "returns.csv", "table.tex", "settings.toml", RESULTS)
"""The latest study's files. `RESULTS` is written last, and marks them as whole."""
HISTORY = "history"
OURS = (*OUTPUTS, shelf.FOLDER, HISTORY, MANIFEST)


@dataclass
class Book:
    """What `MANIFEST` holds. It names no path, so the folder can be moved."""

    folder: Path
    bars: int = 0
    """How many bars of history its longest study had."""
    prices: str = ""
    """A digest of them."""
    first_tests: dict[str, str] = field(default_factory=dict)
    """For each way of cutting folds on fixed dates, the date at which the first began."""
    trials: dict[str, int] = field(default_factory=dict)
    """For each candidate that has been scored here, by id, the trials that it made."""
    run: str = ""
    """The id of the study that `OUTPUTS` are from."""

    @classmethod
    def open(cls, out: str | os.PathLike[str], market: Market) -> Self:
        """The book in a folder, or a new one; refused if the folder is not for these prices."""
        folder = Path(out)
        if folder.exists() and not folder.is_dir():
            raise SettingError(f"{folder} is a file: choose a folder for out (--out)")
        manifest = manifest_of(folder)
        if not manifest:
            if present := [name for name in OURS if os.path.lexists(folder / name)]:
                raise _refusal(folder, f"your own {present[0]}")
            return cls(folder)
        if manifest.pop("format", None) != FORMAT:
            raise _refusal(folder, "a run of another release, with other data, settings or code")
        book = cls(folder, **manifest)
        if book.bars > len(market.whole):
            raise _refusal(folder, "a study of other data, or of more bars than these")
        if book.prices != _prices(market, book.bars):
            raise _refusal(folder, "a study of other data")
        return book

    def claim(self, market: Market) -> None:
        """Mark the folder as that of these prices, and clear what a killed run left half done."""
        self.bars = len(market.whole)
        self.prices = _prices(market, self.bars)
        self.write()
        for leftover in self.folder.rglob(f".*{PARTIAL}"):
            leftover.unlink(missing_ok=True)

    def first_test(self, cut: str) -> pd.Timestamp | None:
        return pd.Timestamp(self.first_tests[cut]) if cut in self.first_tests else None

    def turn_page(self, run: str, trials: dict[str, int]) -> None:
        """Count a study's trials, and move any other study's files into the history."""
        present = [name for name in OUTPUTS if (self.folder / name).exists()]
        if run != self.run and present:
            earlier = self.folder.glob(f"{HISTORY}/*")
            page = self.folder / HISTORY / f"{len(list(earlier)) + 1:03}-{self.run[:8]}"
            page.mkdir(parents=True, exist_ok=True)
            for name in present:
                (self.folder / name).rename(page / name)
        self.run = run
        self.trials |= trials
        self.write()

    def write(self) -> None:
        content = {name: value for name, value in vars(self).items() if name != "folder"}
        write_atomically(self.folder / MANIFEST, json.dumps({"format": FORMAT} | content, indent=2))


def manifest_of(folder: Path) -> dict[str, Any]:
    """What a folder's manifest says; nothing if it has none."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}


def _prices(market: Market, bars: int) -> str:
    """The last bar is left out, since it may not have finished, and a later file may mend it."""
    whole = market.whole
    return identity.digest([whole.times[: bars - 1], whole.close[: bars - 1]])


def _refusal(folder: Path, contents: str) -> SettingError:
    return SettingError(f"{folder} holds {contents}: choose another folder for out (--out)")
