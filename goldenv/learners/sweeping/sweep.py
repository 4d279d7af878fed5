"""`sweep`: a learner that trades, in each fold, the parameters that did best before it."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.backtesting.policies import PolicyLike
from goldenv.backtesting.policy import Policy
from goldenv.errors import PolicyError
from goldenv.learners.learner import Chooser, Fold
from goldenv.learners.sweeping.grid import SHARPE, TRAIN_SHARPE, Grid, describe
from goldenv.learners.sweeping.overfitting import probability_of_overfitting, sharpe_ratios
from goldenv.learners.sweeping.rule import Rule
from goldenv.learners.sweeping.summary import SweepSummary
from goldenv.learners.sweeping.survey import Stretches, survey
from goldenv.market import years
from goldenv.market.market import Market
from goldenv.user_code.blame import name_of

FEWEST_TASKS = 16
"""So that a small grid of slow rules can use many cores."""
LARGEST_TASK = 500
"""In combinations, so that a killed run loses little."""


class Sweep(Chooser[SweepSummary]):
    """A grid of rules, to be chosen among in each fold. Make one with `sweep`."""

    def __init__(self, make_policy: Callable[..., PolicyLike | None], grid: Grid) -> None:
        self.name = name_of(make_policy)
        self._make_policy = make_policy
        self._grid = grid

    def ingredients(self) -> object:
        return [self._make_policy, list(self._grid.values.items())]

    def surveys(self, market: Market, folds: Sequence[Fold]) -> list[Callable[[], Floats]]:
        stretches = Stretches.of(market, folds).all
        numbers = range(len(self._grid))
        size = min(LARGEST_TASK, math.ceil(len(numbers) / FEWEST_TASKS))
        chunks = [numbers[start : start + size] for start in numbers[::size]]
        return [
            functools.partial(survey, self._rule, chunk, market, self.settings, stretches)
            for chunk in chunks
        ]

    def choose(
        self, market: Market, folds: Sequence[Fold], answers: Sequence[Floats]
    ) -> tuple[list[Policy], SweepSummary]:
        surveyed = np.concatenate(answers)
        numbers = np.flatnonzero(~np.isnan(surveyed[:, 0, 0]))
        if not len(numbers):
            raise PolicyError(
                f"sweep {self.name} has nothing to choose from: {name_of(self._make_policy)} "
                "returned None for every combination"
            )
        sums, squares = surveyed[numbers].T  # each has a row for each stretch
        counts = np.array([stretch.length for stretch in Stretches.of(market, folds).all])
        training = slice(len(folds))
        blocks = slice(len(folds), None)

        ratios = sharpe_ratios(sums[training], squares[training], counts[training, None])
        chosen = numbers[ratios.argmax(axis=1)].tolist()  # of equals, the first in the grid
        choices = self._grid.table(chosen)
        choices[TRAIN_SHARPE] = ratios.max(axis=1) * np.sqrt(_bars_per_year(market, folds))

        overall = sharpe_ratios(sums[blocks].sum(0), squares[blocks].sum(0), counts[blocks].sum())
        scores = self._grid.table(numbers)
        scores[SHARPE] = overall * np.sqrt(market.bars_per_year)
        overfitting = probability_of_overfitting(sums[blocks], squares[blocks], counts[blocks])

        # Folds that agree share one rule, which is then checked for look-ahead only once.
        rules = {number: self._chosen_rule(number) for number in dict.fromkeys(chosen)}
        return [rules[number] for number in chosen], SweepSummary(choices, scores, overfitting)

    def _rule(self, number: int) -> Rule | None:
        return Rule.of(self._make_policy, self._grid, number, self.name)

    def _chosen_rule(self, number: int) -> Policy:
        rule = self._rule(number)
        if rule is None:
            raise PolicyError(
                f"{name_of(self._make_policy)} is not deterministic: it gave a policy for "
                f"{describe(self._grid.parameters(number))}, and later None"
            )
        return rule


def sweep(make_policy: Callable[..., PolicyLike | None], /, **grid: Iterable[Any]) -> Sweep:
    """Choose a rule's parameters on the bars before each fold, and trade the choice.

    Each fold takes the combination with the best Sharpe ratio after costs on its training bars.

    Args:
        make_policy: Takes one value of each parameter by name, and returns a policy, or None to
            skip that combination.
        **grid: A list, range or array for each parameter, making at most 100,000 combinations.
            A trading option, such as `stop_loss`, is set for the policy, and is passed to
            `make_policy` only if that names it.

    Returns:
        A learner for `compare`.

    Example:
        >>> def momentum(bars_back):
        ...     return goldenv.vectorized(lambda bars: bars["close"].diff(bars_back) > 0)
        >>> trend = goldenv.sweep(momentum, bars_back=[20, 60], stop_loss=[None, 0.05])
        >>> study = goldenv.compare(goldenv.simulate.random_walk(500), {"trend": trend}, algos=[])
        >>> list(study.choices["trend"])
        ['bars_back', 'stop_loss', 'train_sharpe']
    """
    return Sweep(make_policy, Grid(make_policy, grid))


def _bars_per_year(market: Market, folds: Sequence[Fold]) -> Array:
    times = market.times
    return np.array(
        [years.bars_per_year(times[fold.train_start : fold.train_end]) for fold in folds]
    )
