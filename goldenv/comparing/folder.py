"""A study's folder: whose it is, and the finished tasks in it."""

import json
import os
from pathlib import Path

from goldenv.errors import SettingError
from goldenv.files import PARTIAL, write_atomically

FORMAT = 2
MANIFEST = "goldenv-run.json"
RESULTS = "results.json"
OUTPUTS = ("report.html", "returns.csv", "settings.toml", "agents", RESULTS)


def claim(out: str | os.PathLike[str], training: str, run: str) -> Path:
    """The folder for a run, refused if writing there would replace anything but its own files.

    `training` identifies what the agents depend on, and `run` what the results depend on. An
    unfinished folder is resumed if its agents would be the same. `{id}` in `out` stands for `run`.
    """
    folder = Path(str(out).replace("{id}", run[:8]))
    if folder.exists() and not folder.is_dir():
        raise SettingError(f"{folder} is a file: choose a folder for out (--out)")
    owner = owner_of(folder)
    identity = {"format": FORMAT, "training": training, "run": run}
    present = [name for name in (*OUTPUTS, MANIFEST) if os.path.lexists(folder / name)]
    resumable = owner.get("training") == training and RESULTS not in present
    if owner != identity and present and not resumable:
        whose = "a run with other data, settings or code" if owner else f"your own {present[0]}"
        raise SettingError(f"{folder} holds {whose}: choose another folder for out (--out)")
    write_atomically(folder / MANIFEST, json.dumps(identity))
    for leftover in (*folder.glob(f".*{PARTIAL}"), *folder.glob(f"agents/.*{PARTIAL}")):
        leftover.unlink(missing_ok=True)
    return folder


def owner_of(folder: Path) -> dict[str, object]:
    """What the folder's manifest says; nothing if it has none."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}
