"""Forecasters of the size of returns, which is far easier to foresee than their side."""

import copy
import itertools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from goldenv.arrays import Array, Floats
from goldenv.baselines.sample import as_sample
from goldenv.compiled import compiled
from goldenv.errors import DataError, SettingError
from goldenv.validation import Count, Number, checked

FIRST_GUESS = (0.05, 0.08, 0.87)
"""Usual GARCH weights, for returns of unit variance. Starting there saves arch a search."""


class Weights(NamedTuple):
    """The next variance is `omega + alpha * return**2 + beta * variance`."""

    omega: float
    alpha: float
    beta: float


class VolatilityForecaster(ABC):
    """A model of the variance of returns, whose mean is taken to be zero."""

    min_values = 1
    """The fewest returns that `fit` accepts."""
    _weights: Weights | None = None
    _variance: float
    """That of the next return."""

    def fit(self, returns: ArrayLike) -> Self:
        """Estimate the model.

        Args:
            returns: In time order: an array, a list or a Series. Not prices.

        Returns:
            This model, ready to forecast what follows `returns`.
        """
        values = as_sample(returns, multivariate=False).values
        if len(values) < self.min_values:
            raise DataError(
                f"{type(self).__name__} needs at least {self.min_values} returns, not {len(values)}"
            )
        weights = self._estimate(values)
        self._weights = weights
        self._variance = weights.omega + (weights.alpha + weights.beta) * np.mean(values**2)
        self.walk(values)
        return self

    @checked
    def forecast(self, h: Count = 1) -> Floats:
        """Forecast from the last return that `fit` or `update` was given.

        Args:
            h: How many steps ahead.

        Returns:
            The volatility of each of the next `h` returns, in their own unit.
        """
        base, carried = self._projection(h)
        return np.sqrt(base + carried * self._variance)

    def update(self, value: float) -> Self:
        """Take one new return without refitting.

        Args:
            value: The next return.

        Returns:
            This model.
        """
        self.walk(as_sample([value], multivariate=False).values)
        return self

    @property
    def params(self) -> dict[str, float]:
        """The weights in `next variance = omega + alpha * return**2 + beta * variance`."""
        return self._fitted()._asdict()

    def walk(self, new: Floats, h: int = 1) -> Floats:
        """Take in `new`. Returns the variance over `h` steps from before it, then after each."""
        omega, alpha, beta = self._fitted()
        variances = _filter(self._variance, omega + alpha * new**2, beta)
        self._variance = variances[-1]
        base, carried = self._projection(h)
        return np.asarray(base.sum() + carried.sum() * variances)

    @abstractmethod
    def _estimate(self, returns: Floats) -> Weights: ...

    def _projection(self, h: int) -> tuple[Floats, Floats]:
        """The variance at each step ahead is the first of these, plus the second times the next."""
        omega, alpha, beta = self._fitted()
        carried: Floats = np.power(alpha + beta, np.arange(h))
        return omega * (carried.cumsum() - carried), carried

    def _fitted(self) -> Weights:
        if self._weights is None:
            raise SettingError(f"call fit on this {type(self).__name__} first")
        return self._weights


class EWMA(VolatilityForecaster):
    """RiskMetrics' volatility: the root of an exponential average of squared returns.

    Args:
        decay: The share of the last variance that is kept at each step.

    Example:
        >>> goldenv.baselines.EWMA(decay=0.5).fit([1, -1]).update(7).forecast(2)
        array([5., 5.])
    """

    @checked
    def __init__(self, decay: Annotated[Number, Field(gt=0, lt=1)] = 0.94) -> None:
        self.decay = decay

    def _estimate(self, returns: Floats) -> Weights:
        return Weights(omega=0.0, alpha=1 - self.decay, beta=self.decay)


class GARCH(VolatilityForecaster):
    """GARCH(1, 1), fitted by arch on the normal likelihood. Its forecasts return to a usual level.

    Example:
        >>> returns = goldenv.load_market().returns[-1000:]
        >>> sorted(goldenv.baselines.GARCH().fit(returns).params)
        ['alpha', 'beta', 'omega']
    """

    min_values = 30

    def _estimate(self, returns: Floats) -> Weights:
        from arch import arch_model  # slow to import, and most programs never need it

        usual = float(np.mean(returns**2))
        if usual == 0:
            raise DataError("GARCH cannot be fitted to returns that are all zero")
        # The optimiser is reliable only near unit variance.
        model = arch_model(returns / usual**0.5, mean="Zero", rescale=False)
        with warnings.catch_warnings(action="ignore"):  # arch also changes the filters
            fit = model.fit(
                disp="off", starting_values=np.array(FIRST_GUESS), backcast=1.0, show_warning=False
            )
        if fit.convergence_flag or not np.isfinite(fit.loglikelihood):
            raise DataError(f"the GARCH fit did not converge: {fit.optimization_result.message}")
        omega, alpha, beta = fit.params.tolist()
        return Weights(omega=omega * usual, alpha=alpha, beta=beta)


class RolledVariances(NamedTuple):
    """The outcome of `roll_variances`."""

    variances: Floats
    """Row `t` is for the sum of the next returns, given those to `t`; NaN before the first fit."""
    failures: list[Exception]
    """One for each fit that EWMA stood in for."""


def roll_variances(
    model: VolatilityForecaster,
    returns: Floats,
    *,
    window: int,
    refit_rows: Array,
    horizon: int = 1,
    on_fit: Callable[[], object] = lambda: None,
) -> RolledVariances:
    """Walk a model through a series, fitting it afresh on a trailing window at the given rows."""
    variances = np.full(len(returns), np.nan)
    failures: list[Exception] = []
    for start, end in itertools.pairwise([*refit_rows, len(returns)]):
        on_fit()
        known = returns[max(0, start + 1 - window) : start + 1]
        try:
            current = copy.copy(model).fit(known)
        except (ArithmeticError, ValueError) as failure:
            # Not the last good fit, which a file of recent history may not reach back to.
            failures.append(failure)
            current = EWMA().fit(known)
        variances[start:end] = current.walk(returns[start + 1 : end], horizon)
    return RolledVariances(variances, failures)


@compiled
def _filter(first: float, additions: Floats, beta: float) -> Floats:
    variances = np.empty(len(additions) + 1)
    variances[0] = first
    for row in range(len(additions)):
        variances[row + 1] = additions[row] + beta * variances[row]
    return variances
