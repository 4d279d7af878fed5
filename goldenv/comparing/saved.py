"""`load_study`: the results that a study's folder holds, from any release."""

import json
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from goldenv.comparing.book import RESULTS
from goldenv.errors import DataError
from goldenv.learners.sweeping.summary import SweepSummary
from goldenv.study.findings import FORMAT, Standings
from goldenv.study.verdict import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class SavedStudy(Standings):
    """A study as its files keep it, from `load_study`. It has no prices and no policies."""

    returns: pd.DataFrame
    """Each policy's simple returns after costs."""
    details: dict[str, Any]
    """All of `results.json`."""


def load_study(folder: str | os.PathLike[str]) -> SavedStudy:
    """Open a saved study. No code in the folder is run.

    Args:
        folder: The `out` of `compare` or `goldenv run`, or an earlier study in its `history`.

    Returns:
        Its table, verdicts and returns.

    Example:
        >>> study = goldenv.compare(goldenv.simulate.random_walk(300), algos=[], out="book")
        >>> goldenv.load_study("book").returns.equals(study.returns)
        True
    """
    path = Path(folder)
    if not (path / RESULTS).is_file():
        raise DataError(f"{path} holds no finished study: it has no {RESULTS}")
    try:
        details = json.loads((path / RESULTS).read_bytes())
        is_newer = details["format"] > FORMAT
        study = None if is_newer else _read(path, details)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise DataError(f"the study in {path} is damaged ({error!s:.80})") from None
    if study is None:
        raise DataError(f"{path} is from a newer goldenv: upgrade to read it")
    return study


def _read(path: Path, details: dict[str, Any]) -> SavedStudy:
    table = pd.DataFrame(details["table"]).set_index("name")
    returns = pd.read_csv(path / "returns.csv", index_col=0, float_precision="round_trip")
    # The file's own header has names altered so that a spreadsheet will not run them.
    returns = returns.astype(float).set_axis(list(table.index), axis=1)
    returns.index = pd.DatetimeIndex(returns.index, name="time").as_unit("us")
    sweeps = details.get("sweeps", {})
    return SavedStudy(
        table=table,
        verdicts={name: _verdict(plain) for name, plain in details["verdicts"].items()},
        folds=pd.DataFrame(details["folds"]).apply(pd.to_datetime),
        trials=details["trials"],
        returns=returns,
        sweeps={name: SweepSummary.from_dict(plain) for name, plain in sweeps.items()},
        details=details,
    )


def _verdict(plain: dict[str, Any]) -> Verdict:
    known = {field.name: plain[field.name] for field in fields(Verdict) if field.name in plain}
    known["lead_interval"] = tuple(plain["lead_interval"])
    return Verdict(**known)
