"""Describing code and values, so that a change to either shows and nothing else does."""

import functools
import hashlib
import inspect
import os
from collections.abc import Iterator, Mapping
from enum import Enum
from numbers import Number
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np
import pandas as pd

from goldenv.market.market import Market
from goldenv.user_code import memory
from goldenv.user_code.ownership import is_library_file, is_users

_PLAIN = (type(None), Number, str, bytes, Enum, range, np.generic, os.PathLike, pd.Timestamp)


def description_of(value: object) -> str:
    """A digest of the user's code that `value` reaches, and of the values that it holds.

    State is taken as it was before any run. Comments, file names and addresses do not count.
    """
    digest = hashlib.sha256()
    with memory.borrowed(value):
        for part in _parts(value, {}):
            digest.update(part if isinstance(part, bytes) else f"{part}\n".encode())
    return digest.hexdigest()


def _parts(value: object, seen: dict[int, object]) -> Iterator[str | bytes]:
    if isinstance(value, _PLAIN):
        yield repr(value.item() if isinstance(value, np.generic) else value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield value.tobytes()
    elif isinstance(value, tuple):  # equal ones may or may not be one object
        yield f"tuple of {len(value)}"
        for part in value:
            yield from _parts(part, seen)
    elif id(value) not in seen:
        seen[id(value)] = value  # kept alive, so that its id is not used again
        yield type(value).__name__
        yield from _parts(tuple(_contents(value)), seen)


def _contents(value: object) -> list[object]:
    """What one object is made of."""
    if isinstance(value, Mapping):
        return [(key, value[key]) for key in sorted(value, key=repr)]
    if isinstance(value, set | frozenset):
        return [*sorted(map(repr, value))]
    if isinstance(value, list | np.ndarray):
        return list(value)
    if isinstance(value, pd.Series | pd.DataFrame | pd.Index):
        return [np.asarray(pd.util.hash_pandas_object(value))]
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
    return [function.__code__, function.__defaults__, function.__kwdefaults__, captured, used]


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
    attributes = getattr(value, "__dict__", {})
    if is_users(kind):
        return [kind, attributes]
    # A library's private attributes are its caches and handles. Its settings are public.
    public = {name: part for name, part in attributes.items() if not name.startswith("_")}
    is_tool = kind.__module__.partition(".")[0] in ("logging", "threading", "rich", "_pytest")
    return [kind, {} if is_tool else public]
