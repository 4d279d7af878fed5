"""A fitted edge: a few arrays, and the forecast that they give."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from goldenv.arrays import Array, Floats

RAMP = np.dtype([("column", "f8"), ("centre", "f8"), ("half_width", "f8"), ("offset", "f8")])
"""`offset`, plus a line that rises from -1 to 1 across `centre` and is level beyond.

A wide ramp is a linear term that outliers cannot move, and a narrow one is a step.
"""
RAMP_FIELDS = len(RAMP.names or ())
CONSTANT = np.array([(0, 0, np.inf, 1)], RAMP)
SAMPLED_ROWS = 2000


def ramp_values(ramps: Array, inputs: Array) -> Array:
    """A column for each ramp."""
    if not inputs.shape[1]:  # the constant needs a column to ignore
        inputs = np.zeros((len(inputs), 1))
    values = inputs[:, ramps["column"].astype(int)].astype(np.float32, copy=False)
    values -= ramps["centre"].astype(np.float32)
    values /= ramps["half_width"].astype(np.float32)
    np.clip(values, -1, 1, out=values)
    values += ramps["offset"].astype(np.float32)
    return values


def with_midpoints(inputs: Array, pairs: Array) -> Array:
    """The columns, then the mean of each of `pairs` and the column after it."""
    return np.hstack((inputs, (inputs[:, pairs] + inputs[:, pairs + 1]) / 2))


@dataclass(frozen=True, eq=False)
class Edge:
    """A sum of curves in single columns, and of products of two ramps."""

    pairs: Array
    """The columns that are averaged with the next, to give further ones."""
    knots: Floats
    """For each column, the values at which its curve is known, padded with the last."""
    heights: Floats
    """The curves at those knots. They are straight in between."""
    left: Floats
    """For each product, the fields of one `RAMP`."""
    right: Floats
    """And of the other."""
    weights: Floats
    """What each product is multiplied by."""

    def forecast(self, inputs: Array) -> Floats:
        """The expected target for each row. A row's answer does not depend on the others."""
        inputs = with_midpoints(inputs, self.pairs)
        total = np.zeros(len(inputs))
        for column in np.flatnonzero(self.heights.any(axis=1)):
            total += np.interp(inputs[:, column], self.knots[column], self.heights[column])
        if len(self.weights):
            left = ramp_values(self.left.view(RAMP)[:, 0], inputs)
            right = ramp_values(self.right.view(RAMP)[:, 0], inputs)
            for product, weight in zip((left * right).T, self.weights, strict=True):
                total += weight * product
        return total

    def times(self, factor: float) -> Self:
        """The edge whose forecasts are this one's, multiplied."""
        return replace(self, heights=factor * self.heights, weights=factor * self.weights)

    def reliance(self, inputs: Array) -> Floats:
        """For each column, how far the forecast moves when that column alone is shuffled."""
        generator = np.random.default_rng(0)
        rows = generator.integers(len(inputs), size=(2, SAMPLED_ROWS))
        sample = inputs[rows[0]]
        usual = self.forecast(sample)
        in_products = np.concatenate((self.left, self.right)).view(RAMP)["column"]
        moves = np.zeros(inputs.shape[1])
        used = np.concatenate((np.flatnonzero(self.heights.any(axis=1)), in_products.ravel()))
        for column in np.union1d(used[used < len(moves)], [self.pairs, self.pairs + 1]).astype(int):
            shuffled = sample.copy()
            shuffled[:, column] = inputs[rows[1], column]
            moves[column] = np.std(self.forecast(shuffled) - usual) / 2**0.5
        return moves
