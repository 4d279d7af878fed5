"""Whether a file holds enough history for an agent to see what a longer one would show it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from goldenv.agents import Agent
from goldenv.errors import DataError
from goldenv.features.lookahead import reach_of
from goldenv.market import clock
from goldenv.market.market import Market


@dataclass(frozen=True)
class History:
    agent: Agent
    market: Market

    def missing(self, row: int) -> int:
        """How many more earlier bars a decision at `row` of `market.bars` needs."""
        agent, market = self.agent, self.market
        if market.history.index[0] <= agent.training.history_start:
            return 0  # as much history as the agent has ever had
        lead = agent.settings.window + agent.blueprint.memory - 2
        known = market.span(0, max(1, row + 1 - lead))
        needs = [feature.lookback(known) for feature in agent.settings.features]
        return max(0, max(self._own_reach, *needs, 0) + lead - (market.start + row + 1))

    def missing_for_replay(self) -> int:
        """How many more earlier bars the first decision after training needs, roughly."""
        market, end = self.market, self.agent.training.last
        absent = max(0, (market.history.index[0] - end).days / 365.25 * market.bars_per_year)
        start = min(int(market.index.searchsorted(end, "right")), len(market) - 1)
        return round(absent) + self.missing(start)

    def first_exact_row(self, row: int) -> int:
        """The first row from `row` on that has enough history; `len(market)` if there is none."""
        while row < len(self.market) and (missing := self.missing(row)):
            row += min(missing, 50)  # a refit can shorten the wait
        return min(row, len(self.market))

    @cached_property
    def _own_reach(self) -> int:
        """The bars that the user's functions need, measured on the training bars and on these."""
        markets = sorted((self.agent.reference_market(), self.market), key=lambda m: len(m.close))
        reaches = [1]
        for feature in self.agent.settings.features:
            if feature.source is None or feature.forecast:
                continue
            short, long = (reach_of(f"feature {feature.name}", feature.source, m) for m in markets)
            if np.isinf(long):
                first = clock.show(self.agent.training.history_start)
                raise DataError(
                    f"feature {feature.name} depends on all the bars before it, so it needs a file "
                    f"that starts on {first}, as in training"
                )
            reaches += [int(long), int(min(short, len(markets[0].close)))]
        return max(reaches)
