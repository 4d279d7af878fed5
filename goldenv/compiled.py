"""numba compilation with a disk cache that cannot go stale."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable, Iterator
from enum import Enum, EnumType
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function on first use."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Compile a small function, which allocates nothing, into each of its callers."""
    return _compile(function, forceinline=True, _nrt=False)


def hot(function: Function) -> Function:
    """Compile a loop that allocates nothing, so that it need not count references to arrays.

    `_nrt` is not public, so pyproject.toml caps numba's version. Without it, the vector
    environment ran at 8 million steps a second in place of 30.
    """
    return _compile(function, _nrt=False)


def reordered(function: Function) -> Function:
    """Compile a function whose sums may be taken in any order, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract"})


def entry_point(function: Function, *arguments: object) -> Function:
    """The machine code for these arguments' types, without the type checks of a normal call.

    The checks cost more than a ledger step. Callers must keep to exactly the same types.
    """
    signature = tuple(numba.typeof(argument) for argument in arguments)
    return cast(Function, cast(Any, function).compile(signature))


def _compile(function: Function, **options: object) -> Function:
    # numba notices edits to a function's own file only, yet builds in the functions and constants
    # of others. The name is part of its cache key, so the name carries a digest of those.
    digest = hashlib.sha256(json.dumps(options, default=sorted).encode())  # sets have no order
    for part in _ingredients(function.__globals__, {function.__module__}):
        digest.update(part)
    function.__qualname__ += "_" + digest.hexdigest()[:8]
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy", **options))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(function, error_model="numpy", **options))


def _ingredients(namespace: dict[str, Any], seen: set[str]) -> Iterator[bytes]:
    """All that compiled code could take from a module, and from those that it draws on in turn."""
    package = namespace["__name__"].partition(".")[0]
    for name, value in list(namespace.items()):
        if name.startswith("__"):
            continue
        if (constant := _constant(value)) is not None:
            yield f"{name}={constant}".encode()
        module = sys.modules.get(value.__module__) if is_jitted(value) else value
        if not isinstance(module, ModuleType) or module.__name__ in seen:
            continue
        # What a package holds depends on what has been imported so far.
        if module.__name__.partition(".")[0] == package and not hasattr(module, "__path__"):
            seen.add(module.__name__)
            yield Path(inspect.getfile(module)).read_bytes()
            yield from _ingredients(vars(module), seen)


def _constant(value: object) -> str | None:
    """A value that numba can build in, as text that is the same in every process; else None."""
    if isinstance(value, Number | str | bytes | Enum | np.generic | np.dtype):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype!r} {value.shape} {value.tobytes().hex()}"
    if isinstance(value, EnumType):
        return repr(dict(value.__members__))
    if isinstance(value, tuple):
        return repr([getattr(value, "_fields", ()), *map(_constant, value)])
    if isinstance(value, type) and issubclass(value, tuple):
        return repr(getattr(value, "_fields", ()))
    return None


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Says once what the wait is for."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].__module__.startswith("goldenv."):
            self.said = True
            print("goldenv: compiling its numerical loops; later runs reuse them", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
