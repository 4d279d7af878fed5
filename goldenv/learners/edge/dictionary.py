"""The shapes that an effect may have, and how likely each is taken to be before any data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.learners.edge.families import Blend, Curves, Family, Products
from goldenv.learners.edge.model import CONSTANT, RAMP, ramp_values

LINE_WIDTH = 4
"""A linear term is level beyond this many standard deviations."""
STEP_QUANTILES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98)
GATE_QUANTILES = (0.2, 0.5, 0.8)
GATE_SOFTNESS = 0.18
"""A gate opens over this share of the rows on each side of its quantile."""
MOST_INTERACTING = 80
"""Only the last so many columns are multiplied together, since pairs grow with the square."""
ALIKE = 0.85
MOST_PAIRS = 20


class Candidate(NamedTuple):
    family: Family
    prior: float


def candidates(inputs: Array, noise: Floats) -> list[Candidate]:
    """Simple shapes get most of the prior, so that a complex one must earn its place."""
    varying = np.flatnonzero(np.ptp(inputs, axis=0) > 0)
    interacting = varying[-MOST_INTERACTING:]
    lines = _lines(inputs, interacting)
    steps = _steps(inputs, interacting, STEP_QUANTILES, softness=0.005)
    halves = _steps(inputs, interacting, [0.5], GATE_SOFTNESS)
    gates = _steps(inputs, interacting, GATE_QUANTILES, GATE_SOFTNESS)
    gates = np.concatenate([gates, _with_offset(gates, 1), _with_offset(gates, -1)])
    drift_or_line = np.concatenate([CONSTANT, _lines(inputs, varying)])
    return [
        Candidate(Products(CONSTANT, drift_or_line, inputs, noise), 0.3),
        Candidate(Blend(drift_or_line[-MOST_INTERACTING:], inputs, noise), 0.1),
        Candidate(Curves(inputs, noise), 0.2),
        Candidate(Products(CONSTANT, steps, inputs, noise), 0.1),
        # A slope that turns on, off or round with another column.
        Candidate(Products(lines, gates, inputs, noise), 0.2),
        # Two conditions together, as in a tree of depth two.
        Candidate(Products(halves, gates, inputs, noise), 0.1),
    ]


def alike_neighbours(inputs: Array) -> Array:
    """The columns that are much like the next, as one span of an average is like twice that span.

    What matters may lie between the two, and their mean is closer to it than either.
    """
    centred = inputs - inputs.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0)
    products = np.einsum("ni,ni->i", centred[:, :-1], centred[:, 1:])
    return np.flatnonzero(products > ALIKE * sizes[:-1] * sizes[1:])[-MOST_PAIRS:]


def _lines(inputs: Array, columns: Array) -> Array:
    ramps = np.zeros(len(columns), RAMP)
    ramps["column"] = columns
    ramps["centre"] = inputs[:, columns].mean(axis=0, dtype=float)
    ramps["half_width"] = LINE_WIDTH * inputs[:, columns].std(axis=0, dtype=float)
    return ramps


def _steps(inputs: Array, columns: Array, quantiles: Sequence[float], softness: float) -> Array:
    """Ramps across each quantile of each column, with a mean of zero."""
    found = set()
    for column in columns.tolist():
        ordered = np.sort(inputs[:, column]).astype(float)
        for quantile in quantiles:
            rows = np.array([quantile - softness, quantile + softness]) * (len(ordered) - 1)
            low, high = ordered[rows.astype(int)]
            if low == high:  # a tie, as among weekdays, so the step is from it to a neighbour
                above = ordered[ordered > low]
                low, high = (low, above[0]) if len(above) else (ordered[ordered < low][-1], low)
            found.add((column, (low + high) / 2, (high - low) / 2, 0.0))
    ramps = np.array(sorted(found), RAMP)
    ramps["offset"] = -ramp_values(ramps, inputs).mean(axis=0, dtype=float)
    return ramps


def _with_offset(ramps: Array, offset: float) -> Array:
    """1 makes a step zero below its centre, and -1 above."""
    shifted = ramps.copy()
    shifted["offset"] = offset
    return shifted
