"""Forecasting a whole series out of sample, refitting on a trailing window as time moves."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.baselines.averages import Naive
from goldenv.baselines.forecaster import Forecaster
from goldenv.baselines.foreign import as_forecaster
from goldenv.baselines.sample import Sample, as_sample
from goldenv.errors import DataError, SettingError, check_count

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
            message = "%s: %d of %d fits failed and fell back; the last with %r"
            counts = len(self.failures), self.fits
            logging.getLogger("goldenv").warning(message, name, *counts, self.failures[-1])


def rolling_forecast(
    model: Any, values: Any, window: int = 1000, refit_every: int = 20, horizon: int = 1
) -> Any:
    """Row `t` forecasts `values[t + horizon]` from `values[: t + 1]`; NaN until it can.

    Gives a Series for a Series or DataFrame, else an array. Failed fits are counted in a logged
    warning; `roll` returns them.
    """
    rolled = roll(model, values, window, refit_every, horizon)
    rolled.log_failures(type(model).__name__)
    ahead = rolled.paths[:, -1]
    is_pandas = isinstance(values, pd.Series | pd.DataFrame)
    return pd.Series(ahead, index=values.index, name="forecast") if is_pandas else ahead


def roll(
    model: Any,
    values: Any,
    window: int = 1000,
    refit_every: int = 20,
    horizon: int = 1,
    *,
    refit_rows: Array | None = None,
    errors: str | None = None,
    on_fit: Callable[[int], object] = lambda row: None,
) -> Rolled:
    """Walk `model` through `values`, refitting it on the last `window` of them.

    `refit_rows` replaces the regular schedule. `errors` asks for the expected error of the last
    `"step"`, or of the `"sum"` of the steps. `model` itself is left as it was.
    """
    blank = as_forecaster(model)
    sample = as_sample(values, blank.multivariate)
    for name, count in (("window", window), ("refit_every", refit_every), ("horizon", horizon)):
        check_count(name, count)
    if window < blank.min_values:
        raise SettingError(f"window={window} is too short: this model needs {blank.min_values}")
    size, first = len(sample.values), blank.min_values - 1
    if refit_rows is None:  # one refit falls on the first full window
        refit_rows = np.union1d([first], np.arange((window - 1) % refit_every, size, refit_every))
    starts = [row for row in refit_rows.tolist() if first <= row < size]
    paths, sizes = np.full((size, horizon), np.nan), np.full(size if errors else 0, np.nan)
    failures: list[Exception] = []
    good: Forecaster | None = None
    for start, stop in zip(starts, [*starts[1:], size], strict=False):
        on_fit(start)
        known, new = (
            sample.rows(max(0, start + 1 - window), start + 1),
            sample.rows(start + 1, stop),
        )
        current = blank.blank()
        block = _attempt(current, known, new, horizon)
        if not isinstance(block, Exception):
            good = current
        else:
            failures.append(block)
            current = good or Naive().fit(known.target)
            block = current.walk(sample.rows(start, stop).seen_by(current), horizon)[1:]
        paths[start:stop] = np.where(np.isfinite(block), block, sample.target[start:stop, None])
        if errors:
            sizes[start:stop] = current.error_sizes(horizon, errors == "sum")[-1]
    return Rolled(paths, sizes if errors else None, len(starts), failures)


def _attempt(model: Forecaster, known: Sample, new: Sample, horizon: int) -> Floats | Exception:
    """Fit and walk on, or say why the fit failed.

    A later failure is not caught: falling back then would change forecasts already made.
    """
    try:
        model.fit_sample(known)
    except FIT_FAILURES as failure:
        return failure
    block = model.walk(new, horizon)
    return block if np.isfinite(block[0]).all() else DataError("the fit's forecast is not finite")
