"""Running users' functions: saying where they failed, and catching those that read the future."""

import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from goldenv import baselines
from goldenv.compiled import Array, Floats
from goldenv.errors import LookAheadError, PolicyError
from goldenv.market import clock
from goldenv.market.market import Market

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    str(Path(__file__).parent),
    *baselines.__path__,
)


def name_of(thing: object) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__)).strip("<>")


def failure(what: str, error: Exception, time: Any = None) -> PolicyError:
    """An error that names the user's file and line, and the bar."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [
        f
        for f in frames
        if not f.filename.startswith(_LIBRARIES) and not f.filename.endswith((".pyx", ".pxi"))
    ]
    place = f" in {ours[-1].filename}, line {ours[-1].lineno}" if ours else ""
    bar = "" if time is None else f" at {clock.show(time)}"
    return PolicyError(f"{what} failed{bar}{place}: {type(error).__name__}: {error}")


def causal_values(
    what: str, function: Callable[[pd.DataFrame], Any], market: Market
) -> pd.DataFrame:
    """`function` of all bars, refused if a row changes when later bars are withheld."""
    bars = pd.concat([market.history, market.related], axis=1)
    whole = _call(what, function, bars)
    values = whole.to_numpy()
    for size in _cuts(values):
        try:
            part = _call(what, function, bars.iloc[:size]).reindex(columns=whole.columns)
        except PolicyError:
            if size > len(bars) // 2:  # so many bars are not too few: it needs the later ones
                raise
            continue
        # Absolute differences far below a column's own size are rounding, not information.
        noise = 1e-9 * np.nan_to_num(abs(values[:size]), posinf=0).max(axis=0)
        same = np.isclose(part.to_numpy(), values[:size], rtol=1e-9, atol=noise, equal_nan=True)
        if not same.all():
            first, last = bars.index[same.all(axis=1).argmin()], bars.index[size - 1]
            raise LookAheadError(
                f"{what} looks ahead: its value at {clock.show(first)} changes when the bars after "
                f"{clock.show(last)} are withheld"
            )
    return whole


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


def _call(what: str, function: Callable[[pd.DataFrame], Any], bars: pd.DataFrame) -> pd.DataFrame:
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
