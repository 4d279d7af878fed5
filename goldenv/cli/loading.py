"""Loading the files that settings name: prices, agents and the user's own code."""

import runpy
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from goldenv.cli.options import READING, Values
from goldenv.cli.output import Output
from goldenv.cli.settings import listed
from goldenv.errors import PolicyError, SettingError
from goldenv.market import quality
from goldenv.market.loading import load_market, load_series
from goldenv.market.market import Market
from goldenv.user_code.blame import failure

if TYPE_CHECKING:
    from goldenv.agents import Agent

_LOADED_LATER = {"policies", "custom", "out"}


class Prepared(NamedTuple):
    """What a function of the library is called with."""

    market: Market
    arguments: Values


class Named(NamedTuple):
    """Something of the user's, and what to call it."""

    name: str
    value: Any
    """A file can define anything. The library checks that it fits."""


def prepare(output: Output, settings: Values) -> Prepared:
    """The market, and the other settings with the files that they name loaded."""
    if "market" in settings:
        raise SettingError("unknown setting 'market': name the prices with data (--data)")
    arguments = dict(settings)
    data = arguments.pop("data", None)
    reading = {name: arguments.pop(name) for name in READING if name in arguments}
    market = read_market(output, data, reading)
    for name in arguments.keys() - _LOADED_LATER:
        arguments[name] = _load_setting(name, arguments[name])
    if isinstance(arguments.get("cash_rate"), str):
        percentages = load_series(arguments["cash_rate"])  # as rates are published
        arguments["cash_rate"] = percentages / 100
    return Prepared(market, arguments)


def read_market(output: Output, data: str | None, reading: Values) -> Market:
    """Load prices, and say what was read."""
    market = load_market(data, **reading)
    output.note(f"Read {market.summary}")
    return market


def note_spikes(output: Output, market: Market) -> None:
    """Mention any prices that look like errors, before time is spent training on them."""
    if spikes := quality.describe_spikes(market):
        output.note(spikes)


def load_code(reference: str) -> Named:
    """The object that `FILE.py:NAME` refers to."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise SettingError(f"name your code as FILE.py:NAME, not {reference!r}")
    defined = _run_file(file)
    if name not in defined:
        functions = [key for key in defined if callable(defined[key]) and not key.startswith("_")]
        choices = ", ".join(functions) or "no functions"
        raise PolicyError(f"{file} does not define {name!r}; it has {choices}")
    return Named(name, defined[name])


def load_agent(path: str, custom: list[str] | None) -> "Agent":
    """A saved agent. `custom` names the code that it needs, each as `FILE.py:NAME`."""
    from goldenv import agents

    supplied = dict(load_code(reference) for reference in custom or ())
    return agents.load(path, supplied)


def with_code(value: Any) -> Any:
    """A value with each `FILE.py:NAME` in it loaded, however deeply it is nested."""
    if isinstance(value, dict):
        return {key: _load_setting(key, part) for key, part in value.items()}
    if isinstance(value, list):
        return [with_code(part) for part in value]
    return load_code(value).value if isinstance(value, str) and ".py:" in value else value


def _load_setting(name: str, value: object) -> object:
    if name == "features":
        return [_load_feature(item) for item in listed(value)]
    if name == "reward" and isinstance(value, dict):
        raise SettingError(
            f"the reward {value.get('custom')} is your own code: set reward to FILE.py:NAME"
        )
    return with_code(value)


def _load_feature(item: object) -> object:
    if isinstance(item, dict):  # a run from Python can save only the name of a function
        raise SettingError(
            f"the feature {item.get('custom')} is your own code: list it as FILE.py:NAME"
        )
    if ".py" not in str(item):
        return item
    feature = load_code(str(item))
    return {feature.name: feature.value}


def _run_file(file: str) -> dict[str, object]:
    """Everything that a file of Python defines."""
    path = Path(file)
    if not path.is_file():
        raise SettingError(f"there is no file {file}")
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    try:
        return runpy.run_path(file, run_name=f"goldenv_user_{path.stem}")
    except Exception as error:
        raise failure(f"loading {file}", error) from error
