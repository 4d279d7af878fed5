"""Everything that a user's function can reach without being given it."""

import dis
import functools
import os
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

from goldenv import baselines

SEQUENCES = (list, tuple, set, frozenset, deque)
_ATOMS = (int, float, complex, str, bytes, type(None))
_MODEL_METHODS = ("fit", "partial_fit", "learn_one", "predict", "state_dict")
_LIBRARIES = (
    "<frozen",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    f"{Path(__file__).parents[1]}{os.sep}",
    *baselines.__path__,
)


class Found(NamedTuple):
    """A value, and the name by which the user's code knows it."""

    name: str
    value: object
    keys: frozenset[str] | None = None
    """For a module's namespace, the names in it that the code uses."""
    in_model: bool = False
    """Whether it is part of a library's model, all of whose parts are state."""
    is_namespace: bool = False


def walk(root: object, enter: Callable[[Found], bool] = lambda found: True) -> Iterator[Found]:
    """The closures, globals, defaults, attributes and items that `root` leads to.

    Users' code and objects are looked into, and so are libraries' models. Other objects, such as
    connections and loggers, are not. A value is looked into only after the caller has dealt with
    it, and only if `enter` agrees.
    """
    waiting = deque([Found("itself", root)])
    seen: dict[tuple[int, object], object] = {}  # holding each value keeps its id in use
    while waiting:
        found = waiting.popleft()
        identity = (id(found.value), found.keys)
        if identity in seen:
            continue
        seen[identity] = found.value
        yield found
        if enter(found):
            waiting.extend(part for part in _parts(found) if not isinstance(part.value, _ATOMS))


def is_users(thing: type | ModuleType) -> bool:
    """Whether a class or a module is the user's own, and not an installed library's."""
    name = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
    if name == "__main__":
        return True
    package = name.partition(".")[0]
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(package)
    if file := getattr(module, "__dict__", {}).get("__file__"):
        return package != "goldenv" and not str(file).startswith(_LIBRARIES)
    return package not in sys.stdlib_module_names


def content_of(cell: CellType) -> object:
    """A closure's variable; None if it has no value yet."""
    try:
        return cell.cell_contents
    except ValueError:
        return None


def slots_of(value: object) -> dict[str, object]:
    """The attributes that an object keeps outside its `__dict__`."""
    return {
        name: getattr(value, name)
        for owner in type(value).__mro__
        if "__slots__" in vars(owner)
        for name, member in vars(owner).items()
        if isinstance(member, MemberDescriptorType) and hasattr(value, name)
    }


def _parts(found: Found) -> Iterator[Found]:
    name = found.name
    value = found.value
    if isinstance(value, FunctionType):
        yield from _function_parts(value)
    elif isinstance(value, CellType):
        yield Found(name, content_of(value))
    elif isinstance(value, MethodType):
        yield Found(name, value.__self__)
        yield Found(name, value.__func__)
    elif isinstance(value, BuiltinMethodType):
        yield Found(name, value.__self__)
    elif isinstance(value, functools.partial):
        yield Found(name, value.func)
        yield from (Found("a partial argument", argument) for argument in value.args)
        yield Found(name, value.keywords, is_namespace=True)
    elif isinstance(value, property):
        yield Found(name, value.fget)
    elif isinstance(value, functools.cached_property):
        yield Found(name, value.func)
    elif isinstance(value, staticmethod | classmethod):
        yield Found(name, value.__func__)
    elif isinstance(value, type):
        if is_users(value):
            yield from (Found(key, item) for key, item in class_attributes(value).items())
            yield from (Found(name, parent) for parent in value.__bases__)
    elif not isinstance(value, ModuleType):
        yield from _items(found)
        yield from _attributes(found)


def class_attributes(owner: type) -> dict[str, object]:
    """A class's methods and variables, without Python's own bookkeeping."""
    return {
        name: value
        for name, value in vars(owner).items()
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
    }


def _items(found: Found) -> Iterator[Found]:
    value = found.value
    if isinstance(value, dict):
        for key, item in entries(value, found.keys).items():
            name = str(key) if found.is_namespace else found.name
            yield Found(name, item, in_model=found.in_model)
    elif isinstance(value, SEQUENCES):
        yield from (Found(found.name, item, in_model=found.in_model) for item in list(value))


def entries(mapping: Mapping[Any, object], keys: frozenset[str] | None) -> dict[object, object]:
    """A copy of a mapping, or of its entries for `keys`."""
    if keys is None:
        return dict(mapping)
    return {key: mapping[key] for key in sorted(keys) if key in mapping}


def _attributes(found: Found) -> Iterator[Found]:
    value = found.value
    kind = type(value)
    own = getattr(value, "__dict__", None)
    if is_users(kind) or kind is SimpleNamespace:
        in_model = found.in_model
    elif isinstance(own, dict) and "__wrapped__" in own:  # a cache or a compiler round a function
        yield Found(found.name, own["__wrapped__"])
        return
    elif _is_model_part(found):
        in_model = any(hasattr(kind, method) for method in _MODEL_METHODS) or found.in_model
    else:
        return
    if isinstance(own, dict):
        yield Found(found.name, own, in_model=in_model, is_namespace=True)
    yield from (Found(key, item, in_model=in_model) for key, item in slots_of(value).items())
    yield Found(found.name, kind)


def _is_model_part(found: Found) -> bool:
    kind = type(found.value)
    package = str(kind.__module__).partition(".")[0]
    if package in sys.stdlib_module_names or package == "pandas":
        return False
    if kind.__module__ == "goldenv.market.market":  # it never changes, and its cache must stay
        return False
    has_method = any(hasattr(kind, method) for method in _MODEL_METHODS)
    return found.in_model or has_method or callable(found.value)


def _function_parts(function: FunctionType) -> Iterator[Found]:
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    yield from (Found(name, cell) for name, cell in cells.items())
    arguments = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(arguments, reversed(function.__defaults__ or ()), strict=False))
    yield from (Found(name, default) for name, default in defaults.items())
    yield Found(function.__name__, function.__kwdefaults__, is_namespace=True)
    yield Found(function.__name__, vars(function), is_namespace=True)
    if code.co_filename.startswith(_LIBRARIES):
        return
    names = _names_in(code)
    yield Found(function.__name__, function.__globals__, names.globals, is_namespace=True)
    nearby = [
        *entries(function.__globals__, names.globals).values(),
        *(content_of(cell) for cell in cells.values()),
        *(sys.modules.get(name) for name in sorted(names.all)),  # imported inside the function
    ]
    modules = [value for value in nearby if isinstance(value, ModuleType) and is_users(value)]
    for module in modules:
        yield Found(module.__name__, vars(module), names.all, is_namespace=True)
        for value in entries(vars(module), names.all).values():
            if isinstance(value, ModuleType) and is_users(value) and value not in modules:
                modules.append(value)


class _Names(NamedTuple):
    globals: frozenset[str]
    all: frozenset[str]


@functools.lru_cache(1024)
def _names_in(code: CodeType) -> _Names:
    """Globals are told from attributes, since `view.bars` is no use of a global `bars`."""
    steps = dis.get_instructions(code)
    used = {step.argval for step in steps if step.opname.endswith(("_GLOBAL", "LOAD_NAME"))}
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return _Names(
        frozenset(used).union(*(names.globals for names in inner)),
        frozenset(code.co_names).union(*(names.all for names in inner)),
    )
