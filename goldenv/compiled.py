"""numba compilation with a disk cache that cannot go stale, and the array types it works on."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Record = Any  # one row of a structured array; compiled code reads its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function on first use."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Compile a small function, which allocates nothing, into each of its callers."""
    return _compile(function, forceinline=True, _nrt=False)


def hot(function: Function) -> Function:
    """Compile a loop that allocates nothing, so that it need not count references to arrays."""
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
    # numba notices edits to a function's own file only. The name is part of its cache key, so
    # the name carries a digest of the compiled functions that the module imports.
    digest = hashlib.sha256(repr(options).encode())
    for value in list(function.__globals__.values()):
        if is_jitted(value) and value.__module__ != function.__module__:
            digest.update(value.py_func.__qualname__.encode())
            digest.update(Path(value.py_func.__code__.co_filename).read_bytes())
    function.__qualname__ += "_" + digest.hexdigest()[:8]
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy", **options))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(function, error_model="numpy", **options))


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
