"""A market: validated bars that never change, and the history before them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.errors import DataError, SettingError
from goldenv.market import clock, timeframes, years

Time = Any  # whatever pandas.Timestamp accepts
_COMBINE = {"open": "first", "high": "max", "low": "min", "close": "last"}
_COMBINE |= {"volume": "sum", "spread": "mean"}


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """Bars in time order. Make one with `load_market` or `goldenv.simulate`.

    `bars` are the bars that are traded. `history` adds the earlier bars that features may look
    back on, and every array here has one row for each bar of `history`.
    """

    _history: pd.DataFrame
    _related: pd.DataFrame
    name: str
    start: int = 0
    """The row of `history` at which `bars` begins."""
    utc: bool = False
    """Whether times are in UTC: they had a zone or were given one, or they were unix times."""
    related_lag: int | None = None
    repairs: tuple[str, ...] = ()
    """What was dropped and mended as the source was read."""
    columns: dict[str, str] = field(default_factory=dict)
    """The source's column behind each column of `bars`."""
    zone_known: bool = False
    """Whether a zone bears `utc` out. Unix times alone may count a broker's clock."""
    waits: tuple[str, ...] = ()
    """How long each related series waits before it is visible, and why."""
    _cache: dict[Hashable, Array] = field(default_factory=dict)

    @property
    def bars(self) -> pd.DataFrame:
        return self._history.iloc[self.start :]

    @property
    def history(self) -> pd.DataFrame:
        return self._history.copy(deep=False)

    @property
    def related(self) -> pd.DataFrame:
        """The related series as known at each bar of `history`; NaN before they start."""
        return self._related.copy(deep=False)

    @property
    def joined(self) -> pd.DataFrame:
        """`history` with the related series beside it, as users' functions are given it."""
        return pd.concat([self._history, self._related], axis=1)

    @property
    def index(self) -> pd.DatetimeIndex:
        """The times of `bars`."""
        return self._history.index[self.start :]

    @property
    def times(self) -> Array:
        return np.asarray(self._history.index.to_numpy())

    @property
    def close(self) -> Floats:
        return np.asarray(self._history["close"].to_numpy())

    @property
    def returns(self) -> Floats:
        """Log returns; 0 in the first row."""
        return self.cached("returns", lambda: trailing.changes(np.log(self.close)))

    @property
    def volatility(self) -> Floats:
        """The trailing volatility of one bar's return."""
        return self.cached("volatility", lambda: trailing.volatility(self.returns))

    @cached_property
    def bar_size(self) -> pd.Timedelta:
        """The usual time between bars. It comes from all bars, so it serves reports only."""
        return pd.Timedelta(clock.usual_gap(self.times))

    @property
    def summary(self) -> str:
        """What was read, dropped and mended, what is missing, and how long related series wait."""
        source = f", prices from {self.columns['close']}" if self.columns else ""
        size = clock.show_duration(self.bar_size)
        zone = ""
        if self.utc:
            zone = " UTC" if self.zone_known else " unix time"
        bars = f"{self}{zone}, {size} each{source}"
        return "; ".join([bars, *self.repairs, *self._describe_holes(), *self.waits])

    @cached_property
    def holes(self) -> Array:
        """The rows of `bars` that a hole follows: weeks or more in which bars are missing."""
        return _frozen(years.holes(self.times[self.start :]))

    @cached_property
    def bars_per_year(self) -> float:
        """The bars in a year of such trading. Nights and weekends count as time; holes do not."""
        return years.bars_per_year(self.times[self.start :])

    def _describe_holes(self) -> list[str]:
        if not len(self.holes):
            return []
        starts = self.index[self.holes]
        ends = self.index[self.holes + 1]
        longest = (ends - starts).argmax()
        start = starts[longest]
        end = ends[longest]
        which = "a hole" if len(starts) == 1 else f"{len(starts):,} holes, the longest"
        return [f"{which} of {(end - start).days:,} days, {clock.show(start)} to {clock.show(end)}"]

    def split(self, at: float | Time) -> tuple[Self, Self]:
        """The bars before a time or a fraction, and the bars from there on."""
        if isinstance(at, Real):
            if not 0 < float(at) < 1:
                raise SettingError(f"split takes a time or a fraction between 0 and 1, not {at!r}")
            row = int(len(self) * float(at) + 1e-9)
        else:
            row = int(self.index.searchsorted(clock.timestamp(at, "split", self.utc)))
        if not 0 < row < len(self):
            raise DataError(f"splitting at {at} leaves one side empty: {self}")
        return self.span(0, row), self.span(row, len(self))

    def between(self, start: Time = None, end: Time = None) -> Self:
        """The bars from `start` that have finished by `end`. A plain date includes its day."""
        first, stop = 0, len(self)
        if start is not None:
            first = int(self.index.searchsorted(clock.timestamp(start, "start", self.utc)))
        if end is not None:
            limit = clock.timestamp(end, "end", self.utc)
            if ":" not in str(end):
                limit = (pd.Period(str(end)) + 1).start_time
            stop = int((clock.bar_ends(self.times)[self.start :] <= limit).sum())
        if first >= stop:
            raise DataError(f"no bars lie between start={start} and end={end}: {self}")
        return self.span(first, stop)

    def resample(self, timeframe: str) -> Self:
        """Larger bars, such as `4h`, `1d`, `1w` or `1mo`. An unfinished last one is dropped."""
        starts, ends = timeframes.bucket_bounds(self.times, timeframe)
        own_ends = clock.bar_ends(self.times)
        if (own_ends - self.times > ends - starts).all():
            raise SettingError(f"timeframe {timeframe} is finer than the bars of {self.name}")
        # A bar that straddles a boundary joins the later side, by when its close is known.
        starts, ends = timeframes.bucket_bounds(own_ends - np.timedelta64(1, "us"), timeframe)
        finished = ends <= own_ends[-1]
        if not finished[self.start :].any():
            raise DataError(f"{self.name} holds no finished bar of {timeframe}")
        labels = pd.DatetimeIndex(starts[finished], name="time")
        history = (
            self._history[finished].groupby(labels).agg({c: _COMBINE[c] for c in self._history})
        )
        return replace(
            self,
            _history=history,
            _related=self._related[finished].groupby(labels).last().reindex(history.index),
            start=int(history.index.searchsorted(starts[self.start])),
            _cache={},
        )

    def span(self, start: int, stop: int) -> Self:
        """Bars `start` to `stop - 1`. Earlier bars stay as history; nothing later is kept."""
        if not 0 <= start < stop <= len(self):
            raise DataError(f"bars {start} to {stop} are outside this market's {len(self)}")
        end = self.start + stop
        if stop == len(self):
            return replace(self, start=self.start + start)
        history = self._history.iloc[:end].copy()
        history.index = history.index.copy(deep=True)
        return replace(
            self,
            _history=history,
            _related=self._related.iloc[:end].copy().set_axis(history.index),
            start=self.start + start,
            _cache={key: _frozen(rows[:end].copy()) for key, rows in self._cache.items()},
        )

    def cached(self, key: Hashable, compute: Callable[[], Array]) -> Array:
        """Compute a causal array once. Spans of this market inherit their part of it."""
        if key not in self._cache:
            self._cache[key] = _frozen(compute())
        return self._cache[key]

    def require(self, bars: int, job: str) -> None:
        """Refuse a job that needs more bars than there are."""
        if len(self) < bars:
            raise DataError(f"{job} needs at least {bars:,} bars; {self.name} has {len(self):,}")

    def __len__(self) -> int:
        return len(self._history) - self.start

    def __repr__(self) -> str:
        first, last = (clock.show(self.index[row]) for row in (0, -1))
        return f"{self.name}: {len(self):,} bars, {first} to {last}"

    def __copy__(self) -> Self:
        return replace(self, _cache=dict(self._cache))

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Gymnasium deep-copies the arguments of `make` whenever `spec` is read


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
