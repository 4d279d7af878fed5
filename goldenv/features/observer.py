"""What an observation holds: a window of features, then the position and other account state."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from gymnasium import spaces

from goldenv.arrays import Array
from goldenv.engine.records import Sight
from goldenv.engine.rules import Rules
from goldenv.engine.state import LIMIT
from goldenv.features.selection import LARGEST, Feature, feature_matrix
from goldenv.market.market import Market


class Layout:
    """The shape in which a policy is shown an observation. Compiled code knows only the flat one.

    Unflattened, it has a row for each bar of the window. What belongs to no bar, such as the
    account's state, fills further columns, and is the same in every row.
    """

    def __init__(
        self, names: tuple[str, ...], window: int, flatten: bool, added: tuple[str, ...] = ()
    ) -> None:
        self.window = window
        self.flatten = flatten
        self._feature_count = names.index("position")
        self.per_bar = self._feature_count // window
        """The columns of features that each bar has."""
        self._flat_names = _with_added(names, added)
        self._places = np.arange(len(self._flat_names))
        self.names = self._flat_names
        """The name of each column."""
        if not flatten:
            bars = self._places[: self._feature_count].reshape(window, self.per_bar)
            rest = np.tile(self._places[self._feature_count :], (window, 1))
            self._places = np.hstack((bars, rest))
            self.names = self._flat_names[self._feature_count - self.per_bar :]
        self.shape = self._places.shape

    def widened(self, window: int) -> "Layout":
        """The same layout with another number of bars."""
        latest = self._flat_names[self._feature_count - self.per_bar : self._feature_count]
        names = (*_lagged(latest, window), *self._flat_names[self._feature_count :])
        return Layout(names, window, self.flatten)

    def arrange(self, flat: Array) -> Array:
        """One flat observation, or any array of them, in this shape."""
        return flat if self.flatten else flat.take(self._places, axis=-1)

    def split(self, observations: Array) -> tuple[Array, Array]:
        """A batch in this shape as two flat parts: its windows of features, and the rest."""
        if self.flatten:
            return observations[:, : self._feature_count], observations[:, self._feature_count :]
        windows = observations[:, :, : self.per_bar].reshape(len(observations), self._feature_count)
        return windows, observations[:, -1, self.per_bar :]

    def space(self, features: tuple[Feature, ...]) -> spaces.Box:
        """The bounds of each value. Only those of users' functions are not clipped."""
        functions = tuple(feature.name for feature in features if feature.function)
        flat = [LARGEST if name.startswith(functions) else LIMIT for name in self._flat_names]
        bounds = self.arrange(np.array(flat, np.float32))
        return spaces.Box(-bounds, bounds, dtype=np.float32)


class Observer:
    """The observations of a market's bars, ready for compiled code to copy."""

    def __init__(
        self,
        market: Market,
        features: tuple[Feature, ...],
        window: int,
        rules: Rules,
        flatten: bool = True,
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

        self.names: tuple[str, ...] = (
            *_lagged(self.feature_names, window),
            "position",
            *(state.name.lower() for state in rules.state_columns),
            *(f"pending_{wait}" for wait in waits),
        )
        self.layout = Layout(self.names, window, flatten)

    def showing(self, features: Array, added: tuple[str, ...]) -> Self:
        """An observer of other features: one for each of these, and then the `added` ones."""
        other = copy.copy(self)
        other.sight = self.sight._replace(features=features)
        other.names = _with_added(self.names, added)
        other.layout = Layout(self.names, self.layout.window, self.layout.flatten, added)
        return other


def _lagged(names: Sequence[str], window: int) -> list[str]:
    """The names of a window of features, oldest first."""
    lags = reversed(range(window))
    return [f"{name}[-{lag}]" if lag else name for lag in lags for name in names]


def _with_added(names: tuple[str, ...], added: tuple[str, ...]) -> tuple[str, ...]:
    """An observation's names, with more features before the account's state."""
    features = names.index("position")
    return (*names[:features], *added, *names[features:])
