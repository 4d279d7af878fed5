"""Writing results: as strict JSON, and so that a crash or a full disk never leaves half a file."""

import json
import os
import re
import uuid
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

PARTIAL = ".goldenv-partial"


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Replace `path` with `content` in one step, or leave it as it was."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def plain_json(value: object) -> Any:
    """`value` as strict JSON holds it: no NaN, no infinity and no NumPy or pandas types.

    As with `json.loads`, only the caller knows the shape of the result.
    """
    text = json.dumps(value, default=_encodable)
    return json.loads(text, parse_constant=lambda _: None)


@runtime_checkable
class _ArrayOrScalar(Protocol):
    def tolist(self) -> object: ...


def _encodable(value: object) -> object:
    """NumPy's and pandas' values as Python's, a function or class by name, and the rest as text."""
    if isinstance(value, _ArrayOrScalar):
        return value.tolist()
    return getattr(value, "__name__", str(value))


def safe_name(name: str) -> str:
    """A user's name for something, as a name that any file system takes."""
    return re.sub(r"[^\w-]", "_", name)[:50]
