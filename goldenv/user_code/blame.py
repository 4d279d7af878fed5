"""Users' functions: their names, and where they failed."""

import traceback

from goldenv.errors import PolicyError
from goldenv.market import clock
from goldenv.user_code.ownership import is_library_file

_CYTHON_FILES = (".pyx", ".pxi")
"""Tracebacks give these relative paths, so their folders do not show that they are libraries'."""


def name_of(thing: object) -> str:
    """The name of a function or a class, or else of the object's class."""
    name = getattr(thing, "__name__", type(thing).__name__)
    return str(name).strip("<>")  # as in <lambda>


def failure(what: str, error: Exception, time: clock.Time | None = None) -> PolicyError:
    """Make an error that names the user's file and line, and the bar.

    Args:
        what: What was being done, such as "policy momentum".
        error: What the user's code raised.
        time: The time of the bar, if there is one.

    Returns:
        The error to raise.
    """
    bar = "" if time is None else f" at {clock.show(time)}"
    frame = _last_users_frame(error)
    place = "" if frame is None else f" in {frame.filename}, line {frame.lineno}"
    return PolicyError(f"{what} failed{bar}{place}: {type(error).__name__}: {error}")


def _last_users_frame(error: Exception) -> traceback.FrameSummary | None:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not is_library_file(frame.filename) and not frame.filename.endswith(_CYTHON_FILES):
            return frame
    return None
