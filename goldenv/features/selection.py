"""Choosing features, and computing them once into one matrix."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias, cast

import numpy as np

from goldenv.arrays import Array
from goldenv.baselines import ForecasterLike
from goldenv.baselines.foreign import is_forecaster
from goldenv.engine.state import LIMIT
from goldenv.errors import DataError, PolicyError, SettingError, check_choice
from goldenv.features import forecasts
from goldenv.features.forecasts import DEFAULT_FORECASTERS, FORECASTERS, NamedForecaster
from goldenv.features.indicators import INDICATORS, LONG, Columns, in_volatilities
from goldenv.features.lookahead import BarsFunction, causal_values
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.market.refits import WINDOW, refit_rows
from goldenv.user_code.blame import name_of

LARGEST = 1e30
"""The bound on users' features, which are not clipped."""
GROUPS = {
    "forecasts": list(DEFAULT_FORECASTERS),
    "default": [
        "returns",
        "trends",
        "volatility",
        "related",
        *DEFAULT_FORECASTERS,
        *("channels", "regime", "risk", "bar_shape", "bar_trends", "dates", "related_trends"),
    ],
}


@dataclass(frozen=True)
class Feature:
    """One or more columns of the observation."""

    name: str
    source: object = None
    """The user's function or forecaster; None for a built-in."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """What a market keeps its columns under."""

    @property
    def forecaster(self) -> NamedForecaster | None:
        """The forecaster behind it, if there is one."""
        if self.source is None and self.name in FORECASTERS:
            return NamedForecaster.named(self.name)
        if is_forecaster(self.source):
            return NamedForecaster(self.name, self.source, self.key)
        return None

    @property
    def function(self) -> BarsFunction | None:
        """The user's function of the bars behind it, if there is one."""
        return None if is_forecaster(self.source) else cast(BarsFunction | None, self.source)

    def columns(self, whole: Market) -> Columns:
        """Its values on a market that has no earlier history."""
        if self.function is not None:
            return _custom_columns(self.name, self.function, whole)
        if self.forecaster:
            expected = self.forecaster.next_returns(whole)
            columns = {f"forecast_{self.name}": in_volatilities(whole, expected)}
        else:
            columns = _indicator_columns(self.name, whole)
        return {name: values.clip(-LIMIT, LIMIT) for name, values in columns.items()}

    def lookback(self, market: Market) -> int:
        """The bars that the last row needs, as far as is known, to match the whole history's."""
        if self.function is not None:
            return 1
        if not self.forecaster:
            return INDICATORS[self.name].lookback
        refits = refit_rows(market.whole)
        since_refit = len(market.whole) - refits[-1] if len(refits) else forecasts.LONGEST_WAIT
        related_scaling = LONG if market.related.shape[1] else 0
        return int(since_refit + WINDOW + related_scaling)


FeatureChoice: TypeAlias = (
    str
    | Feature
    | BarsFunction
    | ForecasterLike
    | Sequence["FeatureChoice"]
    | Mapping[str, "FeatureChoice"]
)


def choose(choice: FeatureChoice) -> tuple[Feature, ...]:
    """Features from names, functions and forecasters, or from dicts that name the latter two."""
    by_key = {feature.key: feature for feature in _expand(choice)}
    names = [feature.name for feature in by_key.values()]
    for name in names:
        if names.count(name) > 1:
            raise SettingError(f"two features are named {name!r}: pass a dict of names to them")
    return tuple(by_key.values())


def feature_matrix(market: Market, features: tuple[Feature, ...]) -> Array:
    """One float32 row for each bar: a structured array, so that it keeps its column names."""

    def compute(whole: Market) -> Array:
        columns: dict[str, Array] = {}
        for feature in features:
            for name, values in feature.columns(whole).items():
                if name in columns or name == "position":
                    raise SettingError(f"two observation columns are named {name!r}")
                columns[name] = values.astype(np.float32)
        layout = [(name, np.float32) for name in columns]
        if not columns:
            return np.empty(len(whole), layout)
        return np.column_stack(list(columns.values())).view(layout)[:, 0]

    return market.cached(tuple(feature.key for feature in features), compute)


def _expand(choice: object, name: str | None = None) -> Iterator[Feature]:
    if isinstance(choice, Feature):
        yield choice
    elif isinstance(choice, str):
        check_choice("feature", choice, [*GROUPS, *INDICATORS, *FORECASTERS])
        for member in GROUPS.get(choice, [choice]):
            yield Feature(member, key=member)
    elif callable(choice) or is_forecaster(choice):
        yield Feature(name or name_of(choice), choice)
    elif isinstance(choice, Mapping):
        for key, member in choice.items():
            yield from _expand(member, str(key))
    elif isinstance(choice, list | tuple):
        for member in choice:
            yield from _expand(member)
    else:
        raise SettingError(
            f"a feature is a name, a function of the bars or a forecaster, not {choice!r:.60}"
        )


def _indicator_columns(name: str, whole: Market) -> Columns:
    indicator = INDICATORS[name]
    for column in indicator.needs:
        if not whole.has(column):
            raise DataError(f"the {name} feature needs a {column} column, which {whole.name} lacks")
    return indicator.compute(whole)


def _custom_columns(name: str, function: BarsFunction, whole: Market) -> Columns:
    frame = causal_values(f"feature {name}", function, whole)
    values = np.where(frame.isna(), 0.0, frame)
    too_large = np.argwhere(abs(values) > LARGEST)
    if len(too_large):
        row, column = too_large[0]
        time = clock.show(whole.times[row])
        raise PolicyError(f"feature {name} is {values[row, column]} at {time}")
    names = [name] if frame.shape[1] == 1 else [f"{name}_{column}" for column in frame]
    return dict(zip(names, values.T, strict=True))
