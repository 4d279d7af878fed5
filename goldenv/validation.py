"""Strict checking of settings by their type annotations, with one-line errors that name them.

Nothing is coerced: `True` is no number, and `"5"` is no count. NumPy's scalars pass as Python's.
"""

import functools
import inspect
from collections.abc import Callable, Hashable
from types import GenericAlias
from typing import (
    Annotated,
    Literal,
    ParamSpec,
    TypeVar,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
import pydantic
from pydantic import Field, WrapValidator

from goldenv.errors import GoldenvError, SettingError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
_STRICT = pydantic.ConfigDict(strict=True, arbitrary_types_allowed=True)
_WORDING = {
    "Input should": "must",
    "a valid integer": "a whole number",
    "a valid boolean": "true or false",
    "a valid dictionary": "a dict",
    "a valid ": "a ",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
}


def _as_given(value: object, check: Callable[[object], object]) -> object:
    """Check a value, but keep it: pydantic would turn 3 into 3.0, and names and digests show it."""
    plain = value.item() if isinstance(value, np.generic) else value
    check(plain)
    return plain


_AS_GIVEN = WrapValidator(_as_given)

Flag = Annotated[bool, _AS_GIVEN]
Number = Annotated[float, Field(allow_inf_nan=False), _AS_GIVEN]
"""Any finite number. Narrow it with `Annotated[Number, Field(ge=..., le=...)]`."""
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[int, Field(ge=0), _AS_GIVEN]
"""0, 1, 2 and so on."""
Count = Annotated[Whole, Field(ge=1)]
"""1, 2, 3 and so on."""


class StrictModel:
    """The base of a frozen dataclass whose fields are checked whenever one is made or replaced."""

    def __post_init__(self) -> None:
        for name, hint in _hints(cast(Hashable, type(self))).items():
            object.__setattr__(self, name, validated(name, getattr(self, name), hint))


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Check those arguments of a function whose types are `Annotated`, as above, or `Literal`."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        bound = signature.bind(*arguments, **options)
        for name, hint in _constrained_hints(function).items():
            if name in bound.arguments:
                bound.arguments[name] = validated(name, bound.arguments[name], hint)
        return function(*bound.args, **bound.kwargs)

    return call


def validated(name: str, value: Result, hint: object) -> Result:
    """`value`, if it has the type `hint`. Otherwise a `SettingError` names the setting."""
    try:
        return cast(Result, _adapter(hint).validate_python((value,))[0])
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, GoldenvError):  # from one of our own validators
        raise cause
    demand = problem["msg"]
    for theirs, ours in _WORDING.items():
        demand = demand.replace(theirs, ours)
    raise SettingError(f"{name} {demand}, not {value!r:.60}")


@functools.cache
def _adapter(hint: object) -> pydantic.TypeAdapter[tuple[object]]:
    # A bare dataclass would refuse the config, so the hint is put in a tuple of one.
    return pydantic.TypeAdapter(
        cast(type[tuple[object]], GenericAlias(tuple, hint)), config=_STRICT
    )


@functools.cache
def _hints(owner: Hashable) -> dict[str, object]:
    return get_type_hints(owner, include_extras=True)


@functools.cache
def _constrained_hints(function: Hashable) -> dict[str, object]:
    def is_constrained(hint: object) -> bool:
        return get_origin(hint) in (Annotated, Literal) or any(map(is_constrained, get_args(hint)))

    return {name: hint for name, hint in _hints(function).items() if is_constrained(hint)}
