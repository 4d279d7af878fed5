"""The shape that most of the built-in forecasters have."""

from abc import abstractmethod

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Forecaster
from goldenv.baselines.sample import Sample


class Recursive(Forecaster):
    """A model made of a state, a recursion that updates it, and a projection from it.

    Fitting, rolling and one-value updates all run the same recursion.
    """

    @abstractmethod
    def _estimate(self, sample: Sample) -> Floats:
        """Set the parameters, and return the state before the first value."""

    @abstractmethod
    def _filter(self, state: Floats, sample: Sample) -> Floats:
        """The state after each value, one to a row."""

    @abstractmethod
    def _project(self, states: Floats, h: int) -> Floats:
        """The next `h` values from each row of `states`."""

    def _fit(self, sample: Sample) -> None:
        first_state = self._estimate(sample)
        self._states = self._filter(first_state, sample)
        self._state = self._states[-1]

    def walk(self, new: Sample, h: int) -> Floats:
        states = self._state[None]
        if len(new.values):
            states = np.concatenate((states, self._filter(self._state, new)))
            self._state = states[-1]
        return self._project(states, h) if h else np.empty((len(states), 0))

    def past(self, h: int) -> Floats:
        return self._project(self._states, h)


def last_values(before: Floats, values: Floats) -> Floats:
    """For each value, the `len(before)` values that end with it, flattened oldest first."""
    joined = np.concatenate((before, values.ravel()))
    windows = np.lib.stride_tricks.sliding_window_view(joined, len(before))
    columns = values[0].size
    return windows[columns::columns]
