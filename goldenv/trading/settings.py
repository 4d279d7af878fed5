"""Every option of the environment and the backtest."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from goldenv.account.rules import Rules
from goldenv.compiled import Floats
from goldenv.errors import SettingError, check_choice, check_count, check_number
from goldenv.trading.features import choose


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
        if not np.iterable(self.positions) or len(set(self.positions)) < max(
            1, len(self.positions)
        ):
            raise SettingError(
                f'positions must be distinct numbers or "continuous", not {self.positions!r}'
            )
        for position in self.positions:
            check_number(
                "each of positions, given the leverage limit,",
                position,
                -self.leverage,
                self.leverage,
            )
        object.__setattr__(self, "positions", tuple(map(float, self.positions)))

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Settings from keyword options, refusing an unknown one by name."""
        for name in options:
            check_choice("setting", name, [field.name for field in fields(cls)])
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
