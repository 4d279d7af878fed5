"""Autoregressive moving-average models."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import optimize

from goldenv.arrays import Floats
from goldenv.baselines import arma_loops as loops
from goldenv.baselines.forecaster import Params
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.errors import SettingError
from goldenv.validation import Count, Number, Whole, checked

Criterion = Literal["aic", "bic"]
Method = Literal["least_squares", "mle"]
Coefficients = float | Sequence[float] | Floats


def penalty(criterion: Criterion, values: int) -> float:
    """What an information criterion charges for one parameter."""
    return 2.0 if criterion == "aic" else math.log(values)


class _Fit(NamedTuple):
    mean: float
    ar: Floats
    ma: Floats


class _Score(NamedTuple):
    log_likelihood: float
    variance: float
    """Of the shocks."""


class ARMA(Recursive):
    """`x[t] = ar[0] * x[t-1] + ... + e[t] + ma[0] * e[t-1] + ...`, where `x = y - mean`.

    Fits are stationary and invertible.

    Args:
        p: The number of autoregressive terms. None leaves it to `criterion`.
        q: The number of moving-average terms. None leaves it to `criterion`.
        d: How many times `y` is differenced first.
        method: `"least_squares"`, conditional on the first `p` values, or `"mle"`, the exact
            likelihood.
        criterion: The information criterion that chooses an order.
        max_order: The largest order that it tries.
        mean: A fixed mean, in place of a fitted one.
        ar: Fixed autoregressive coefficients.
        ma: Fixed moving-average coefficients.

    Example:
        >>> model = goldenv.baselines.ARMA(1, 0, mean=0, ar=0.5)
        >>> model.fit([1, -1, 2, 4]).forecast(2)
        array([2., 1.])
    """

    @checked
    def __init__(
        self,
        p: Whole | None = None,
        q: Whole | None = None,
        *,
        d: Whole = 0,
        method: Method = "least_squares",
        criterion: Criterion = "aic",
        max_order: Count = 3,
        mean: Number | None = None,
        ar: Coefficients | None = None,
        ma: Coefficients | None = None,
    ) -> None:
        self.d = d
        self.method = method
        self.criterion = criterion
        self.on_returns = d == 0
        self._mean = np.nan if mean is None else mean
        self._ar_choices = _choices("ar", p, ar, max_order)
        self._ma_choices = _choices("ma", q, ma, max_order)
        most_parameters = len(self._ar_choices[-1]) + len(self._ma_choices[-1]) + 1
        self.min_values = d + 2 * most_parameters

    def _estimate(self, sample: Sample) -> Floats:
        values = np.diff(sample.values, self.d)
        orders = itertools.product(self._ar_choices, self._ma_choices)
        fits = [self._fit_order(values, ar, ma) for ar, ma in orders]

        def information(fit: _Fit) -> float:
            charge = penalty(self.criterion, len(values)) * (len(fit.ar) + len(fit.ma))
            return charge - 2 * _score(fit, values).log_likelihood

        self._model = fits[0] if len(fits) == 1 else min(fits, key=information)
        # The state is the filter's, then the last `d` values, from which forecasts are summed.
        filter_state = loops.first_state(self._model.ar, self._model.ma, exact=True)
        return np.concatenate((filter_state, np.full(self.d, np.nan)))

    def _fit_order(self, values: Floats, ar: Floats, ma: Floats) -> _Fit:
        exact = self.method == "mle"
        centre = values.sum() / len(values)
        centred = values - centre
        deviation = math.sqrt(centred @ centred / len(values))
        scale = deviation or 1
        fixed = np.concatenate(([(self._mean - centre) / scale], ar, ma))
        point = np.zeros(len(fixed))
        varies = deviation > 1e-14 * abs(centre)
        if varies and np.isnan(fixed).any():
            point = _minimise(centred / scale, fixed, p=len(ar), exact=exact)
        edge = loops.ma_edge(len(values), exact)
        standard_mean, ar, ma = loops.unpack(point, fixed, len(ar), edge)
        mean = centre + scale * standard_mean if np.isnan(self._mean) else self._mean
        return _Fit(mean, ar, ma)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        values = sample.values
        states = np.empty((len(values), len(state)))
        filter_size = len(state) - self.d
        if self.d:
            earlier_values = state[filter_size:]
            states[:, filter_size:] = last_values(earlier_values, values)
            values = np.diff(np.concatenate((earlier_values, values)), self.d)
        mean, ar, ma = self._model
        start = state[:filter_size].copy()
        loops.run_filter(values, float(mean), ar, ma, start=start, given=0, states=states)
        return states

    def _project(self, states: Floats, h: int) -> Floats:
        mean, ar, ma = self._model
        size = max(len(ar), len(ma) + 1)
        paths = np.zeros((len(states), max(h, size) + len(ar)))
        paths[:, :size] = states[:, :size]
        for step in range(h - 1):
            paths[:, step + 1 : step + 1 + len(ar)] += paths[:, step, None] * ar
        paths = paths[:, :h] + mean
        for order in reversed(range(self.d)):  # undo each difference
            last_difference = np.diff(states[:, -self.d :], order)[:, -1:]
            paths = last_difference + paths.cumsum(axis=1)
        return paths

    def _params(self) -> Params:
        score = _score(self._model, np.diff(self._fitted().values, self.d))
        return {
            "mean": float(self._model.mean),
            "ar": self._model.ar.copy(),
            "ma": self._model.ma.copy(),
            "variance": score.variance,
            "log_likelihood": score.log_likelihood,
        }


class AR(ARMA):
    """An autoregression: `ARMA(p, 0)`.

    Args:
        p: The number of lags. None leaves it to `criterion`.
        d: How many times the series is differenced first.
        method: `"least_squares"` or `"mle"`, the exact likelihood.
        criterion: The information criterion that chooses `p`.
        max_order: The largest `p` that it tries.
        mean: A fixed mean, in place of a fitted one.
        ar: Fixed coefficients.

    Example:
        >>> noise = np.random.default_rng(0).normal(size=500)
        >>> goldenv.baselines.AR(2).fit(noise).params["ar"].shape
        (2,)
    """

    def __init__(
        self,
        p: Whole | None = None,
        *,
        d: Whole = 0,
        method: Method = "least_squares",
        criterion: Criterion = "aic",
        max_order: Count = 10,
        mean: Number | None = None,
        ar: Coefficients | None = None,
    ) -> None:
        super().__init__(
            p, q=0, d=d, method=method, criterion=criterion, max_order=max_order, mean=mean, ar=ar
        )


def _choices(
    part: Literal["ar", "ma"], order: int | None, given: Coefficients | None, max_order: int
) -> list[Floats]:
    """The coefficient vectors to try, NaN where they are to be fitted."""
    if given is None:
        sizes = range(max_order + 1) if order is None else [order]
        return [np.full(size, np.nan) for size in sizes]
    fixed = np.array(given, dtype=float, ndmin=1)
    if order not in (None, len(fixed)) or not np.isfinite(fixed).all():
        order_name = "p" if part == "ar" else "q"
        raise SettingError(f"{part} must hold {order_name}={order} finite numbers, not {given!r}")
    if part == "ar" and (abs(np.roots(np.append(1, -fixed))) >= 1).any():
        raise SettingError(f"ar={given!r} is not stationary: use d=1 for a unit root")
    return [fixed]


@functools.cache
def _starts(p: int, q: int) -> Floats:
    """Points that differ in their first two MA terms."""
    first = (-3.0, -2.0, -1.3, -0.6, 0.0, 0.6, 1.3, 2.0, 3.0) if p else (0.0,)
    second = (-2.5, -1.2, 0.0, 1.2, 2.5) if p else (0.0,)
    if p > 1 and q > 1:  # pairs of roots can cancel at any frequency
        frequencies = np.linspace(0.1, np.pi - 0.1, 25)
        first = tuple(np.arctanh(np.cos(frequencies)))
    varied = (first, second)[:q]
    grid = np.array(list(itertools.product(*varied)))
    first_ma = loops.FIRST_AR + p
    points = np.zeros((len(grid), first_ma + q))
    points[:, first_ma : first_ma + len(varied)] = grid
    return points


def _minimise(values: Floats, fixed: Floats, p: int, exact: bool) -> Floats:
    """The point of least loss, found by descending from the most promising starts."""
    q = len(fixed) - loops.FIRST_AR - p
    problem = (values, fixed, p, exact)
    points = _starts(p, q).copy()
    first_losses = loops.complete_starts(points, *problem)
    # The exact likelihood and larger models have more valleys.
    descents = 3 if exact else 1
    if p + q > 2:
        descents += 3
    best = points[0]
    least = np.inf
    for start in points[first_losses.argsort()[:descents]]:
        point, _, details, *_ = optimize.leastsq(
            loops.residuals,
            start,
            args=problem,
            Dfun=loops.jacobian,
            full_output=True,
            col_deriv=True,
            ftol=1e-10 if exact or q == 0 else 1e-6,
            maxfev=100,
            diag=np.ones(len(start)),
            factor=1.0 if abs(start).max() > 0.1 else 100.0,
        )
        residuals = details["fvec"]
        loss = residuals @ residuals
        if loss < least:
            best = point
            least = loss
    return np.asarray(best)


def _score(fit: _Fit, values: Floats) -> _Score:
    """The exact likelihood, whichever method made the fit."""
    start = loops.first_state(fit.ar, fit.ma, exact=True)
    errors, log_variances = loops.run_filter(
        values, float(fit.mean), fit.ar, fit.ma, start=start, given=0, states=np.empty((0, 0))
    )
    variance = float(errors @ errors / len(errors))
    log_spread = math.log(2 * math.pi * max(variance, 1e-300))
    log_likelihood = -(len(errors) * (log_spread + 1) + log_variances) / 2
    return _Score(log_likelihood, variance)
