"""Autoregressive moving-average models."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from goldenv.arrays import Floats
from goldenv.baselines import arma_loops as loops
from goldenv.baselines.recursive import Recursive, last_values
from goldenv.baselines.sample import Sample
from goldenv.errors import SettingError, check_choice, check_count, check_number

CRITERIA = ("aic", "bic")


def penalty(criterion: str, values: int) -> float:
    """What an information criterion charges for one parameter."""
    return 2.0 if criterion == "aic" else math.log(values)


class _Fit(NamedTuple):
    mean: float
    ar: Floats
    ma: Floats


class ARMA(Recursive):
    """`x[t] = ar[0] * x[t-1] + ... + e[t] + ma[0] * e[t-1] + ...`, where `x = y - mean`.

    `y` is differenced `d` times first. `method` is `"least_squares"`, conditional on the first
    `p` values, or `"mle"`, the exact likelihood. Fits are stationary and invertible. An order left
    as None is chosen by `criterion`, up to `max_order`.
    """

    def __init__(
        self,
        p: int | None = None,
        q: int | None = None,
        *,
        d: int = 0,
        method: str = "least_squares",
        criterion: str = "aic",
        max_order: int = 3,
        mean: float | None = None,
        ar: float | Sequence[float] | None = None,
        ma: float | Sequence[float] | None = None,
    ) -> None:
        check_count("d", d, 0)
        check_count("max_order", max_order)
        check_choice("method", method, ("least_squares", "mle"))
        check_choice("criterion", criterion, CRITERIA)
        if mean is not None:
            check_number("mean", mean)
        self.d, self.method, self.criterion = d, method, criterion
        self.on_returns = d == 0
        self._mean = np.nan if mean is None else mean
        self._ar_choices = _choices("ar", "p", p, ar, max_order)
        self._ma_choices = _choices("ma", "q", q, ma, max_order)
        self.min_values = d + 2 * (len(self._ar_choices[-1]) + len(self._ma_choices[-1]) + 1)

    def _estimate(self, sample: Sample) -> Floats:
        values = np.diff(sample.values, self.d)
        orders = itertools.product(self._ar_choices, self._ma_choices)
        fits = [self._fit_order(values, ar, ma) for ar, ma in orders]
        charge = penalty(self.criterion, len(values))
        self._model = (
            fits[0]
            if len(fits) == 1
            else min(
                fits,
                key=lambda fit: charge * (len(fit.ar) + len(fit.ma)) - 2 * _score(fit, values)[0],
            )
        )
        start = loops.first_state(self._model.ar, self._model.ma, True)
        return np.concatenate((start, np.full(self.d, np.nan)))

    def _fit_order(self, values: Floats, ar: Floats, ma: Floats) -> _Fit:
        centre = values.sum() / len(values)
        standard = values - centre
        scale = math.sqrt(standard @ standard / len(values))
        fixed = np.concatenate((((self._mean - centre) / (scale or 1),), ar, ma))
        point, exact = np.zeros(len(fixed)), self.method == "mle"
        if scale > 1e-14 * abs(centre) and np.isnan(fixed).any():
            point = _minimise(standard / scale, fixed, len(ar), exact)
        mean, ar, ma = loops.unpack(point, fixed, len(ar), loops.ma_edge(len(values), exact))
        return _Fit(centre + (scale or 1) * mean if np.isnan(self._mean) else self._mean, ar, ma)

    def _filter(self, state: Floats, sample: Sample) -> Floats:
        inner = len(state) - self.d
        states, values = np.empty((len(sample.values), len(state))), sample.values
        if self.d:  # the state ends with the last `d` values, from which forecasts are summed
            states[:, inner:] = last_values(state[inner:], values)
            values = np.diff(np.concatenate((state[inner:], values)), self.d)
        mean, ar, ma = self._model
        loops.run_filter(values, float(mean), ar, ma, state[:inner].copy(), 0, states)
        return states

    def _project(self, states: Floats, h: int) -> Floats:
        mean, ar, ma = self._model
        size = max(len(ar), len(ma) + 1)
        paths = np.zeros((len(states), max(h, size) + len(ar)))
        paths[:, :size] = states[:, :size]
        for step in range(h - 1):
            paths[:, step + 1 : step + 1 + len(ar)] += paths[:, step, None] * ar
        paths = paths[:, :h] + mean
        for order in reversed(range(self.d)):
            paths = np.diff(states[:, -self.d :], order)[:, -1:] + paths.cumsum(axis=1)
        return paths

    def _params(self) -> dict[str, Any]:
        mean, ar, ma = self._model
        likelihood, variance = _score(self._model, np.diff(self._fitted().values, self.d))
        return {
            "mean": float(mean),
            "ar": ar.copy(),
            "ma": ma.copy(),
            "variance": variance,
            "log_likelihood": likelihood,
        }


class AR(ARMA):
    """An autoregression: `ARMA(p, 0)`, with the same options."""

    def __init__(self, p: int | None = None, **options: Any) -> None:
        options.setdefault("max_order", 10)
        super().__init__(p, 0, **options)


def _choices(name: str, order_name: str, order: int | None, given: Any, most: int) -> list[Floats]:
    """The coefficient vectors to try, NaN where they are to be fitted."""
    if order is not None:
        check_count(order_name, order, 0)
    if given is None:
        return [np.full(size, np.nan) for size in (range(most + 1) if order is None else [order])]
    fixed = np.array(given, dtype=float, ndmin=1)
    if order not in (None, len(fixed)) or not np.isfinite(fixed).all():
        raise SettingError(f"{name} must hold {order_name}={order} finite numbers, not {given!r}")
    if name == "ar" and (abs(np.roots(np.append(1, -fixed))) >= 1).any():
        raise SettingError(f"ar={given!r} is not stationary: use d=1 for a unit root")
    return [fixed]


@functools.cache
def _starts(p: int, q: int) -> Floats:
    """Points that differ in their first two MA terms."""
    first = (-3.0, -2.0, -1.3, -0.6, 0.0, 0.6, 1.3, 2.0, 3.0) if p else (0.0,)
    second = (-2.5, -1.2, 0.0, 1.2, 2.5) if p else (0.0,)
    if p > 1 and q > 1:  # pairs of roots can cancel at any frequency
        first = tuple(np.arctanh(np.cos(np.linspace(0.1, np.pi - 0.1, 25))))
    grid = np.array(list(itertools.product(*(first, second)[:q])))
    points = np.zeros((len(grid), 1 + p + q))
    points[:, 1 + p : 1 + p + min(q, 2)] = grid
    return points


def _minimise(values: Floats, fixed: Floats, p: int, exact: bool) -> Floats:
    q = len(fixed) - 1 - p
    points = _starts(p, q).copy()
    order = loops.complete_starts(points, values, fixed, p, exact).argsort()
    best, least = points[0], np.inf
    for start in points[order[: 1 + 2 * exact + 3 * (p + q > 2)]]:
        point, _, details, *_ = optimize.leastsq(
            loops.residuals,
            start,
            (values, fixed, p, exact),
            loops.jacobian,
            full_output=True,
            col_deriv=True,
            ftol=1e-10 if exact or q == 0 else 1e-6,
            maxfev=100,
            diag=np.ones(len(start)),
            factor=1.0 if start.any() and abs(start).max() > 0.1 else 100.0,
        )
        loss = details["fvec"] @ details["fvec"]
        if loss < least:
            best, least = point, loss
    return np.asarray(best)


def _score(fit: _Fit, values: Floats) -> tuple[float, float]:
    """The exact log-likelihood and the variance of the shocks."""
    start = loops.first_state(fit.ar, fit.ma, True)
    errors, logs = loops.run_filter(
        values, float(fit.mean), fit.ar, fit.ma, start, 0, np.empty((0, 0))
    )
    variance = float(errors @ errors / len(errors))
    spread = math.log(2 * math.pi * max(variance, 1e-300))
    return -(len(errors) * (spread + 1) + logs) / 2, variance
