"""A weighted average of forecasters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.forecaster import Forecaster
from goldenv.baselines.foreign import as_forecaster
from goldenv.baselines.sample import Sample
from goldenv.errors import SettingError, check_choice


class Ensemble(Forecaster):
    """The mean of several models' forecasts, all fitted to the same values.

    `weights="errors"` weights each by the inverse of its mean squared one-step error in the fit.
    """

    def __init__(self, models: Sequence[Any], weights: str = "equal") -> None:
        check_choice("weights", weights, ("equal", "errors"))
        listed = list(models) if np.iterable(models) else []
        if not listed:
            raise SettingError("an Ensemble needs a list of at least one model")
        self.models, self.weights = [as_forecaster(model) for model in listed], weights
        self.min_values = max(model.min_values for model in self.models) + (weights == "errors")
        self.multivariate = any(model.multivariate for model in self.models)
        self.on_returns = all(model.on_returns for model in self.models)

    def for_levels(self) -> "Ensemble":
        """The same ensemble, in which the members that need a stable mean see the changes."""
        return Ensemble([_Differenced(m) if m.on_returns else m for m in self.models], self.weights)

    def _fit(self, sample: Sample) -> None:
        self._members = [model.blank() for model in self.models]
        for member in self._members:
            member.fit_sample(sample.seen_by(member))
        shares = np.ones(len(self._members))
        if self.weights == "errors":
            errors = np.hstack([member.past(1)[:-1] for member in self._members])
            errors -= sample.target[1:, None]
            losses = (errors[np.isfinite(errors).all(axis=1)] ** 2).sum(axis=0)
            shares = losses.min() / losses if losses.min() > 0 else (losses == 0) * 1.0
        self._shares = shares / shares.sum()

    def walk(self, new: Sample, h: int) -> Floats:
        return self._mix([member.walk(new.seen_by(member), h) for member in self._members])

    def past(self, h: int) -> Floats:
        return self._mix([member.past(h) for member in self._members])

    def _mix(self, paths: list[Floats]) -> Floats:
        return np.asarray((np.array(paths) * self._shares[:, None, None]).sum(axis=0))

    def _params(self) -> dict[str, Any]:
        return {"weights": self._shares.copy(), "models": [m.params for m in self._members]}


class _Differenced(Forecaster):
    """Forecasts a series by summing a model's forecasts of its changes."""

    def __init__(self, model: Forecaster) -> None:
        self.model = model
        self.min_values, self.multivariate = model.min_values + 1, model.multivariate

    def _fit(self, sample: Sample) -> None:
        self._member, self._last = self.model.blank(), sample.target[0]
        self._member.fit_sample(self._changes(sample.rows(1, len(sample.values))))

    def walk(self, new: Sample, h: int) -> Floats:
        levels = np.append(self._last, new.target)[:, None]
        return np.asarray(levels + self._member.walk(self._changes(new), h).cumsum(axis=1))

    def past(self, h: int) -> Floats:
        changes = np.vstack((np.full(h, np.nan), self._member.past(h)))
        return np.asarray(self._fitted().target[:, None] + changes.cumsum(axis=1))

    def _changes(self, new: Sample) -> Sample:
        levels, changes = np.append(self._last, new.target), Sample(new.values.copy(), new.times)
        changes.target[:], self._last = np.diff(levels), levels[-1]
        return changes
