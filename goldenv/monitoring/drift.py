"""Finding where new values stop behaving like a reference, and dating it."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.errors import DataError
from goldenv.monitoring.series_tests import (
    REFERENCE_WINDOWS,
    Outcome,
    WindowLengths,
    rank_tests,
    size_tests,
)

WINDOWS = WindowLengths(short=50, medium=250, long=500)
"""On daily bars: ten weeks, a year and two years."""
MIN_RECENT = 10
"""A crash cannot wait for a whole short window, so the first may be as short as this."""
MIN_REFERENCE = REFERENCE_WINDOWS * WINDOWS.short
STILL_GOING = WINDOWS.short // 2
"""A span is ongoing if it ends this close to the last bar, since alarms flicker near a limit."""
LARGEST_SHARE = 1 / 3
"""No series gets more of `FALSE_ALARMS` than an agent's main ones, on which it is calibrated."""

FALSE_ALARMS = 0.006
"""The chance of any alarm from the tests of ranks, all together, if their statistics were normal.

They have longer tails than that. `benchmarks/thresholds.py` finds the largest value at which these
tests alarm on at most 3% of stable markets in 500 bars: 0.0094. This stricter one gives 2.5%.
"""
RECORD = 1.55
"""How many times the reference's wildest window is too wild, at the least.

`benchmarks/thresholds.py` finds the smallest value at which the test of size alarms on at most 1%
of stable markets in 500 bars: 1.53, set by clustered volatility. This one gives 0.9%.
"""


@dataclass(frozen=True)
class Span:
    """A stretch of time in which something drifted. Undated values give their rows' labels."""

    start: Hashable
    found: Hashable
    """When the first alarm could have been raised."""
    end: Hashable
    ongoing: bool
    moved: dict[str, list[str]]
    """For each series, the tests that it failed, such as its level or its spread."""


@dataclass(frozen=True, eq=False)
class Alarms:
    """What `find_drift` found."""

    spans: list[Span]
    scores: pd.DataFrame
    """At each bar, each series' worst test over its threshold: above 1 is an alarm."""


class _FailedWindow(NamedTuple):
    """The rows `start` to `end` of the series `name`, which failed `test`."""

    start: int
    end: int
    name: str
    test: str


def find_drift(
    reference: pd.DataFrame,
    recent: pd.DataFrame,
    main: Collection[str] = (),
    silent: Collection[str] = (),
) -> Alarms:
    """Test each column of the recent values against the same column of the reference.

    Args:
        reference: Values from a period that is trusted.
        recent: The new values.
        main: The columns that get most of the allowance for false alarms.
        silent: Columns that are named in a span that others raise, but cannot raise one.

    Returns:
        The spans that drifted, and how near each column came to an alarm.
    """
    if len(reference) < MIN_REFERENCE:
        raise DataError(
            f"monitoring needs a reference of at least {MIN_REFERENCE} bars, not {len(reference)}"
        )
    scores = pd.DataFrame(0.0, recent.index, reference.columns)
    failures = []
    for name, share in allowance_shares(list(reference), main).items():
        outcomes = _test_series(reference[name].to_numpy(), recent[name].to_numpy(), share)
        scores[name] = _worst_excess(outcomes, len(recent))
        for outcome in outcomes:
            failures += _failed_windows(name, outcome)
    failed = pd.DataFrame(failures, columns=list(_FailedWindow._fields))
    raised = failed[~failed["name"].isin(silent)]
    spans = [_span(group, failed, main, recent.index) for group in _overlapping_groups(raised)]
    return Alarms(spans, scores)


def allowance_shares(names: list[str], main: Collection[str]) -> dict[str, float]:
    """Each series' share of `FALSE_ALARMS`. A main one outweighs all the minor ones together."""
    weights = {name: len(names) if name in main else 1 for name in names}
    total = sum(weights.values())
    return {name: min(weight / total, LARGEST_SHARE) for name, weight in weights.items()}


def _test_series(old: Floats, new: Floats, share: float) -> list[Outcome]:
    short = max(MIN_RECENT, min(WINDOWS.short, len(new)))
    lengths = WINDOWS._replace(short=short)
    by_rank = [test.judge(FALSE_ALARMS * share) for test in rank_tests(old, new, lengths)]
    return by_rank + size_tests(old, new, lengths, RECORD)


def _worst_excess(outcomes: list[Outcome], bars: int) -> Floats:
    worst = np.zeros(bars)
    for outcome in outcomes:
        worst[outcome.ends] = np.maximum(worst[outcome.ends], outcome.excess)
    return worst


def _failed_windows(name: str, outcome: Outcome) -> list[_FailedWindow]:
    ends = outcome.ends[outcome.excess > 1].tolist()
    return [_FailedWindow(end + 1 - outcome.window, end, name, outcome.test) for end in ends]


def _overlapping_groups(failed: pd.DataFrame) -> list[pd.DataFrame]:
    """The failed windows in time order, split wherever none of them covers a bar."""
    ordered = failed.sort_values("start")
    covered_until = ordered["end"].cummax().shift()
    follows_a_gap = ordered["start"] > covered_until
    return [group for _, group in ordered.groupby(follows_a_gap.cumsum())]


def _span(
    group: pd.DataFrame, failed: pd.DataFrame, main: Collection[str], times: pd.Index
) -> Span:
    """The span of one group of windows. It names every series that failed in the meantime."""
    found = group["end"].min()
    meanwhile = failed[failed["end"].between(found, group["end"].max())]
    tests_by_series = meanwhile.groupby("name", sort=False)["test"]
    sharpest = _sharpest(group, main)
    start = min(sharpest["start"].min(), found)
    end = sharpest["end"].max()
    return Span(
        start=times[start],
        found=times[found],
        end=times[end],
        ongoing=bool(end >= len(times) - STILL_GOING),
        moved={name: list(tests.unique()) for name, tests in tests_by_series},
    )


def _sharpest(group: pd.DataFrame, main: Collection[str]) -> pd.DataFrame:
    """The windows that date a span: the shortest, of the main series if those failed.

    Long windows and trailing features go on ringing after the cause has gone.
    """
    is_main = group["name"].isin(main)
    direct = group[is_main] if is_main.any() else group
    lengths = direct["end"] - direct["start"]
    return direct[lengths == lengths.min()]
