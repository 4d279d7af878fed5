"""Placing a related series on gold's clock without showing any value early."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.market import clock
from goldenv.market.reading.zones import FURTHEST_AHEAD, FURTHEST_BEHIND, Clock

RECENT_GAPS = 21
SHORTEST_DAY = np.timedelta64(23, "h")
"""In UTC, the day on which the clocks go forward."""
_NO_TIME = np.timedelta64(0, "h")


@dataclass(frozen=True)
class Related:
    """A series on its own clock."""

    series: pd.Series
    clock: Clock
    beside_gold: bool = False
    """Whether it is a column of gold's own file or frame, and so shares its clock."""


def align(
    related: Related, bars: pd.DataFrame, gold_clock: Clock, lag: int | None
) -> tuple[Floats, str]:
    """The latest value of a series that is surely known at each of gold's closes.

    A value is known once its own bar has finished, on any clock that the two sources could be
    keeping. Unless the times prove which closed first, the same date may close hours later than
    gold's, so it then waits one more bar.

    Args:
        related: The series.
        bars: Gold's bars.
        gold_clock: What is known about their times.
        lag: Bars to wait in place of all that, with the two clocks taken to agree.

    Returns:
        A value for each bar, NaN before there is one; and how long values wait, and why.
    """
    own = related.series.index.to_numpy()
    gold = bars.index.to_numpy()
    # Files change frequency. In doubt, gold's bars are taken as short and the other's as long.
    size = _recent_gaps(gold, RECENT_GAPS, "min")
    own_size = np.maximum(_recent_gaps(own, RECENT_GAPS, "median"), _recent_gaps(own, 3, "min"))
    finished = np.maximum.accumulate(clock.bar_ends(own, own_size))
    decided = clock.bar_ends(gold, size)
    # The size of the related bar that is under way, or else of the first.
    current = own_size[np.maximum(own.searchsorted(gold, "right") - 1, 0)]
    shorter = np.minimum(size, current)

    def latest(finished: Array, decided: Array, wait: int) -> Floats:
        known = finished.searchsorted(decided, "right")
        values = np.append(np.nan, related.series.to_numpy())[known]
        return np.asarray(pd.Series(values).shift(wait).to_numpy())

    if lag is not None:
        wait = "1 bar" if lag == 1 else f"{lag} bars"
        return latest(finished, decided, lag), f"waits {wait}, as related_lag says"

    both_known = gold_clock.known and related.clock.known
    if both_known or (related.beside_gold and gold_clock.utc):
        if "open" not in bars:  # a lone price may be stamped when it was set
            decided = np.where(current < size, gold + current, decided)
        # Daily bars with the same stamp still close at different hours.
        decided = np.where(shorter >= clock.DAY, decided - np.timedelta64(1, "us"), decided)
        proof = "it shares gold's clock" if related.beside_gold else "both zones are known"
        return latest(finished, decided, 0), f"waits only for its own bar to end, as {proof}"

    intraday = shorter < SHORTEST_DAY
    if related.beside_gold or not intraday.any():
        return latest(finished, decided, 1), "waits 1 bar, as it may close later than gold"

    doubt, reason = _doubt(gold_clock, related.clock)
    if not intraday.all():
        reason += " (where both sources are daily or slower, it waits 1 bar)"
    cautious = decided
    if gold_clock.date_zone:  # to UTC
        cautious, _ = gold_clock.date_zone.readings(decided)
    cautious = cautious - doubt
    if related.clock.date_zone:  # and from there to the other's clock
        cautious = cautious + related.clock.date_zone.ahead(cautious)
    return latest(finished, np.where(intraday, cautious, decided), 1), reason


def _doubt(gold: Clock, other: Clock) -> tuple[np.timedelta64, str]:
    """How much later than gold's the other's same time could be, and a sentence on the wait."""
    options = {"zone (--zone)": gold, "related_zone (--related-zone)": other}
    unset = [name for name, times in options.items() if not (times.known or times.date_zone)]
    if not unset:
        return _NO_TIME, "waits 1 bar, as a date does not say when its price was set"
    if len(unset) == 2:
        doubt = FURTHEST_BEHIND + FURTHEST_AHEAD
        cause = "neither its zone nor gold's is known"
    else:
        doubt = FURTHEST_AHEAD
        whose = "its" if gold.known or gold.date_zone else "gold's"
        cause = f"{whose} zone is not known"
    if any(times.utc and not times.known for times in options.values()):
        cause += " (unix times may count a broker's clock)"
    advice = f"set {' and '.join(unset)} to shorten that"
    return doubt, f"waits {clock.show_duration(doubt)} and 1 bar, as {cause}: {advice}"


def _recent_gaps(times: Array, count: int, statistic: str) -> Array:
    """A statistic of the last `count` gaps at each time. The first times share the first value."""
    if len(times) < 2:
        return np.full(len(times), clock.DAY)
    gaps = pd.Series(np.append(np.nan, np.diff(times) / np.timedelta64(1, "us")))
    recent = gaps.rolling(min(count, len(times) - 1)).agg(statistic).bfill()
    return np.asarray(recent.to_numpy().astype("timedelta64[us]"))
