"""Users' own forecasters."""

import copy
import inspect
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Forecaster, Params
from goldenv.baselines.sample import Sample
from goldenv.baselines.volatility import VolatilityForecaster
from goldenv.errors import SettingError

METHODS = ("fit", "forecast", "update")


@runtime_checkable
class ForecasterLike(Protocol):
    """What your own forecaster needs in order to go wherever a built-in one does.

    It need not inherit from this. It may also set `min_values` (10), `multivariate` and
    `on_returns`, as the built-in models do, and its `update` may take a `time`.

    Example:
        >>> class Last:
        ...     def fit(self, values):
        ...         self.last = values[-1]
        ...
        ...     def forecast(self, h):
        ...         return [self.last] * h
        ...
        ...     def update(self, value):
        ...         self.last = value
        >>> goldenv.baselines.rolling_forecast(Last(), np.arange(12.0))[-3:]
        array([ 9., 10., 11.])
    """

    def fit(self, values: Floats, /) -> object:
        """Learn from values in time order."""

    def forecast(self, h: int, /) -> ArrayLike:
        """The next `h` values."""

    def update(self, value: Any, /) -> object:
        """Take one new value without refitting: a float, or a row if it is `multivariate`."""


class Foreign(Forecaster):
    """A user's object with `fit`, `forecast` and `update`, made to look like the others."""

    def __init__(self, model: ForecasterLike) -> None:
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
        if h:
            paths[0] = np.ravel(self._model.forecast(h))
        for row, value in enumerate(new.values):
            options = {}
            if self._takes_time and new.times is not None:
                options["time"] = pd.Timestamp(new.times[row])
            self._model.update(value.copy(), **options)
            if h:
                paths[row + 1] = np.ravel(self._model.forecast(h))
        return paths

    def past(self, h: int) -> Floats:
        # The model keeps no fitted values, so a copy learns the first half and walks the rest.
        sample = self._fitted()
        size = len(sample.values)
        known = min(size, max(self.min_values, size // 2))
        rehearsal = self.blank()
        rehearsal.fit_sample(sample.rows(0, known))
        before_any = np.full((known - 1, h), np.nan)
        return np.vstack((before_any, rehearsal.walk(sample.rows(known, size), h)))

    def _params(self) -> Params:
        return dict(getattr(self._model, "params", {}))


def is_forecaster(candidate: object) -> TypeGuard[ForecasterLike]:
    # From Python 3.12, `isinstance` would miss methods that a wrapper forwards by `__getattr__`.
    return all(hasattr(candidate, method) for method in METHODS)


def as_forecaster(model: ForecasterLike | type[ForecasterLike]) -> Forecaster:
    """A built-in model as it is, and any other behind the same interface."""
    if not is_forecaster(model):
        raise SettingError(f"a forecaster needs fit, forecast and update, which {model!r} lacks")
    instance: ForecasterLike = model() if isinstance(model, type) else model
    if isinstance(instance, VolatilityForecaster):
        raise SettingError(
            f"{type(instance).__name__} forecasts volatility, not the series itself: use the "
            'feature "ewma_volatility" or "garch_volatility", or the option volatility_model'
        )
    if not isinstance(instance, Forecaster):
        return Foreign(instance)
    # Rolling bypasses these methods, so a subclass that overrides one must go the slow way.
    kind = type(instance)
    overrides = any(getattr(kind, name) is not getattr(Forecaster, name) for name in METHODS)
    return Foreign(instance) if overrides else instance
