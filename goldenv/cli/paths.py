"""The files that settings name: found from where they were typed, and saved without the machine."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from goldenv.cli.options import Values

_NOT_INPUTS = ("out", "cluster", "tensorboard", "price", "sheet")


def absolute(settings: Values, folder: Path) -> Values:
    """Each `FILE` or `FILE:NAME` as a full path, if it can be found from `folder`."""

    def find(text: str) -> str:
        # The settings of a folder that has moved name files beside where it used to be.
        beside = Path(*(part for part in Path(text).parts if part != ".."))
        for place in (folder / text, beside) if text.startswith("..") else (folder / text,):
            if _names_file(str(place)):
                return str(place.resolve())
        return text

    return _each_text(settings, find)


def relative(settings: Values, folder: Path) -> Values:
    """Undo `absolute`, for settings that are to be saved in `folder`."""

    def shorten(text: str) -> str:
        is_path = Path(text).is_absolute() and _names_file(text)
        return Path(os.path.relpath(text, folder.resolve())).as_posix() if is_path else text

    return _each_text(settings, shorten)


def _names_file(text: str) -> bool:
    return Path(text).is_file() or Path(text.rpartition(":")[0]).is_file()


def _each_text(settings: Values, change: Callable[[str], str]) -> Values:
    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return _each_text(value, change)
        if isinstance(value, list):
            return [changed(item) for item in value]
        return change(value) if isinstance(value, str) and "." in value else value

    return {
        name: value if name in _NOT_INPUTS else changed(value) for name, value in settings.items()
    }
