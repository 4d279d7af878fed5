"""When a trending series will leave the range that it kept to in training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

BLOCKS = 10
MIN_BLOCK = 10
MOST_BARS = 1000


@dataclass(frozen=True)
class Trend:
    name: str
    rising: bool
    bars_left: int
    """Until its line leaves the middle 99% of the reference; 0 if it already has."""
    time: Any
    """Roughly when that is, if the values are dated."""


def find_trends(reference: pd.DataFrame, recent: pd.DataFrame) -> list[Trend]:
    """The columns that lately follow a line more closely than they ever did in the reference."""
    block = min(len(recent), MOST_BARS) // BLOCKS
    if block < MIN_BLOCK:
        return []
    size, trends = block * BLOCKS, []
    for name in reference:
        old, new = reference[name].to_numpy(), recent[name].to_numpy()[-size:]
        slope, end, strength = _line(new)
        usual = [
            _line(old[start : start + size])[2]
            for start in range(0, len(old) - size + 1, size // 2)
        ]
        if strength <= max([6.0, *usual]):
            continue
        edge = np.quantile(old, 0.995 if slope > 0 else 0.005)
        left = max(0, round((edge - end) / slope))
        if left <= 5 * size:  # further than that, a straight line says nothing
            times = recent.index[-size:]
            dated = isinstance(times, pd.DatetimeIndex)
            when = (
                (times[-1] + (times[-1] - times[0]) / (size - 1) * left).floor("D")
                if dated
                else None
            )
            trends.append(Trend(name, bool(slope > 0), left, when))
    return trends


def _line(values: Any) -> tuple[float, float, float]:
    """The slope for one bar, the last fitted value, and the t-statistic, from block means."""
    means, block = values.reshape(BLOCKS, -1).mean(axis=1, dtype=float), len(values) // BLOCKS
    if np.ptp(means) == 0:
        return 0.0, means[0], 0.0
    line = stats.linregress((np.arange(BLOCKS) + 0.5) * block, means)
    return (
        line.slope,
        line.intercept + line.slope * len(values),
        abs(line.slope) / (line.stderr + 1e-300),
    )
