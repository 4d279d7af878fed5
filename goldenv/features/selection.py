"""Choosing features, and computing them once into one matrix."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.baselines.foreign import is_forecaster
from goldenv.engine.state import LIMIT
from goldenv.errors import DataError, PolicyError, SettingError, check_choice
from goldenv.features import forecasts
from goldenv.features.forecasts import DEFAULT_FORECASTERS, FORECASTERS, NamedForecaster
from goldenv.features.indicators import INDICATORS, LONG, Columns, in_volatilities
from goldenv.features.lookahead import causal_values
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.user_code.blame import name_of

LARGEST = 1e30
"""The bound on users' features, which are not clipped."""
GROUPS = {
    "forecasts": list(DEFAULT_FORECASTERS),
    "default": ["returns", "trends", "volatility", "related", *DEFAULT_FORECASTERS],
}


@dataclass(frozen=True)
class Feature:
    """One or more columns of the observation."""

    name: str
    source: Any = None
    """The user's function or forecaster; None for a built-in."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def forecast(self) -> NamedForecaster | None:
        if self.source is None:
            return NamedForecaster.named(self.name) if self.name in FORECASTERS else None
        return (
            NamedForecaster(self.name, self.source, self.key)
            if is_forecaster(self.source)
            else None
        )

    def columns(self, market: Market) -> Columns:
        if forecast := self.forecast:
            columns = {
                f"forecast_{self.name}": in_volatilities(market, forecast.next_returns(market))
            }
        elif self.source is not None:
            return _custom_columns(self.name, self.source, market)
        elif missing := [
            name for name in INDICATORS[self.name].needs if name not in market.history
        ]:
            raise DataError(
                f"the {self.name} feature needs a {missing[0]} column, which {market.name} lacks"
            )
        else:
            columns = INDICATORS[self.name].compute(market)
        return {name: values.clip(-LIMIT, LIMIT) for name, values in columns.items()}

    def lookback(self, market: Market) -> int:
        """The bars that the last row needs, as far as is known, to match the whole history's."""
        if self.forecast is None:
            return INDICATORS[self.name].lookback if self.source is None else 1
        refits = forecasts.refit_rows(market)
        since_refit = len(market.close) - refits[-1] if len(refits) else forecasts.LONGEST_WAIT
        return int(since_refit + forecasts.WINDOW + LONG * bool(market.related.shape[1]))


def choose(features: Any) -> tuple[Feature, ...]:
    """Features from names, functions and forecasters, or from dicts that name the latter two."""
    chosen = list({feature.key: feature for feature in _expand(features)}.values())
    names = [feature.name for feature in chosen]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingError(f"two features are named {repeated[0]!r}: pass a dict of names to them")
    return tuple(chosen)


def _expand(item: Any, name: str | None = None) -> Iterator[Feature]:
    if isinstance(item, Feature):
        yield item
    elif isinstance(item, str):
        check_choice("feature", item, [*GROUPS, *INDICATORS, *FORECASTERS])
        yield from (Feature(part, key=part) for part in GROUPS.get(item, [item]))
    elif callable(item) or is_forecaster(item):
        yield Feature(name or name_of(item), item)
    elif isinstance(item, Mapping):
        for key, value in item.items():
            yield from _expand(value, str(key))
    elif isinstance(item, list | tuple):
        for part in item:
            yield from _expand(part)
    else:
        raise SettingError(
            f"a feature is a name, a function of the bars or a forecaster, not {item!r:.60}"
        )


def feature_table(market: Market, features: tuple[Feature, ...]) -> Array:
    """One row for each bar of history: a structured array, so that it keeps its column names."""

    def compute() -> Array:
        columns: dict[str, Array] = {}
        for feature in features:
            for name, values in feature.columns(market).items():
                if name in columns or name == "position":
                    raise SettingError(f"two observation columns are named {name!r}")
                columns[name] = values.astype(np.float32)
        layout = [(name, np.float32) for name in columns]
        if not columns:
            return np.empty(len(market.close), layout)
        return np.column_stack(list(columns.values())).view(layout)[:, 0]

    return market.cached(tuple(feature.key for feature in features), compute)


def _custom_columns(name: str, function: Callable[[pd.DataFrame], Any], market: Market) -> Columns:
    frame = causal_values(f"feature {name}", function, market)
    values = np.where(frame.isna(), 0.0, frame)
    if (abs(values) > LARGEST).any():
        row, column = np.argwhere(abs(values) > LARGEST)[0]
        raise PolicyError(
            f"feature {name} is {values[row, column]} at {clock.show(market.times[row])}"
        )
    names = [name] if frame.shape[1] == 1 else [f"{name}_{column}" for column in frame]
    return dict(zip(names, values.T, strict=True))
