"""A weighted average of forecasters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from goldenv.baselines.forecaster import Forecaster, Sample, as_forecaster
from goldenv.compiled import Floats
from goldenv.errors import SettingError, check_choice


class Ensemble(Forecaster):
    """The mean of several models' forecasts, all fitted to the same values.

    `weights="errors"` weights each by the inverse of its mean squared one-step error in the fit.
    """

    def __init__(self, models: Sequence[Any], weights: str = "equal") -> None:
        check_choice("weights", weights, ("equal", "errors"))
        self.models, self.weights = [as_forecaster(model) for model in models], weights
        if not self.models:
            raise SettingError("an Ensemble needs at least one model")
        self.min_values = max(model.min_values for model in self.models) + (weights == "errors")
        self.multivariate = any(model.multivariate for model in self.models)
        self.on_returns = any(model.on_returns for model in self.models)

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
