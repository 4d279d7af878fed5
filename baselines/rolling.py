"""Forecasting a whole series out of sample, refitting on a trailing window as time moves."""

import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.arrays import Array, Floats
from goldenv.baselines.averages import Naive
from goldenv.baselines.forecaster import Forecaster
from goldenv.baselines.foreign import ForecasterLike, as_forecaster
from goldenv.baselines.sample import Sample, as_sample
from goldenv.errors import DataError, SettingError
from goldenv.validation import Count, checked

FIT_FAILURES = (ArithmeticError, RuntimeError, ValueError, np.linalg.LinAlgError)
"""What hard data may raise. Anything else is a bug in the model, and stops the run."""


@dataclass(frozen=True)
class Rolled:
    """The outcome of `roll`. Row `t` is made from `values[: t + 1]`, and is NaN until it can be."""

    paths: Floats
    """The forecasts of the next `horizon` values."""
    error_sizes: Floats | None
    """The expected size of the last step's error, if asked for."""
    fits: int
    failures: list[Exception]
    """One for each fit that was replaced by the last good one, or by naive."""

    def log_failures(self, name: str) -> None:
        if self.failures:
            logging.getLogger("goldenv").warning(
                "%s: %d of %d fits failed and fell back; the last with %r",
                name,
                len(self.failures),
                self.fits,
                self.failures[-1],
            )


def rolling_forecast(
    model: ForecasterLike,
    values: ArrayLike,
    window: Count = 1000,
    refit_every: Count = 20,
    horizon: Count = 1,
) -> "Floats | pd.Series":
    """Forecast a whole series out of sample.

    Failed fits are counted in a logged warning; `roll` returns them.

    Args:
        model: A built-in forecaster, or your own. It is left as it was.
        values: In time order: an array, a list or a dated Series.
        window: How many of the latest values each fit is given.
        refit_every: The steps from one fit to the next. In between, the model is updated.
        horizon: How many steps ahead.

    Returns:
        A Series for a Series or DataFrame, else an array. Row `t` forecasts `values[t + horizon]`
        from `values[: t + 1]`, and is NaN until the model has enough of them.

    Example:
        >>> from goldenv.baselines import MovingAverage, rolling_forecast
        >>> rolling_forecast(MovingAverage(2), [1, 3, 5, 9])
        array([nan,  2.,  4.,  7.])
    """
    rolled = roll(model, values, window=window, refit_every=refit_every, horizon=horizon)
    rolled.log_failures(type(model).__name__)
    ahead = rolled.paths[:, -1]
    if isinstance(values, (pd.Series, pd.DataFrame)):
        return pd.Series(ahead, index=values.index, name="forecast")
    return ahead


@checked
def roll(
    model: ForecasterLike,
    values: ArrayLike,
    window: Count = 1000,
    refit_every: Count = 20,
    horizon: Count = 1,
    *,
    refit_rows: Array | None = None,
    errors: Literal["step", "sum"] | None = None,
    on_fit: Callable[[int], object] = lambda row: None,
) -> Rolled:
    """Walk a model through a series, as `rolling_forecast` does, and keep all that it produced.

    Args:
        model: A built-in forecaster, or your own. It is left as it was.
        values: In time order: an array, a list or a dated Series.
        window: How many of the latest values each fit is given.
        refit_every: The steps from one fit to the next. In between, the model is updated.
        horizon: How many steps ahead.
        refit_rows: The rows at which to fit, in place of `refit_every`.
        errors: Also give the expected error of the last `"step"`, or of the `"sum"` of the steps.
        on_fit: Called with the row before each fit.

    Returns:
        The `paths` forecast at each row, the number of `fits`, their `failures`, and the
        `error_sizes` if they were asked for.

    Example:
        >>> rolled = goldenv.baselines.roll(goldenv.baselines.Drift(), [1, 2, 3], horizon=2)
        >>> rolled.paths[-1], rolled.failures
        (array([4., 5.]), [])
    """
    unfitted = as_forecaster(model)
    sample = as_sample(values, unfitted.multivariate)
    if window < unfitted.min_values:
        raise SettingError(f"window={window} is too short: this model needs {unfitted.min_values}")
    size = len(sample.values)
    first = unfitted.min_values - 1
    if refit_rows is None:  # one refit falls on the first full window
        regular = np.arange((window - 1) % refit_every, size, refit_every)
        refit_rows = np.union1d([first], regular)
    starts = [row for row in refit_rows.tolist() if first <= row < size]

    paths = np.full((size, horizon), np.nan)
    error_sizes = np.full(size, np.nan) if errors else None
    failures: list[Exception] = []
    last_good: Forecaster | None = None
    for start, end in itertools.pairwise([*starts, size]):
        on_fit(start)
        known = sample.rows(max(0, start + 1 - window), start + 1)
        new = sample.rows(start + 1, end)
        current = unfitted.blank()
        block = _attempt(current, known, new, horizon)
        if isinstance(block, Exception):
            failures.append(block)
            current = last_good or Naive().fit(known.target)
            unseen = sample.rows(start, end).seen_by(current)
            block = current.walk(unseen, horizon)[1:]
        else:
            last_good = current
        naive = sample.target[start:end, None]
        paths[start:end] = np.where(np.isfinite(block), block, naive)
        if error_sizes is not None:
            error_sizes[start:end] = current.error_sizes(horizon, summed=errors == "sum")[-1]
    return Rolled(paths=paths, error_sizes=error_sizes, fits=len(starts), failures=failures)


def _attempt(model: Forecaster, known: Sample, new: Sample, horizon: int) -> Floats | Exception:
    """Fit and walk on, or say why the fit failed.

    A later failure is not caught: falling back then would change forecasts already made.
    """
    try:
        model.fit_sample(known)
    except FIT_FAILURES as failure:
        return failure
    block = model.walk(new, horizon)
    if not np.isfinite(block[0]).all():
        return DataError("the fit's forecast is not finite")
    return block
