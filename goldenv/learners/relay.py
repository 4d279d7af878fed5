"""One policy from many, each trading the fold after the bars that it was fitted on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from goldenv.arrays import Array
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.backtesting.run import Run, with_own
from goldenv.market.market import Market
from goldenv.settings import Settings


class _Leg(NamedTuple):
    """A policy, and the rows that it decides: from `start` to `end - 1`."""

    policy: Policy
    start: int
    end: int


class Relay(Policy):
    """Policies that hand one account on, so that the position carries across folds.

    Each trades under its own options. One that has several folds in a row runs through them.
    """

    def __init__(self, policies: Sequence[Policy], fold_ends: Sequence[int]) -> None:
        self._legs: list[_Leg] = []
        start = 0
        for policy, end in zip(policies, fold_ends, strict=True):
            if self._legs and self._legs[-1].policy is policy:
                start = self._legs.pop().start
            self._legs.append(_Leg(policy, start, end))
            start = end

    def drive(self, run: Run, end: int) -> None:
        for leg in self._legs:
            leg_end = min(leg.end, end)
            if run.row < leg_end:
                run.hand_over(leg.policy.options())
                leg.policy.drive(run, leg_end)

    def caveat(self, market: Market) -> Caveat | None:
        return _gravest(leg.policy.caveat(market.span(leg.start, leg.end)) for leg in self._legs)

    def caveat_of_features(self, settings: Settings) -> Caveat | None:
        return _gravest(
            leg.policy.caveat_of_features(with_own(settings, leg.policy.options()))
            for leg in self._legs
        )

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        for policy, start, end in self._legs:
            own_rows = rows[(start <= rows) & (rows < end)]
            if len(own_rows):
                policy.recheck(market, own_rows, with_own(settings, policy.options()))


def _gravest(caveats: Iterable[Caveat | None]) -> Caveat | None:
    """The first that makes a win meaningless, or else the first."""
    return max(filter(None, caveats), key=lambda caveat: caveat.maybe_in_sample, default=None)
