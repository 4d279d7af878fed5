"""Everything that a user's function can reach without being given it."""

import dis
import functools
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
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

from goldenv.user_code.ownership import is_library_file, is_users

ROOT = "itself"
"""The name of the value from which a walk starts."""
SEQUENCES = (list, tuple, set, frozenset, deque)
_ATOMS = (int, float, complex, str, bytes, type(None))
_MODEL_METHODS = ("fit", "partial_fit", "learn_one", "predict", "state_dict")


class Found(NamedTuple):
    """A value, and the name by which the user's code knows it."""

    name: str
    value: object
    keys: frozenset[str] | None = None
    """For a module's namespace, the names in it that the code uses."""
    in_model: bool = False
    """Whether it is part of a library's model, all of whose parts are state."""
    is_namespace: bool = False
    """Whether it is a dict whose keys are the names of variables or attributes."""


class _Names(NamedTuple):
    """The names that a piece of code uses."""

    globals: frozenset[str]
    all: frozenset[str]
    """With those of attributes and of imports."""


def walk(root: object, enter: Callable[[Found], bool] = lambda found: True) -> Iterator[Found]:
    """The closures, globals, defaults, attributes and items that `root` leads to.

    Users' code and objects are looked into, and so are libraries' models. Other objects, such as
    connections and loggers, are not. A value is looked into only after the caller has dealt with
    it, and only if `enter` agrees.
    """
    waiting = deque([Found(ROOT, root)])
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


def content_of(cell: CellType) -> object:
    """A closure's variable; None if it has no value yet."""
    try:
        return cell.cell_contents
    except ValueError:
        return None


def slots_of(value: object) -> dict[str, object]:
    """The attributes that an object keeps outside its `__dict__`."""
    slots = {}
    for owner in type(value).__mro__:
        if "__slots__" not in vars(owner):
            continue
        for name, member in vars(owner).items():
            if isinstance(member, MemberDescriptorType) and hasattr(value, name):
                slots[name] = getattr(value, name)
    return slots


def class_attributes(owner: type) -> dict[str, object]:
    """A class's methods and variables, without Python's own bookkeeping."""
    return {
        name: value
        for name, value in vars(owner).items()
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
    }


def entries(mapping: Mapping[Any, object], keys: frozenset[str] | None) -> dict[object, object]:
    """A copy of a mapping, or of its entries for `keys`."""
    if keys is None:
        return dict(mapping)
    return {key: mapping[key] for key in sorted(keys) if key in mapping}


def _parts(found: Found) -> Iterator[Found]:
    """The values that are one step away."""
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


def _items(found: Found) -> Iterator[Found]:
    value = found.value
    if isinstance(value, dict):
        for key, item in entries(value, found.keys).items():
            name = str(key) if found.is_namespace else found.name
            yield Found(name, item, in_model=found.in_model)
    elif isinstance(value, SEQUENCES):
        yield from (Found(found.name, item, in_model=found.in_model) for item in list(value))


def _attributes(found: Found) -> Iterator[Found]:
    value = found.value
    kind = type(value)
    namespace = getattr(value, "__dict__", None)
    if is_users(kind) or kind is SimpleNamespace:
        in_model = found.in_model
    elif isinstance(namespace, dict) and "__wrapped__" in namespace:
        yield Found(found.name, namespace["__wrapped__"])  # a cache or a compiler round a function
        return
    elif _is_model_part(found):
        in_model = found.in_model or _has_model_method(kind)
    else:
        return
    if isinstance(namespace, dict):
        yield Found(found.name, namespace, in_model=in_model, is_namespace=True)
    for name, item in slots_of(value).items():
        yield Found(name, item, in_model=in_model)
    yield Found(found.name, kind)


def _is_model_part(found: Found) -> bool:
    kind = type(found.value)
    package = str(kind.__module__).partition(".")[0]
    if package in sys.stdlib_module_names or package == "pandas":
        return False
    if kind.__module__ == "goldenv.market.market":  # it never changes, and its cache must stay
        return False
    return found.in_model or _has_model_method(kind) or callable(found.value)


def _has_model_method(kind: type) -> bool:
    return any(hasattr(kind, method) for method in _MODEL_METHODS)


def _function_parts(function: FunctionType) -> Iterator[Found]:
    for name, cell in _closure(function).items():
        yield Found(name, cell)
    for name, default in _defaults(function).items():
        yield Found(name, default)
    yield Found(function.__name__, function.__kwdefaults__, is_namespace=True)
    yield Found(function.__name__, vars(function), is_namespace=True)
    if is_library_file(function.__code__.co_filename):
        return
    names = _names_in(function.__code__)
    yield Found(function.__name__, function.__globals__, keys=names.globals, is_namespace=True)
    for module in _users_modules(function, names):
        yield Found(module.__name__, vars(module), keys=names.all, is_namespace=True)


def _closure(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _defaults(function: FunctionType) -> dict[str, object]:
    """The defaults of positional arguments, which belong to the last of them."""
    code = function.__code__
    arguments = code.co_varnames[: code.co_argcount]
    defaults = function.__defaults__ or ()
    return dict(zip(reversed(arguments), reversed(defaults), strict=False))


def _users_modules(function: FunctionType, names: _Names) -> Iterator[ModuleType]:
    """The user's modules that a function names, and those that it names through them."""
    nearby = [
        *entries(function.__globals__, names.globals).values(),
        *(content_of(cell) for cell in _closure(function).values()),
        *(sys.modules.get(name) for name in sorted(names.all)),  # imported inside the function
    ]
    modules = [value for value in nearby if isinstance(value, ModuleType) and is_users(value)]
    for module in modules:  # the list grows as submodules are found
        yield module
        for value in entries(vars(module), names.all).values():
            if isinstance(value, ModuleType) and is_users(value) and value not in modules:
                modules.append(value)


@functools.lru_cache(1024)
def _names_in(code: CodeType) -> _Names:
    """Globals are told from attributes, since `view.bars` is no use of a global `bars`."""
    global_names = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith(("_GLOBAL", "LOAD_NAME")):
            global_names.add(instruction.argval)
    all_names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a function or a comprehension inside this one
            inner = _names_in(constant)
            global_names |= inner.globals
            all_names |= inner.all
    return _Names(frozenset(global_names), frozenset(all_names))
