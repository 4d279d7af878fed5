"""Finding where new values stop behaving like a reference.

Each value is mapped through the reference's distribution to a normal score. Statistics of rolling
windows of scores are then judged against the same statistics on the reference's own windows, not
against textbook thresholds, which autocorrelation and clustered volatility would set off at once.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, special

from goldenv.arrays import Array, Floats
from goldenv.baselines import ARMA
from goldenv.errors import DataError

WINDOWS = (50, 250, 500)
MIN_RECENT = 10
MIN_REFERENCE = 4 * WINDOWS[0]
FALSE_ALARMS = 0.006
"""The chance of any alarm on a stable process, all tests together, if statistics were normal.
They have longer tails than that, which leaves room below the 5% that is promised."""
RECORD = 1.55
"""How many times the reference's wildest window is too wild, at the least."""


@dataclass(frozen=True)
class Span:
    """A stretch of time in which something drifted."""

    start: Any
    found: Any
    """When the first alarm could have been raised."""
    end: Any
    ongoing: bool
    moved: dict[str, list[str]]
    """For each series, the tests that it failed, such as its level or its spread."""


@dataclass(frozen=True, eq=False)
class Drift:
    spans: list[Span]
    scores: pd.DataFrame
    """At each bar, each series' worst test over its threshold: above 1 is an alarm."""


def normal_scores(values: Floats, reference: Floats) -> Floats:
    """Each value's place in the reference, as a standard normal quantile. Ties share a rank."""
    ordered = np.sort(reference)
    ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2
    return np.asarray(special.ndtri(ranks / (len(ordered) + 1)))


def find_drift(
    reference: pd.DataFrame,
    recent: pd.DataFrame,
    main: Collection[str] = (),
    silent: Collection[str] = (),
) -> Drift:
    """Test each column. The `main` ones get most of the allowance for false alarms.

    A `silent` column is named in a span that others raise, but cannot raise one itself.
    """
    if len(reference) < MIN_REFERENCE:
        raise DataError(
            f"monitoring needs a reference of at least {MIN_REFERENCE} bars, not {len(reference)}"
        )
    weights = pd.Series(
        [len(reference.columns) if name in main else 1 for name in reference], reference.columns
    )
    scores, alarms = pd.DataFrame(0.0, recent.index, reference.columns), []
    # A lone series gets no more than an agent's main ones, on which the allowance was calibrated.
    for name, share in (weights / weights.sum()).clip(upper=1 / 3).items():
        old, new = reference[name].to_numpy(), recent[name].to_numpy()
        ranked = _tests(normal_scores(old, old), normal_scores(new, old), FALSE_ALARMS * share)
        worst = np.zeros(len(new))
        for test, window, ends, excess in itertools.chain(ranked, _records(old, new)):
            worst[ends] = np.maximum(worst[ends], excess)
            alarms += [(end + 1 - window, end, name, test) for end in ends[excess > 1].tolist()]
        scores[name] = worst
    table = pd.DataFrame(alarms, columns=["start", "end", "name", "test"])
    return Drift(list(_spans(table, main, silent, recent.index)), scores)


def _tests(old: Floats, new: Floats, allowance: float) -> Iterator[tuple[str, int, Array, Floats]]:
    """Each test's name and window, the rows at which its windows end, and how far out each is."""
    tests = [
        (name, statistic, window)
        for name, statistic in _STATISTICS.items()
        for window in _windows(new)
    ]
    tests += [("persistence", _persistence, WINDOWS[2]), ("ARMA structure", _arma_gain, WINDOWS[1])]
    for name, statistic, window in tests:
        if window > len(new) or 4 * window > len(old):
            continue
        (_, usual), (ends, seen) = statistic(old, window), statistic(new, window)
        # Overlapping windows give about three independent looks for each whole one.
        looks = 1 + 3 * (len(new) - window) / window
        low, centre, high = _limits(usual, window, allowance / len(tests) / looks)
        yield (
            name,
            window,
            ends,
            np.maximum((seen - centre) / (high - centre), (centre - seen) / (centre - low)),
        )


def _windows(new: Floats) -> tuple[int, ...]:
    return max(MIN_RECENT, min(WINDOWS[0], len(new))), *WINDOWS[1:]  # a crash cannot wait


def _records(old: Floats, new: Floats) -> Iterator[tuple[str, int, Array, Floats]]:
    """Moves far larger or smaller than in any window of the reference, in the form of `_tests`.

    Ranks cannot show how far beyond the reference a value is. After years as varied as gold's,
    their thresholds would let through a market a hundred times wilder.
    """
    if len(np.unique(old)) < len(old) / 2:  # positions and the like have no size to speak of
        return
    margin = RECORD + min(1.0, len(new) / len(old))  # a longer wait breaks more records by chance
    for window in _windows(new)[:2]:
        if window <= len(new) and 4 * window <= len(old):
            usual, seen = (_rolling(abs(part - np.median(old)), window) for part in (old, new))
            smaller = np.minimum(usual.min() / (seen + 1e-300), 100) / (2 * margin)
            excess = np.maximum(seen / (margin * usual.max()), smaller)
            yield "size", window, np.arange(window - 1, len(new)), excess


