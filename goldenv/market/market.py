"""A market: validated bars that never change, and the history before them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.errors import DataError, SettingError
from goldenv.market import clock, timeframes, years
from goldenv.market.clock import Time

_COMBINE = {"open": "first", "high": "max", "low": "min", "close": "last"}
_COMBINE |= {"volume": "sum", "spread": "mean"}


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """Bars in time order, which never change. Make one with `load_market` or `goldenv.simulate`.

    Every array and frame here has one row for each of `bars`, so there is one way to number rows.
    A market cut from a longer one still holds the earlier bars for features to look back on.
    Those are in `whole`, another market, and only `history` shows them as a frame.

    Example:
        >>> train, test = goldenv.load_market().split("2015-01-01")
        >>> len(test), len(test.close), len(test.history)
        (1357, 1357, 10750)
    """

    _history: pd.DataFrame
    _related: pd.DataFrame
    name: str
    _first_row: int = 0
    """The row of `_history` at which `bars` begins."""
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

    @classmethod
    def of(cls, bars: pd.DataFrame, name: str) -> Self:
        """A market of bars that are known to be sound, with no related series.

        Args:
            bars: Lower-case columns on a sorted `DatetimeIndex`. Nothing is checked.
            name: What messages call it.
        """
        return cls(bars, bars[[]], name)

    @property
    def bars(self) -> pd.DataFrame:
        """`close`, and whichever of `open`, `high`, `low`, `volume` and `spread` the source has."""
        return self._history.iloc[self._first_row :]

    @property
    def history(self) -> pd.DataFrame:
        """`bars`, after any earlier ones."""
        return self._history.copy(deep=False)

    @property
    def whole(self) -> Self:
        """The market of all of `history`. It ends at the same bar."""
        return self.extended(self._first_row)

    @property
    def related(self) -> pd.DataFrame:
        """The related series as known at each bar; NaN before they start."""
        return self._related.iloc[self._first_row :]

    @property
    def joined(self) -> pd.DataFrame:
        """`bars` with the related series beside them, as users' functions are given them."""
        return pd.concat([self.bars, self.related], axis=1)

    @property
    def index(self) -> pd.DatetimeIndex:
        """The time at which each bar starts."""
        return self._history.index[self._first_row :]

    @property
    def times(self) -> Array:
        """`index` as an array."""
        return np.asarray(self.index.to_numpy())

    @property
    def close(self) -> Floats:
        """The closing prices."""
        return self.column("close")

    @property
    def returns(self) -> Floats:
        """Log returns from the close before; 0 where there is none."""
        return self.cached("returns", lambda whole: trailing.changes(np.log(whole.close)))

    @property
    def volatility(self) -> Floats:
        """The trailing volatility of one bar's return."""
        return self.cached("volatility", lambda whole: trailing.volatility(whole.returns))

    @cached_property
    def bar_size(self) -> pd.Timedelta:
        """The usual time between bars. It comes from all bars, so it serves reports only."""
        return pd.Timedelta(clock.usual_gap(self.whole.times))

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
        return _frozen(years.holes(self.times))

    @cached_property
    def bars_per_year(self) -> float:
        """The bars in a year of such trading. Nights and weekends count as time; holes do not."""
        return years.bars_per_year(self.times)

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

    def has(self, column: str) -> bool:
        """Whether the bars have a column.

        Args:
            column: A name such as `open`.
        """
        return column in self._history

    def column(self, name: str) -> Floats:
        """One column of `bars`, as a read-only array.

        Args:
            name: A name such as `open`.
        """
        return np.asarray(self._history[name].to_numpy()[self._first_row :])

    def split(self, at: float | Time) -> tuple[Self, Self]:
        """Cut the market in two. The later part keeps the earlier as its history.

        Args:
            at: The first time of the later part, or the fraction of bars in the earlier.

        Returns:
            The bars before `at`, and the bars from there on.
        """
        if isinstance(at, float | Real):
            if not 0 < float(at) < 1:
                raise SettingError(f"split takes a time or a fraction between 0 and 1, not {at!r}")
            row = int(len(self) * float(at) + 1e-9)
        else:
            row = int(self.index.searchsorted(clock.timestamp(at, "split", self.utc)))
        if not 0 < row < len(self):
            raise DataError(f"splitting at {at} leaves one side empty: {self}")
        return self.span(0, row), self.span(row, len(self))

    def between(self, start: Time | None = None, end: Time | None = None) -> Self:
        """The market over a stretch of time.

        Args:
            start: The first bar's earliest time. Earlier bars stay as history.
            end: The time by which the last bar has finished. A plain date includes its day.
        """
        first_row = 0
        end_row = len(self)
        if start is not None:
            first_row = int(self.index.searchsorted(clock.timestamp(start, "start", self.utc)))
        if end is not None:
            limit = clock.timestamp(end, "end", self.utc)
            if ":" not in str(end):
                limit = (pd.Period(str(end)) + 1).start_time
            ends = self.with_history(lambda whole: clock.bar_ends(whole.times))
            end_row = int((ends <= limit).sum())
        if first_row >= end_row:
            raise DataError(f"no bars lie between start={start} and end={end}: {self}")
        return self.span(first_row, end_row)

    def resample(self, timeframe: str) -> Self:
        """The market in larger bars. A last one that may be unfinished is dropped.

        Args:
            timeframe: A size such as `4h`, `1d`, `1w` or `1mo`.
        """
        times = self.whole.times
        starts, ends = timeframes.bucket_bounds(times, timeframe)
        own_ends = clock.bar_ends(times)
        if (own_ends - times > ends - starts).all():
            raise SettingError(f"timeframe {timeframe} is finer than the bars of {self.name}")
        # A bar that straddles a boundary joins the later side, by when its close is known.
        starts, ends = timeframes.bucket_bounds(own_ends - np.timedelta64(1, "us"), timeframe)
        finished = ends <= own_ends[-1]
        if not finished[self._first_row :].any():
            raise DataError(f"{self.name} holds no finished bar of {timeframe}")
        labels = pd.DatetimeIndex(starts[finished], name="time")
        combine = {column: _COMBINE[column] for column in self._history}
        history = self._history[finished].groupby(labels).agg(combine)
        return replace(
            self,
            _history=history,
            _related=self._related[finished].groupby(labels).last().reindex(history.index),
            _first_row=int(history.index.searchsorted(starts[self._first_row])),
            _cache={},
        )

    def span(self, start: int, end: int) -> Self:
        """The market over some rows. Earlier bars stay as history; nothing later is kept.

        Args:
            start: The first row.
            end: The row after the last.
        """
        if not 0 <= start < end <= len(self):
            raise DataError(f"bars {start} to {end} are outside this market's {len(self)}")
        if end == len(self):
            return replace(self, _first_row=self._first_row + start)
        kept = self._first_row + end
        history = self._history.iloc[:kept].copy()
        history.index = history.index.copy(deep=True)
        return replace(
            self,
            _history=history,
            _related=self._related.iloc[:kept].copy().set_axis(history.index),
            _first_row=self._first_row + start,
            _cache={key: _frozen(rows[:kept].copy()) for key, rows in self._cache.items()},
        )

    def tail(self, bars: int) -> Self:
        """The end of the market. The rest stays as history.

        Args:
            bars: How many to keep, at most.
        """
        return self.span(max(0, len(self) - bars), len(self))

    def extended(self, bars: int) -> Self:
        """The market that starts earlier, as far as the history goes.

        Args:
            bars: How much earlier.
        """
        first_row = max(0, self._first_row - bars)
        return self if first_row == self._first_row else replace(self, _first_row=first_row)

    def with_history(self, compute: Callable[["Market"], Array]) -> Array:
        """Work out something that looks back, and keep its rows for these bars.

        Args:
            compute: Given `whole`, returns one row for each of its bars.
        """
        return compute(self.whole)[self._first_row :]

    def cached(self, key: Hashable, compute: Callable[["Market"], Array]) -> Array:
        """`with_history`, worked out once. Spans of this market inherit their part of it.

        Args:
            key: What the result is kept under.
            compute: Its row `t` must depend on bars `0..t` alone.
        """
        if key not in self._cache:
            self._cache[key] = _frozen(compute(self.whole))
        return self._cache[key][self._first_row :]

    def require(self, bars: int, purpose: str) -> None:
        """Refuse to go on with too few bars.

        Args:
            bars: The fewest that will do.
            purpose: What needs them, for the message.
        """
        if len(self) < bars:
            raise DataError(
                f"{purpose} needs at least {bars:,} bars; {self.name} has {len(self):,}"
            )

    def __len__(self) -> int:
        return len(self._history) - self._first_row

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
