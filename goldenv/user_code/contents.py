"""Reading and writing back what one changeable object holds, whatever its type."""

import array
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable
from types import CellType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from goldenv.user_code import reachable

Contents = dict[Any, Any]
"""An object's parts by key, so that each can be put back alone. Most objects have one part."""
ABSENT = object()
_WHOLE = "whole"


class Kind(NamedTuple):
    """How to handle one type of object."""

    read: Callable[[Any], Contents]
    write: Callable[[Any, Any, Any], None]
    """Takes the object, a key, and the part or `ABSENT`."""
    same: Callable[[Any, Any], bool] = lambda one, other: one is other


def kind_of(found: reachable.Found) -> Kind | None:
    """How to handle a value; None if it cannot change, or cannot be put back."""
    value = found.value
    if isinstance(value, dict):
        return Kind(lambda mapping: reachable.entries(mapping, found.keys), _write_entry)
    if isinstance(value, type):
        return _CLASS if reachable.is_users(value) else None
    if isinstance(value, np.ndarray):
        return _ARRAY if value.flags.writeable else None
    if isinstance(value, random.SystemRandom):
        return None
    for types, kind in _KINDS:
        if isinstance(value, types):
            return kind
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return _TENSOR
    if reachable.is_users(type(value)) and hasattr(value, "__slots__"):
        return Kind(reachable.slots_of, _write_attribute)
    return None


def differing(kind: Kind, one: Contents, other: Contents) -> list[Any]:
    """The keys whose parts differ."""
    return [key for key in one | other if not same_part(kind, key, one, other)]


def same_part(kind: Kind, key: object, one: Contents, other: Contents) -> bool:
    if key in one and key in other:
        return kind.same(one[key], other[key])
    return key not in one and key not in other


def _whole(
    read: Callable[[Any], Any], write: Callable[[Any, Any], object], same: Callable[..., bool]
) -> Kind:
    def write_part(holder: object, key: object, part: object) -> None:
        write(holder, part)

    return Kind(lambda holder: {_WHOLE: read(holder)}, write_part, same)


def _write_entry(mapping: Contents, key: object, part: object) -> None:
    if part is ABSENT:
        del mapping[key]
    else:
        mapping[key] = part


def _write_attribute(owner: object, name: str, part: object) -> None:
    if part is ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, part)


def _refill(holder: Any, items: list[object]) -> None:
    holder.clear()
    if isinstance(holder, set):
        holder.update(items)
    else:
        holder.extend(items)


def _same_items(one: list[object], other: list[object]) -> bool:
    return list(map(id, one)) == list(map(id, other))


def _same_bytes(one: Any, other: Any) -> bool:
    return bool(one.tobytes() == other.tobytes())


def _same_pickle(one: object, other: object) -> bool:
    return pickle.dumps(one) == pickle.dumps(other)


def _write_table(table: Any, saved: Any) -> None:
    table.__setstate__(saved.copy().__getstate__())


def _write_slice(holder: Any, saved: Any) -> None:
    holder[:] = saved


_CLASS = Kind(reachable.class_attributes, _write_attribute)
_ARRAY = _whole(np.copy, np.copyto, _same_bytes)
_TENSOR = _whole(
    lambda tensor: tensor.detach().clone(),
    lambda tensor, saved: tensor.data.copy_(saved),
    lambda one, other: bool(one.equal(other)),
)
_KINDS: list[tuple[Any, Kind]] = [
    (CellType, Kind(lambda cell: {"cell_contents": reachable.content_of(cell)}, _write_attribute)),
    ((list, set, deque), _whole(list, _refill, _same_items)),
    ((bytearray, array.array), _whole(lambda holder: holder[:], _write_slice, _same_pickle)),
    (
        (pd.Series, pd.DataFrame),
        _whole(lambda table: table.copy(deep=False), _write_table, lambda a, b: bool(a.equals(b))),
    ),
    (
        np.random.Generator,
        _whole(
            lambda generator: generator.bit_generator.state,
            lambda generator, state: setattr(generator.bit_generator, "state", state),
            _same_pickle,
        ),
    ),
    (
        np.random.RandomState,
        _whole(np.random.RandomState.get_state, np.random.RandomState.set_state, _same_pickle),
    ),
    (random.Random, _whole(random.Random.getstate, random.Random.setstate, _same_pickle)),
]
