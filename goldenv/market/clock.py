"""Arithmetic on bar times."""

from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.errors import SettingError

DAY = np.timedelta64(1, "D")


def timestamp(value: Any, setting: str, utc: bool = True) -> pd.Timestamp:
    """A time given by the user, on the bars' clock."""
    try:
        time = pd.Timestamp(str(value) if isinstance(value, int) else value)  # 2015 is a year
    except (ValueError, TypeError):
        time = pd.NaT
    if time is pd.NaT:
        raise SettingError(f"{setting} must be a time such as 2015-01-31, not {value!r}")
    return without_zone(time, utc)


def without_zone(times: Any, utc: bool = True) -> Any:
    """Zone-aware times in plain UTC, or else as their own clock shows them."""
    return times.tz_convert(None) if utc and times.tz is not None else times.tz_localize(None)


def show(time: Any) -> str:
    """A time without its trailing zeros."""
    return f"{pd.Timestamp(time):%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")


def show_duration(duration: Any) -> str:
    """A duration in its largest whole unit, such as `4 hours`."""
    seconds = pd.Timedelta(duration).total_seconds()
    if 28 <= seconds / 86_400 <= 31:
        return "1 month"
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
    unit, size = next((pair for pair in units if seconds % pair[1] == 0), units[-1])
    return f"{seconds / size:g} {unit}{'s' * (seconds != size)}"


def usual_gap(times: Array) -> Any:
    """The median time between bars; a day when there is only one."""
    gaps = np.diff(times)
    if not len(gaps):
        return DAY
    gaps.view(np.int64).sort()  # with so many ties, quicker than a partition
    return gaps[(len(gaps) - 1) // 2]


def elapsed_years(times: Array) -> Floats:
    """The time since the previous bar, counted actual/365; 0 in the first row."""
    return np.asarray(np.diff(times, prepend=times[:1]) / DAY / 365)


def bar_ends(times: Array, sizes: Array | None = None) -> Array:
    """When each bar finishes, taking its time to be its start. Sizes default to the usual gap."""
    sizes = np.full(len(times), usual_gap(times)) if sizes is None else sizes
    ends, long = times + sizes, np.flatnonzero(sizes >= 28 * DAY)
    months = (sizes[long] / DAY / 30.44).round()
    for count in np.unique(months):
        rows = long[months == count]
        ends[rows] = pd.DatetimeIndex(times[rows]) + pd.DateOffset(months=int(count))
    return np.asarray(ends)
