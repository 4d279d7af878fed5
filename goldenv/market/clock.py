"""Arithmetic on bar times."""

import datetime as dt
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.errors import SettingError

Time: TypeAlias = str | int | dt.date | np.datetime64
"""A time as a user gives it: text, a year, a date, a datetime or a pandas Timestamp."""
Zoned = TypeVar("Zoned", pd.Timestamp, pd.DatetimeIndex)

DAY = np.timedelta64(1, "D")
_DAYS_IN_A_MONTH = 30.44
_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def timestamp(value: Time, setting: str, utc: bool = True) -> pd.Timestamp:
    """A time given by the user, on the bars' clock."""
    try:
        time = pd.Timestamp(str(value) if isinstance(value, int) else value)  # 2015 is a year
    except (ValueError, TypeError):
        time = pd.NaT
    if time is pd.NaT:
        raise SettingError(f"{setting} must be a time such as 2015-01-31, not {value!r}")
    return without_zone(time, utc)


def without_zone(times: Zoned, utc: bool = True) -> Zoned:
    """Zone-aware times in plain UTC, or else as their own clock shows them."""
    if utc and times.tz is not None:
        return times.tz_convert(None)
    return times.tz_localize(None)


def show(time: Time) -> str:
    """A time without its trailing zeros."""
    return f"{pd.Timestamp(time):%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")


def show_duration(duration: dt.timedelta | np.timedelta64) -> str:
    """A duration in its largest whole unit, such as `4 hours`."""
    seconds = pd.Timedelta(duration).total_seconds()
    if 28 <= seconds / _SECONDS["day"] <= 31:
        return "1 month"
    whole_units = (unit for unit, size in _SECONDS.items() if seconds % size == 0)
    unit = next(whole_units, "second")
    count = seconds / _SECONDS[unit]
    return f"1 {unit}" if count == 1 else f"{count:g} {unit}s"


def usual_gap(times: Array) -> np.timedelta64:
    """The median time between bars; a day when there is only one."""
    gaps = np.diff(times)
    if not len(gaps):
        return DAY
    gaps.view(np.int64).sort()  # with so many ties, quicker than a partition
    median: np.timedelta64 = gaps[(len(gaps) - 1) // 2]
    return median


def elapsed_years(times: Array) -> Floats:
    """The time since the previous bar, counted actual/365; 0 in the first row."""
    return np.asarray(np.diff(times, prepend=times[:1]) / DAY / 365)


def bar_ends(times: Array, sizes: Array | None = None) -> Array:
    """When each bar finishes, taking its time to be its start. Sizes default to the usual gap."""
    if sizes is None:
        sizes = np.full(len(times), usual_gap(times))
    ends = times + sizes
    # Months differ in length, so bars that long end by the calendar.
    monthly = np.flatnonzero(sizes >= 28 * DAY)
    months = (sizes[monthly] / DAY / _DAYS_IN_A_MONTH).round()
    for count in np.unique(months):
        rows = monthly[months == count]
        ends[rows] = pd.DatetimeIndex(times[rows]) + pd.DateOffset(months=int(count))
    return np.asarray(ends)
