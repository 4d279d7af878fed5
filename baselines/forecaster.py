"""The interface that every forecaster shares."""

import copy
import inspect
from abc import ABC, abstractmethod
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from goldenv.compiled import Array, Floats
from goldenv.errors import DataError, SettingError, check_count, check_number


class Sample(NamedTuple):
    """Values in time order, with their times if they are dated."""

    values: Floats
    times: Array | None

    def rows(self, start: int, stop: int) -> "Sample":
        return Sample(
            self.values[start:stop], None if self.times is None else self.times[start:stop]
        )

    def seen_by(self, model: "Forecaster") -> "Sample":
        return self if model.multivariate else Sample(self.target.copy(), self.times)

    @property
    def target(self) -> Floats:
        """The series that is forecast: column 0, where there are several."""
        return self.values if self.values.ndim == 1 else self.values[:, 0]


def as_sample(values: Any, multivariate: bool) -> Sample:
    """Check and copy what a user passed as values."""
    try:
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise DataError(f"values must be numbers: {error}") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 and not (multivariate and array.ndim == 2):
        raise DataError(f"this model takes one series, not values of shape {array.shape}")
    index, times = getattr(values, "index", None), None
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        if not index.is_monotonic_increasing:
            raise DataError("dated values must be in time order, oldest first")
        times = index.tz_localize(None).to_numpy()
    sample = Sample(array, times)
    if not np.isfinite(sample.target).all():
        row = int(np.argmin(np.isfinite(sample.target)))
        raise DataError(f"value {row} is {sample.target[row]}: drop missing values first")
    return sample


class Forecaster(ABC):
    """A model of one series. A parameter that is given is fixed; one that is not is fitted."""

    min_values = 1
    """The fewest values that `fit` accepts."""
    multivariate = False
    """Whether it takes further columns beside the series that it forecasts."""
    on_returns = False
    """Whether it assumes a stable mean. The environment then gives it returns, not log prices."""
    _sample: Sample | None = None

    def fit(self, values: Any) -> Self:
        """Fit to values in time order: an array, a list or a dated Series."""
        sample = as_sample(values, self.multivariate)
        if len(sample.values) < self.min_values:
            raise DataError(
                f"{type(self).__name__} needs at least {self.min_values} values, "
                f"not {len(sample.values)}"
            )
        self.fit_sample(sample)
        return self

    def forecast(self, h: int = 1) -> Floats:
        """The next `h` values."""
        check_count("h", h)
        return np.array(self.walk(self._fitted().rows(0, 0), h)[0])

    def interval(self, h: int = 1, level: float = 0.95) -> tuple[Floats, Floats]:
        """Lower and upper bounds for the next `h` values, from the fit's errors at each step."""
        check_number("level", level, 0, 1 - 1e-9, above=True)
        centre = self.forecast(h)
        width = NormalDist().inv_cdf((1 + level) / 2) * self.error_sizes(h)
        return centre - width, centre + width

    def update(self, value: Any, time: Any = None) -> Self:
        """Take one new value without refitting."""
        shape = self._fitted().values.shape[1:]
        new = as_sample([value], self.multivariate).values
        if new.shape[1:] != shape:
            raise DataError(f"update needs a value of shape {shape}, not {new.shape[1:]}")
        times = None if time is None else np.array([pd.Timestamp(time).tz_localize(None).asm8])
        self.walk(Sample(new, times), 0)
        return self

    @property
    def params(self) -> dict[str, Any]:
        """The fitted and fixed parameters."""
        self._fitted()
        return self._params()

    def error_sizes(self, h: int, summed: bool = False) -> Floats:
        """The root mean square error of each step ahead, or of the sum up to it, in the fit."""
        actual = self._fitted().target
        measured = max(1, min(h, len(actual) // 4))
        ahead = np.append(actual[1:], np.full(measured, np.nan))
        errors = np.lib.stride_tricks.sliding_window_view(ahead, measured) - self.past(measured)
        squares = (errors.cumsum(axis=1) if summed else errors) ** 2
        with np.errstate(invalid="ignore"):  # one value has no error to measure
            variance = np.nansum(squares, axis=0) / np.isfinite(squares).sum(axis=0)
        # Further out than the sample can show, errors are taken to grow as a random walk's do.
        beyond = variance[-1] * np.arange(measured + 1, h + 1) / measured
        return np.asarray(np.sqrt(np.maximum.accumulate(np.append(variance, beyond))))

    def fit_sample(self, sample: Sample) -> None:
        """`fit`, for values that are already checked."""
        self._fit(sample)
        self._sample = sample

    @abstractmethod
    def walk(self, new: Sample, h: int) -> Floats:
        """Take in `new`. Returns the `h` forecasts from before it, then after each value."""

    @abstractmethod
    def past(self, h: int) -> Floats:
        """The `h` forecasts after each value of the fit; NaN where there are none."""

    @abstractmethod
    def _fit(self, sample: Sample) -> None: ...

    def _params(self) -> dict[str, Any]:
        return {}

    def _fitted(self) -> Sample:
        if self._sample is None:
            raise SettingError(f"call fit on this {type(self).__name__} first")
        return self._sample

    def blank(self) -> Self:
        """A copy that can be fitted without touching this model."""
        return copy.copy(self)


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
        self._states = self._filter(self._estimate(sample), sample)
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
    step = values[0].size
    return np.lib.stride_tricks.sliding_window_view(joined, len(before))[step::step]


class Foreign(Forecaster):
    """A user's object with `fit`, `forecast` and `update`, made to look like the others."""

    def __init__(self, model: Any) -> None:
        self._blank = model
        self.min_values = getattr(model, "min_values", 10)
        self.multivariate = getattr(model, "multivariate", False)
        self.on_returns = getattr(model, "on_returns", False)
        self._takes_time = "time" in inspect.signature(model.update).parameters

    def _fit(self, sample: Sample) -> None:
        self._model = copy.deepcopy(self._blank)
        self._model.fit(sample.values.copy())  # a slice would lead to the later values

    def walk(self, new: Sample, h: int) -> Floats:
        paths = np.empty((len(new.values) + 1, h))
        for row in range(len(paths)):
            if row:
                dated = new.times is not None and self._takes_time
                when = {"time": pd.Timestamp(new.times[row - 1])} if dated else {}  # type: ignore[index]
                self._model.update(new.values[row - 1].copy(), **when)
            if h:
                paths[row] = np.ravel(self._model.forecast(h))
        return paths

    def past(self, h: int) -> Floats:
        sample, rehearsal = self._fitted(), self.blank()
        size = len(sample.values)
        known = min(size, max(self.min_values, size // 2))
        rehearsal.fit_sample(sample.rows(0, known))
        return np.vstack(
            (np.full((known - 1, h), np.nan), rehearsal.walk(sample.rows(known, size), h))
        )

    def _params(self) -> dict[str, Any]:
        return dict(getattr(self._model, "params", {}))


def is_forecaster(candidate: object) -> bool:
    return all(hasattr(candidate, method) for method in ("fit", "forecast", "update"))


def as_forecaster(model: Any) -> Forecaster:
    if not is_forecaster(model):
        raise SettingError(f"a forecaster needs fit, forecast and update, which {model!r} lacks")
    model = model() if isinstance(model, type) else model
    return model if isinstance(model, Forecaster) else Foreign(model)
