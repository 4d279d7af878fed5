"""The interface that every forecaster shares."""

import copy
from abc import ABC, abstractmethod
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.baselines.sample import Sample, as_sample
from goldenv.errors import DataError, SettingError, check_count, check_number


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
        if np.isnan(width).any():
            raise DataError("the fit had too few values to measure its errors: fit on more")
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
        variance = np.maximum.accumulate(variance)
        # Further out than the sample can show, it goes on growing as it has so far.
        growth = np.ptp(variance) / (measured - 1) if measured > 1 else variance[0]
        beyond = variance[-1] + growth * np.arange(1, h + 1 - measured)
        return np.asarray(np.sqrt(np.append(variance, beyond)))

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
