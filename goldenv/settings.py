"""Every option of the environment and the backtest, checked."""

import difflib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from goldenv.arrays import Floats
from goldenv.engine.actions import Actions
from goldenv.engine.costs import Costs
from goldenv.engine.rules import STOPS, Rules
from goldenv.errors import SettingError, check_choice
from goldenv.features.observer import Observer
from goldenv.features.selection import Feature, choose
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.user_code.blame import name_of
from goldenv.validation import Count, Flag, Number, validated

CASH_PER_LOT_UNIT = 100_000.0
"""The default cash where a lot is several ounces: enough for dozens of lots."""


def _as_positions(positions: Any) -> object:
    if isinstance(positions, str):
        check_choice("positions", positions, ("continuous",))
        return positions
    listed = list(positions) if np.iterable(positions) else []
    targets = tuple(float(validated("each of positions", target, Number)) for target in listed)
    if not targets or len(set(targets)) < len(targets):
        raise SettingError(f'positions must be distinct numbers or "continuous", not {positions!r}')
    return targets


def _as_features(features: Any) -> tuple[Feature, ...]:
    return choose("default" if features is None else features)


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings(Rules):
    """The account's rules, with what a policy sees and may do. Make one with `Settings.of`."""

    positions: Annotated[
        tuple[float, ...] | Literal["continuous"], PlainValidator(_as_positions)
    ] = (-1, 0, 1)
    features: Annotated[tuple[Feature, ...], PlainValidator(_as_features)] = field(
        default_factory=lambda: choose("default")
    )
    window: Count = 1
    flatten: Flag = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.uses_volatility:
            object.__setattr__(self, "features", choose([*self.features, "bar_volatility"]))
        if self.volatility_target and self.volatility_model != "trailing":
            sized_by = f"{self.volatility_model}_volatility"
            object.__setattr__(self, "features", choose([*self.features, sized_by]))
        for position in self.actions.menu:
            if abs(position) > self.leverage:
                raise SettingError(
                    f"positions holds {position:g}, but the leverage limit is {self.leverage:g} "
                    f"with costs {self.costs.name}: choose other costs, or set max_leverage"
                )

    @classmethod
    def of(cls, options: Mapping[str, Any], others: Iterable[str] = ()) -> Self:
        """Settings from keyword options. `others` are the caller's own, for hints."""
        own = [setting.name for setting in fields(cls)]
        costs = [cost.name for cost in fields(Costs)]
        for name in options:
            if name in costs:
                raise SettingError(f'{name} is a cost: pass costs=Costs.preset("etf", {name}=...)')
            if name not in own:
                known = [*own, *costs, *others]
                choices = difflib.get_close_matches(name, known) or known
                raise SettingError(f"unknown setting {name!r}: choose from {', '.join(choices)}")
        if options.get("cash") is not None:
            return cls(**options)
        settings = cls(**{name: value for name, value in options.items() if name != "cash"})
        lot_size = settings.costs.lot_size
        return replace(settings, cash=CASH_PER_LOT_UNIT * lot_size) if lot_size > 1 else settings

    @property
    def actions(self) -> Actions:
        menu = () if self.positions == "continuous" else self.positions
        return Actions(np.array(menu, dtype=float), float(self.max_leverage or 1))

    def observer(self, market: Market) -> Observer:
        """What a policy sees of a market under these settings."""
        return Observer(market, self.features, self.window, self, self.flatten)

    def forecasts(self, market: Market) -> dict[str, Floats]:
        """At each bar, the next log return as each forecaster among the features predicts it."""
        forecasters = [feature.forecaster for feature in self.features if feature.forecaster]
        return {forecaster.name: forecaster.next_returns(market) for forecaster in forecasters}

    def for_baselines(self, shorted: bool = False) -> Self:
        """Rivals are not handicapped by a candidate's stops and sizing, and short if it does."""
        off: dict[str, Any] = dict.fromkeys((*STOPS, "volatility_target"))
        return replace(self, positions="continuous" if shorted else self.positions, **off)

    def to_plain(self) -> dict[str, Any]:
        """These settings as JSON values. Users' functions and forecasters become their names."""
        plain = dict(vars(self))
        plain["costs"] = vars(self.costs)
        plain["features"] = [
            feature.name if feature.source is None else {"custom": feature.name}
            for feature in self.features
        ]
        if callable(self.reward):
            plain["reward"] = {"custom": name_of(self.reward)}
        if isinstance(self.cash_rate, pd.Series):
            plain["cash_rate"] = {
                "name": self.cash_rate.name,
                "times": clock.without_zone(self.cash_rate.index).astype(str).tolist(),
                "rates": self.cash_rate.tolist(),
            }
        return dict(json.loads(json.dumps(plain, default=lambda number: number.item())))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], custom: Mapping[str, Any]) -> Self:
        """Undo `to_plain`. `custom` holds the features by name; a custom reward is dropped."""
        options = dict(plain)
        options["features"] = [
            feature if isinstance(feature, str) else {feature["custom"]: custom[feature["custom"]]}
            for feature in plain["features"]
        ]
        if isinstance(plain["reward"], dict):
            del options["reward"]
        rate = plain["cash_rate"]
        if isinstance(rate, dict):
            times = pd.DatetimeIndex(rate["times"])
            options["cash_rate"] = pd.Series(rate["rates"], times, name=rate["name"])
        return cls.of(options)
