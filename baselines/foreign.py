"""Users' own forecasters."""

import copy
import inspect
from typing import Any, cast

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Forecaster
from goldenv.baselines.sample import Sample
from goldenv.errors import SettingError

METHODS = ("fit", "forecast", "update")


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
    return all(hasattr(candidate, method) for method in METHODS)


def as_forecaster(model: Any) -> Forecaster:
    if not is_forecaster(model):
        raise SettingError(f"a forecaster needs fit, forecast and update, which {model!r} lacks")
    model = model() if isinstance(model, type) else model
    # Rolling bypasses these methods, so a subclass that overrides one must go the slow way.
    native = all(getattr(type(model), m, None) is getattr(Forecaster, m) for m in METHODS)
    return cast("Forecaster", model) if native else Foreign(model)
