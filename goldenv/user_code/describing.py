"""Describing code and values, so that a change to either shows and nothing else does."""

import contextlib
import datetime
import dis
import functools
import hashlib
import importlib.util
import inspect
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from enum import Enum
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np
import pandas as pd

from goldenv.market.market import Market
from goldenv.user_code import memory
from goldenv.user_code.ownership import is_library_file, is_users
from goldenv.user_code.reachable import slots_of

_PLAIN = (
    *(type(None), Number, str, bytes, Enum, range, slice, np.generic, os.PathLike),
    *(datetime.date, datetime.time, datetime.timedelta, pd.Period, pd.DateOffset, re.Pattern),
)
"""Values whose `repr` says all."""


def description_of(value: object) -> str:
    """A digest of the user's code that `value` reaches, and of the values that it holds.

    State is taken as it was before any run. Comments, file names and addresses do not count.
    """
    digest = hashlib.sha256()
    with memory.borrowed(value):
        for part in _parts(value, {}):
            digest.update(part if isinstance(part, bytes) else f"{part}\n".encode())
    return digest.hexdigest()


def _parts(value: object, seen: dict[int, tuple[int, object]]) -> Iterator[str | bytes]:
    if isinstance(value, _PLAIN):
        yield repr(value.item() if isinstance(value, np.generic) else value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield value.tobytes()
    elif isinstance(value, tuple):  # equal ones may or may not be one object
        yield f"tuple of {len(value)}"
        for part in value:
            yield from _parts(part, seen)
    elif id(value) in seen:
        yield f"again {seen[id(value)][0]}"
    else:
        seen[id(value)] = len(seen), value  # kept alive, so that its id is not used again
        yield type(value).__name__
        yield from _parts(tuple(_contents(value)), seen)


def _contents(value: object) -> list[object]:
    """What one object is made of."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return [*sorted(map(repr, value))]
    if isinstance(value, list | deque | np.ndarray):
        return list(value)
    if isinstance(value, pd.Series | pd.DataFrame | pd.Index):
        names = list(value.columns) if isinstance(value, pd.DataFrame) else value.name
        return [names, np.asarray(pd.util.hash_pandas_object(value))]
    if isinstance(value, np.random.Generator):
        return [value.bit_generator.state]
    if isinstance(value, Market):
        return [value.whole.joined, len(value)]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType | type):
        return _namespace(value)
    return _instance(value)


def _function(function: FunctionType) -> list[object]:
    if is_library_file(function.__code__.co_filename):
        # A decorator's wrapper is a library's, and the function inside it may be the user's.
        return [function.__qualname__, getattr(function, "__wrapped__", None)]
    names = sorted(_names(function.__code__) & function.__globals__.keys())
    used = [function.__globals__[name] for name in names]
    captured = inspect.getclosurevars(function).nonlocals
    defaults = [function.__defaults__, function.__kwdefaults__]
    imported = tuple(_imported_sources(function.__code__))
    return [function.__code__, defaults, sorted(captured.items()), used, imported]


def _imported_sources(code: CodeType) -> Iterator[bytes]:
    """The text of each module of the user's that this code imports as it runs."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imported_sources(constant)
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            with contextlib.suppress(ImportError, ValueError, OSError):
                spec = importlib.util.find_spec(instruction.argval)
                if spec and spec.origin and not is_library_file(spec.origin):
                    yield Path(spec.origin).read_bytes()


def _names(code: CodeType) -> set[str]:
    nested = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*nested)


def _namespace(holder: ModuleType | type) -> list[object]:
    if not is_users(holder):
        return [holder.__name__]
    own = {
        name: getattr(member, "__func__", getattr(member, "fget", member))
        for name, member in vars(holder).items()
        if not name.startswith(("__", "_abc")) or isinstance(member, FunctionType)
    }
    return [own, holder.__bases__ if isinstance(holder, type) else ()]


def _instance(value: object) -> list[object]:
    kind = type(value)
    if hasattr(kind, "state_dict") and hasattr(kind, "named_parameters"):  # a torch network
        return [kind, repr(value), dict(value.state_dict())]  # type: ignore[attr-defined]
    if hasattr(kind, "detach"):  # a tensor
        return [value.detach().cpu().numpy()]  # type: ignore[attr-defined]
    attributes = dict(sorted((getattr(value, "__dict__", {}) | slots_of(value)).items()))
    if is_users(kind):
        return [kind, attributes]
    if callable(value) and hasattr(value, "__name__"):  # a compiled function
        return [value.__name__, getattr(value, "__wrapped__", None)]
    # A library's private attributes are its caches and handles. Its settings are public.
    public = {name: part for name, part in attributes.items() if not name.startswith("_")}
    is_tool = kind.__module__.partition(".")[0] in ("logging", "threading", "rich", "_pytest")
    return [kind, {} if is_tool else public]
