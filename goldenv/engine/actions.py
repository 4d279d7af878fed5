"""What an agent may do, and the target that each action asks for."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from goldenv.arrays import Floats
from goldenv.compiled import hot, inlined
from goldenv.errors import PolicyError


@inlined
def target_of(action: float, menu: Floats, largest_target: float) -> float:
    """The target of one action; NaN if it is not allowed. An empty menu means continuous."""
    if len(menu) == 0:
        return largest_target * min(max(action, -1.0), 1.0) if math.isfinite(action) else np.nan
    is_listed = (action >= 0) & (action < len(menu)) & (action == np.floor(action))
    return float(menu[np.uint32(action)]) if is_listed else np.nan


@hot
def _decode(actions: Floats, menu: Floats, largest_target: float, targets: Floats) -> int:
    """Fill in `targets`. Returns the index of the first action that is not allowed, or -1."""
    for index in range(len(actions)):
        targets[index] = target_of(actions[index], menu, largest_target)
        if math.isnan(targets[index]):
            return index
    return -1


class Actions:
    """A menu of targets to choose from, or any target within a limit."""

    def __init__(self, menu: Floats, largest_target: float) -> None:
        self.menu = menu
        """The target of each discrete action; empty when actions are continuous."""
        self.largest_target = largest_target
        """The target that a continuous action of 1 asks for."""

    @property
    def continuous(self) -> bool:
        return len(self.menu) == 0

    def space(self) -> spaces.Space[Any]:
        if self.continuous:
            return spaces.Box(-1, 1, (1,), np.float32)
        return spaces.Discrete(len(self.menu))

    def target(self, action: object) -> float:
        """The target of one action: a number, or an array or a list that holds one."""
        number = action
        if isinstance(number, np.ndarray | np.generic) and number.size == 1:
            number = number.item()
        if isinstance(number, list | tuple) and len(number) == 1:
            number = number[0]
        if isinstance(number, int | float):
            target = target_of(float(number), self.menu, self.largest_target)
            if not math.isnan(target):
                return target
        raise PolicyError(f"action {action!r} is not in {self.space()}")

    def targets(self, actions: object, count: int) -> Floats:
        """The targets of `count` environments' actions."""
        try:
            numbers = np.array(actions, dtype=float, order="C").reshape(count)
        except (TypeError, ValueError):
            raise PolicyError(f"expected {count} actions, not {actions!r:.60}") from None
        targets = np.empty(count)
        bad = _decode(numbers, self.menu, self.largest_target, targets)
        if bad >= 0:
            raise PolicyError(
                f"action {numbers[bad]:g} of environment {bad} is not in {self.space()}"
            )
        return targets
