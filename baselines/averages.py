"""Forecasters with nothing to estimate: the last value, and averages of past ones."""

from typing import Any

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.errors import check_count


class Naive(Recursive):
    """The random walk: `y[t + h] = y[t]`."""

    def _estimate(self, sample: Sample) -> Floats:
        return np.zeros(1)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        return sample.values[:, None]

    def _project(self, states: Floats, h: int) -> Floats:
        return states.repeat(h, axis=1)


class Drift(Recursive):
    """The line through the first and last values: `y[t + h] = y[t] + h * (y[t] - y[0]) / t`."""

    min_values = 2

    def _estimate(self, sample: Sample) -> Floats:
        self._first = sample.values[0]
        return np.array([self._first, -1.0])

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        return np.column_stack((sample.values, state[1] + np.arange(1, len(sample.values) + 1)))

    def _project(self, states: Floats, h: int) -> Floats:
        last, steps = states[:, :1], states[:, 1:]
        return np.asarray(last + (last - self._first) / np.maximum(steps, 1) * np.arange(1, h + 1))

    def _params(self) -> dict[str, Any]:
        return {"drift": float((self._state[0] - self._first) / self._state[1])}


class Mean(Recursive):
    """The mean of every value so far."""

    on_returns = True

    def _estimate(self, sample: Sample) -> Floats:
        return np.zeros(2)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        terms = np.column_stack((sample.values, np.ones(len(sample.values))))
        return np.asarray(state + terms.cumsum(axis=0))

    def _project(self, states: Floats, h: int) -> Floats:
        return (states[:, :1] / states[:, 1:]).repeat(h, axis=1)

    def _params(self) -> dict[str, Any]:
        return {"mean": float(self._state[0] / self._state[1])}


class MovingAverage(Recursive):
    """The mean of the last `window` values."""

    on_returns = True

    def __init__(self, window: int = 20) -> None:
        check_count("window", window)
        self.window = self.min_values = window

    def _weights(self) -> Floats:
        return np.ones(self.window)

    def _estimate(self, sample: Sample) -> Floats:
        return np.full(self.window, np.nan)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        return last_values(state, sample.values)

    def _project(self, states: Floats, h: int) -> Floats:
        weights = self._weights()
        average = (states * weights).sum(axis=1, keepdims=True) / weights.sum()
        return np.asarray(average.repeat(h, axis=1))

    def _params(self) -> dict[str, Any]:
        return {"window": self.window}


class WeightedMovingAverage(MovingAverage):
    """The last `window` values, weighted 1, 2, ... `window` from oldest to newest."""

    def _weights(self) -> Floats:
        return np.arange(1.0, self.window + 1)
