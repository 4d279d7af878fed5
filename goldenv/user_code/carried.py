"""Finding what a policy brings with it that may have come from the bars it is scored on."""

import datetime
import itertools
import math
from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple, Protocol, Self, cast

import numpy as np
import pandas as pd

from goldenv.market.market import Market
from goldenv.user_code import memory, reachable
from goldenv.user_code.fitted_models import is_estimator, is_fitted

LONG_TABLE = 24
"""This many numbers or dates are a table, as one for each hour would be."""
FITTED_WEIGHTS = 5
"""So are this many different numbers with more digits than a person would type."""
_TYPED_DIGITS = 4
_MOST_READ = 1_000_000
_ARRAYS = (np.ndarray, pd.Series, pd.DataFrame, pd.Index)


class _Tensor(Protocol):
    def flatten(self) -> Self: ...
    def __getitem__(self, rows: slice) -> Self: ...
    def tolist(self) -> list[object]: ...


class Carried(NamedTuple):
    """Something that a policy brings with it."""

    description: str
    is_model: bool = False
    """Whether it was surely fitted to some data. A table may be only a list of holidays."""


def carried_by(policy: object) -> Carried | None:
    """The fitted model, or else the table, that `policy` held before any run."""
    tables = []
    scattered: set[object] = set()  # a hand-made tree keeps one number in each of its nodes
    with memory.borrowed(policy):
        for found in reachable.walk(policy, enter=lambda found: not is_estimator(found.value)):
            if what := _describe(found):
                description = what if found.name == reachable.ROOT else f"{what} in {found.name}"
                if is_fitted(found.value):
                    return Carried(description, is_model=True)
                tables.append(Carried(description))
            scattered.update(_loose_weights(found))
    if len(scattered) >= LONG_TABLE:
        tables.append(Carried(f"{len(scattered)} weights"))
    return tables[0] if tables else None


def _loose_weights(found: reachable.Found) -> list[object]:
    """The variables or attributes that are each one number with many digits."""
    if not found.is_namespace or not isinstance(found.value, dict):
        return []
    values = reachable.entries(found.value, found.keys).values()
    return [value for value in values if _has_many_digits(value)]


def _describe(found: reachable.Found) -> str | None:
    value = found.value
    if isinstance(value, type) or found.keys is not None:
        return None
    if isinstance(value, Market):
        return "a market's bars"
    if is_fitted(value):
        return f"a fitted {type(value).__name__}"
    if not found.is_namespace and _is_table(value):
        return f"a table of values ({type(value).__name__})"
    return None


def _is_table(value: object) -> bool:
    items = list(itertools.islice(_scalars(value, set()), _MOST_READ))
    distinct = {item for item in items if item == item}  # NaN is not equal to itself
    is_blank_buffer = len(distinct) <= 1 and not isinstance(value, dict)
    if len(items) >= LONG_TABLE and not is_blank_buffer:
        return True
    weights = [item for item in distinct if _has_many_digits(item)]
    return len(weights) >= FITTED_WEIGHTS


def _has_many_digits(item: object) -> bool:
    if not isinstance(item, float):
        return False
    as_typed = float(f"{item:.{_TYPED_DIGITS}g}")
    return not math.isclose(as_typed, item, rel_tol=1e-6)  # float32 is this far from what was typed


def _scalars(value: object, seen: set[int]) -> Iterator[object]:
    """The numbers and dates in an array, or in containers however nested."""
    if isinstance(value, Real | np.bool_ | datetime.date | np.datetime64):
        yield float(value) if isinstance(value, np.floating) else value
    elif isinstance(value, _ARRAYS):
        for item in np.asarray(value).ravel()[:_MOST_READ].tolist():
            yield from _scalars(item, seen)
    elif hasattr(type(value), "detach"):  # a tensor
        yield from cast(_Tensor, value).flatten()[:_MOST_READ].tolist()
    elif isinstance(value, (dict, *reachable.SEQUENCES)) and id(value) not in seen:
        seen.add(id(value))
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            yield from _scalars(item, seen)
