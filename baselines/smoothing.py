"""Exponential smoothing: simple, Holt and Holt-Winters, as in statsmodels' `holtwinters`.

With `base = level + phi * trend`, `error = y - base - season[slot]` and additive seasons:

    level = base + alpha * error
    trend = phi * trend + alpha * beta * error
    season[slot] += gamma * error
"""

import itertools
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from goldenv.arrays import Array, Floats
from goldenv.baselines.forecaster import Params
from goldenv.baselines.recursive import Recursive
from goldenv.baselines.sample import Sample
from goldenv.baselines.seasons import Season
from goldenv.baselines.smoothing_loops import (
    ALPHA,
    BETA,
    GAMMA,
    LEVEL,
    PHI,
    SEASON,
    STATE_LEVEL,
    STATE_SEASON,
    STATE_SLOT,
    STATE_TREND,
    TREND,
    descend,
    smooth,
    squared_errors,
)
from goldenv.errors import DataError
from goldenv.validation import Share, Whole, checked

_GRID = {
    ALPHA: (0.98, 0.6, 0.15, 0.0),
    BETA: (0.0, 0.015, 0.06, 0.3),
    GAMMA: (0.0, 0.3),
    PHI: (0.8, 0.92, 0.99),
}
"""The values from which the search for each weight may start."""
_NO_SEASON = Season.counted(1)
_NO_SLOT = -1


class _Smoothing(Recursive):
    """The first states are fitted too, unless every weight is given: then the data sets them."""

    trended = False
    multiplicative = False
    reported: tuple[str, ...]

    @checked
    def __init__(
        self, *, alpha: Share | None, beta: Share | None, gamma: Share | None, phi: Share | None
    ) -> None:
        weights = {ALPHA: alpha, BETA: beta, GAMMA: gamma, PHI: phi}
        self._free = [entry for entry, weight in weights.items() if weight is None]
        choices = [
            _GRID[entry] if weight is None else (weight,) for entry, weight in weights.items()
        ]
        self._grid = np.array(list(itertools.product(*choices)), dtype=float).T
        # The loss often has a separate valley for each way that the trend can behave.
        self._valleys = [
            np.flatnonzero((self._grid[BETA] == first_beta) & (self._grid[PHI] == first_phi))
            for first_beta, first_phi in itertools.product(choices[BETA], choices[PHI])
        ]
        first_states = 2 if self.trended else 1
        self.min_values = first_states + 2 * len(self._free)

    def _season_of(self, sample: Sample) -> Season:
        return _NO_SEASON

    def _estimate(self, sample: Sample) -> Floats:
        values = sample.values
        self._season = self._season_of(sample)
        if self.multiplicative and values.min() <= 0:
            raise DataError("multiplicative seasons need positive values")
        slots = self._season.slots(sample, previous=_NO_SLOT)
        rows = len(values) if self._free else 2 * self._season.size
        models = np.empty((SEASON + self._season.size, self._grid.shape[1]))
        models[:LEVEL] = self._grid
        models[LEVEL:] = self._first_states(values[:rows], slots[:rows])[:, None]
        self._model = self._search(models, values, slots) if self._free else models[:, 0]
        return np.concatenate((self._model[LEVEL:], [_NO_SLOT]))

    def _first_states(self, values: Floats, slots: Array) -> Floats:
        """The level, trend and season of a random walk through these values."""
        if self.multiplicative:
            pattern = np.exp(self._pattern(np.log(values), slots))
            first = values[0] / pattern[slots[0]]
            last = values[-1] / pattern[slots[-1]]
        else:
            pattern = self._pattern(values, slots)
            first = values[0] - pattern[slots[0]]
            last = values[-1] - pattern[slots[-1]]
        trend = (last - first) / (len(values) - 1) if self.trended else 0.0
        level = first - trend
        return np.concatenate(([level, trend], pattern))

    def _pattern(self, values: Floats, slots: Array) -> Floats:
        """An additive season about zero, from the mean move into each slot."""
        size = self._season.size
        if size == 1:
            return np.zeros(1)
        direct = slots[1:] == self._season.following[slots[:-1]]  # not across a holiday
        moves = np.diff(values)[direct]
        arrivals = slots[1:][direct]
        counts = np.bincount(arrivals, minlength=size)
        means = np.bincount(arrivals, weights=moves, minlength=size) / np.maximum(counts, 1)
        seen = counts > 0
        drift = means.sum() / max(1, seen.sum())
        pattern = np.cumsum(means - np.where(seen, drift, 0))
        return np.asarray(pattern - pattern.mean())

    def _search(self, models: Floats, values: Floats, slots: Array) -> Floats:
        """The best model found by descending from the best of `models` in each valley."""
        # Without smoothing the level is the whole sample's, not the first value's.
        mean = values.sum() / len(values)
        offset = mean - values[0] - models[TREND, 0] * (len(values) - 1) / 2
        models[LEVEL] += np.where(models[ALPHA] == 0, offset, 0)
        series = (values, slots, self.multiplicative)
        losses = squared_errors(models, *series)
        first_states = [LEVEL, TREND] if self.trended else [LEVEL]
        free = np.array(self._free + first_states)
        starts = [models[:, valley[losses[valley].argmin()]].copy() for valley in self._valleys]
        ends, end_losses = zip(*(descend(start, free, *series) for start in starts), strict=True)
        best: Floats = ends[end_losses.index(min(end_losses))]
        if self._season.size > 1:
            free = np.append(free, SEASON + np.unique(slots))
            best, _ = descend(best, free, *series)
        return best

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        weights = self._model[:LEVEL]
        model = np.concatenate((weights, state[:STATE_SLOT])).reshape(-1, 1)
        states = np.empty((len(sample.values), len(state)))
        slots = self._season.slots(sample, previous=int(state[STATE_SLOT]))
        smooth(model, sample.values, slots, self.multiplicative, states)
        return states

    def _project(self, states: Floats, h: int) -> Floats:
        damped_steps = (self._model[PHI] ** np.arange(1, h + 1)).cumsum()
        paths = states[:, STATE_LEVEL, None] + states[:, STATE_TREND, None] * damped_steps
        if self._season is not _NO_SEASON:
            slots = states[:, STATE_SLOT].astype(int)
            rows = np.arange(len(states))
            combine = np.multiply if self.multiplicative else np.add
            for step in range(h):
                slots = self._season.following[slots]
                paths[:, step] = combine(paths[:, step], states[rows, STATE_SEASON + slots])
        return np.asarray(paths)

    def _params(self) -> Params:
        model = self._model
        params = {
            "alpha": float(model[ALPHA]),
            "beta": float(model[BETA]),
            "gamma": float(model[GAMMA]),
            "phi": float(model[PHI]),
            "initial_level": float(model[LEVEL]),
            "initial_trend": float(model[TREND]),
            "initial_season": model[SEASON:].copy(),
        }
        return {name: params[name] for name in self.reported}


