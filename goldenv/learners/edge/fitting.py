"""Fitting an edge as a sum of a few single effects, after Wang, Sarkar, Carbonetto and Stephens.

Each effect is the posterior mean over every shape in the dictionary, and over there being none.
So noise gives a forecast near zero, however many columns are offered.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from goldenv.arrays import Array, Floats
from goldenv.learners.edge.dictionary import Candidate, alike_neighbours, candidates
from goldenv.learners.edge.families import BINS, Curves, Products
from goldenv.learners.edge.model import RAMP, RAMP_FIELDS, Edge, with_midpoints

MOST_EFFECTS = 8
FURTHER_EFFECT_ODDS = 0.5
"""The prior odds of a first effect are even, and fall by this for each further one."""
SWEEPS = 2
FADING = 0.5
"""The prior chance that an effect ended at some time in the data, as found edges often do."""
MOST_PRODUCTS = 64
NEGLIGIBLE = 1e-3


class Effect(NamedTuple):
    """One posterior mean."""

    chance: float
    """That there is any effect."""
    weights: list[Floats]
    """For each family."""
    values: Floats
    """On the fitted rows."""


def fit_edge(inputs: Array, target: Floats) -> Edge:
    """The forecast of `target` that the rows of `inputs`, which are in time order, support."""
    scale = target.std() or 1.0
    target = target / scale
    pairs = alike_neighbours(inputs)
    inputs = with_midpoints(inputs, pairs)
    dictionary = candidates(inputs, noise=0.9 * target**2 + 0.1)
    effects: list[Effect] = []

    def refit(index: int) -> Effect:
        others = sum(effect.values for place, effect in enumerate(effects) if place != index)
        return _single_effect(dictionary, target - others, FURTHER_EFFECT_ODDS**index)

    # Evidence sets the capacity: effects are added until one is probably not there.
    while len(effects) < MOST_EFFECTS and (not effects or effects[-1].chance > 1 / 2):
        effects.append(refit(len(effects)))
    for _ in range(SWEEPS if len(effects) > 2 else 0):
        for index in range(len(effects)):
            effects[index] = refit(index)

    residual = target - sum(effect.values for effect in effects)
    shares = [scale * _chance_alive(effect.values, residual + effect.values) for effect in effects]
    weights = [
        sum(share * effect.weights[index] for share, effect in zip(shares, effects, strict=True))
        for index in range(len(dictionary))
    ]
    return _compact(dictionary, [np.asarray(part) for part in weights], pairs)


def _single_effect(dictionary: list[Candidate], target: Floats, odds: float) -> Effect:
    posteriors = [candidate.family.weigh(target) for candidate in dictionary]
    evidence = np.array([posterior.evidence for posterior in posteriors])
    log_odds = evidence + np.log([odds * candidate.prior for candidate in dictionary])
    chances = np.exp(log_odds - logsumexp([0, *log_odds]))
    chances[chances < NEGLIGIBLE] = 0
    weights = []
    values = np.zeros(len(target))
    for candidate, posterior, chance in zip(dictionary, posteriors, chances, strict=True):
        weights.append(chance * posterior.weights)
        if chance:
            values += candidate.family.values(weights[-1])
    return Effect(chances.sum(), weights, values)


def _chance_alive(values: Floats, target: Floats) -> float:
    """The posterior chance that an effect still held at the last row.

    The alternative is that it held up to some row, at whatever size fits best, and then ended.
    """
    agreement = np.maximum(np.cumsum(values * target), 0)
    evidence = agreement**2 / (np.cumsum(values**2) + 1e-300) / 2
    ended = logsumexp(evidence - evidence[-1]) - np.log(len(values))
    return float(np.exp(-np.logaddexp(0, ended + np.log(FADING / (1 - FADING)))))


def _compact(dictionary: list[Candidate], weights: list[Floats], pairs: Array) -> Edge:
    """Keep the curves and products that matter, and let go of the fitted rows."""
    products = []
    for candidate, own in zip(dictionary, weights, strict=True):
        family = candidate.family
        if isinstance(family, Curves):
            knots = family.knots
            last_bins = knots.argmax(axis=1)[:, None]
            heights = np.take_along_axis(own, np.minimum(np.arange(BINS), last_bins), axis=1)
        elif isinstance(family, Products):
            for place in np.argsort(-abs(own), axis=None)[:MOST_PRODUCTS]:
                row, column = np.unravel_index(place, own.shape)
                products.append((own[row, column], family.left[row], family.right[column]))
    products.sort(key=lambda product: -abs(product[0]))
    largest = max(abs(heights).max(initial=0), abs(products[0][0]))
    heights[abs(heights).max(axis=1) <= NEGLIGIBLE * largest] = 0
    kept = [
        product for product in products[:MOST_PRODUCTS] if abs(product[0]) > NEGLIGIBLE * largest
    ]
    return Edge(
        pairs=pairs,
        knots=knots,
        heights=heights,
        left=np.array([left for _, left, _ in kept], RAMP).view(float).reshape(-1, RAMP_FIELDS),
        right=np.array([right for _, _, right in kept], RAMP).view(float).reshape(-1, RAMP_FIELDS),
        weights=np.array([weight for weight, _, _ in kept], float),
    )
