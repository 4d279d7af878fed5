"""Vector autoregression."""

from typing import NamedTuple

import numpy as np

from goldenv import trailing
from goldenv.arrays import Floats
from goldenv.baselines.arma import Criterion, penalty
from goldenv.baselines.forecaster import Params
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.validation import Count, checked

# The rows of a matrix of weights: those of the lagged values, oldest first, then the intercept.
_LAGS = slice(None, -1)
_INTERCEPT = -1


class _Regression(NamedTuple):
    weights: Floats
    """A column for each series that is predicted."""
    error_products: Floats
    """The sums of products of the series' errors."""


class VAR(Recursive):
    """Each column as a linear function of the last `p` rows. It forecasts column 0.

    Other columns may be constant, repeated, partly missing or too many for the rows.

    Args:
        p: The number of lags. None leaves it to `criterion`.
        criterion: The information criterion that chooses `p`.
        max_order: The largest `p` that it tries.

    Example:
        >>> leader = np.random.default_rng(0).normal(size=200)
        >>> follower = np.roll(leader, 1)
        >>> model = goldenv.baselines.VAR(1).fit(np.column_stack((follower, leader)))
        >>> np.allclose(model.forecast(), leader[-1])
        True
    """

    multivariate = True
    on_returns = True

    @checked
    def __init__(
        self, p: Count | None = None, *, criterion: Criterion = "aic", max_order: Count = 8
    ) -> None:
        self.p = p
        self.criterion = criterion
        self.max_order = max_order
        self.min_values = 4 * (p or max_order) + 4

    def _estimate(self, sample: Sample) -> Floats:
        # Series in rows: sums along time are then contiguous, which is several times faster.
        series = np.ascontiguousarray(sample.values.reshape(len(sample.values), -1).T)
        known = np.isfinite(series)
        complete = known.all()
        counts = series.shape[1] if complete else np.maximum(known.sum(axis=1), 1)
        counted = True if complete else known  # a mask is slower
        self._means = series.sum(axis=1, where=counted) / counts
        centred = series - self._means[:, None]
        largest = abs(centred).max(axis=1, where=counted, initial=0)
        constant = largest <= 1e-12 * abs(self._means)
        centred[constant] = 0
        self._centred = centred
        if not complete:
            centred = self._filled(np.zeros_like(self._means), centred.T.copy()).T
        order = self.p or self._best_order(centred)
        self._weights = _regress(centred, order).weights
        return np.zeros(len(self._weights[_LAGS]))

    def _best_order(self, centred: Floats) -> int:
        scaled = _unit_rows(centred)
        rows = centred.shape[1] - self.max_order
        rank = int(np.linalg.matrix_rank(scaled))

        def information(order: int) -> float:
            same_rows = scaled[:, self.max_order - order :]  # every order predicts the same ones
            products = _regress(same_rows, order).error_products
            eigenvalues = np.linalg.eigvalsh(products)[len(products) - rank :]
            log_determinant = np.log(np.maximum(eigenvalues, 1e-300)).sum()
            return float(rows * log_determinant + penalty(self.criterion, rows) * order * rank**2)

        return min(range(1, self.max_order + 1), key=information)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        centred = sample.values.reshape(len(sample.values), -1) - self._means
        last_row = state[-len(self._means) :]
        return last_values(state, self._filled(last_row, centred))

    def _filled(self, before: Floats, centred: Floats) -> Floats:
        """In a gap, a column fades to its mean: slowly for a price, at once for noise."""
        known = np.isfinite(centred)
        if known.all():
            return centred
        for column in np.flatnonzero(~known.all(axis=0)):
            values = np.append(before[column], centred[:, column])
            age = trailing.bars_since(np.isfinite(values))
            last = values[np.arange(len(values)) - age]
            faded = last * _persistence(self._centred[column]) ** age
            centred[:, column] = faded[1:]
        return centred

    def _project(self, states: Floats, h: int) -> Floats:
        paths = np.empty((len(states), h))
        for step in range(h):
            # Unlike BLAS, einsum gives each row the same rounding however many rows there are.
            ahead = np.einsum("ri,ic->rc", states, self._weights[_LAGS]) + self._weights[_INTERCEPT]
            paths[:, step] = ahead[:, 0] + self._means[0]
            states = np.hstack((states[:, len(self._means) :], ahead))
        return paths

    def _params(self) -> Params:
        width = len(self._means)
        oldest_first = self._weights[_LAGS].reshape(-1, width, width)
        lags = oldest_first[::-1].transpose(0, 2, 1)  # as in statsmodels: lag, equation, series
        intercept = self._weights[_INTERCEPT] + self._means - lags.sum(axis=0) @ self._means
        return {"p": len(lags), "intercept": intercept, "coefficients": lags.copy()}


def _persistence(centred: Floats) -> float:
    """The share of a value that the next one keeps, from 0 to 1."""
    pairs = np.array([centred[:-1], centred[1:]])
    earlier, later = pairs[:, np.isfinite(pairs).all(axis=0)]
    return float(np.clip(earlier @ later / max(earlier @ earlier, 1e-300), 0, 1))


def _unit_rows(series: Floats) -> Floats:
    sizes = np.linalg.norm(series, axis=1, keepdims=True)
    return np.asarray(series / np.where(sizes > 0, sizes, 1))


def _regress(series: Floats, p: int) -> _Regression:
    """Least squares of each row of `series` on the last `p` values of them all."""
    count = series.shape[1] - p
    lagged = [series[:, lag : lag + count] for lag in range(p)]
    design = np.concatenate((*lagged, np.ones((1, count))))
    targets = series[:, p:]
    moments = design @ design.T
    sizes = np.sqrt(moments.diagonal())[:, None]
    sizes[sizes == 0] = 1
    moments = moments / sizes / sizes.T
    if 2 * len(design) > count:  # plain least squares would fit the noise, so shrink the weights
        moments += np.eye(len(design)) * 2 * len(design) / count
    # The least-norm solution shares weight between repeated columns and ignores constant ones.
    solved, *_ = np.linalg.lstsq(moments, design @ targets.T / sizes, rcond=1e-12)
    weights = solved / sizes
    errors = targets - weights.T @ design
    return _Regression(weights, errors @ errors.T)
