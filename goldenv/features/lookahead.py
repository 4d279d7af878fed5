"""Testing a user's function of all the bars: whether it reads the future, and how far back."""

import warnings
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.errors import LookAheadError, PolicyError
from goldenv.features import trial_bars
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.user_code import memory
from goldenv.user_code.blame import failure

BarsFunction = Callable[[pd.DataFrame], Any]
ROUNDING = 1e-5
"""Differences this far below a column's own size are rounding, as in float32 sums."""
AHEAD = 24
"""The bars after a cut that a trial makes up, and the bars before it that it compares first."""
FAR_AHEAD = 256
"""The last made-up bar is repeated this far, for peeks at distant bars."""
WINDOWS = (512, 4096)
"""The bars before a cut that a trial keeps: the fewer, if they give the function's own answers.

A shorter window would hide a peek that waits for a slow average, since it may seldom act.
"""
SPACINGS = (96, 288)
"""The distances between a screen's cuts. Near ones are more, but blur a function with a memory."""
SCREENED_BARS = 400_000
MOST_SCREENS = 60
SCREEN_LENGTH = 20_000
RECHECKED_BARS = 5_000_000
"""The bars that a recheck spends on whole histories, before it turns to windows."""


def causal_values(what: str, function: BarsFunction, market: Market) -> pd.DataFrame:
    """`function` of the whole history, refused if a row changes when later bars do."""
    with memory.afresh(function) as start:
        check = _Check(what, function, market, start)
        with warnings.catch_warnings(action="ignore"):  # trial bars are not the user's concern
            check.run()
        start.restore()
        # Last, so that its own logs show this call.
        frame = _frame_of(what, function, market.whole.joined.copy())
        check.require_same(frame.to_numpy(), check.whole)
        return frame


def recheck(what: str, function: BarsFunction, market: Market, rows: Array) -> None:
    """Refuse `function` if its value at a row of `market.bars` changes without the later bars."""
    with memory.borrowed(function) as start, warnings.catch_warnings(action="ignore"):
        check = _Check(what, function, market, start)
        spent = 0
        for row in market.whole.index.get_indexer(market.index[rows]).tolist():
            spent += row
            first = 0 if spent < RECHECKED_BARS else check.window_start(row)
            check.try_cut(_Cut(first, row))


