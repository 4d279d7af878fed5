"""Users' functions: their names, and where they failed."""

import sysconfig
import traceback
from pathlib import Path
from typing import Any

from goldenv import baselines
from goldenv.errors import PolicyError
from goldenv.market import clock

_LIBRARIES = (
    "<frozen",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    str(Path(__file__).parents[1]),
    *baselines.__path__,
)


def name_of(thing: object) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__)).strip("<>")


def failure(what: str, error: Exception, time: Any = None) -> PolicyError:
    """An error that names the user's file and line, and the bar."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [
        f
        for f in frames
        if not f.filename.startswith(_LIBRARIES) and not f.filename.endswith((".pyx", ".pxi"))
    ]
    place = f" in {ours[-1].filename}, line {ours[-1].lineno}" if ours else ""
    bar = "" if time is None else f" at {clock.show(time)}"
    return PolicyError(f"{what} failed{bar}{place}: {type(error).__name__}: {error}")
