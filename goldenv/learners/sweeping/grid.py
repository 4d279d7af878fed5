"""A sweep's parameters and their values, checked without listing every combination."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import fields
from typing import get_type_hints

import numpy as np
import pandas as pd

from goldenv.engine.costs import Costs
from goldenv.engine.rules import BROKER
from goldenv.errors import SettingError
from goldenv.settings import Settings
from goldenv.user_code.blame import name_of
from goldenv.validation import validated

MOST_COMBINATIONS = 100_000
SHARPE = "sharpe"
TRAIN_SHARPE = "train_sharpe"
"""The columns that stand beside the parameters in a sweep's tables."""
_OPTION_TYPES = get_type_hints(Settings, include_extras=True)
_COSTS = [cost.name for cost in fields(Costs)]


class Grid:
    """Every combination of some values, numbered so that the last parameter changes fastest."""

    def __init__(self, make_policy: Callable[..., object], values: Mapping[str, object]) -> None:
        if not values:
            raise SettingError("a sweep needs values to try, as in sweep(make_policy, fast=[5, 9])")
        self.argument_names = _argument_names(make_policy, list(values))
        self.values = {name: _listed(name, given) for name, given in values.items()}
        count = math.prod(map(len, self.values.values()))
        if count > MOST_COMBINATIONS:
            raise SettingError(
                f"this grid has {count:,} combinations, but a sweep takes at most "
                f"{MOST_COMBINATIONS:,}: try fewer values"
            )
        # Checked once, so that combinations share a feature and it is worked out only once.
        self._option_values = {
            name: [validated(name, value, _OPTION_TYPES[name]) for value in listed]
            for name, listed in self.values.items()
            if name in _OPTION_TYPES
        }

    def __len__(self) -> int:
        return math.prod(map(len, self.values.values()))

    def parameters(self, number: int) -> dict[str, object]:
        """The value of each parameter in one combination."""
        return {name: self.values[name][place] for name, place in self._places(number).items()}

    def arguments(self, number: int) -> dict[str, object]:
        """The parameters that `make_policy` is given."""
        parameters = self.parameters(number)
        return {name: parameters[name] for name in self.argument_names}

    def options(self, number: int) -> dict[str, object]:
        """The parameters that are trading options."""
        places = self._places(number)
        return {name: listed[places[name]] for name, listed in self._option_values.items()}

    def table(self, numbers: Iterable[int]) -> pd.DataFrame:
        """A row for each of these combinations."""
        return table_of([self.parameters(number) for number in numbers])

    def _places(self, number: int) -> dict[str, int]:
        shape = [len(listed) for listed in self.values.values()]
        places = np.unravel_index(number, shape)
        return dict(zip(self.values, map(int, places), strict=True))


def table_of(rows: list[dict[str, object]]) -> pd.DataFrame:
    """Rows as a frame in which None stays None, and 5 beside 0.5 stays a whole number."""
    columns = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        is_uniform = {type(value) for value in values} in ({int}, {float}, {bool})
        columns[name] = pd.Series(values, dtype=None if is_uniform else object)
    return pd.DataFrame(columns)


def show(value: object) -> str:
    """A parameter's value, as messages and reports give it."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return name_of(value) if hasattr(value, "__name__") else str(value)


def describe(parameters: Mapping[str, object]) -> str:
    """A combination, as in `fast=10, slow=100`."""
    return ", ".join(f"{name}={show(value):.40}" for name, value in parameters.items())


def _argument_names(make_policy: Callable[..., object], names: list[str]) -> list[str]:
    """Those that `make_policy` is given: all but the trading options that it does not name."""
    try:
        signature = inspect.signature(make_policy)
    except (TypeError, ValueError):
        raise SettingError(
            f"sweep needs a function from parameters to a policy, not {make_policy!r:.60}"
        ) from None
    named = signature.parameters
    takes_any = any(part.kind is part.VAR_KEYWORD for part in named.values())
    for name in names:
        if name in BROKER or (name in _COSTS and name not in named):
            raise SettingError(
                f"{name} is one of the broker's terms, which a sweep cannot choose: set it in "
                "compare or, if you mean a parameter of your own, rename it"
            )
        if name in (SHARPE, TRAIN_SHARPE):
            raise SettingError(f"{name} is a column of the sweep's results: rename the parameter")
        if not (name in named or name in _OPTION_TYPES or takes_any):
            raise SettingError(
                f"{name} is neither a trading option, such as stop_loss, nor a parameter of "
                f"{name_of(make_policy)}({', '.join(named)})"
            )
    arguments = [name for name in names if name in named or name not in _OPTION_TYPES]
    try:
        signature.bind(**dict.fromkeys(arguments))
    except TypeError as error:
        raise SettingError(f"the grid does not fit {name_of(make_policy)}: {error}") from None
    return arguments


def _listed(name: str, given: object) -> list[object]:
    """One parameter's distinct values, in their order."""
    is_unordered = isinstance(given, Set | Mapping)  # ties are broken by order
    if isinstance(given, str | bytes) or is_unordered or not np.iterable(given):
        raise SettingError(f"{name} must be a list, range or array of values, not {given!r:.60}")
    values = list(itertools.islice(given, MOST_COMBINATIONS + 1))
    if not values:
        raise SettingError(f"{name} has no values to try")
    if len(values) > MOST_COMBINATIONS:
        raise SettingError(
            f"{name} has too many values: a sweep takes at most {MOST_COMBINATIONS:,} combinations"
        )
    distinct: dict[object, object] = {}
    for value in values:
        plain = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
        is_simple = isinstance(plain, int | float | str | None)
        distinct.setdefault((type(plain), plain) if is_simple else id(plain), plain)
    return list(distinct.values())
