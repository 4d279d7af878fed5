"""Testing a user's function of all the bars: whether it reads the future, and how far back."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from goldenv.compiled import Array, Floats
from goldenv.errors import LookAheadError, PolicyError
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.trading.user_code import failure

Function = Callable[[pd.DataFrame], Any]
ROUNDING = 1e-5
"""Differences this far below a column's own size are rounding, as in float32 sums."""
SHOCKS = (0.7, 1.4)
SHOCKED_BARS = 20


def causal_values(what: str, function: Function, market: Market) -> pd.DataFrame:
    """`function` of all bars, refused if a row changes when later bars are withheld or changed."""
    bars, fresh = market.joined, _copier(function)

    def on_copy(given: pd.DataFrame) -> pd.DataFrame:
        try:
            return _call(what, fresh(), given)
        except PolicyError:
            _call(what, function, given)  # a copy's error has lost its file and line
            raise

    whole = on_copy(bars)
    values = whole.to_numpy()
    for size, other in _other_futures(bars, values):
        try:
            part = _call(what, fresh(), other)
        except PolicyError:
            if not size == len(other) > len(bars) // 2:
                continue  # too few bars for it
            part = on_copy(other)
        part = part.reindex(columns=whole.columns)
        if (differs := _differs(part.to_numpy()[:size], values[:size])).any():
            first, last = bars.index[differs.argmax()], bars.index[size - 1]
            raise LookAheadError(
                f"{what} looks ahead: its value at {clock.show(first)} depends on bars after "
                f"{clock.show(last)}"
            )
    return _call(what, function, bars)


def reach_of(what: str, function: Function, market: Market) -> float:
    """The bars that `function` needs before it agrees with itself on a longer history.

    Infinite if it never does.
    """
    bars, fresh = market.joined, _copier(function)
    whole, reach = _call(what, fresh(), bars).to_numpy(), 1
    for start in np.linspace(len(bars) // 10, len(bars) // 2, 12, dtype=int):
        try:
            part = _call(what, fresh(), bars.iloc[start:]).to_numpy()
        except PolicyError:
            break  # too few bars for it
        wrong = np.flatnonzero(_differs(part, whole[start:]))
        reach = max(reach, wrong.max(initial=-1) + 2)
        if start == len(bars) // 10 and reach > 0.9 * len(part):
            return np.inf
    return reach


def _copier(function: Function) -> Callable[[], Function]:
    """Makes unused copies, since a function that fits on its first call remembers those bars."""
    try:
        frozen = cloudpickle.dumps(function)
        pickle.loads(frozen)
    except Exception:  # it holds something that cannot be copied, such as a connection
        return lambda: function
    return lambda: pickle.loads(frozen)


def _other_futures(bars: pd.DataFrame, values: Floats) -> Iterator[tuple[int, pd.DataFrame]]:
    """Numbers of bars, each with those bars alone and then followed by a crash or a boom.

    The shock catches a peek that acts only on rare, large moves.
    """
    for turn, size in enumerate(_cuts(values).tolist()):
        yield size, bars.iloc[:size]
        shocked = bars.iloc[: size + SHOCKED_BARS].copy()
        shocked.iloc[size:] *= SHOCKS[turn % 2]
        yield size, shocked


def _cuts(values: Floats) -> Array:
    """Lengths to recompute on: spread over the data, and at rows where the answer changes.

    A peek at the next bar shows only in the last row, and only if that row acts on it.
    """
    size = len(values)
    if size <= 50:
        return np.arange(1, size)
    filled = np.nan_to_num(values)
    changes = np.flatnonzero((filled[1:] != filled[:-1]).any(axis=1)) + 1
    picked = changes[np.geomspace(1, len(changes), 24).astype(int) - 1] if len(changes) else changes
    spread = np.geomspace(1, size - 1, 24).astype(int)
    cuts = np.unique(np.concatenate((spread, picked, picked + 1, [size // 2, size - 1])))
    return np.asarray(cuts[cuts < size])


def _differs(values: Floats, expected: Floats) -> Array:
    """Which rows differ by more than rounding."""
    sizes = np.nan_to_num(abs(expected), posinf=0)
    noise = ROUNDING * sizes.mean(axis=0)
    same = np.isclose(values, expected, rtol=ROUNDING, atol=noise, equal_nan=True)
    return np.asarray(~same.all(axis=1))


def _call(what: str, function: Function, bars: pd.DataFrame) -> pd.DataFrame:
    try:
        result = function(bars.copy())
    except Exception as error:
        raise failure(what, error) from error
    if isinstance(result, pd.Series | pd.DataFrame) and isinstance(result.index, pd.DatetimeIndex):
        if not (result.index.is_unique and result.index.isin(bars.index).all()):
            raise PolicyError(f"{what} must be indexed like the bars")
        result = result.reindex(bars.index)
    try:
        frame = pd.DataFrame(result).astype(float)
    except (TypeError, ValueError):
        raise PolicyError(f"{what} must return one number a bar, not {result!r:.60}") from None
    if len(frame) != len(bars):
        raise PolicyError(f"{what} returned {len(frame):,} values for {len(bars):,} bars")
    return frame
