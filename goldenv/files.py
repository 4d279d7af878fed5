"""Writing results: as strict JSON, and so that a crash or a full disk never leaves half a file."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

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


def plain_json(value: Any) -> Any:
    """`value` as strict JSON holds it: no NaN, no infinity and no NumPy or pandas types."""

    def other(thing: Any) -> Any:
        return (
            thing.tolist() if hasattr(thing, "tolist") else getattr(thing, "__name__", str(thing))
        )

    return json.loads(json.dumps(value, default=other), parse_constant=lambda _: None)
