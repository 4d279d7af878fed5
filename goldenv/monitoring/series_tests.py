"""The tests that compare one series' new values with its reference values.

Each value is mapped through the reference's distribution to a normal score. Statistics of rolling
windows of scores are then judged against the same statistics on the reference's own windows, not
against textbook thresholds, which autocorrelation and clustered volatility would set off at once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from goldenv.arrays import Array, Floats
from goldenv.monitoring import window_statistics as statistics
from goldenv.monitoring.usual_range import TINY, UsualRange

REFERENCE_WINDOWS = 4
"""A window is used only if the reference holds this many, end to end, to compare it with."""
LOOKS_PER_WINDOW = 3
"""Overlapping windows give about this many independent looks for each whole one."""
CALM_LEEWAY = 2
"""A record calm must be this many times as marked as a record storm. It does less harm."""
CALMEST = 100
"""A frozen series counts as this many times calmer than the reference, and not infinitely."""


class WindowLengths(NamedTuple):
    """In bars."""

    short: int
    medium: int
    long: int


class Outcome(NamedTuple):
    """How one test judged each window of the new values."""

    test: str
    window: int
    ends: Array
    """The row at which each window ends."""
    excess: Floats
    """Each window's statistic over its threshold: above 1 is an alarm."""


@dataclass(frozen=True)
class RankTest:
    """A statistic of normal scores, measured on both periods and ready to be judged."""

    name: str
    window: int
    usual: UsualRange
    seen: statistics.Windows
    tests: int
    """How many tests share the series' allowance for false alarms."""
    looks: float
    """How many independent chances the new values give this test."""

    def judge(self, allowance: float) -> Outcome:
        """Judge the new values, given the whole series' chance of a false alarm."""
        chance = allowance / self.tests / self.looks
        excess = self.usual.excess(self.seen.values, chance)
        return Outcome(self.name, self.window, self.seen.ends, excess)


class _Planned(NamedTuple):
    name: str
    statistic: statistics.Statistic
    window: int


def normal_scores(values: Floats, reference: Floats) -> Floats:
    """Each value's place in the reference, as a standard normal quantile. Ties share a rank."""
    ordered = np.sort(reference)
    below = ordered.searchsorted(values, "left")
    not_above = ordered.searchsorted(values, "right")
    ranks = (below + not_above + 1) / 2
    return np.asarray(special.ndtri(ranks / (len(ordered) + 1)))


def rank_tests(old: Floats, new: Floats, lengths: WindowLengths) -> list[RankTest]:
    """Measure every statistic for which both periods are long enough."""
    old_scores = normal_scores(old, old)
    new_scores = normal_scores(new, old)
    plan = _plan(lengths)
    tests = []
    for name, statistic, window in plan:
        if not _fits(window, old, new):
            continue
        test = RankTest(
            name=name,
            window=window,
            usual=UsualRange.of(statistic(old_scores, window).values, window),
            seen=statistic(new_scores, window),
            tests=len(plan),
            looks=1 + LOOKS_PER_WINDOW * (len(new) - window) / window,
        )
        tests.append(test)
    return tests


def size_tests(old: Floats, new: Floats, lengths: WindowLengths, record: float) -> list[Outcome]:
    """Look for moves `record` times larger, or far smaller, than in any window of the reference.

    Ranks cannot show how far beyond the reference a value is. After years as varied as gold's,
    their thresholds would let through a market a hundred times wilder.
    """
    if len(np.unique(old)) < len(old) / 2:  # positions and the like have no size to speak of
        return []
    margin = record + min(1.0, len(new) / len(old))  # a longer wait breaks more records by chance
    median = np.median(old)
    outcomes = []
    for window in (lengths.short, lengths.medium):
        if not _fits(window, old, new):
            continue
        usual = statistics.rolling_mean(abs(old - median), window)
        seen = statistics.rolling_mean(abs(new - median), window)
        wilder = seen / (margin * usual.max())
        calmer = np.minimum(usual.min() / (seen + TINY), CALMEST) / (CALM_LEEWAY * margin)
        ends = statistics.window_ends(new, window)
        outcomes.append(Outcome("size", window, ends, np.maximum(wilder, calmer)))
    return outcomes


def _plan(lengths: WindowLengths) -> list[_Planned]:
    return [
        *(_Planned("level", statistics.level, window) for window in lengths),
        *(_Planned("spread", statistics.spread, window) for window in lengths),
        *(_Planned("autocorrelation", statistics.autocorrelation, window) for window in lengths),
        _Planned("persistence", statistics.persistence, lengths.long),
        _Planned("ARMA structure", statistics.arma_gain, lengths.medium),
    ]


def _fits(window: int, old: Floats, new: Floats) -> bool:
    return window <= len(new) and REFERENCE_WINDOWS * window <= len(old)
