"""A weighted average of forecasters."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Forecaster, Params
from goldenv.baselines.foreign import ForecasterLike, as_forecaster
from goldenv.baselines.sample import Sample
from goldenv.errors import SettingError
from goldenv.validation import checked


class Ensemble(Forecaster):
    """The mean of several models' forecasts, all fitted to the same values.

    Args:
        models: Built-in forecasters, or your own.
        weights: `"equal"`, or `"errors"` to weight each by the inverse of its mean squared
            one-step error in the fit.

    Example:
        >>> from goldenv.baselines import Ensemble, Mean, Naive
        >>> Ensemble([Naive(), Mean()]).fit([1, 2, 6]).forecast()
        array([4.5])
    """

    @checked
    def __init__(
        self, models: Sequence[ForecasterLike], weights: Literal["equal", "errors"] = "equal"
    ) -> None:
        listed = list(models) if np.iterable(models) else []
        if not listed:
            raise SettingError("an Ensemble needs a list of at least one model")
        self.models = [as_forecaster(model) for model in listed]
        self.weights = weights
        self.min_values = max(model.min_values for model in self.models)
        if weights == "errors":
            self.min_values += 1  # to measure one
        self.multivariate = any(model.multivariate for model in self.models)
        self.on_returns = all(model.on_returns for model in self.models)

    def for_levels(self) -> "Ensemble":
        """The same ensemble, in which the members that need a stable mean see the changes."""
        models = [_Differenced(model) if model.on_returns else model for model in self.models]
        return Ensemble(models, self.weights)

    def _fit(self, sample: Sample) -> None:
        self._members = [model.blank() for model in self.models]
        for member in self._members:
            member.fit_sample(sample.seen_by(member))
        shares = np.ones(len(self._members))
        if self.weights == "errors":
            shares = self._accuracies(sample)
        self._shares = shares / shares.sum()

    def _accuracies(self, sample: Sample) -> Floats:
        """The inverse of each member's squared errors, relative to the best member's."""
        forecasts = np.hstack([member.past(1)[:-1] for member in self._members])
        errors = forecasts - sample.target[1:, None]
        all_forecast = np.isfinite(errors).all(axis=1)
        losses = (errors[all_forecast] ** 2).sum(axis=0)
        if losses.min() > 0:
            return np.asarray(losses.min() / losses)
        return np.where(losses == 0, 1.0, 0.0)

    def walk(self, new: Sample, h: int) -> Floats:
        return self._mix([member.walk(new.seen_by(member), h) for member in self._members])

    def past(self, h: int) -> Floats:
        return self._mix([member.past(h) for member in self._members])

    def _mix(self, paths: list[Floats]) -> Floats:
        return np.asarray((np.array(paths) * self._shares[:, None, None]).sum(axis=0))

    def _params(self) -> Params:
        members = [member.params for member in self._members]
        return {"weights": self._shares.copy(), "models": members}


class _Differenced(Forecaster):
    """Forecasts a series by summing a model's forecasts of its changes."""

    def __init__(self, model: Forecaster) -> None:
        self.model = model
        self.min_values = model.min_values + 1
        self.multivariate = model.multivariate

    def _fit(self, sample: Sample) -> None:
        self._member = self.model.blank()
        self._last = sample.target[0]
        after_first = sample.rows(1, len(sample.values))
        self._member.fit_sample(self._changes(after_first))

    def walk(self, new: Sample, h: int) -> Floats:
        levels = np.append(self._last, new.target)[:, None]
        changes = self._member.walk(self._changes(new), h)
        return np.asarray(levels + changes.cumsum(axis=1))

    def past(self, h: int) -> Floats:
        changes = np.vstack((np.full(h, np.nan), self._member.past(h)))
        return np.asarray(self._fitted().target[:, None] + changes.cumsum(axis=1))

    def _changes(self, new: Sample) -> Sample:
        """`new` with its target differenced. Remembers the last level for the next call."""
        levels = np.append(self._last, new.target)
        self._last = levels[-1]
        changes = Sample(new.values.copy(), new.times)
        changes.target[:] = np.diff(levels)
        return changes
