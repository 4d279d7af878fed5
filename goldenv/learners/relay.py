"""One policy from many, each trading the fold after the bars that it was fitted on."""

from collections.abc import Sequence

from goldenv.backtesting.policy import Policy
from goldenv.backtesting.run import Run


class Relay(Policy):
    """Policies that hand one account on, so that the position carries across folds."""

    def __init__(self, policies: Sequence[Policy], fold_ends: Sequence[int]) -> None:
        self._policies = policies
        self._fold_ends = fold_ends

    def drive(self, run: Run, end: int) -> None:
        for policy, fold_end in zip(self._policies, self._fold_ends, strict=True):
            policy.drive(run, min(fold_end, end))
