"""Families of possible effects. Each weighs all of its members by how well they explain a target.

Targets have unit variance. An effect's size, the standard deviation of what it explains, has a
normal prior whose scale is any of `SIZES`. So its evidence, the log of its Bayes factor against no
effect, and its posterior mean both have closed forms.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp

from goldenv.arrays import Array, Floats
from goldenv.learners.edge.model import CONSTANT, ramp_values

SIZES = np.array([0.01, 0.02, 0.04, 0.08, 0.16, 0.32])
"""On daily bars, these are yearly Sharpe ratios from 0.16 to 5."""
BINS = 32
FEWEST_ROWS = 20
"""A product must be away from zero on about this many rows."""
_T_STEP = 0.05
_T_VALUES = np.arange(0, 100, _T_STEP)


class Posterior(NamedTuple):
    """A family's answer, given that one of its members is the effect."""

    evidence: float
    weights: Floats


class Family(Protocol):
    def weigh(self, target: Floats) -> Posterior:
        """The average of the members, each by its posterior probability."""

    def values(self, weights: Floats) -> Floats:
        """What those weights forecast on the rows that were fitted."""


class Products:
    """Every product of one ramp from `left` and one from `right`."""

    def __init__(self, left: Array, right: Array, inputs: Array, noise: Floats) -> None:
        self.left = left
        self.right = right
        self._left_values = ramp_values(left, inputs)
        self._right_values = ramp_values(right, inputs)
        left_squares = self._left_values**2
        right_squares = self._right_values**2
        self._norms = np.maximum(left_squares.T @ right_squares, 1e-9)
        # White's variance, so that a product gains nothing from picking out the wild bars.
        variances = (left_squares * noise[:, None].astype(np.float32)).T @ right_squares
        self._errors = np.sqrt(np.maximum(variances, 1e-9))
        peaks = np.outer(left_squares.max(axis=0), right_squares.max(axis=0))
        self._usable = (peaks > 0) & (self._norms > FEWEST_ROWS * peaks / 16)

        # Evidence and shrinkage depend on the t-statistic alone, so they are tabulated.
        signal = len(inputs) * SIZES[:, None] ** 2
        shrinkage = signal / (1 + signal)
        evidence = (shrinkage * _T_VALUES**2 - np.log1p(signal)) / 2 - np.log(len(SIZES))
        self._evidence = logsumexp(evidence, axis=0)
        self._shrinkage = (np.exp(evidence - self._evidence) * shrinkage).sum(axis=0)

    def weigh(self, target: Floats) -> Posterior:
        if not self._usable.any():
            return Posterior(-np.inf, np.zeros(self._norms.shape))
        sums = (self._left_values * target[:, None].astype(np.float32)).T @ self._right_values
        cells = np.minimum(abs(sums) / self._errors / _T_STEP + 0.5, len(_T_VALUES) - 1).astype(int)
        evidence = np.where(self._usable, self._evidence[cells], -np.inf)
        total = logsumexp(evidence)
        chances = np.exp(evidence - total)
        chances[chances < 1e-12] = 0  # denormal numbers would slow the next product down
        weights = chances * self._shrinkage[cells] * sums / self._norms
        return Posterior(total - np.log(self._usable.sum()), weights)

    def values(self, weights: Floats) -> Floats:
        mixed = self._right_values @ weights.T.astype(np.float32)
        return np.asarray(np.einsum("ni,ni->n", self._left_values, mixed), dtype=float)


class Blend(Products):
    """All of these ramps at once, each by a little: ridge regression."""

    def __init__(self, ramps: Array, inputs: Array, noise: Floats) -> None:
        super().__init__(CONSTANT, ramps, inputs, noise)
        values = self._right_values.astype(float)
        self._scales = np.sqrt(self._norms[0] / len(inputs) * len(ramps))
        gram = values.T @ values / np.outer(self._scales, self._scales)
        sizes, self._axes = np.linalg.eigh(gram)
        along = values / self._scales @ self._axes
        self._trust = np.maximum(sizes, 0) / (noise @ along**2 + 1e-9)
        self._precisions = np.maximum(sizes, 0) * self._trust

    def weigh(self, target: Floats) -> Posterior:
        scores = target @ self._right_values / self._scales @ self._axes * self._trust
        evidence, gains = _gaussian_evidence(scores, self._precisions)
        total = logsumexp(evidence)
        amounts = np.exp(evidence - total) @ gains * scores
        return Posterior(total, (self._axes @ amounts / self._scales)[None])


