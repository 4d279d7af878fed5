"""Several seeds' policies as one, when their learner has no better way to join them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from goldenv.arrays import Array
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.backtesting.run import Run
from goldenv.market.market import Market
from goldenv.settings import Settings


class Average(Policy):
    """The mean of the targets that the policies give when each trades an account of its own."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        self._policies = policies
        self.observes = policies[0].observes

    def drive(self, run: Run, end: int) -> None:
        held = run.account["position"] * run.books.steps["sizing"][run.row]
        targets = []
        for policy in self._policies:
            own = Run(run.market, run.settings, run.name)
            own.start_at(run.row, held)
            policy.drive(own, end)
            targets.append(own.log.orders["target"][run.row : end])
        run.follow(np.mean(targets, axis=0))

    def options(self) -> dict[str, Any]:
        return self._policies[0].options()

    def caveat(self, market: Market) -> Caveat | None:
        return next(filter(None, (policy.caveat(market) for policy in self._policies)), None)

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        for policy in self._policies:
            policy.recheck(market, rows, settings)
