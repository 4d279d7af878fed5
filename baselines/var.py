"""Vector autoregression."""

from typing import Any

import numpy as np

from goldenv import trailing
from goldenv.arrays import Floats
from goldenv.baselines.arma import CRITERIA, penalty
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.errors import check_choice, check_count


class VAR(Recursive):
    """Each column as a linear function of the last `p` rows. It forecasts column 0.

    With no `p`, `criterion` chooses it, up to `max_order`. Other columns may be constant,
    repeated, partly missing or too many for the rows.
    """

    multivariate = True
    on_returns = True

    def __init__(self, p: int | None = None, *, criterion: str = "aic", max_order: int = 8) -> None:
        check_count("max_order", max_order)
        check_choice("criterion", criterion, CRITERIA)
        if p is not None:
            check_count("p", p)
        self.p, self.criterion, self.max_order = p, criterion, max_order
        self.min_values = 4 * (p or max_order) + 4

    def _estimate(self, sample: Sample) -> Floats:
        # Series in rows: sums along time are then contiguous, which is several times faster.
        series = np.ascontiguousarray(sample.values.reshape(len(sample.values), -1).T)
        known = np.isfinite(series)
        complete = known.all()
        counts = series.shape[1] if complete else np.maximum(known.sum(axis=1), 1)
        self._means = series.sum(axis=1, where=complete or known) / counts
        centred = series - self._means[:, None]
        largest = abs(centred).max(axis=1, where=complete or known, initial=0)
        centred[largest <= 1e-12 * abs(self._means)] = 0
        self._centred = centred
        centred = centred if complete else self._filled(0 * self._means, centred.T.copy()).T
        self._weights, _ = _regress(centred, self.p or self._best_order(centred))
        return np.zeros(len(self._weights) - 1)

    def _best_order(self, centred: Floats) -> int:
        most = self.max_order
        rows, width = centred.shape[1] - most, int(np.linalg.matrix_rank(_unit_rows(centred)))

        def information(order: int) -> float:
            covariance = _regress(_unit_rows(centred)[:, most - order :], order)[1]
            sizes = np.linalg.eigvalsh(covariance)[len(covariance) - width :]
            spread = np.log(np.maximum(sizes, 1e-300)).sum()
            return float(rows * spread + penalty(self.criterion, rows) * order * width**2)

        return min(range(1, most + 1), key=information)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        centred = sample.values.reshape(len(sample.values), -1) - self._means
        return last_values(state, self._filled(state[-len(self._means) :], centred))

    def _filled(self, before: Floats, centred: Floats) -> Floats:
        """In a gap, a column fades to its mean: slowly for a price, at once for noise."""
        known = np.isfinite(centred)
        for column in () if known.all() else np.flatnonzero(~known.all(axis=0)):
            values = np.append(before[column], centred[:, column])
            age = trailing.bars_since(np.isfinite(values))
            last = values[np.arange(len(values)) - age]
            centred[:, column] = (last * _persistence(self._centred[column]) ** age)[1:]
        return centred

    def _project(self, states: Floats, h: int) -> Floats:
        paths = np.empty((len(states), h))
        for step in range(h):
            # Unlike BLAS, einsum gives each row the same rounding however many rows there are.
            ahead = np.einsum("ri,ic->rc", states, self._weights[:-1]) + self._weights[-1]
            paths[:, step] = ahead[:, 0] + self._means[0]
            states = np.hstack((states[:, len(self._means) :], ahead))
        return paths

    def _params(self) -> dict[str, Any]:
        width = len(self._means)
        lags = self._weights[:-1].reshape(-1, width, width)[::-1].transpose(0, 2, 1)
        intercept = self._weights[-1] + self._means - lags.sum(axis=0) @ self._means
        return {"p": len(lags), "intercept": intercept, "coefficients": lags.copy()}


def _persistence(centred: Floats) -> float:
    """The share of a value that the next one keeps, from 0 to 1."""
    pairs = np.array([centred[:-1], centred[1:]])
    earlier, later = pairs[:, np.isfinite(pairs).all(axis=0)]
    return float(np.clip(earlier @ later / max(earlier @ earlier, 1e-300), 0, 1))


def _unit_rows(series: Floats) -> Floats:
    sizes = np.linalg.norm(series, axis=1, keepdims=True)
    return np.asarray(series / np.where(sizes > 0, sizes, 1))


def _regress(series: Floats, p: int) -> tuple[Floats, Floats]:
    """Least-squares weights, oldest lag first and intercept last, and the errors' products."""
    count = series.shape[1] - p
    lagged = [series[:, lag : lag + count] for lag in range(p)]
    design, targets = np.concatenate((*lagged, np.ones((1, count)))), series[:, p:]
    moments = design @ design.T
    sizes = np.sqrt(moments.diagonal())[:, None]
    sizes[sizes == 0] = 1
    moments = moments / sizes / sizes.T
    if 2 * len(design) > count:  # plain least squares would fit the noise, so shrink the weights
        moments += np.eye(len(design)) * 2 * len(design) / count
    # The least-norm solution shares weight between repeated columns and ignores constant ones.
    solved = np.linalg.lstsq(moments, design @ targets.T / sizes, rcond=1e-12)[0]
    weights = solved / sizes
    errors = targets - weights.T @ design
    return weights, errors @ errors.T
