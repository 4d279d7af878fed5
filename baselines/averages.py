"""Forecasters with nothing to estimate: the last value, and averages of past ones."""

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Params
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.validation import Count, checked


class Naive(Recursive):
    """The random walk: `y[t + h] = y[t]`.

    Example:
        >>> goldenv.baselines.Naive().fit([1, 2, 4]).forecast(2)
        array([4., 4.])
    """

    def _estimate(self, sample: Sample) -> Floats:
        return np.zeros(1)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        return sample.values[:, None]

    def _project(self, states: Floats, h: int) -> Floats:
        return states.repeat(h, axis=1)


class Drift(Recursive):
    """The line through the first and last values: `y[t + h] = y[t] + h * (y[t] - y[0]) / t`.

    Example:
        >>> goldenv.baselines.Drift().fit([1, 2, 4]).forecast(2)
        array([5.5, 7. ])
    """

    min_values = 2

    def _estimate(self, sample: Sample) -> Floats:
        self._first = sample.values[0]
        steps = -1.0  # the first value is step 0
        return np.array([self._first, steps])

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        _last, steps = state
        return np.column_stack((sample.values, steps + np.arange(1, len(sample.values) + 1)))

    def _project(self, states: Floats, h: int) -> Floats:
        last, steps = states.T
        drift = (last - self._first) / np.maximum(steps, 1)
        return np.asarray(last[:, None] + drift[:, None] * np.arange(1, h + 1))

    def _params(self) -> Params:
        last, steps = self._state
        return {"drift": float((last - self._first) / steps)}


class Mean(Recursive):
    """The mean of every value so far.

    Example:
        >>> goldenv.baselines.Mean().fit([1, 2, 6]).forecast(2)
        array([3., 3.])
    """

    on_returns = True

    def _estimate(self, sample: Sample) -> Floats:
        return np.zeros(2)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        terms = np.column_stack((sample.values, np.ones(len(sample.values))))
        return np.asarray(state + terms.cumsum(axis=0))

    def _project(self, states: Floats, h: int) -> Floats:
        total, count = states.T
        return np.asarray((total / count)[:, None].repeat(h, axis=1))

    def _params(self) -> Params:
        total, count = self._state
        return {"mean": float(total / count)}


class MovingAverage(Recursive):
    """The mean of the last `window` values.

    Args:
        window: How many values to average.

    Example:
        >>> goldenv.baselines.MovingAverage(2).fit([1, 2, 6]).forecast()
        array([4.])
    """

    on_returns = True

    @checked
    def __init__(self, window: Count = 20) -> None:
        self.window = window
        self.min_values = window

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

    def _params(self) -> Params:
        return {"window": self.window}


class WeightedMovingAverage(MovingAverage):
    """The last `window` values, weighted 1, 2, ... `window` from oldest to newest.

    Args:
        window: How many values to average.

    Example:
        >>> goldenv.baselines.WeightedMovingAverage(2).fit([1, 3, 6]).forecast()
        array([5.])
    """

    def _weights(self) -> Floats:
        return np.arange(1.0, self.window + 1)
