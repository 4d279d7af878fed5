"""The exponential smoothing recursion, and its least-squares fit.

A model is one vector: alpha, beta, gamma, phi, then the level, trend and season before the first
value. A state is the level, trend and season after a value, then that value's slot of the season.
Models that run side by side are the columns, or lanes, of a matrix.
"""

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.compiled import compiled

# The entries of a model. The season has one for each slot.
ALPHA = 0
BETA = 1
GAMMA = 2
PHI = 3
LEVEL = 4
TREND = 5
SEASON = 6

# The entries of a state.
STATE_LEVEL = 0
STATE_TREND = 1
STATE_SEASON = 2
STATE_SLOT = -1

# The lanes of `_moments`: the errors, then their derivative by each free entry.
ERRORS = 0
SLOPES = 1

BOUNDS = ((0.0, 1.0), (0.0, 1.0), (0.0, 1.0), (0.8, 0.995))
"""The least and the greatest fitted alpha, beta, gamma and phi."""


@compiled
def smooth(
    models: Floats, values: Floats, slots: Array, multiplicative: bool, states: Floats
) -> Floats:
    """The one-step errors of each column of `models`, which end in their final states.

    One model's steps must wait for each other, so several side by side cost little more than
    one. If `states` has rows, they receive the first model's state and slot after each value.
    """
    errors = np.empty((len(values), models.shape[1]))
    alpha = models[ALPHA]
    beta = models[BETA]
    gamma = models[GAMMA]
    phi = models[PHI]
    level = models[LEVEL]
    trend = models[TREND]
    for row in range(len(values)):
        value = values[row]
        slot = np.uint64(SEASON + slots[row])  # unsigned, so numba tests for no negative index
        for lane in range(models.shape[1]):
            growth = phi[lane] * trend[lane]
            base = level[lane] + growth
            season = models[slot, lane]
            if multiplicative:
                error = value - base * season
                level_error = error / season
                season_error = error / base
            else:
                error = value - season - base
                level_error = error
                season_error = error
            level[lane] = base + alpha[lane] * level_error
            trend[lane] = growth + alpha[lane] * beta[lane] * level_error
            models[slot, lane] = season + gamma[lane] * season_error
            errors[row, lane] = error
        if len(states):
            for part in range(states.shape[1] - 1):
                states[row, part] = models[LEVEL + part, 0]
            states[row, STATE_SLOT] = slots[row]
    return errors


@compiled
def squared_errors(models: Floats, values: Floats, slots: Array, multiplicative: bool) -> Floats:
    """Each model's sum of squared errors; infinite for one that diverges."""
    errors = smooth(models.copy(), values, slots, multiplicative, states=np.empty((0, 0)))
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
        is_ratio = entry < LEVEL or (multiplicative and entry >= SEASON)
        if not is_ratio:
            steps[index] *= size
    best = start
    trial = start
    loss = np.inf
    damping = 1e-6
    moments = np.zeros((len(free) + 1, len(free) + 1))
    for _ in range(50):
        measured = _moments(
            trial, free, steps, values=values, slots=slots, multiplicative=multiplicative
        )
        trial_loss = measured[ERRORS, ERRORS]
        if trial_loss < loss:
            best = trial
            loss = trial_loss
            moments = measured
            damping /= 10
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
    """The cross-products of the errors and their derivatives, taken by finite `steps`."""
    lanes = np.empty((len(model), len(free) + 1))
    for entry in range(len(model)):
        for lane in range(len(free) + 1):
            lanes[entry, lane] = model[entry]
    for index, entry in enumerate(free):
        lanes[entry, SLOPES + index] += steps[index]
    errors = smooth(lanes, values, slots, multiplicative, states=np.empty((0, 0)))
    scales = 1 / steps
    for row in range(len(errors)):
        for index in range(len(free)):
            change = errors[row, SLOPES + index] - errors[row, ERRORS]
            errors[row, SLOPES + index] = change * scales[index]
    return errors.T @ errors


@compiled
def _propose(model: Floats, free: Array, moments: Floats, damping: float) -> tuple[Floats, float]:
    """The next model to try, and the fall in loss that it promises."""
    count = len(free)
    slope = np.zeros(count)
    moves = np.zeros(count, np.bool_)
    for index, entry in enumerate(free):
        pull = -moments[ERRORS, SLOPES + index]
        curvature = moments[SLOPES + index, SLOPES + index]
        low, high = BOUNDS[entry] if entry < LEVEL else (-np.inf, np.inf)
        pinned = (model[entry] <= low and pull < 0) or (model[entry] >= high and pull > 0)
        moves[index] = not pinned and 0 < curvature < np.inf
        slope[index] = pull if moves[index] else 0.0
    system = np.zeros((count, count))
    for row in range(count):
        for column in range(count):
            if moves[row] and moves[column]:
                system[row, column] = moments[SLOPES + row, SLOPES + column]
        if moves[row]:
            system[row, row] *= 1 + 1e-9 + damping
        else:
            system[row, row] = 1.0
    change = np.linalg.solve(system, slope)
    trial = model.copy()
    for index, entry in enumerate(free):
        trial[entry] += change[index]
        if entry < LEVEL:
            low, high = BOUNDS[entry]
            trial[entry] = min(max(trial[entry], low), high)
    return trial, float(slope @ change)
