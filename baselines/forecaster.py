"""The interface that every forecaster shares."""

import copy
import datetime as dt
from abc import ABC, abstractmethod
from statistics import NormalDist
from typing import Annotated, Any, Self, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from goldenv.arrays import Floats
from goldenv.baselines.sample import Sample, as_sample
from goldenv.errors import DataError, SettingError
from goldenv.validation import Count, Number, checked, validated

Params: TypeAlias = dict[str, Any]
"""A model's parameters by name. What each one holds depends on the model."""
Level = Annotated[Number, Field(gt=0, le=1 - 1e-9)]


class Forecaster(ABC):
    """A model of one series. A parameter that is given is fixed; one that is not is fitted."""

    min_values = 1
    """The fewest values that `fit` accepts."""
    multivariate = False
    """Whether it takes further columns beside the series that it forecasts."""
    on_returns = False
    """Whether it assumes a stable mean. The environment then gives it returns, not log prices."""
    _sample: Sample | None = None

    def fit(self, values: ArrayLike) -> Self:
        """Estimate the parameters that were not given.

        Args:
            values: In time order: an array, a list or a dated Series.

        Returns:
            This model, ready to forecast what follows `values`.
        """
        sample = as_sample(values, self.multivariate)
        if len(sample.values) < self.min_values:
            raise DataError(
                f"{type(self).__name__} needs at least {self.min_values} values, "
                f"not {len(sample.values)}"
            )
        self.fit_sample(sample)
        return self

    def forecast(self, h: Count = 1) -> Floats:
        """Forecast from the last value that `fit` or `update` was given.

        Args:
            h: How many steps ahead.

        Returns:
            The next `h` values.
        """
        h = validated("h", h, Count)  # quicker than `checked`, and this is called at every bar
        nothing_new = self._fitted().rows(0, 0)
        return np.array(self.walk(nothing_new, h)[0])

    @checked
    def interval(self, h: Count = 1, level: Level = 0.95) -> tuple[Floats, Floats]:
        """A normal prediction interval, sized by the fit's own errors at each step ahead.

        Args:
            h: How many steps ahead.
            level: The probability that a value falls inside.

        Returns:
            The lower bounds and the upper bounds of the next `h` values.
        """
        centre = self.forecast(h)
        half_width = NormalDist().inv_cdf((1 + level) / 2) * self.error_sizes(h)
        if np.isnan(half_width).any():
            raise DataError("the fit had too few values to measure its errors: fit on more")
        return centre - half_width, centre + half_width

    def update(self, value: ArrayLike, time: str | dt.date | np.datetime64 | None = None) -> Self:
        """Take one new value without refitting.

        Args:
            value: The next value, or the next row if the model was fitted to several columns.
            time: Its time, by which a seasonal model keeps to the calendar.

        Returns:
            This model.
        """
        shape = self._fitted().values.shape[1:]
        new = as_sample(cast(ArrayLike, [value]), self.multivariate).values
        if new.shape[1:] != shape:
            raise DataError(f"update needs a value of shape {shape}, not {new.shape[1:]}")
        times = None
        if time is not None:
            times = np.array([pd.Timestamp(time).tz_localize(None).to_datetime64()])
        self.walk(Sample(new, times), h=0)
        return self

    @property
    def params(self) -> Params:
        """The fitted and fixed parameters."""
        self._fitted()
        return self._params()

    def error_sizes(self, h: int, summed: bool = False) -> Floats:
        """The root mean square error of each step ahead, or of the sum up to it, in the fit."""
        actual = self._fitted().target
        measured = max(1, min(h, len(actual) // 4))
        later = np.append(actual[1:], np.full(measured, np.nan))
        outcomes = np.lib.stride_tricks.sliding_window_view(later, measured)
        errors = outcomes - self.past(measured)
        if summed:
            errors = errors.cumsum(axis=1)
        squares = errors**2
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

    def _params(self) -> Params:
        return {}

    def _fitted(self) -> Sample:
        if self._sample is None:
            raise SettingError(f"call fit on this {type(self).__name__} first")
        return self._sample

    def blank(self) -> Self:
        """A copy that can be fitted without touching this model."""
        return copy.copy(self)
