"""Placing a related series on gold's clock without showing any value early."""

import numpy as np
import pandas as pd

from goldenv.compiled import Floats
from goldenv.market import clock


def align(series: pd.Series, bars: pd.DataFrame, both_utc: bool, lag: int | None) -> Floats:
    """The latest value of `series` that is known at each bar's close; NaN before there is one.

    A value is known once its own bar has finished. Without zones on both sides, the same date may
    close hours later than gold's, so it then waits `lag` more bars: one unless given.
    """
    own, gold = series.index.to_numpy(), bars.index.to_numpy()
    finished, decided = clock.bar_ends(own), clock.bar_ends(gold)
    size, own_size = clock.usual_gap(gold), clock.usual_gap(own)
    proven = both_utc and lag is None
    if proven and "open" not in bars and own_size < size:
        decided = gold + own_size  # a lone price may be stamped when it was set, not at an open
    # Daily bars with the same stamp still close at different hours, so a tie proves nothing.
    ties_count = not (proven and min(size, own_size) >= clock.DAY)
    known = np.searchsorted(finished, decided, "right" if ties_count else "left")
    values = pd.Series(np.append(np.nan, series.to_numpy())[known])
    return np.asarray(values.shift(int(not proven) if lag is None else lag).to_numpy())
