"""From options and a TOML file to the arguments of the library."""

import runpy
import sys
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

import charset_normalizer

from goldenv.backtesting.baselines import BASELINES, own_name
from goldenv.cli.options import READING
from goldenv.cli.output import Output
from goldenv.engine.costs import Costs
from goldenv.errors import PolicyError, SettingError
from goldenv.market.loading import load_market, load_series
from goldenv.market.market import Market
from goldenv.user_code.blame import failure

_PATHS = ("data", "related", "policies", "custom", "features", "reward", "cash_rate")
"""The settings that may name files."""


def gather(
    config: str | None,
    assignments: list[str] | None,
    extra_features: list[str] | None,
    **given: Any,
) -> dict[str, Any]:
    """Every setting as a plain value. Files are named by full paths, so the result can be saved."""
    settings = _anchored(_read(Path(config)), Path(config).parent) if config else {}
    chosen = {name: value for name, value in given.items() if value not in (None, [])}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise SettingError(f"--set takes NAME=VALUE, not {assignment!r}")
        name = name.strip().replace("-", "_")
        group, dot, key = name.partition(".")
        if not dot:
            chosen[name] = _value(text)
        elif group == "hyperparameters":
            chosen[group] = _table(settings | chosen, group) | {key: _value(text)}
        elif group == "costs" and key in [field.name for field in fields(Costs)]:
            chosen[key] = _value(text)
        else:
            raise SettingError(
                f"unknown setting {name!r}: a dot goes only in hyperparameters.NAME, or in "
                "costs.NAME for a cost such as spread_bps"
            )
    if extra_features:
        chosen["features"] = [
            *_listed((settings | chosen).get("features", "default")),
            *extra_features,
        ]
    settings |= _anchored(chosen, Path())
    if overrides := {f.name: settings.pop(f.name) for f in fields(Costs) if f.name in settings}:
        costs = settings.get("costs", "etf")
        settings["costs"] = (costs if isinstance(costs, dict) else {"preset": costs}) | overrides
    return settings


def prepare(output: Output, settings: dict[str, Any]) -> tuple[Market, dict[str, Any]]:
    """The market, and the other settings with the files that they name loaded."""
    options = dict(settings)
    if "market" in options:
        raise SettingError("unknown setting 'market': name the prices with data (--data)")
    market = read_market(
        output, options.pop("data", None), {n: options.pop(n) for n in READING if n in options}
    )
    if "features" in options:
        options["features"] = [_feature(item) for item in _listed(options["features"])]
    if isinstance(reward := options.get("reward"), dict):
        raise SettingError(
            f"the reward {reward['custom']} is your own code: set reward to FILE.py:NAME"
        )
    if ".py:" in str(reward):
        options["reward"] = load_code(options["reward"])[1]
    if isinstance(options.get("cash_rate"), str):
        options["cash_rate"] = load_series(options["cash_rate"]) / 100  # as rates are published
    return market, options


def read_market(output: Output, data: str | None, reading: dict[str, Any]) -> Market:
    market = load_market(data, **reading)
    output.note(f"Read {market.summary}")
    return market


def load_code(reference: str) -> tuple[str, Any]:
    """The name and the object that `FILE.py:NAME` refers to."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise SettingError(f"name your code as FILE.py:NAME, not {reference!r}")
    if not Path(file).is_file():
        raise SettingError(f"there is no file {file}")
    sys.path.append(str(Path(file).resolve().parent))  # for the modules beside it
    try:
        names = runpy.run_path(file, run_name=f"goldenv_user_{Path(file).stem}")
    except Exception as error:
        raise failure(f"loading {file}", error) from error
    if name not in names:
        defined = [
            key for key, value in names.items() if callable(value) and not key.startswith("_")
        ]
        raise PolicyError(
            f"{file} does not define {name!r}; it has {', '.join(defined) or 'no functions'}"
        )
    return name, names[name]


def load_agent(path: str, custom: list[str] | None) -> Any:
    from goldenv import agents

    return agents.load(path, dict(map(load_code, custom or ())))


def load_policies(references: Any, custom: list[str] | None, algos: Any) -> dict[str, Any]:
    """Policies by name, from `FILE.py:NAME`, an agent's file or a benchmark's name."""
    policies = {}
    for reference in map(str, _listed(references)):
        path = Path(reference)
        if ".py" in path.name:
            name, policy = load_code(reference)
        elif reference in BASELINES and not path.exists():
            name = policy = reference
        elif not path.exists():
            raise SettingError(f"there is no agent file {path}; name your own code as FILE.py:NAME")
        else:
            name, policy = path.stem, load_agent(reference, custom)
        name = own_name(name, _listed(algos))
        policies[f"{path.stem}:{name}" if name in policies else name] = policy
    if len(policies) < len(_listed(references)):
        raise SettingError("two policies have the same file name and name: rename one")
    return policies


def _feature(item: Any) -> Any:
    if isinstance(item, dict):
        raise SettingError(
            f"the feature {item.get('custom')} is your own code: list it as FILE.py:NAME"
        )
    return dict([load_code(item)]) if ".py" in str(item) else item


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(str(charset_normalizer.from_path(path, threshold=1.0).best()))
    except tomllib.TOMLDecodeError as error:
        raise SettingError(f"{path} is not valid TOML: {error}") from None


def _value(text: str) -> Any:
    """A TOML value, or else a list at each comma, or else the text itself."""
    for form in (text.lower() if text in ("True", "False") else text, f"[{text}]"):
        try:
            return tomllib.loads(f"value = {form}")["value"] if text.strip() else text
        except tomllib.TOMLDecodeError:
            continue
    return text.split(",") if "," in text.strip(",") else text


def _table(settings: dict[str, Any], name: str) -> dict[str, Any]:
    table = settings.get(name, {})
    if not isinstance(table, dict):
        raise SettingError(f"{name} must be a dict, not {table!r}")
    return table


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _anchored(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    def anchor(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(anchor, value))
        is_file = (
            isinstance(value, str)
            and "." in value
            and any((folder / name).is_file() for name in (value, value.rpartition(":")[0]))
        )
        return str((folder / value).absolute()) if is_file else value

    return {name: anchor(value) if name in _PATHS else value for name, value in settings.items()}