def _limits(usual: Floats, window: int, chance: float) -> tuple[float, float, float]:
    """The range that a statistic leaves with this chance, given how little is known of it."""
    centre = usual.mean()
    deviations = usual - centre
    memory = signal.fftconvolve(deviations, deviations[::-1])[len(usual) - 1 :] / (
        deviations @ deviations + 1e-300
    )
    lasting = memory[: np.argmax(memory < 0.05) or len(memory)]
    freedom = max(2.0, len(usual) / max(1.0, 2 * lasting @ lasting - 1) - 1)
    # A series that hardly varied in the reference still gets the leeway of independent values.
    spread = max(deviations.std(), 0.7 / window**0.5)
    reach = -special.stdtrit(freedom, chance / 2) * spread * (1 + 1 / freedom) ** 0.5
    return (
        min(centre - reach, usual.min() - spread),
        centre,
        max(centre + reach, usual.max() + spread),
    )


def _rolling(values: Floats, window: int) -> Floats:
    sums = np.append(0, values.cumsum())
    return np.asarray((sums[window:] - sums[:-window]) / window)


def _moments(scores: Floats, window: int) -> tuple[Array, Floats, Floats]:
    """The row at which each window ends, its mean and its variance."""
    mean = _rolling(scores, window)
    variance = np.maximum(_rolling(scores**2, window) - mean**2, 0)
    return np.arange(window - 1, len(scores)), mean, variance


def _level(scores: Floats, window: int) -> tuple[Array, Floats]:
    """The mean, discounted in a wild spell, when it strays further by chance."""
    ends, mean, variance = _moments(scores, window)
    return ends, mean / np.sqrt(np.maximum(variance, 1))


def _spread(scores: Floats, window: int) -> tuple[Array, Floats]:
    ends, size, _ = _moments(abs(scores), window)
    return ends, np.log(size + 0.1)


def _autocorrelation(scores: Floats, window: int) -> tuple[Array, Floats]:
    """Von Neumann's ratio of steps to variance, damped for a window that hardly varies."""
    ends, _, variance = _moments(scores, window)
    return ends, _rolling(np.diff(scores) ** 2, window - 1) / 2 / (variance + 0.1)


def _persistence(scores: Floats, window: int) -> tuple[Array, Floats]:
    """The log of a variance ratio, which sums many small autocorrelations: a trend, or its loss."""
    span = window // 20
    ends, mean, whole = _moments(scores, window)
    slow = np.maximum(_rolling(_rolling(scores, span) ** 2, window + 1 - span) - mean**2, 0)
    return ends, np.log((span * slow + 0.1) / (whole + 0.1))


def _arma_gain(scores: Floats, window: int) -> tuple[Array, Floats]:
    """How much better ARMA(1,1) fits than ARMA(0,0), as the root of a log variance ratio."""
    ends = np.arange(len(scores) - 1, window - 2, -window // 2)[::-1]
    parts = (scores[end + 1 - window : end + 1] for end in ends)
    ratios = [
        (part.var() + 0.1) / (ARMA(1, 1).fit(part).params["variance"] + 0.1) for part in parts
    ]
    return ends, np.sqrt(np.log(np.maximum(ratios, 1)))


_STATISTICS: dict[str, Callable[[Floats, int], tuple[Array, Floats]]] = {
    "level": _level,
    "spread": _spread,
    "autocorrelation": _autocorrelation,
}


def _spans(
    alarms: pd.DataFrame, main: Collection[str], silent: Collection[str], index: pd.Index
) -> Iterator[Span]:
    raised = alarms[~alarms["name"].isin(silent)].sort_values("start")
    for _, group in raised.groupby((raised["start"] > raised["end"].cummax().shift()).cumsum()):
        # Long windows and trailing features go on ringing after the cause has gone, so the span
        # is dated by the shortest windows, of the main series if they are among them.
        direct = group[group["name"].isin(main)] if group["name"].isin(main).any() else group
        lengths = direct["end"] - direct["start"]
        sharpest = direct[lengths == lengths.min()]
        start, end = sharpest["start"].min(), sharpest["end"].max()
        during = alarms[alarms["end"].between(group["end"].min(), group["end"].max())]
        moved = {
            name: list(tests.unique()) for name, tests in during.groupby("name", sort=False)["test"]
        }
        found = group["end"].min()
        yield Span(
            index[min(start, found)],
            index[found],
            index[end],
            bool(end >= len(index) - WINDOWS[0] // 2),
            moved,
        )
