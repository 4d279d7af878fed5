"""Keeping a policy of the user's own making, for which no safer format can exist."""

import contextlib
import io
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from goldenv.files import write_atomically
from goldenv.user_code.ownership import is_users

SUFFIX = ".pickle"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> tuple[bool, str] | None:
        """Code names its source file, and a study's folder must not hold this machine's paths."""
        if not (isinstance(value, str) and value.endswith(".py") and Path(value).is_absolute()):
            return None
        is_installed = Path(value).is_relative_to(sys.prefix)
        try:
            return is_installed, os.path.relpath(value, sys.prefix if is_installed else None)
        except ValueError:  # on another drive
            return False, Path(value).name

    def reducer_override(self, value: object) -> Any:
        """A class that can be imported goes by name, since loading a copy would rewrite it."""
        if isinstance(value, type) and value.__module__ != "__main__":
            module = sys.modules.get(value.__module__)
            if getattr(module, value.__qualname__, None) is value:
                return NotImplemented
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, source: tuple[bool, str]) -> str:
        is_installed, relative = source
        return str(Path(sys.prefix if is_installed else "", relative).absolute())


def dumps(policy: object) -> bytes:
    """A policy as it is now, with whatever it keeps in the user's modules if that can be copied."""
    named = {*cloudpickle.list_registry_pickle_by_value(), "__main__"}
    own = [
        module
        for name, module in list(sys.modules.items())
        if str(getattr(module, "__dict__", {}).get("__file__")).endswith(".py")
        and name == module.__name__
        and name not in named
        and is_users(module)
    ]
    with contextlib.suppress(pickle.PicklingError, TypeError), contextlib.ExitStack() as undo:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return _dumps(policy)
    return _dumps(policy)


def loads(content: bytes) -> Any:
    """Undo `dumps`."""
    return _Unpickler(io.BytesIO(content)).load()


def save(policy: object, path: Path) -> None:
    """Write a policy, unless it holds something that cannot be, such as a connection."""
    try:
        content = _dumps(policy)
    except (pickle.PicklingError, TypeError):
        return  # it is fitted again when the run resumes
    write_atomically(f"{path}{SUFFIX}", content)


def load(path: Path) -> object | None:
    """The policy; None if it is missing, damaged, or needs code that has gone."""
    try:
        policy: object = loads(Path(f"{path}{SUFFIX}").read_bytes())
    except Exception:
        return None
    return policy


def _dumps(policy: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(policy)
    return file.getvalue()
