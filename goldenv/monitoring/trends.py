"""When a trending series will leave the range that it kept to in training."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from goldenv.arrays import Floats
from goldenv.monitoring.usual_range import TINY

BLOCKS = 10
"""A line is fitted to the means of this many blocks, which are less autocorrelated than bars."""
MIN_BLOCK = 10
"""Means of fewer bars than this are too much like the bars themselves."""
MOST_BARS = 1000
"""Only the latest bars are used, so that an old trend is not reported as a present one."""
MIN_STRENGTH = 6.0
"""The least t-statistic of a trend. Ten independent means pass it about 3 times in 10,000."""
LOW_EDGE = 0.005
HIGH_EDGE = 0.995
"""The quantiles that bound the middle 99% of the reference."""
FURTHEST = 5
"""A line says nothing about a time more than this many of its own lengths ahead."""


@dataclass(frozen=True)
class Trend:
    """A series that is following a line out of its range."""

    name: str
    rising: bool
    bars_left: int
    """Until its line leaves the middle 99% of the reference; 0 if it already has."""
    time: pd.Timestamp | None
    """Roughly when that is, if the values are dated."""


class _Line(NamedTuple):
    slope: float
    """For one bar."""
    last_value: float
    strength: float
    """The size of the slope's t-statistic."""


def find_trends(reference: pd.DataFrame, recent: pd.DataFrame) -> list[Trend]:
    """Find the columns that lately follow a line more closely than they ever did before.

    Args:
        reference: Values from a period that is trusted.
        recent: The new values.

    Returns:
        A trend for each such column, unless it would take too long to leave its range.
    """
    block = min(len(recent), MOST_BARS) // BLOCKS
    if block < MIN_BLOCK:
        return []
    latest = recent.tail(block * BLOCKS)
    trends = [_trend(name, reference[name].to_numpy(), latest[name]) for name in reference]
    return [trend for trend in trends if trend is not None]


def _trend(name: str, old: Floats, latest: pd.Series) -> Trend | None:
    line = _fit_line(latest.to_numpy())
    if line.strength <= _strength_to_beat(old, len(latest)):
        return None
    rising = bool(line.slope > 0)
    edge = np.quantile(old, HIGH_EDGE if rising else LOW_EDGE)
    bars_left = max(0, round((edge - line.last_value) / line.slope))
    if bars_left > FURTHEST * len(latest):
        return None
    return Trend(name, rising, bars_left, _day_after(latest.index, bars_left))


def _strength_to_beat(old: Floats, length: int) -> float:
    """That of the reference's clearest line of this length, and `MIN_STRENGTH` at the least."""
    starts = range(0, len(old) - length + 1, length // 2)
    strengths = [_fit_line(old[start : start + length]).strength for start in starts]
    return max([MIN_STRENGTH, *strengths])


def _fit_line(values: Floats) -> _Line:
    means = values.reshape(BLOCKS, -1).mean(axis=1, dtype=float)
    if np.ptp(means) == 0:
        return _Line(slope=0.0, last_value=means[0], strength=0.0)
    block = len(values) // BLOCKS
    middles = (np.arange(BLOCKS) + 0.5) * block
    fit = stats.linregress(middles, means)
    return _Line(
        slope=fit.slope,
        last_value=fit.intercept + fit.slope * len(values),
        strength=abs(fit.slope) / (fit.stderr + TINY),
    )


def _day_after(times: pd.Index, bars: int) -> pd.Timestamp | None:
    """The day that is this many bars after the last of `times`, at their pace."""
    if not isinstance(times, pd.DatetimeIndex):
        return None
    pace = (times[-1] - times[0]) / (len(times) - 1)
    return (times[-1] + pace * bars).floor("D")
