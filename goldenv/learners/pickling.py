"""Keeping a policy of the user's own making, for which no safer format can exist."""

import io
import os
import pickle
from pathlib import Path

import cloudpickle

from goldenv.files import write_atomically

SUFFIX = ".pickle"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> str | None:
        """Code names its source file, and a study's folder must not hold this machine's paths."""
        if isinstance(value, str) and value.endswith(".py") and Path(value).is_absolute():
            try:
                return os.path.relpath(value)
            except ValueError:  # on another drive
                return Path(value).name
        return None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, relative: str) -> str:
        return str(Path(relative).resolve())


def save(policy: object, path: Path) -> None:
    """Write a policy, unless it holds something that cannot be, such as a connection."""
    file = io.BytesIO()
    try:
        _Pickler(file).dump(policy)
    except (pickle.PicklingError, TypeError):
        return  # it is fitted again when the run resumes
    write_atomically(f"{path}{SUFFIX}", file.getvalue())


def load(path: Path) -> object | None:
    """The policy; None if it is missing, damaged, or needs code that has gone."""
    try:
        with Path(f"{path}{SUFFIX}").open("rb") as file:
            policy: object = _Unpickler(file).load()
    except Exception:
        return None
    return policy