class Curves:
    """A free-form curve in any one column: a Gaussian process over its bins."""

    def __init__(self, inputs: Array, noise: Floats) -> None:
        width = inputs.shape[1]
        self.knots = np.zeros((width, BINS))
        self._bins = np.zeros((width, len(inputs)), np.uint8)
        self._trust = np.zeros((width, BINS))
        """In each bin, 1 over the noise's variance."""
        self._shapes = np.zeros((width, 3, BINS, BINS))
        """For each column and kernel, shapes that are independent in the prior and in the data."""
        self._precisions = np.zeros((width, 3, BINS))
        priors = np.zeros((width, 3))
        for column in range(width):
            priors[column] = self._prepare(column, inputs[:, column].astype(float), noise)
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(priors / np.maximum(priors.sum(), 1))

    def weigh(self, target: Floats) -> Posterior:
        if np.isinf(self._log_priors).all():
            return Posterior(-np.inf, np.zeros(self.knots.shape))
        sums = np.array([np.bincount(bins, target, BINS) for bins in self._bins]) * self._trust
        scores = np.einsum("ckbi,cb->cki", self._shapes, sums)
        evidence, gains = _gaussian_evidence(scores, self._precisions)
        evidence += self._log_priors
        total = logsumexp(evidence)
        amounts = (np.exp(evidence - total)[..., None] * gains).sum(axis=0) * scores
        return Posterior(total, np.einsum("ckbi,cki->cb", self._shapes, amounts))

    def values(self, weights: Floats) -> Floats:
        total = np.zeros(self._bins.shape[1])
        for heights, bins in zip(weights, self._bins, strict=True):
            total += heights[bins]
        return total

    def _prepare(self, column: int, values: Floats, noise: Floats) -> tuple[float, float, float]:
        """Bin one column. Gives the prior weight of a smooth, a rough and a patternless curve."""
        distinct = np.unique(values)
        if len(distinct) < 3:
            return 0, 0, 0
        is_category = len(distinct) <= BINS
        edges = distinct[:-1] if is_category else np.quantile(values, np.arange(1, BINS) / BINS)
        _, bins, counts = np.unique(edges.searchsorted(values), False, True, True)
        used = len(counts)
        knots = np.bincount(bins, values) / counts
        self._bins[column] = bins
        self.knots[column] = np.pad(knots, (0, BINS - used), "edge")
        # A small bin's variance is drawn toward that of all.
        self._trust[column, :used] = (counts + FEWEST_ROWS) / (
            np.bincount(bins, noise) + FEWEST_ROWS
        )

        shares = counts / len(values)
        distances = abs(knots[:, None] - knots) / values.std()
        centring = np.eye(used) - shares
        kernels = np.exp(-(distances**2) / 4.5), np.exp(-distances), np.eye(used)
        for index, kernel in enumerate(kernels):
            covariance = centring @ kernel @ centring.T
            sizes, axes = np.linalg.eigh(
                covariance / max(float(covariance.diagonal() @ shares), 1e-12)
            )
            root = axes * np.sqrt(np.maximum(sizes, 0))
            information = counts * self._trust[column, :used]
            precisions, rotation = np.linalg.eigh(root.T @ (information[:, None] * root))
            self._shapes[column, index, :used, :used] = root @ rotation
            self._precisions[column, index, :used] = np.maximum(precisions, 0)
        # A weekday's or an hour's effect need not be like its neighbours'.
        return (3, 3, 3) if is_category else (1, 1, 0)


def _gaussian_evidence(scores: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    """For each of `SIZES`, the evidence of independent shapes along the last axis.

    Also gives what each score is multiplied by for that shape's posterior mean.
    """
    variances = SIZES.reshape(-1, *[1] * scores.ndim) ** 2
    signal = variances * precisions
    gains = variances / (1 + signal)
    evidence = (gains * scores**2 - np.log1p(signal)).sum(axis=-1) / 2
    return evidence - np.log(len(SIZES)), gains
