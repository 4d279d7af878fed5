"""Merging a TOML file, options and `--set` assignments into one table of plain settings."""

import tomllib
from dataclasses import fields
from pathlib import Path

import charset_normalizer

from goldenv.cli import paths
from goldenv.cli.options import Values, only_given
from goldenv.engine.costs import Costs
from goldenv.errors import SettingError

_NESTED = ("hyperparameters", "algos", "policies")
_COSTS = [field.name for field in fields(Costs)]


def gather(
    config: str | None,
    assignments: list[str] | None,
    extra_features: list[str] | None,
    **given: object,
) -> Values:
    """Merge the sources of settings. Assignments override options, and both override the file.

    Args:
        config: A TOML file.
        assignments: Each `NAME=VALUE` that followed `--set`.
        extra_features: Features to add to those that the other sources choose.
        **given: The other options, which are None if they were left out.

    Returns:
        Every setting as a plain value. Files are named by full paths, whichever source named them.
    """
    from_file = _read_config(Path(config)) if config else {}
    typed = only_given(given)
    for assignment in assignments or ():
        typed |= _assigned(assignment, so_far=from_file | typed)
    if extra_features:
        features = (from_file | typed).get("features", "default")
        typed["features"] = [*listed(features), *extra_features]
    return _with_costs_grouped(from_file | paths.absolute(typed, Path()))


def listed(value: object) -> list[object]:
    """A setting that takes several values may be given just one."""
    return value if isinstance(value, list) else [value]


def _read_config(path: Path) -> Values:
    text = str(charset_normalizer.from_path(path, threshold=1.0).best())
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingError(f"{path} is not valid TOML: {error}") from None
    return paths.absolute(settings, path.parent)


def _assigned(assignment: str, so_far: Values) -> Values:
    """The one setting that `NAME=VALUE` changes."""
    name, equals, text = assignment.partition("=")
    if not equals:
        raise SettingError(f"--set takes NAME=VALUE, not {assignment!r}")
    value = _parse_value(text)
    group, *keys = name.strip().split(".")
    group = group.replace("-", "_")
    if not keys:
        return {group: value}
    if group in _NESTED:
        table = so_far.get(group, {})
        if group == "algos" and isinstance(table, list | str):  # each is named after its algorithm
            table = {algo: {"algo": algo} for algo in listed(table)}
        return {group: _with_nested(table, [group, *keys], value)}
    cost = ".".join(keys).replace("-", "_")
    if group == "costs" and cost in _COSTS:
        return {cost: value}
    raise SettingError(
        f"unknown setting {name.strip()!r}: a dot goes only in hyperparameters.NAME, "
        "algos.NAME.SETTING, policies.NAME.SETTING, or costs.NAME for a cost such as spread_bps"
    )


def _with_nested(table: object, keys: list[str], value: object) -> Values:
    """A copy of the table called `keys[0]`, with `value` at the other keys."""
    if not isinstance(table, dict):
        raise SettingError(f"{keys[0]} must be a dict, not {table!r}")
    key = keys[1].replace("-", "_") if keys[1] not in table else keys[1]
    if len(keys) > 2:
        value = _with_nested(table.get(key, {}), keys[1:], value)
    return table | {key: value}


def _parse_value(text: str) -> object:
    """A TOML value, or else a list at each comma, or else the text itself."""
    if not text.strip():
        return text
    if text in ("True", "False"):  # Python's spelling
        return text == "True"
    for form in (text, f"[{text}]"):
        try:
            return tomllib.loads(f"value = {form}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    if "," in text.strip(","):
        return text.split(",")
    return text


def _with_costs_grouped(settings: Values) -> Values:
    """Single costs, such as `spread_bps`, move into the table `costs`, on top of its preset."""
    single_costs = {name: settings[name] for name in _COSTS if name in settings}
    if not single_costs:
        return settings
    costs = settings.get("costs", "etf")
    table = costs if isinstance(costs, dict) else {"preset": costs}
    others = {name: value for name, value in settings.items() if name not in single_costs}
    return others | {"costs": table | single_costs}
