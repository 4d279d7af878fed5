"""Recognising a stretch of a series by its ARMA parameters and volatility."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.baselines.arma import ARMA
from goldenv.errors import DataError, SettingError, check_count

_TERMS = np.arange(1, 13)


@dataclass(frozen=True)
class Fingerprint:
    ar: Floats
    ma: Floats
    volatility: float
    """The standard deviation of the model's shocks."""

    @property
    def point(self) -> Floats:
        """Coordinates that all have the same sampling error: the model's cepstrum.

        Raw parameters would not do. Near white noise, an AR and an MA term cancel, so almost the
        same model can have any value for either.
        """
        poles, zeros = (np.roots(np.append(1, c))[:, None] ** _TERMS for c in (-self.ar, self.ma))
        shape = (poles.sum(axis=0) - zeros.sum(axis=0)).real / _TERMS
        return np.append(shape, 2**0.5 * np.log(max(self.volatility, 1e-300)))


def fingerprint(values: Any, p: int = 1, q: int = 1) -> Fingerprint:
    """The fingerprint of a stationary stretch, such as returns."""
    params = ARMA(p, q).fit(values).params
    return Fingerprint(params["ar"], params["ma"], params["variance"] ** 0.5)


class FingerprintClassifier:
    """Labels a stretch after the labelled stretches whose fingerprints are nearest."""

    def __init__(self, p: int = 1, q: int = 1, neighbours: int = 1) -> None:
        check_count("neighbours", neighbours)
        self.p, self.q, self.neighbours = p, q, neighbours
        self._labels: list[Hashable] = []

    def fit(self, stretches: Sequence[Any], labels: Sequence[Hashable]) -> Self:
        if len(stretches) != len(labels) or not len(labels):
            raise DataError(f"got {len(stretches)} stretches and {len(labels)} labels")
        self._points = np.array([fingerprint(values, self.p, self.q).point for values in stretches])
        self._labels = list(labels)
        return self

    def nearest(self, values: Any, count: int = 5) -> pd.DataFrame:
        """The label and distance of the nearest stretches, indexed by their place in `fit`."""
        if not self._labels:
            raise SettingError("call fit on this FingerprintClassifier first")
        distances = np.linalg.norm(self._points - fingerprint(values, self.p, self.q).point, axis=1)
        return pd.DataFrame({"label": self._labels, "distance": distances}).nsmallest(
            count, "distance"
        )

    def predict(self, values: Any) -> Hashable:
        """The commonest label among the neighbours; the nearest of them breaks a tie."""
        labels: list[Hashable] = [
            self._labels[row] for row in self.nearest(values, self.neighbours).index
        ]
        return max(labels, key=labels.count)
