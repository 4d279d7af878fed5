"""What a custom policy is shown."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.engine.records import Sight
from goldenv.features.observer import Observer
from goldenv.market.market import Market
from goldenv.settings import Settings

HINT = (
    '. A view has close, bars (as in view.bars["high"]), time, position, equity, observation and '
    "forecasts. Wrap a function of the whole DataFrame in goldenv.vectorized"
)


class View:
    """Everything known at one bar's close, and nothing later. A backtest makes one for each bar.

    Its arrays are copies that are filled in as time passes, so even their `base` holds no future.

    Args:
        closes: The history of closes, filled in as far as this bar.
        revealer: Prepares the other parts when they are asked for.
        row: The bar.
        position: The target in force.
        equity: The value of the account.

    Example:
        >>> def above_average(view: goldenv.View) -> float:
        ...     return 1.0 if view.close[-1] > view.close[-50:].mean() else 0.0
        >>> goldenv.backtest(above_average).verified
        True
    """

    __slots__ = ("_closes", "_equity", "_position", "_revealer", "_row")

    def __init__(
        self, closes: Floats, revealer: "Revealer", row: int, position: float, equity: float
    ) -> None:
        self._closes = closes
        self._revealer = revealer
        self._row = row
        self._position = position
        self._equity = equity

    @property
    def close(self) -> Floats:
        """Closing prices up to this bar, including any history before the first traded bar."""
        return self._closes[: self._revealer.earlier_bars + self._row + 1]

    @property
    def position(self) -> float:
        """The target in force; 0 after a stop or a close-out."""
        return self._position

    @property
    def equity(self) -> float:
        """The value of the account at this close."""
        return self._equity

    @property
    def time(self) -> pd.Timestamp:
        """The time at which this bar started."""
        return self._revealer.time(self._row)

    @property
    def bars(self) -> pd.DataFrame:
        """The bars up to this one, with any history and related series."""
        return self._revealer.bars(self._row)

    @property
    def observation(self) -> Array:
        """What an agent would see at the current bar."""
        return self._revealer.observation()

    @property
    def forecasts(self) -> Mapping[str, float]:
        """Each forecaster's predicted log return for the next bar."""
        return self._revealer.forecasts(self._row)


class Revealer:
    """Prepares each part of a view when a policy first asks for it, and never ahead of the run."""

    def __init__(
        self, market: Market, settings: Settings, observe: Callable[[Sight], Array], rows: Array
    ) -> None:
        self._market = market
        self._settings = settings
        self._observe = observe
        self._rows = rows
        """The account's row, which changes as the run goes on."""
        self._times = market.times
        self.earlier_bars = len(market.whole) - len(market)

    def closes_from(self, row: int) -> tuple[Floats, Floats]:
        """A read-only history of closes, blank from `row` on; and its traded rows, to fill in."""
        closes = self._market.whole.close.copy()
        traded = closes[self.earlier_bars :]
        traded[row:] = 0
        shown = closes.view()
        shown.flags.writeable = False
        return shown, traded

    def time(self, row: int) -> pd.Timestamp:
        return pd.Timestamp(self._times[self._reached(row)])

    def bars(self, row: int) -> pd.DataFrame:
        return self._bars.first(self.earlier_bars + self._reached(row) + 1)

    def observation(self) -> Array:
        return self._observer.layout.arrange(self._observe(self._observer.sight))

    def forecasts(self, row: int) -> dict[str, float]:
        row = self._reached(row)
        return {name: values.item(row) for name, values in self._forecasts.items()}

    def _reached(self, row: int) -> int:
        return min(row, int(self._rows.item(0)))

    @cached_property
    def _bars(self) -> "GrowingBars":
        return GrowingBars(self._market.whole)

    @cached_property
    def _observer(self) -> Observer:
        return self._settings.observer(self._market)

    @cached_property
    def _forecasts(self) -> dict[str, Floats]:
        return self._settings.forecasts(self._market)


class GrowingBars:
    """A copy of a market's bars that is filled in only as far as it has been asked for."""

    def __init__(self, market: Market) -> None:
        frame = market.joined
        self._columns = frame.columns
        self._all_values = frame.to_numpy().T
        self._all_times = market.times
        self._values = np.zeros(self._all_values.shape)
        self._times = np.zeros_like(self._all_times)
        self._known = 0

    def first(self, count: int) -> pd.DataFrame:
        """So many bars, as a read-only frame."""
        new = slice(self._known, count)
        self._values[:, new] = self._all_values[:, new]
        self._times[new] = self._all_times[new]
        self._known = max(self._known, count)
        values = self._values[:, :count]
        times = self._times[:count]
        values.flags.writeable = False
        times.flags.writeable = False
        index = pd.DatetimeIndex(times, name="time", copy=False)
        return pd.DataFrame(values.T, index, self._columns, copy=False)
