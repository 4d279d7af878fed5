"""The ARMA recursion, as a Kalman filter, and the residuals that SciPy minimises."""

import math

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled

EDGE = 0.9999
"""The largest partial autocorrelation, which keeps roots strictly outside the unit circle."""


@compiled
def ma_edge(values: int, exact: bool) -> float:
    """EDGE for the MA part. Least squares assumes that its start fades well within the sample.

    Nearer to a unit root it does not, and the fit exploits that at a heavy price out of sample.
    """
    return EDGE if exact else min(EDGE, max(0.9, 1 - 10 / values))


@compiled
def state_size(ar: Floats, ma: Floats) -> int:
    return max(len(ar), len(ma) + 1)


@compiled
def _padded(coefficients: Floats, size: int, shift: int) -> Floats:
    """`coefficients` after `shift` ones and before zeros."""
    padded = np.zeros(size)
    for index in range(shift + len(coefficients)):
        padded[index] = 1.0 if index < shift else coefficients[index - shift]
    return padded


@compiled
def first_state(ar: Floats, ma: Floats, exact: bool) -> Floats:
    """The predicted state, then its covariance: stationary if `exact`, else as if it were known."""
    size = state_size(ar, ma)
    shock, state = _padded(ma, size, 1), np.zeros(size + size * size)
    covariance, power = state[size:].reshape(size, size), np.zeros((size, size))
    for row in range(size):
        power[row, 0] = ar[row] if row < len(ar) else 0.0
        for column in range(size):
            covariance[row, column] = shock[row] * shock[column]
            power[row, column] += column == row + 1
    for _ in range(60 if exact else 0):  # each pass doubles the terms summed
        more = power @ covariance @ power.T
        covariance += more
        power = power @ power
        if (power.ravel() @ power.ravel()) < 1e-20:
            break
    return state


@compiled
def run_filter(
    values: Floats, mean: float, ar: Floats, ma: Floats, start: Floats, given: int, states: Floats
) -> tuple[Floats, float]:
    """One-step errors, each divided by its relative size, and the sum of their log variances.

    The first `given` values count as having no error, and NaNs are skipped. If `states` has
    rows, they receive the state after each value.
    """
    size = state_size(ar, ma)
    state = start.copy()
    covariance = state[size:].reshape(size, size)
    lags, shock = _padded(ar, size, 0), _padded(ma, size + 1, 1)
    gain, errors = np.zeros(size + 1), np.zeros(len(values))
    settled, scale, log_variances, predicted = False, 1.0, 0.0, state[0]
    for row in range(len(values)):
        value = values[row] - mean
        if not math.isnan(value):
            if not settled:
                variance = covariance[0, 0]
                settled = variance - 1 < 1e-15
                scale = 1 / math.sqrt(variance)
                log_variances += math.log(variance)
                _next_covariance(covariance, shock, gain)
            error = value - predicted if row >= given else 0.0
            errors[row] = error * scale
            predicted = lags[0] * value + (state[1] if size > 1 else 0.0) + gain[1] * error
            for lag in range(1, size):
                later = state[lag + 1] if lag + 1 < size else 0.0
                state[lag] = lags[lag] * value + later + gain[lag + 1] * error
        if len(states):
            state[0] = predicted
            for part in range(len(state)):
                states[row, part] = state[part]
    return errors, log_variances


@compiled
def _next_covariance(covariance: Floats, shock: Floats, gain: Floats) -> None:
    size, variance = len(covariance), covariance[0, 0]
    for row in range(size):
        gain[row] = covariance[row, 0] / variance
    for row in range(size):
        for column in range(size):
            left = covariance[row + 1, column + 1] if max(row, column) + 1 < size else 0.0
            explained = gain[row + 1] * gain[column + 1] * variance
            covariance[row, column] = left - explained + shock[row] * shock[column]


@compiled
def stable_coefficients(unbounded: Floats, edge: float) -> Floats:
    """Map any numbers, as partial autocorrelations, to the coefficients of a stationary AR."""
    coefficients = np.zeros(len(unbounded))
    for order in range(len(unbounded)):
        partial, before = edge * math.tanh(unbounded[order]), coefficients.copy()
        for lag in range(order):
            coefficients[lag] -= partial * before[order - 1 - lag]
        coefficients[order] = partial
    return coefficients


@compiled
def unpack(point: Floats, fixed: Floats, p: int, edge: float) -> tuple[float, Floats, Floats]:
    """The mean, AR and MA coefficients at an optimiser's point. `fixed` is NaN where fitted."""
    model = fixed.copy()
    ar, ma = stable_coefficients(point[1 : 1 + p], EDGE), stable_coefficients(point[1 + p :], edge)
    for index in range(len(model)):
        if math.isnan(model[index]):
            model[index] = (
                point[0] if index == 0 else ar[index - 1] if index <= p else -ma[index - 1 - p]
            )
    return model[0], model[1 : 1 + p], model[1 + p :]


@compiled
def residuals(point: Floats, values: Floats, fixed: Floats, p: int, exact: bool) -> Floats:
    """Residuals whose sum of squares is the loss: conditional, or the concentrated likelihood."""
    mean, ar, ma = unpack(point, fixed, p, ma_edge(len(values), exact))
    start, given = first_state(ar, ma, exact), 0 if exact else p
    errors, log_variances = run_filter(values, mean, ar, ma, start, given, np.empty((0, 0)))
    errors *= math.exp(log_variances / (2 * len(values)))
    return errors


@compiled
def jacobian(point: Floats, values: Floats, fixed: Floats, p: int, exact: bool) -> Array:
    """The derivatives of `residuals`, one parameter to a row."""
    here = residuals(point, values, fixed, p, exact)
    slopes = np.empty((len(point), len(values)))
    for index in range(len(point)):
        moved = point.copy()
        moved[index] += 1e-7
        there = residuals(moved, values, fixed, p, exact)
        for row in range(len(values)):
            slopes[index, row] = (there[row] - here[row]) * 1e7
    return slopes


@compiled
def complete_starts(points: Floats, values: Floats, fixed: Floats, p: int, exact: bool) -> Floats:
    """Give each point the AR part that best suits its MA part, and return their losses.

    Near white noise the AR and MA parts almost cancel, and the loss has many shallow valleys.
    Undoing the MA part leaves an autoregression, which Durbin's recursion solves at once.
    """
    losses, none = np.empty(len(points)), np.empty(0)
    for index in range(len(points)):
        mean, _, ma = unpack(points[index], fixed, p, ma_edge(len(values), exact))
        start = first_state(none, ma, False)
        backward, _ = run_filter(values, mean, none, ma, start, 0, np.empty((0, 0)))
        given = 0 if exact else min(p, 1)  # it matters: near a unit root the start fades slowly
        forward, _ = run_filter(values, mean, none, ma, start, given, np.empty((0, 0)))
        loss = forward @ forward
        for order in range(p):
            forward, backward = forward[1:], backward[:-1]
            slope = float(forward @ backward) / float(backward @ backward + 1e-300)
            partial = max(-0.999, min(0.999, slope))
            points[index, 1 + order] = math.atanh(partial)
            for row in range(len(forward)):
                ahead, behind = forward[row], backward[row]
                forward[row], backward[row] = ahead - partial * behind, behind - partial * ahead
            loss = forward @ forward
        losses[index] = loss
    return losses
