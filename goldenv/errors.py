"""The exceptions goldenv raises for bad input."""

import importlib
from collections.abc import Collection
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
