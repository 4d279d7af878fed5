"""Merging a TOML file, options and `--set` assignments into one table of plain settings."""

import tomllib
from dataclasses import fields
from pathlib import Path

import charset_normalizer

from goldenv.cli.options import Values, only_given
from goldenv.engine.costs import Costs
from goldenv.errors import SettingError

_PATHS = ("data", "related", "policies", "custom", "features", "reward", "cash_rate")
"""The settings that may name files."""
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
        Every setting as a plain value. Files are named by full paths, so the result can be saved.
    """
    from_file = _read_config(Path(config)) if config else {}
    typed = only_given(given)
    for assignment in assignments or ():
        typed |= _assigned(assignment, so_far=from_file | typed)
    if extra_features:
        features = (from_file | typed).get("features", "default")
        typed["features"] = [*listed(features), *extra_features]
    return _with_costs_grouped(from_file | _with_full_paths(typed, Path()))


def listed(value: object) -> list[object]:
    """A setting that takes several values may be given just one."""
    return value if isinstance(value, list) else [value]


def _read_config(path: Path) -> Values:
    text = str(charset_normalizer.from_path(path, threshold=1.0).best())
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingError(f"{path} is not valid TOML: {error}") from None
    return _with_full_paths(settings, path.parent)


def _assigned(assignment: str, so_far: Values) -> Values:
    """The one setting that `NAME=VALUE` changes."""
    name, equals, text = assignment.partition("=")
    if not equals:
        raise SettingError(f"--set takes NAME=VALUE, not {assignment!r}")
    name = name.strip().replace("-", "_")
    value = _parse_value(text)
    group, dot, key = name.partition(".")
    if not dot:
        return {name: value}
    if group == "hyperparameters":
        table = so_far.get(group, {})
        if not isinstance(table, dict):
            raise SettingError(f"{group} must be a dict, not {table!r}")
        return {group: table | {key: value}}
    if group == "costs" and key in _COSTS:
        return {key: value}
    raise SettingError(
        f"unknown setting {name!r}: a dot goes only in hyperparameters.NAME, or in "
        "costs.NAME for a cost such as spread_bps"
    )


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


def _with_full_paths(settings: Values, folder: Path) -> Values:
    return {
        name: _full_path(value, folder) if name in _PATHS else value
        for name, value in settings.items()
    }


def _full_path(value: object, folder: Path) -> object:
    """`FILE` or `FILE:NAME` made absolute, if `folder` has that file. Other values stay."""
    if isinstance(value, list):
        return [_full_path(item, folder) for item in value]
    if not isinstance(value, str) or "." not in value:
        return value
    before_name, _, _ = value.rpartition(":")
    if (folder / value).is_file() or (folder / before_name).is_file():
        return str((folder / value).absolute())
    return value
