"""Writing a study's files."""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import tomli_w
from pyarrow import csv

from goldenv.comparing import folder
from goldenv.errors import SettingError
from goldenv.files import write_atomically
from goldenv.report.pages import study_page


def save_study(study: Any, out: str | Path | None = None) -> Path:
    out = study.folder if out is None else out
    if out is None:
        raise SettingError("save needs a folder, since compare was not given one")
    home = folder.claim(out, study.setup["training_id"], study.setup["id"])
    if not (home / "settings.toml").exists():  # once there, it is the user's to edit
        write_atomically(
            home / "settings.toml", tomli_w.dumps(_without_none(study.setup["settings"]))
        )
    write_atomically(home / "returns.csv", returns_csv(study.returns))
    write_atomically(home / "report.html", study_page(study))
    write_atomically(
        home / folder.RESULTS, json.dumps(study.to_dict(), indent=2)
    )  # last: it marks the end
    return home


def returns_csv(returns: pd.DataFrame) -> bytes:
    times = returns.index.to_numpy()
    unit = next(
        unit for unit in ("D", "s", "us") if (times.astype(f"datetime64[{unit}]") == times).all()
    )
    columns = [
        pa.array(times.astype(f"datetime64[{unit}]")),
        *(returns[name].to_numpy() for name in returns),
    ]
    file = io.BytesIO()
    csv.write_csv(
        pa.table(columns, ["time" + "_" * ("time" in returns), *map(_as_text, returns)]), file
    )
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
