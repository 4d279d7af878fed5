"""Finding the columns that only tell the time.

They repeat so exactly that one holiday is an outlier, yet they say nothing about the market.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from goldenv.errors import GoldenvError
from goldenv.features.selection import Feature
from goldenv.market.market import Market

MIN_REPEATS = 3


def without_clock(
    old: pd.DataFrame, new: pd.DataFrame, known: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables without the columns that only tell the time, some of which may be `known`."""
    names = clock_columns(pd.concat([old, new])).union(known)
    kept = [name for name in old if name not in names]
    return old[kept], new[kept]


def clock_features(features: Iterable[Feature], market: Market) -> set[str]:
    """The feature columns that vary, yet stay the same when the prices are played backwards."""
    market = market.whole
    times = market.index
    backwards = Market(
        market.bars[::-1].set_axis(times), market.related[::-1].set_axis(times), market.name
    )
    names = set()
    for feature in features:
        if feature.forecaster:
            continue
        try:
            others = feature.columns(backwards)
        except GoldenvError:
            continue  # it minds what the prices are
        for name, values in feature.columns(market).items():
            if np.ptp(values) > 0 and np.array_equal(values, others.get(name, ())):
                names.add(name)
    return names


def clock_columns(table: pd.DataFrame) -> set[str]:
    """The columns that vary, yet have one value at each time of the day, week, month or year."""
    times = table.index
    if not isinstance(times, pd.DatetimeIndex):
        return set()
    time_of_day = times.hour * 3600 + times.minute * 60 + times.second
    cycles = (
        [time_of_day],
        [times.day_of_week],
        [times.day_of_week, time_of_day],
        [times.day],
        [times.month],
        [times.month, times.day],
        [times.day_of_year],
    )
    leeway = 1e-6 * (table.max() - table.min())  # for rounding, as in the sine of a large angle
    names = set()
    for cycle in cycles:
        groups = table.groupby(cycle)
        # A column that changed once is constant in each month too, unless the months come again.
        visits = np.count_nonzero(np.diff(groups.ngroup())) + 1
        if visits >= MIN_REPEATS * groups.ngroups:
            scatter = (groups.max() - groups.min()).max()
            names.update(table.columns[scatter < leeway])
    return names