class SES(_Smoothing):
    """Simple exponential smoothing: a level that moves part of the way to each new value.

    Args:
        alpha: How far it moves, from 0 to 1. None fits it.

    Example:
        >>> goldenv.baselines.SES(alpha=0.5).fit([4, 8, 2]).forecast(2)
        array([4., 4.])
    """

    reported = ("alpha", "initial_level")

    def __init__(self, alpha: Share | None = None) -> None:
        super().__init__(alpha=alpha, beta=0.0, gamma=0.0, phi=1.0)


class Holt(_Smoothing):
    """Holt's method: a smoothed level and a smoothed trend.

    Args:
        alpha: The weight of a new value in the level, from 0 to 1. None fits it.
        beta: The weight of the level's latest change in the trend. None fits it.
        damped: Let the trend fade, by a fitted `phi`.
        phi: A fixed share of the trend that survives each step.

    Example:
        >>> goldenv.baselines.Holt(alpha=0.5, beta=0.5).fit([1, 2, 3]).forecast(2)
        array([4., 5.])
    """

    trended = True
    reported = ("alpha", "beta", "phi", "initial_level", "initial_trend")

    def __init__(
        self,
        alpha: Share | None = None,
        beta: Share | None = None,
        *,
        damped: bool = False,
        phi: Share | None = None,
    ) -> None:
        super().__init__(alpha=alpha, beta=beta, gamma=0.0, phi=_damping(damped, phi))


class HoltWinters(_Smoothing):
    """Holt's method with a season, which is added to the trend or multiplies it.

    On a dated series the season follows the calendar, so a holiday does not shift it.

    Args:
        season_length: The values in one season. For a dated series, None takes the shortest cycle
            that fits: the week for daily bars, the day for hourly ones.
        alpha: The weight of a new value in the level, from 0 to 1. None fits it.
        beta: The weight of the level's latest change in the trend. None fits it.
        gamma: The weight of a new value in its slot of the season. None fits it.
        seasonal: `"additive"`, or `"multiplicative"` for positive values.
        damped: Let the trend fade, by a fitted `phi`.
        phi: A fixed share of the trend that survives each step.

    Example:
        >>> goldenv.baselines.HoltWinters(3).fit([1, 5, 3] * 8).forecast(3).round(2)
        array([1., 5., 3.])
    """

    trended = True
    reported = ("alpha", "beta", "gamma", "phi", "initial_level", "initial_trend", "initial_season")

    @checked
    def __init__(
        self,
        season_length: Annotated[Whole, Field(ge=2)] | None = None,
        alpha: Share | None = None,
        beta: Share | None = None,
        gamma: Share | None = None,
        *,
        seasonal: Literal["additive", "multiplicative"] = "additive",
        damped: bool = False,
        phi: Share | None = None,
    ) -> None:
        super().__init__(alpha=alpha, beta=beta, gamma=gamma, phi=_damping(damped, phi))
        self.season_length = season_length
        self.multiplicative = seasonal == "multiplicative"
        self.min_values = max(self.min_values, 2 * (season_length or 0))

    def _season_of(self, sample: Sample) -> Season:
        if self.season_length is None and sample.times is None:
            raise DataError("HoltWinters needs a season_length, or a dated Series")
        return Season.of(sample, self.season_length)


def _damping(damped: bool, phi: float | None) -> float | None:
    """The fixed `phi`, or None if it is to be fitted."""
    return 1.0 if phi is None and not damped else phi
