"""Reading and writing back what one changeable object holds, whatever its type."""

import array
import operator
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable, Mapping
from types import CellType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.user_code import reachable
from goldenv.user_code.ownership import is_users

if TYPE_CHECKING:
    from torch import Tensor

Holder = TypeVar("Holder")
Part = TypeVar("Part")
Contents = dict[Any, Any]
"""An object's parts by key, so that each can be put back alone. Most objects have one part."""
ABSENT = object()
"""Stands for a part that the object does not have."""
_WHOLE = "whole"


class Kind(NamedTuple):
    """How to handle one type of object. Each kind's functions take only that type."""

    read: Callable[[Any], Contents]
    write: Callable[[Any, Any, Any], None]
    """Takes the object, a key, and the part or `ABSENT`."""
    same: Callable[[Any, Any], bool] = operator.is_


def kind_of(found: reachable.Found) -> Kind | None:
    """How to handle a value; None if it cannot change, or cannot be put back."""
    value = found.value
    if isinstance(value, dict):
        return Kind(lambda mapping: reachable.entries(mapping, found.keys), _write_entry)
    if isinstance(value, type):
        return _CLASS if is_users(value) else None
    if isinstance(value, np.ndarray):
        return _ARRAY if value.flags.writeable else None
    if isinstance(value, random.SystemRandom):
        return None
    for handled, kind in _KINDS.items():
        if isinstance(value, handled):
            return kind
    torch = sys.modules.get("torch")  # if it was never imported, there are no tensors
    if torch and isinstance(value, torch.Tensor):
        return _TENSOR
    if is_users(type(value)) and hasattr(value, "__slots__"):
        return Kind(reachable.slots_of, _write_attribute)
    return None


def differing(kind: Kind, one: Contents, other: Contents) -> list[Any]:
    """The keys whose parts differ."""
    return [key for key in one | other if not same_part(kind, key, one, other)]


def same_part(kind: Kind, key: object, one: Contents, other: Contents) -> bool:
    """Whether both hold the same under `key`, or neither holds anything."""
    if key in one and key in other:
        return kind.same(one[key], other[key])
    return key not in one and key not in other


def _whole(
    read: Callable[[Holder], Part],
    write: Callable[[Holder, Part], object],
    same: Callable[[Part, Part], bool],
) -> Kind:
    """The kind of an object that is saved and put back in one piece."""

    def read_parts(holder: Holder) -> Contents:
        return {_WHOLE: read(holder)}

    def write_part(holder: Holder, key: object, part: Part) -> None:
        write(holder, part)

    return Kind(read_parts, write_part, same)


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


def _read_cell(cell: CellType) -> Contents:
    return {"cell_contents": reachable.content_of(cell)}


def _refill(holder: list[object] | set[object] | deque[object], items: list[object]) -> None:
    holder.clear()
    if isinstance(holder, set):
        holder.update(items)
    else:
        holder.extend(items)


def _same_items(one: list[object], other: list[object]) -> bool:
    return list(map(id, one)) == list(map(id, other))


def _same_bytes(one: Array, other: Array) -> bool:
    return one.tobytes() == other.tobytes()


def _same_pickle(one: object, other: object) -> bool:
    return pickle.dumps(one) == pickle.dumps(other)


def _read_buffer(buffer: bytearray) -> bytearray:
    return buffer[:]


def _write_buffer(buffer: bytearray, saved: bytearray) -> None:
    buffer[:] = saved


def _read_table(table: pd.DataFrame) -> pd.DataFrame:
    return table.copy(deep=False)  # pandas copies the values when either is written to


def _write_table(table: pd.DataFrame, saved: pd.DataFrame) -> None:
    """Only the pickle protocol can put back rows, columns and types in the same object."""
    table.__setstate__(saved.copy().__getstate__())


def _same_table(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return bool(one.equals(other))


def _read_tensor(tensor: "Tensor") -> "Tensor":
    return tensor.detach().clone()


def _write_tensor(tensor: "Tensor", saved: "Tensor") -> None:
    tensor.data.copy_(saved)


def _same_tensor(one: "Tensor", other: "Tensor") -> bool:
    return one.equal(other)


def _read_generator(generator: np.random.Generator) -> Mapping[str, object]:
    return generator.bit_generator.state


def _write_generator(generator: np.random.Generator, state: Mapping[str, object]) -> None:
    generator.bit_generator.state = state


_CLASS = Kind(reachable.class_attributes, _write_attribute)
_ARRAY = _whole(np.copy, np.copyto, _same_bytes)
_TENSOR = _whole(_read_tensor, _write_tensor, _same_tensor)
_COLLECTION = _whole(list, _refill, _same_items)
_BUFFER = _whole(_read_buffer, _write_buffer, _same_pickle)
_TABLE = _whole(_read_table, _write_table, _same_table)
_KINDS: dict[type, Kind] = {
    CellType: Kind(_read_cell, _write_attribute),
    list: _COLLECTION,
    set: _COLLECTION,
    deque: _COLLECTION,
    bytearray: _BUFFER,
    array.array: _BUFFER,
    pd.Series: _TABLE,
    pd.DataFrame: _TABLE,
    np.random.Generator: _whole(_read_generator, _write_generator, _same_pickle),
    np.random.RandomState: _whole(
        np.random.RandomState.get_state, np.random.RandomState.set_state, _same_pickle
    ),
    random.Random: _whole(random.Random.getstate, random.Random.setstate, _same_pickle),
}
