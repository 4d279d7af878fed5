"""Recognising a stretch of a series by its ARMA parameters and volatility."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.arrays import Floats
from goldenv.baselines.arma import ARMA
from goldenv.errors import DataError, SettingError
from goldenv.validation import Count, Whole, checked

_TERMS = np.arange(1, 13)


@dataclass(frozen=True)
class Fingerprint:
    """The ARMA model that fits a stretch."""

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
        poles = np.roots(np.append(1, -self.ar))
        zeros = np.roots(np.append(1, self.ma))
        pole_sums = (poles[:, None] ** _TERMS).sum(axis=0)
        zero_sums = (zeros[:, None] ** _TERMS).sum(axis=0)
        shape = (pole_sums - zero_sums).real / _TERMS
        size = 2**0.5 * np.log(max(self.volatility, 1e-300))
        return np.append(shape, size)


def fingerprint(values: ArrayLike, p: Whole | None = 1, q: Whole | None = 1) -> Fingerprint:
    """Describe a stretch by the ARMA model that fits it.

    Args:
        values: A stationary stretch, such as returns.
        p: The number of autoregressive terms.
        q: The number of moving-average terms.

    Returns:
        Its `ar` and `ma` coefficients, and the `volatility` of its shocks.

    Example:
        >>> returns = np.random.default_rng(0).normal(scale=0.01, size=500)
        >>> round(goldenv.baselines.fingerprint(returns).volatility, 2)
        0.01
    """
    params = ARMA(p, q).fit(values).params
    return Fingerprint(ar=params["ar"], ma=params["ma"], volatility=params["variance"] ** 0.5)


class FingerprintClassifier:
    """Labels a stretch after the labelled stretches whose fingerprints are nearest.

    Args:
        p: The number of autoregressive terms in a fingerprint.
        q: The number of moving-average terms.
        neighbours: How many of the nearest stretches vote.

    Example:
        >>> noise = np.random.default_rng(0).normal(size=(3, 300))
        >>> classifier = goldenv.baselines.FingerprintClassifier()
        >>> classifier.fit([noise[0], 5 * noise[1]], ["calm", "wild"]).predict(4 * noise[2])
        'wild'
    """

    @checked
    def __init__(self, p: Whole | None = 1, q: Whole | None = 1, neighbours: Count = 1) -> None:
        self.p = p
        self.q = q
        self.neighbours = neighbours
        self._labels: list[Hashable] = []

    def fit(self, stretches: Sequence[ArrayLike], labels: Sequence[Hashable]) -> Self:
        """Take the fingerprint of each stretch.

        Args:
            stretches: Stationary stretches, of any lengths.
            labels: One for each.

        Returns:
            This classifier.
        """
        if len(stretches) != len(labels) or not len(labels):
            raise DataError(f"got {len(stretches)} stretches and {len(labels)} labels")
        self._points = np.array([self._point(values) for values in stretches])
        self._labels = list(labels)
        return self

    def nearest(self, values: ArrayLike, count: int = 5) -> pd.DataFrame:
        """Find the labelled stretches that are most like this one.

        Args:
            values: A stationary stretch.
            count: How many to find.

        Returns:
            Their `label` and `distance`, nearest first, indexed by their place in `fit`.
        """
        if not self._labels:
            raise SettingError("call fit on this FingerprintClassifier first")
        distances = np.linalg.norm(self._points - self._point(values), axis=1)
        stretches = pd.DataFrame({"label": self._labels, "distance": distances})
        return stretches.nsmallest(count, "distance")

    def predict(self, values: ArrayLike) -> Hashable:
        """Label a stretch.

        Args:
            values: A stationary stretch.

        Returns:
            The commonest label among its neighbours. The nearest of them breaks a tie.
        """
        rows = self.nearest(values, self.neighbours).index
        labels: list[Hashable] = [self._labels[row] for row in rows]
        return max(labels, key=labels.count)

    def _point(self, values: ArrayLike) -> Floats:
        return fingerprint(values, self.p, self.q).point
