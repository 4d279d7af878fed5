"""The ARMA recursion, as a Kalman filter, and the residuals that SciPy minimises.

The optimiser's `point` is one vector: the mean, the `p` AR terms, then the MA terms. Its terms are
unbounded, and `unpack` maps them to a stationary, invertible model. `fixed` has the same layout: it
holds the parameters that the user gave, and NaN for those that are fitted.
"""

import math

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled

MEAN = 0
FIRST_AR = 1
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
    shock = _padded(ma, size, shift=1)
    state = np.zeros(size + size * size)
    covariance = state[size:].reshape(size, size)
    power = np.zeros((size, size))  # of the transition matrix
    for row in range(size):
        power[row, 0] = ar[row] if row < len(ar) else 0.0
        for column in range(size):
            covariance[row, column] = shock[row] * shock[column]
        if row + 1 < size:
            power[row, row + 1] = 1.0
    if not exact:
        return state
    for _ in range(60):  # each pass doubles the terms summed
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
    lags = _padded(ar, size, shift=0)
    shock = _padded(ma, size + 1, shift=1)
    gain = np.zeros(size + 1)
    errors = np.zeros(len(values))
    settled = False  # once it is, the covariance and the gain no longer change
    scale = 1.0
    log_variances = 0.0
    predicted = state[0]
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
    """Advance the covariance and the Kalman gain by one value, in place."""
    size = len(covariance)
    variance = covariance[0, 0]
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
        partial = edge * math.tanh(unbounded[order])
        before = coefficients.copy()
        for lag in range(order):
            coefficients[lag] -= partial * before[order - 1 - lag]
        coefficients[order] = partial
    return coefficients


@compiled
def unpack(point: Floats, fixed: Floats, p: int, edge: float) -> tuple[float, Floats, Floats]:
    """The mean, AR and MA coefficients at an optimiser's point. `fixed` is NaN where fitted."""
    first_ma = FIRST_AR + p
    ar = stable_coefficients(point[FIRST_AR:first_ma], EDGE)
    ma = stable_coefficients(point[first_ma:], edge)
    model = fixed.copy()
    for index in range(len(model)):
        if not math.isnan(fixed[index]):
            continue
        if index == MEAN:
            model[index] = point[MEAN]
        elif index < first_ma:
            model[index] = ar[index - FIRST_AR]
        else:
            model[index] = -ma[index - first_ma]
    return model[MEAN], model[FIRST_AR:first_ma], model[first_ma:]


@compiled
def residuals(point: Floats, values: Floats, fixed: Floats, p: int, exact: bool) -> Floats:
    """Residuals whose sum of squares is the loss: conditional, or the concentrated likelihood."""
    mean, ar, ma = unpack(point, fixed, p, ma_edge(len(values), exact))
    start = first_state(ar, ma, exact)
    given = 0 if exact else p
    no_states = np.empty((0, 0))
    errors, log_variances = run_filter(
        values, mean, ar, ma, start=start, given=given, states=no_states
    )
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
    losses = np.empty(len(points))
    no_ar = np.empty(0)
    no_states = np.empty((0, 0))
    given = 0 if exact else min(p, 1)  # it matters: near a unit root the start fades slowly
    for index in range(len(points)):
        mean, _, ma = unpack(points[index], fixed, p, ma_edge(len(values), exact))
        start = first_state(no_ar, ma, exact=False)
        backward, _ = run_filter(values, mean, no_ar, ma, start, given=0, states=no_states)
        forward, _ = run_filter(values, mean, no_ar, ma, start, given=given, states=no_states)
        for order in range(p):
            forward = forward[1:]
            backward = backward[:-1]
            slope = float(forward @ backward) / float(backward @ backward + 1e-300)
            partial = max(-0.999, min(0.999, slope))
            points[index, FIRST_AR + order] = math.atanh(partial)
            for row in range(len(forward)):
                ahead = forward[row]
                behind = backward[row]
                forward[row] = ahead - partial * behind
                backward[row] = behind - partial * ahead
        losses[index] = forward @ forward
    return losses
