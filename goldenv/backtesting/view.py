"""What a custom policy is shown."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.market.market import Market

HINT = (
    '. A view has close, bars (as in view.bars["high"]), time, position, equity, observation and '
    "forecasts. Wrap a function of the whole DataFrame in goldenv.vectorized"
)


class View:
    """Everything known at one bar's close, and nothing later. Each part costs the same at any bar.

    Its arrays are copies that are filled in as time passes, so even their `base` holds no future.
    """

    __slots__ = ("_closes", "_equity", "_position", "_reveal", "_row")

    def __init__(
        self,
        closes: Floats,
        reveal: Callable[[str, int], Any],
        row: int,
        position: float,
        equity: float,
    ) -> None:
        self._closes, self._reveal, self._row = closes, reveal, row
        self._position, self._equity = position, equity

    @property
    def close(self) -> Floats:
        """Closing prices up to this bar, including any history before the first traded bar."""
        return self._closes[: self._row + 1]

    @property
    def position(self) -> float:
        """The target in force; 0 after a stop or a close-out."""
        return self._position

    @property
    def equity(self) -> float:
        return self._equity

    @property
    def time(self) -> pd.Timestamp:
        return self._reveal("time", self._row)

    @property
    def bars(self) -> pd.DataFrame:
        """The bars up to this one, with any related series."""
        return self._reveal("bars", self._row)

    @property
    def observation(self) -> Array:
        """What an agent would see at the current bar."""
        return np.asarray(self._reveal("observation", self._row))

    @property
    def forecasts(self) -> Mapping[str, float]:
        """Each forecaster's predicted log return for the next bar."""
        return dict(self._reveal("forecasts", self._row))


class GrowingBars:
    """A copy of a market's bars that is filled in only as far as it has been asked for."""

    def __init__(self, market: Market) -> None:
        frame = market.joined
        self._columns, self._all, self._all_times = frame.columns, frame.to_numpy().T, market.times
        self._values, self._times = np.zeros(self._all.shape), np.zeros_like(market.times)
        self._known = 0

    def up_to(self, row: int) -> pd.DataFrame:
        new = slice(self._known, row + 1)
        self._values[:, new], self._times[new] = self._all[:, new], self._all_times[new]
        self._known = max(self._known, row + 1)
        values, times = self._values[:, : row + 1], self._times[: row + 1]
        values.flags.writeable = times.flags.writeable = False
        index = pd.DatetimeIndex(times, name="time", copy=False)
        return pd.DataFrame(values.T, index, self._columns, copy=False)
