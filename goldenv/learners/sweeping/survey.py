"""Running many rules over one market, and keeping only a few sums of each one's returns."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.backtesting.result import earnings
from goldenv.backtesting.run import Run
from goldenv.errors import DataError, SettingError
from goldenv.learners.learner import Fold
from goldenv.learners.sweeping.overfitting import BLOCKS
from goldenv.learners.sweeping.rule import Rule
from goldenv.market import years
from goldenv.market.market import Market
from goldenv.settings import Settings

FEWEST_BARS = 3
"""A Sharpe ratio needs two returns."""


class Stretch(NamedTuple):
    """Steps whose returns are summed. Step `t` runs from the close of row `t` to the next."""

    opened: int
    """The row at which the account that earns them was opened."""
    steps: slice
    holes: Array
    """Those among them that cross a hole in the data and are left out, counted from the first."""

    @property
    def length(self) -> int:
        return int(self.steps.stop - self.steps.start - len(self.holes))

    def sums(self, excess: Floats) -> tuple[float, float]:
        """The sum of its returns, and of their squares."""
        returns = excess[self.steps]
        if len(self.holes):
            returns = np.delete(returns, self.holes)
        return returns.sum(), np.square(returns).sum()


@dataclass(frozen=True)
class Stretches:
    """All that a sweep measures each rule on."""

    training: list[Stretch]
    """One for each fold."""
    blocks: list[Stretch]
    """All the bars, cut into equal parts."""

    @classmethod
    def of(cls, market: Market, folds: Sequence[Fold]) -> Self:
        training = []
        for fold in folds:
            times = market.times[fold.train_start : max(fold.train_end, 0)]
            if len(times) < FEWEST_BARS:
                raise DataError(
                    f"a sweep needs at least {FEWEST_BARS} bars before each fold to choose on, "
                    f"not {len(times)}: raise train_fraction"
                )
            steps = slice(fold.train_start, fold.train_end - 1)
            # What counts as a hole depends on the bars, and later ones must have no say.
            training.append(Stretch(fold.train_start, steps, years.holes(times)))
        blocks = []
        edges = np.linspace(0, len(market) - 1, BLOCKS + 1).astype(int).tolist()
        for start, end in itertools.pairwise(edges):
            holes = market.holes[(start <= market.holes) & (market.holes < end)]
            blocks.append(Stretch(0, slice(start, end), holes - start))
        return cls(training, blocks)

    @property
    def all(self) -> list[Stretch]:
        return self.training + self.blocks


def survey(
    rule_for: Callable[[int], Rule | None],
    numbers: range,
    market: Market,
    settings: Settings,
    stretches: Sequence[Stretch],
) -> Floats:
    """For each combination and stretch, the two `sums`; NaN for a combination that is skipped."""
    by_opening: dict[int, list[int]] = {}
    for place, stretch in enumerate(stretches):
        by_opening.setdefault(stretch.opened, []).append(place)
    sums = np.full((len(numbers), len(stretches), 2), np.nan)
    run = Run(market, settings)  # laying the market out costs more than trading a rule
    bars = market.whole.joined
    for own_sums, number in zip(sums, numbers, strict=True):
        rule = rule_for(number)
        if rule is None:
            continue
        rule.skip_check(market, bars)
        for opened, places in by_opening.items():
            end = max(stretches[place].steps.stop for place in places)
            excess = _excess_returns(rule, run, opened, end)
            own_sums[places] = [stretches[place].sums(excess) for place in places]
    return sums


def _excess_returns(rule: Rule, run: Run, start: int, end: int) -> Floats:
    """What a fresh account earns in each step, if the rule decides these rows."""
    run.name = rule.name
    run.restart(start)
    try:
        run.hand_over(rule.options())
    except SettingError as error:
        raise SettingError(f"policy {rule.name}: {error}") from None
    rule.drive(run, end)
    _, excess = earnings(run)
    return excess
