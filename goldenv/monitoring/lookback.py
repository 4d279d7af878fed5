"""Whether a file holds enough history for an agent to see what a longer one would show it."""

import math
from dataclasses import dataclass
from functools import cached_property

from goldenv.agents import Agent
from goldenv.errors import DataError
from goldenv.features.lookahead import lookback_of
from goldenv.market import clock
from goldenv.market.market import Market

SEARCH_STEP = 50
"""A refit can shorten the wait, so the search for an exact row takes no longer steps than this."""


@dataclass(frozen=True)
class Lookback:
    """What an agent needs of a market's history."""

    agent: Agent
    market: Market

    def missing(self, row: int) -> int:
        """How many more earlier bars the decision at `row` needs."""
        agent = self.agent
        if self.market.whole.index[0] <= agent.training.history_start:
            return 0  # as much history as the agent has ever had
        older_rows = agent.rows_observed - 1
        at_oldest_row = self.market.span(0, max(1, row + 1 - older_rows))
        needs = [feature.lookback(at_oldest_row) for feature in agent.settings.features]
        available = len(self.market.whole) - len(self.market) + row + 1
        return max(0, max([self._own_lookback, *needs]) + older_rows - available)

    def missing_for_replay(self) -> int:
        """How many more earlier bars the first decision after training needs, roughly."""
        market = self.market
        absent_years = (market.whole.index[0] - self.agent.training.last).days / 365.25
        absent = max(0, absent_years * market.bars_per_year)
        return round(absent) + self.missing(min(self.first_unseen_row, len(market) - 1))

    @property
    def first_unseen_row(self) -> int:
        """The first bar after training; `len(market)` if there is none."""
        return int(self.market.index.searchsorted(self.agent.training.last, "right"))

    def first_exact_row(self, row: int) -> int:
        """The first row from `row` on that has enough history; `len(market)` if there is none."""
        while row < len(self.market) and (missing := self.missing(row)):
            row += min(missing, SEARCH_STEP)
        return min(row, len(self.market))

    @cached_property
    def _own_lookback(self) -> int:
        """The bars that the user's functions need, measured on the training bars and on these."""
        shorter, longer = sorted((self.agent.reference_market().whole, self.market.whole), key=len)
        needs = [1.0]
        for feature in self.agent.settings.features:
            if feature.function is None:
                continue
            what = f"feature {feature.name}"
            needs.append(min(lookback_of(what, feature.function, shorter), len(shorter)))
            needs.append(lookback_of(what, feature.function, longer))
            if math.isinf(needs[-1]):
                first = clock.show(self.agent.training.history_start)
                raise DataError(
                    f"{what} depends on all the bars before it, so it needs a file that starts on "
                    f"{first}, as in training"
                )
        return int(max(needs))
