"""What an observation holds: a window of features, then the position and other account state."""

import copy
from typing import Self

import numpy as np
from gymnasium import spaces

from goldenv.arrays import Array
from goldenv.engine.records import Sight
from goldenv.engine.rules import Rules
from goldenv.engine.state import LIMIT
from goldenv.features.selection import LARGEST, Feature, feature_matrix
from goldenv.market.market import Market


class Observer:
    """The observations of a market's bars, ready for compiled code to copy."""

    def __init__(
        self, market: Market, features: tuple[Feature, ...], window: int, rules: Rules
    ) -> None:
        matrix = feature_matrix(market.extended(window - 1), features)
        self.feature_names = list(matrix.dtype.names or ())
        width = len(self.feature_names)
        flat = matrix.view(np.float32) if width else np.empty(0, np.float32)
        missing_rows = len(market) + window - 1 - len(matrix)
        if missing_rows:
            flat = np.append(np.zeros(missing_rows * width, np.float32), flat)
        # Row `t` is the last `window` rows of features, oldest first. Rows overlap in memory.
        windows = np.lib.stride_tricks.as_strided(
            flat,
            shape=(len(market), window * width),
            strides=(width * flat.itemsize, flat.itemsize),
            writeable=False,
        )
        waits = range(1, rules.delay + 1)
        states = np.array([*rules.state_columns, *(-wait for wait in waits)], np.int64)
        self.sight = Sight(windows, states)

        lags = reversed(range(window))
        self.names: tuple[str, ...] = (
            *(f"{name}[-{lag}]" if lag else name for lag in lags for name in self.feature_names),
            "position",
            *(state.name.lower() for state in rules.state_columns),
            *(f"pending_{wait}" for wait in waits),
        )

    def showing(self, features: Array, added: tuple[str, ...]) -> Self:
        """An observer of other features: one for each of these, and then the `added` ones."""
        other = copy.copy(self)
        other.sight = self.sight._replace(features=features)
        other.names = with_added(self.names, added)
        return other


def with_added(names: tuple[str, ...], added: tuple[str, ...]) -> tuple[str, ...]:
    """An observation's names, with more features before the account's state."""
    features = names.index("position")
    return (*names[:features], *added, *names[features:])


def observation_space(names: tuple[str, ...], features: tuple[Feature, ...]) -> spaces.Box:
    """The bounds of each named column. Only those of users' functions are not clipped."""
    functions = tuple(feature.name for feature in features if feature.function)
    bounds = np.array([LARGEST if name.startswith(functions) else LIMIT for name in names], "f4")
    return spaces.Box(-bounds, bounds, dtype=np.float32)
