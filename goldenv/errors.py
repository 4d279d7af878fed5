"""The exceptions goldenv raises for bad input, and the checks that most callers share."""

import importlib
import math
from collections.abc import Collection
from numbers import Integral, Real
from types import ModuleType


class GoldenvError(ValueError):
    """Bad input. The message names the cause in one line."""


class DataError(GoldenvError):
    """Prices cannot be read, or are too few for the job."""


class SettingError(GoldenvError):
    """A setting is impossible."""


class PolicyError(GoldenvError):
    """A policy, feature, forecaster or reward failed or gave an unusable answer."""


class LookAheadError(PolicyError):
    """A value at one bar depends on a later bar."""


class AgentError(GoldenvError):
    """An agent cannot be loaded, or cannot be used on these bars."""


class GoldenvWarning(UserWarning):
    """A result that must not be taken at face value."""


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> None:
    """Refuse anything but a finite number from `low` (exclusive if `above`) to `high`."""
    number = math.nan
    if isinstance(value, Real) and not isinstance(value, bool):  # NumPy's bools are not Real
        number = float(value)
    if math.isfinite(number) and (low < number if above else low <= number) and number <= high:
        return
    limits = [f" {'above' if above else 'of at least'} {low:g}"] if low > -math.inf else []
    limits += [f" at most {high:g}"] if high < math.inf else []
    raise SettingError(f"{name} must be a finite number{' and'.join(limits)}, not {value!r}")


def check_count(name: str, value: object, low: int = 1) -> None:
    """Refuse anything but a whole number of at least `low`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < low:
        raise SettingError(f"{name} must be a whole number of at least {low}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a name that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise SettingError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SettingError(
            f'this needs {module}: run pip install ".[{extra}]" in the goldenv folder'
        ) from None
