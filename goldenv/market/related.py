"""Placing a related series on gold's clock without showing any value early."""

import numpy as np
import pandas as pd

from goldenv.compiled import Array, Floats
from goldenv.market import clock

WIDEST_OFFSET = np.timedelta64(14, "h")
"""No clock is further than this from UTC."""
RECENT_GAPS = 21


def align(
    series: pd.Series, own_utc: bool, bars: pd.DataFrame, gold_utc: bool, lag: int | None
) -> Floats:
    """The latest value of `series` that is known at each bar's close; NaN before there is one.

    A value is known once its own bar has finished. Unless the times prove which closed first, the
    same date may close hours later than gold's, so it then waits `lag` more bars: one unless given.
    """
    own, gold = series.index.to_numpy(), bars.index.to_numpy()
    # Files change frequency. In doubt, gold's bars are taken as short and the other's as long.
    size = _recent_gaps(gold, RECENT_GAPS, "min")
    own_size = np.maximum(_recent_gaps(own, RECENT_GAPS, "median"), _recent_gaps(own, 3, "min"))
    finished = np.maximum.accumulate(clock.bar_ends(own, own_size))
    decided = clock.bar_ends(gold, size)
    # The size of the related bar that is under way, or else of the first.
    current = own_size[np.maximum(own.searchsorted(gold, "right") - 1, 0)]
    proven = lag is None and gold_utc and own_utc
    if proven and "open" not in bars:  # a lone price may be stamped when it was set
        decided = np.where(current < size, gold + current, decided)
    if proven:  # daily bars with the same stamp still close at different hours
        decided = decided - np.timedelta64(1, "us") * (np.minimum(size, current) >= clock.DAY)
    if lag is None and gold_utc != own_utc:
        decided = decided - WIDEST_OFFSET * (np.maximum(size, current) < clock.DAY)
    known = finished.searchsorted(decided, "right")
    values = pd.Series(np.append(np.nan, series.to_numpy())[known])
    return np.asarray(values.shift(int(not proven) if lag is None else lag).to_numpy())


def _recent_gaps(times: Array, count: int, statistic: str) -> Array:
    """A statistic of the last `count` gaps at each time. The first times share the first value."""
    if len(times) < 2:
        return np.full(len(times), clock.DAY)
    gaps = pd.Series(np.append(np.nan, np.diff(times) / np.timedelta64(1, "us")))
    recent = gaps.rolling(min(count, len(times) - 1)).agg(statistic).bfill()
    return np.asarray(recent.to_numpy().astype("timedelta64[us]"))