def lookback_of(what: str, function: BarsFunction, market: Market) -> float:
    """The bars that `function` needs before it agrees with itself on a longer history.

    Infinite if it never does.
    """
    size = len(market.whole)
    lookback = 1
    with memory.borrowed(function) as start:
        check = _Check(what, function, market, start)
        for first in np.linspace(size // 10, size // 2, 12, dtype=int):
            part = check.answer(first, check.bars[first:])
            if part is None:
                break
            wrong = np.flatnonzero(_differs(part, check.whole[first:]))
            lookback = max(lookback, wrong.max(initial=-1) + 2)
            if first == size // 10 and lookback > 0.9 * len(part):
                return np.inf
    return lookback


class _Cut(NamedTuple):
    """The real bars from row `first` to row `last`, and then `future`, if any."""

    first: int
    last: int
    future: Floats | None = None


class _Check:
    """Trials of one function on one market. Only two answers on the same past can convict it."""

    def __init__(
        self, what: str, function: BarsFunction, market: Market, start: memory.Start
    ) -> None:
        self._what = what
        self._function = function
        self._start = start
        self._frame = market.whole.joined
        self._generator = np.random.default_rng(0)
        self.bars: Floats = self._frame.to_numpy(float)
        whole = _frame_of(what, function, self._frame.copy())
        self._names = whole.columns
        self.whole: Floats = whole.to_numpy(copy=True)

    def run(self) -> None:
        """Cut the bars at many places, each with no future or a made-up one."""
        size = len(self.bars)
        if size < 2:
            return
        # Whole histories show statistics of the whole sample, and back-filling.
        for last in sorted(
            {*np.geomspace(1, size - 1, 10).astype(int).tolist(), size // 2, size // 2 + 1} - {size}
        ):
            self.try_cut(_Cut(0, last - 1))
        for last in trial_bars.before_events(self._frame):
            self.try_cut(_Cut(self.window_start(last), last))
        states = trial_bars.in_each_state(self.whole, self._generator)
        calendar = trial_bars.round_the_calendar(self._frame.index.to_numpy(), self._generator)
        rows = [row for row in states + calendar if row < size - 1]
        for last in dict.fromkeys(rows):
            self.try_cut(_Cut(self.window_start(last), last))
        self._try_futures(rows)
        for turn in range(min(MOST_SCREENS, SCREENED_BARS // min(size, SCREEN_LENGTH))):
            self._screen(SPACINGS[turn % len(SPACINGS)])

    def window_start(self, last: int) -> int:
        return max(0, last + 1 - self._window)

    def try_cut(self, cut: _Cut) -> None:
        """Refuse the function if the rows up to the cut differ from those with the real future."""
        known = cut.last + 1 - cut.first
        given = self.bars[cut.first : cut.last + 1]
        if cut.future is not None:
            given = np.concatenate((given, cut.future))
        answer = self.answer(cut.first, given)
        if answer is None:
            return
        real = self.bars
        expected: Floats | None = self.whole
        if cut.first:
            recent = self.whole[cut.last + 1 - AHEAD : cut.last + 1]
            if not _differs(answer[known - AHEAD : known], recent).any():
                return
            # The window's missing history may be to blame, so compare on the same window.
            real = self.bars[cut.first : cut.last + 1 + FAR_AHEAD]
            expected = self.answer(cut.first, real)
        if expected is None or not (wrong := _differs(answer[:known], expected[:known])).any():
            return
        for _ in range(3):
            self.require_same(self.answer(cut.first, given), answer)
            self.require_same(self.answer(cut.first, real), expected)
        self.require_same(self.answer(0, self.bars), self.whole)
        times = self._frame.index
        raise LookAheadError(
            f"{self._what} looks ahead: its value at "
            f"{clock.show(times[cut.first + wrong.argmax()])} depends on bars after "
            f"{clock.show(times[cut.last])}"
        )

    def answer(self, first: int, bars: Floats) -> Floats | None:
        """The function's values for these bars, dated from row `first`; None if it fails."""
        times = self._frame.index[first : first + len(bars)]
        given = pd.DataFrame(bars, times, self._frame.columns, copy=True)
        self._start.restore()
        try:
            return values_of(self._what, self._function, given, self._names)
        except PolicyError:
            is_history = first == 0 and np.shares_memory(bars, self.bars)
            if is_history and len(bars) > len(self.bars) // 2:
                raise  # it has bars enough, so it needs a later one
            return None  # too few bars for it, or it refuses made-up ones

    def require_same(self, again: Floats | None, before: Floats) -> None:
        """Refuse a function that gave two answers for the same bars."""
        if again is None or again.shape != before.shape or _differs(again, before).any():
            raise PolicyError(
                f"{self._what} is not deterministic: fix its seed. It gave two different answers "
                "for the same bars"
            )

    @cached_property
    def _window(self) -> int:
        """The shortest window that reproduces the answers at rows where they change."""
        filled = np.nan_to_num(self.whole)
        changes = np.flatnonzero((filled[1:] != filled[:-1]).any(axis=1)) + 1
        if not len(changes):
            return WINDOWS[0]
        lasts = changes[np.linspace(len(changes) // 2, len(changes) - 1, 4).astype(int)].tolist()
        if all(self._reproduces(last, WINDOWS[0]) for last in lasts):
            return WINDOWS[0]
        # Its memory is long, but a trial must at least outlast its warm-up.
        window = max(WINDOWS[-1], int(changes[0]) + WINDOWS[0])
        first = max(0, len(self.bars) - window)
        return len(self.bars) if self.answer(first, self.bars[first:]) is None else window

    def _reproduces(self, last: int, window: int) -> bool:
        first = max(0, last + 1 - window)
        answer = self.answer(first, self.bars[first : last + 1 + AHEAD])
        recent = max(first, last + 1 - AHEAD)
        if answer is None:
            return False
        own = answer[recent - first : last + 1 - first]
        return not _differs(own, self.whole[recent : last + 1]).any()

    def _try_futures(self, rows: Iterable[int]) -> None:
        lasts = list(rows)
        paths = [self.bars[lasts]]
        for _ in range(AHEAD):
            paths.append(trial_bars.made_up(paths[-1], self._frame.columns, self._generator))
        paths += [paths[-1]] * (FAR_AHEAD - AHEAD)
        for last, future in zip(lasts, np.stack(paths[1:], axis=1), strict=True):
            room = len(self.bars) - 1 - last
            self.try_cut(_Cut(self.window_start(last), last, future[:room]))

    def _screen(self, spacing: int) -> None:
        """Try hundreds of cuts in one call, by replacing bars that lie far apart.

        An honest answer changes after a replaced bar. One that starts to change just before it is
        suspect, and gets a trial of its own.
        """
        size = min(len(self.bars), SCREEN_LENGTH)
        first = int(self._generator.integers(len(self.bars) - size + 1))
        spots = np.arange(self._generator.integers(spacing) + 2 * AHEAD, size - AHEAD, spacing)
        spots += self._generator.integers(AHEAD, size=len(spots))
        bars = self.bars[first : first + size].copy(order="F")
        bars[spots] = trial_bars.made_up(bars[spots - 1], self._frame.columns, self._generator)
        answer = self.answer(first, bars) if len(spots) else None
        if answer is None:
            return
        before = (spots[:, None] - np.arange(1, AHEAD + 2)).ravel()
        wrong = _differs(answer[before], self.whole[first + before]).reshape(len(spots), -1)
        suspects = spots[wrong.any(axis=1) & ~wrong[:, -1]]
        # The fewer rows changed, the less it looks like the echo of an earlier spot.
        changed = wrong.sum(axis=1)[np.isin(spots, suspects)]
        for spot in suspects[np.argsort(changed, kind="stable")][:2].tolist():
            last = first + spot - 1
            start = min(self.window_start(last), max(0, last - WINDOWS[-1]))
            self.try_cut(_Cut(start, last, bars[spot : spot + AHEAD]))


def _differs(values: Floats, expected: Floats) -> Array:
    """Which rows differ by more than rounding."""
    if values.tobytes() == expected.tobytes():
        return np.zeros(len(values), bool)
    sizes = np.where(np.isfinite(expected), abs(expected), 0)
    noise = ROUNDING * sizes.mean(axis=0)
    same = np.isclose(values, expected, rtol=ROUNDING, atol=noise, equal_nan=True)
    return np.asarray(~same.all(axis=1))


def values_of(
    what: str, function: BarsFunction, bars: pd.DataFrame, names: pd.Index | None = None
) -> Floats:
    """A row of `function`'s values for each bar, unchecked. `names` puts its columns in order."""
    result = _result_of(what, function, bars)
    if isinstance(result, pd.Series | np.ndarray) and (names is None or len(names) == 1):
        column = np.asarray(result)
        # Making a frame of one column takes as long as a simple rule does.
        if column.shape == (len(bars),) and column.dtype.kind in "bif":
            return column.astype(float)[:, None]
    frame = _as_frame(what, result, len(bars))
    if names is not None and not frame.columns.equals(names):
        frame = frame.reindex(columns=names)
    return np.asarray(frame.to_numpy())


def _frame_of(what: str, function: BarsFunction, bars: pd.DataFrame) -> pd.DataFrame:
    return _as_frame(what, _result_of(what, function, bars), len(bars))


def _result_of(what: str, function: BarsFunction, bars: pd.DataFrame) -> object:
    try:
        result = function(bars)
    except Exception as error:
        raise failure(what, error) from error
    is_dated = isinstance(getattr(result, "index", None), pd.DatetimeIndex)
    if is_dated and not result.index.equals(bars.index):
        if not (result.index.is_unique and result.index.isin(bars.index).all()):
            raise PolicyError(f"{what} must be indexed like the bars")
        return result.reindex(bars.index)
    return result


def _as_frame(what: str, result: object, bars: int) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(result).astype(float)
    except (TypeError, ValueError):
        raise PolicyError(f"{what} must return one number a bar, not {result!r:.60}") from None
    if len(frame) != bars:
        raise PolicyError(f"{what} returned {len(frame):,} values for {bars:,} bars")
    return frame
