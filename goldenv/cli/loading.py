"""Loading the files that settings name: prices, agents and the user's own code."""

import runpy
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from goldenv.backtesting.baselines import BASELINES, own_name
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
    if "features" in arguments:
        arguments["features"] = [_load_feature(item) for item in listed(arguments["features"])]
    if "reward" in arguments:
        arguments["reward"] = _load_reward(arguments["reward"])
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


def load_policies(references: object, custom: list[str] | None, algos: object) -> Values:
    """Policies by name, from `FILE.py:NAME`, an agent's file or a baseline's name."""
    policies = {}
    for reference in map(str, listed(references)):
        policy = _load_policy(reference, custom)
        name = own_name(policy.name, listed(algos))
        if name in policies:
            name = f"{Path(reference).stem}:{name}"
        policies[name] = policy.value
    if len(policies) < len(listed(references)):
        raise SettingError("two policies have the same file name and name: rename one")
    return policies


def _load_policy(reference: str, custom: list[str] | None) -> Named:
    path = Path(reference)
    if ".py" in path.name:
        return load_code(reference)
    if path.exists():
        return Named(path.stem, load_agent(reference, custom))
    if reference in BASELINES:
        return Named(reference, reference)
    raise SettingError(f"there is no agent file {path}; name your own code as FILE.py:NAME")


def _load_feature(item: object) -> object:
    if isinstance(item, dict):  # a run from Python can save only the name of a function
        raise SettingError(
            f"the feature {item.get('custom')} is your own code: list it as FILE.py:NAME"
        )
    if ".py" not in str(item):
        return item
    feature = load_code(str(item))
    return {feature.name: feature.value}


def _load_reward(reward: object) -> object:
    if isinstance(reward, dict):
        raise SettingError(
            f"the reward {reward.get('custom')} is your own code: set reward to FILE.py:NAME"
        )
    if ".py:" not in str(reward):
        return reward
    return load_code(str(reward)).value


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
