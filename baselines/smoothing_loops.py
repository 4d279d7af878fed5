"""The exponential smoothing recursion, and its least-squares fit.

A model is one vector: alpha, beta, gamma, phi, then the level, trend and season before the first
value.
"""

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled

ALPHA, BETA, GAMMA, PHI, LEVEL, TREND, SEASON = range(7)
BOUNDS = ((0.0, 1.0), (0.0, 1.0), (0.0, 1.0), (0.8, 0.995))


@compiled
def smooth(
    models: Floats, values: Floats, slots: Array, multiplicative: bool, states: Floats
) -> Floats:
    """The one-step errors of each column of `models`, which end in their final states.

    One model's steps must wait for each other, so several side by side cost little more than
    one. If `states` has rows, they receive the first model's state and slot after each value.
    """
    errors = np.empty((len(values), models.shape[1]))
    alpha, beta, gamma, phi = models[ALPHA], models[BETA], models[GAMMA], models[PHI]
    level, trend = models[LEVEL], models[TREND]
    for row in range(len(values)):
        value, slot = values[row], np.uint64(SEASON + slots[row])
        for lane in range(models.shape[1]):
            growth = phi[lane] * trend[lane]
            base, season = level[lane] + growth, models[slot, lane]
            if multiplicative:
                error = value - base * season
                level_error, season_error = error / season, error / base
            else:
                level_error = season_error = error = value - season - base
            level[lane] = base + alpha[lane] * level_error
            trend[lane] = growth + alpha[lane] * beta[lane] * level_error
            models[slot, lane] = season + gamma[lane] * season_error
            errors[row, lane] = error
        if len(states):
            for part in range(states.shape[1] - 1):
                states[row, part] = models[LEVEL + part, 0]
            states[row, -1] = slots[row]
    return errors


@compiled
def squared_errors(models: Floats, values: Floats, slots: Array, multiplicative: bool) -> Floats:
    errors = smooth(models.copy(), values, slots, multiplicative, np.empty((0, 0)))
    sums = np.zeros(models.shape[1])
    for row in range(len(errors)):
        for lane in range(len(sums)):
            sums[lane] += errors[row, lane] ** 2
    for lane in range(len(sums)):
        if np.isnan(sums[lane]):
            sums[lane] = np.inf
    return sums


@compiled
def descend(
    start: Floats, free: Array, values: Floats, slots: Array, multiplicative: bool
) -> tuple[Floats, float]:
    """Levenberg-Marquardt over the `free` entries of a model, within BOUNDS.

    SciPy's bounded solvers spend longer on one iteration than this takes for a whole fit.
    Returns the model and its sum of squared errors.
    """
    size = max(abs(values[0]), abs(values[-1]), abs(values[len(values) // 2])) or 1.0
    steps = np.full(len(free), 1e-7)
    for index, entry in enumerate(free):
        if entry >= LEVEL and not (multiplicative and entry >= SEASON):
            steps[index] *= size
    best, trial, loss, damping = start, start, np.inf, 1e-6
    moments = np.zeros((len(free) + 1, len(free) + 1))
    for _ in range(50):
        measured = _moments(trial, free, steps, values, slots, multiplicative)
        if measured[0, 0] < loss:
            best, loss, moments, damping = trial, measured[0, 0], measured, damping / 10
        else:
            damping = max(damping * 10, 0.1)
        if not 0 < loss < np.inf:
            break
        trial, gain = _propose(best, free, moments, damping)
        if not gain > 2e-6 * loss:
            break
    return best, loss


@compiled
def _moments(
    model: Floats, free: Array, steps: Floats, values: Floats, slots: Array, multiplicative: bool
) -> Floats:
    """The cross-products of the errors (row 0) and their derivatives."""
    lanes = np.empty((len(model), len(free) + 1))
    for entry in range(len(model)):
        for lane in range(len(free) + 1):
            lanes[entry, lane] = model[entry]
    for index, entry in enumerate(free):
        lanes[entry, index + 1] += steps[index]
    errors = smooth(lanes, values, slots, multiplicative, np.empty((0, 0)))
    scales = 1 / steps
    for row in range(len(errors)):
        for index in range(len(free)):
            errors[row, index + 1] = (errors[row, index + 1] - errors[row, 0]) * scales[index]
    return errors.T @ errors


@compiled
def _propose(model: Floats, free: Array, moments: Floats, damping: float) -> tuple[Floats, float]:
    """The next model to try, and the fall in loss that it promises."""
    count = len(free)
    system, slope = np.zeros((count, count)), np.zeros(count)
    moves = np.zeros(count, np.bool_)
    for index, entry in enumerate(free):
        pull = -moments[0, index + 1]
        low, high = BOUNDS[entry] if entry < LEVEL else (-np.inf, np.inf)
        pinned = (model[entry] <= low and pull < 0) or (model[entry] >= high and pull > 0)
        moves[index] = not pinned and 0 < moments[index + 1, index + 1] < np.inf
        slope[index] = pull if moves[index] else 0.0
    for row in range(count):
        for column in range(count):
            if moves[row] and moves[column]:
                system[row, column] = moments[row + 1, column + 1]
        system[row, row] = system[row, row] * (1 + 1e-9 + damping) if moves[row] else 1.0
    change = np.linalg.solve(system, slope)
    trial = model.copy()
    for index, entry in enumerate(free):
        trial[entry] += change[index]
        if entry < LEVEL:
            trial[entry] = min(max(trial[entry], BOUNDS[entry][0]), BOUNDS[entry][1])
    return trial, float(slope @ change)
