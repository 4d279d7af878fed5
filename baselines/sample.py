"""The values that forecasters are given, checked once."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.arrays import Array, Floats
from goldenv.errors import DataError


class _Viewer(Protocol):
    multivariate: bool


class Sample(NamedTuple):
    """Values in time order, with their times if they are dated."""

    values: Floats
    times: Array | None

    def rows(self, start: int, stop: int) -> "Sample":
        times = None if self.times is None else self.times[start:stop]
        return Sample(self.values[start:stop], times)

    def seen_by(self, model: _Viewer) -> "Sample":
        """All the columns for a model that takes several, and the target alone for any other."""
        return self if model.multivariate else Sample(self.target.copy(), self.times)

    @property
    def target(self) -> Floats:
        """The series that is forecast: column 0, where there are several."""
        return self.values if self.values.ndim == 1 else self.values[:, 0]


def as_sample(values: ArrayLike, multivariate: bool) -> Sample:
    """Check and copy what a user passed as values."""
    index = None
    try:
        if isinstance(values, (pd.Series, pd.DataFrame)):
            index = values.index
            values = values.astype(float)  # NumPy cannot convert pandas' missing value
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise DataError(f"values must be numbers: {error}") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 and not (multivariate and array.ndim == 2):
        raise DataError(f"this model takes one series, not values of shape {array.shape}")
    sample = Sample(array, None if index is None else _times(index))
    if not np.isfinite(sample.target).all():
        row = int(np.argmin(np.isfinite(sample.target)))
        raise DataError(f"value {row} is {sample.target[row]}: drop missing values first")
    return sample


def _times(index: pd.Index) -> Array | None:
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.inferred_type not in ("date", "datetime64"):
        return None
    if not index.is_monotonic_increasing:
        raise DataError("dated values must be in time order, oldest first")
    return np.asarray(pd.DatetimeIndex(index).tz_localize(None).to_numpy())
