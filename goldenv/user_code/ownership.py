"""Telling the user's own code from Python's, an installed library's and goldenv's."""

import os
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

from goldenv import baselines

_LIBRARY_FOLDERS = (
    "<frozen",
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    sysconfig.get_path("platlib"),
    f"{Path(__file__).parents[1]}{os.sep}",
    *baselines.__path__,  # in a checkout, it lies outside goldenv's folder
)


def is_library_file(file: str) -> bool:
    """Whether a file of source code is anyone's but the user's."""
    return file.startswith(_LIBRARY_FOLDERS)


def is_users(thing: type | ModuleType) -> bool:
    """Whether a class or a module is the user's own, and not an installed library's."""
    name = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
    if name == "__main__":
        return True
    package = name.partition(".")[0]
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(package)
    # Not getattr(module, "__file__"), which could make a lazy module import something.
    file = getattr(module, "__dict__", {}).get("__file__")
    if file:
        return package != "goldenv" and not is_library_file(str(file))
    return package not in sys.stdlib_module_names
