"""Every option of the environment and the backtest."""

import difflib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from gymnasium import spaces

from goldenv.arrays import Floats
from goldenv.engine.costs import Costs
from goldenv.engine.rules import STOPS, Rules
from goldenv.errors import SettingError, check_choice, check_count, check_number
from goldenv.features.selection import choose
from goldenv.market import clock
from goldenv.user_code.blame import name_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings(Rules):
    """The account's rules, with what a policy sees and may do."""

    positions: Any = (-1, 0, 1)
    features: Any = "default"
    window: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("window", self.window)
        wanted = ["default" if self.features is None else self.features]
        object.__setattr__(
            self, "features", choose(wanted + ["bar_volatility"] * self.uses_volatility)
        )
        if isinstance(self.positions, str):
            check_choice("positions", self.positions, ("continuous",))
            return
        listed = list(self.positions) if np.iterable(self.positions) else []
        if not listed or any(listed.count(position) > 1 for position in listed):
            raise SettingError(
                f'positions must be distinct numbers or "continuous", not {self.positions!r}'
            )
        for position in self.positions:
            check_number("each of positions", position)
            if abs(position) > self.leverage:
                raise SettingError(
                    f"positions holds {position:g}, but the leverage limit is {self.leverage:g} "
                    f"with costs {self.costs.name}: choose other costs, or set max_leverage"
                )
        object.__setattr__(self, "positions", tuple(map(float, self.positions)))

    @classmethod
    def of(cls, options: dict[str, Any], others: Iterable[str] = ()) -> Self:
        """Settings from keyword options. `others` are the caller's own, for hints."""
        own, costs = [field.name for field in fields(cls)], vars(Costs())
        for name in options:
            if name in costs:
                raise SettingError(f'{name} is a cost: pass costs=Costs.preset("etf", {name}=...)')
            if name not in own:
                known = [*own, *costs, *others]
                choices = difflib.get_close_matches(name, known) or known
                raise SettingError(f"unknown setting {name!r}: choose from {', '.join(choices)}")
        return cls(**options)

    @property
    def continuous(self) -> bool:
        return isinstance(self.positions, str)

    @property
    def menu(self) -> Floats:
        """The target of each discrete action; empty when actions are continuous."""
        return np.array(() if self.continuous else self.positions, dtype=float)

    @property
    def reach(self) -> float:
        """The target that a continuous action of 1 asks for."""
        return float(self.max_leverage or 1)

    def action_space(self) -> spaces.Space[Any]:
        if self.continuous:
            return spaces.Box(-1, 1, (1,), np.float32)
        return spaces.Discrete(len(self.positions))

    def for_baselines(self, shorted: bool = False) -> Self:
        """Rivals are not handicapped by a candidate's stops and sizing, and short if it does."""
        off: dict[str, Any] = dict.fromkeys((*STOPS, "volatility_target"))
        return replace(self, positions="continuous" if shorted else self.positions, **off)

    def to_plain(self) -> dict[str, Any]:
        """These settings as JSON values. Users' functions and forecasters become their names."""
        plain = vars(self) | {
            "costs": vars(self.costs),
            "features": [f.name if f.source is None else {"custom": f.name} for f in self.features],
            "reward": {"custom": name_of(self.reward)} if callable(self.reward) else self.reward,
        }
        if isinstance(rate := self.cash_rate, pd.Series):
            times = clock.without_zone(rate.index).astype(str).tolist()
            plain["cash_rate"] = {"name": rate.name, "times": times, "rates": rate.tolist()}
        return dict(json.loads(json.dumps(plain, default=lambda number: number.item())))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], custom: Mapping[str, Any]) -> Self:
        """Undo `to_plain`. `custom` holds the features by name; a custom reward is dropped."""
        options = dict(plain)
        options["features"] = [
            f if isinstance(f, str) else {f["custom"]: custom[f["custom"]]}
            for f in plain["features"]
        ]
        if isinstance(plain["reward"], dict):
            del options["reward"]
        if isinstance(rate := plain["cash_rate"], dict):
            options["cash_rate"] = pd.Series(
                rate["rates"], pd.DatetimeIndex(rate["times"]), name=rate["name"]
            )
        return cls.of(options)
