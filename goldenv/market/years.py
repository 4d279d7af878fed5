"""How many bars make a year, in files that are short or have holes too."""

import numpy as np

from goldenv.arrays import Array
from goldenv.market.clock import DAY, usual_gap

WEEK = 7 * DAY
YEAR_DAYS = 365.25
HOLE_BARS = 5
NEIGHBOURS = 9
_SATURDAY_NOON = np.datetime64("1970-01-03T12")
"""On any clock, a market that closes for the weekend is closed for a day from then."""


def holes(times: Array) -> Array:
    """The rows after which bars are missing for longer than a market closes.

    That is over two weeks, or over one where it is a twentieth of all the time covered. It is also
    over five times the gaps on either side, so a monthly stretch of a daily file has no holes.
    """
    gaps = np.diff(times) / DAY
    rows = np.flatnonzero(gaps > np.clip(gaps.sum() / 20, 7, 14))
    if not len(rows):
        return rows
    padded = np.pad(gaps, NEIGHBOURS, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, NEIGHBOURS)
    before = np.median(windows[rows], axis=1)
    after = np.median(windows[rows + NEIGHBOURS + 1], axis=1)
    return np.asarray(rows[gaps[rows] > HOLE_BARS * np.maximum(before, after)])


def bars_per_year(times: Array) -> float:
    """The bars that a year of such trading holds, closed hours included and holes left out."""
    stretches = [part for part in np.split(times, holes(times) + 1) if len(part) > 1]
    if not stretches:
        return float("nan")
    steps = sum(len(part) - 1 for part in stretches)
    days = sum((len(part) - 1) / _bars_per_day(part) for part in stretches)
    return float(steps / days * YEAR_DAYS)


def _bars_per_day(times: Array) -> float:
    """The bars in an average day of the calendar, for a stretch with no holes.

    A short stretch holds too few nights and weekends, or too many, unless it is cut to whole ones.
    """
    span = times[-1] - times[0]
    if span / DAY > YEAR_DAYS or (size := usual_gap(times)) > DAY:
        return float((len(times) - 1) / (span / DAY))
    if span >= WEEK:
        return _rate(times, WEEK)
    weeks, since_saturday = np.divmod(times - _SATURDAY_NOON, WEEK)
    weekends = weeks - weeks[0]
    skips_weekend = weekends[-1] > 0 and np.diff(times).max() >= 2 * DAY
    if skips_weekend:
        return _rate(times - 2 * DAY * weekends, DAY) * 5 / 7
    if size == DAY or (since_saturday < DAY).any():
        return _rate(times, DAY)
    return _rate(times, DAY) * 5 / 7


def _rate(times: Array, cycle: np.timedelta64) -> float:
    """The bars in a day, counted over the whole cycles that there are, or else over all bars."""
    span = times[-1] - times[0]
    whole = span // cycle * cycle
    steps = times.searchsorted(times[0] + whole, "right") - 1
    if not steps or not whole:
        return float((len(times) - 1) / (span / DAY)) if span else 1.0
    return float(steps / (whole / DAY))
