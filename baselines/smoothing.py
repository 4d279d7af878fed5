"""Exponential smoothing: simple, Holt and Holt-Winters, as in statsmodels' `holtwinters`.

With `base = level + phi * trend`, `error = y - base - season[slot]` and additive seasons:

    level = base + alpha * error
    trend = phi * trend + alpha * beta * error
    season[slot] += gamma * error
"""

import itertools
from typing import Any

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.baselines.recursive import Recursive
from goldenv.baselines.sample import Sample
from goldenv.baselines.seasons import Season
from goldenv.baselines.smoothing_loops import (
    ALPHA,
    BETA,
    LEVEL,
    PHI,
    SEASON,
    TREND,
    descend,
    smooth,
    squared_errors,
)
from goldenv.errors import DataError, check_choice, check_count, check_number

_WEIGHTS = ("alpha", "beta", "gamma", "phi")
_GRID = ((0.98, 0.6, 0.15, 0.0), (0.0, 0.015, 0.06, 0.3), (0.0, 0.3), (0.8, 0.92, 0.99))
_NO_SEASON = Season.counted(1)


class _Smoothing(Recursive):
    """The first states are fitted too, unless every weight is given: then the data sets them."""

    trended = False
    multiplicative = False
    reported: tuple[str, ...]

    def __init__(self, *weights: float | None) -> None:
        for name, weight in zip(_WEIGHTS, weights, strict=True):
            if weight is not None:
                check_number(name, weight, 0, 1)
        self._free = [entry for entry, weight in enumerate(weights) if weight is None]
        choices = [grid if w is None else (w,) for grid, w in zip(_GRID, weights, strict=True)]
        self._grid = np.array(list(itertools.product(*choices)), dtype=float).T
        # The loss often has a separate valley for each way that the trend can behave.
        self._valleys = [
            np.flatnonzero((self._grid[BETA] == beta) & (self._grid[PHI] == phi))
            for beta, phi in itertools.product(choices[BETA], choices[PHI])
        ]
        self.min_values = 1 + self.trended + 2 * len(self._free)

    def _season_of(self, sample: Sample) -> Season:
        return _NO_SEASON

    def _estimate(self, sample: Sample) -> Floats:
        values, self._season = sample.values, self._season_of(sample)
        if self.multiplicative and values.min() <= 0:
            raise DataError("multiplicative seasons need positive values")
        slots = self._season.slots(sample, -1)
        rows = len(values) if self._free else 2 * self._season.size
        models = np.empty((SEASON + self._season.size, self._grid.shape[1]))
        models[:LEVEL] = self._grid
        models[LEVEL:] = self._first_states(values[:rows], slots[:rows])[:, None]
        self._model = self._search(models, values, slots) if self._free else models[:, 0]
        return np.concatenate((self._model[LEVEL:], (-1,)))

    def _first_states(self, values: Floats, slots: Array) -> Floats:
        """The level, trend and season of a random walk through these values."""
        size, pattern = self._season.size, np.zeros(self._season.size)
        if size > 1:
            moves = np.diff(np.log(values) if self.multiplicative else values)
            direct = slots[1:] == self._season.following[slots[:-1]]
            counts = np.bincount(slots[1:][direct], minlength=size)
            means = np.bincount(slots[1:][direct], moves[direct], size) / np.maximum(counts, 1)
            pattern = np.cumsum(means - (counts > 0) * means.sum() / max(1, (counts > 0).sum()))
            pattern -= pattern.mean()
        if self.multiplicative:
            pattern = np.exp(pattern)
            first, last = values[0] / pattern[slots[0]], values[-1] / pattern[slots[-1]]
        else:
            first, last = values[0] - pattern[slots[0]], values[-1] - pattern[slots[-1]]
        trend = (last - first) / (len(values) - 1) if self.trended else 0.0
        return np.concatenate(((first - trend, trend), pattern))

    def _search(self, models: Floats, values: Floats, slots: Array) -> Floats:
        # Without smoothing the level is the whole sample's, not the first value's.
        offset = values.sum() / len(values) - values[0] - models[TREND, 0] * (len(values) - 1) / 2
        models[LEVEL] += (models[ALPHA] == 0) * offset
        data = (values, slots, self.multiplicative)
        losses = squared_errors(models, *data)
        free = np.array([*self._free, LEVEL, *[TREND] * self.trended])
        starts = (models[:, valley[losses[valley].argmin()]].copy() for valley in self._valleys)
        best, _ = min((descend(start, free, *data) for start in starts), key=lambda fit: fit[1])
        if self._season.size > 1:
            best, _ = descend(best, np.append(free, SEASON + np.unique(slots)), *data)
        return best

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        model = np.concatenate((self._model[:LEVEL], state[:-1])).reshape(-1, 1)
        states = np.empty((len(sample.values), len(state)))
        slots = self._season.slots(sample, int(state[-1]))
        smooth(model, sample.values, slots, self.multiplicative, states)
        return states

    def _project(self, states: Floats, h: int) -> Floats:
        paths = states[:, :1] + states[:, 1:2] * (self._model[PHI] ** np.arange(1, h + 1)).cumsum()
        if self._season is not _NO_SEASON:
            slots, rows = states[:, -1].astype(int), np.arange(len(states))
            combine = np.multiply if self.multiplicative else np.add
            for step in range(h):
                slots = self._season.following[slots]
                paths[:, step] = combine(paths[:, step], states[rows, 2 + slots])
        return np.asarray(paths)

    def _params(self) -> dict[str, Any]:
        names = (*_WEIGHTS, "initial_level", "initial_trend")
        values = dict(zip(names, self._model[:SEASON].tolist(), strict=True))
        values["initial_season"] = self._model[SEASON:].copy()
        return {name: values[name] for name in self.reported}


class SES(_Smoothing):
    """Simple exponential smoothing: a level that moves `alpha` of the way to each new value."""

    reported = ("alpha", "initial_level")

    def __init__(self, alpha: float | None = None) -> None:
        super().__init__(alpha, 0.0, 0.0, 1.0)


class Holt(_Smoothing):
    """A smoothed level and trend. If `damped`, or given `phi`, the trend fades by `phi` a step."""

    trended = True
    reported = ("alpha", "beta", "phi", "initial_level", "initial_trend")

    def __init__(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        *,
        damped: bool = False,
        phi: float | None = None,
    ) -> None:
        super().__init__(alpha, beta, 0.0, 1.0 if phi is None and not damped else phi)


class HoltWinters(_Smoothing):
    """Holt's method with a season of `season_length` values, added to it or multiplying it.

    On a dated series the season follows the calendar, so a holiday does not shift it. With no
    `season_length` it is the shortest cycle that fits: the week for daily bars, the day for hourly.
    """

    trended = True
    reported = (*_WEIGHTS, "initial_level", "initial_trend", "initial_season")

    def __init__(
        self,
        season_length: int | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        *,
        seasonal: str = "additive",
        damped: bool = False,
        phi: float | None = None,
    ) -> None:
        if season_length is not None:
            check_count("season_length", season_length, 2)
        check_choice("seasonal", seasonal, ("additive", "multiplicative"))
        super().__init__(alpha, beta, gamma, 1.0 if phi is None and not damped else phi)
        self.season_length = season_length
        self.multiplicative = seasonal == "multiplicative"
        self.min_values = max(self.min_values, 2 * (season_length or 0))

    def _season_of(self, sample: Sample) -> Season:
        if self.season_length is None and sample.times is None:
            raise DataError("HoltWinters needs a season_length, or a dated Series")
        return Season.of(sample, self.season_length)
