"""The policy that one combination of a sweep's parameters makes."""

import functools
from collections.abc import Callable
from typing import Any, Self

import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.backtesting.policies import Dated, as_policy
from goldenv.backtesting.policy import Caveat, Policy, caveat_of_carried
from goldenv.backtesting.run import Run
from goldenv.errors import GoldenvError, PolicyError
from goldenv.learners.sweeping.grid import Grid, describe
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code import memory
from goldenv.user_code.blame import failure


class Rule(Policy):
    """The user's policy with the grid's options. It works out a market's targets only once."""

    def __init__(
        self, policy: Policy, maker: Callable[[], object], options: dict[str, Any], name: str
    ) -> None:
        self.name = name
        self.observes = policy.observes
        self._policy = policy
        self._maker = maker
        self._options = options
        self._market: Market | None = None
        self._targets: Floats | None = None

    @classmethod
    def of(
        cls, make_policy: Callable[..., object], grid: Grid, number: int, sweep_name: str
    ) -> Self | None:
        """The rule for one combination; None if `make_policy` skips it."""
        name = f"{sweep_name}({describe(grid.parameters(number))})"
        maker = functools.partial(make_policy, **grid.arguments(number))
        try:
            with memory.afresh(make_policy):  # so that the rule traded is the one that was scored
                made = maker()
        except Exception as error:
            raise failure(f"making policy {name}", error) from error
        if made is None:
            return None
        try:
            return cls(as_policy(made), maker, grid.options(number), name)
        except GoldenvError as error:
            raise PolicyError(f"making policy {name}: {error}") from None

    def skip_check(self, market: Market, bars: pd.DataFrame) -> None:
        """Let it run on this market, whose `whole.joined` is `bars`, even if it looks ahead."""
        targets = self._policy.unchecked_targets(bars, self.name)
        self._targets = None if targets is None else targets[-len(market) :]
        self._market = market

    def drive(self, run: Run, end: int) -> None:
        if run.market is not self._market:
            self._targets = self._policy.all_targets(run.market, self.name)
            self._market = run.market
        if self._targets is None:
            self._policy.drive(run, end)
        else:
            run.follow(self._targets[run.row : end])

    def options(self) -> dict[str, Any]:
        return self._policy.options() | self._options

    def caveat(self, market: Market) -> Caveat | None:
        caveat = self._policy.caveat(market)
        if caveat or isinstance(self._policy, Dated):
            return caveat
        # One number taken from a model or a table does not show in the policy that holds it.
        return caveat_of_carried(self._maker, "the function that makes it")

    def caveat_of_features(self, settings: Settings) -> Caveat | None:
        return self._policy.caveat_of_features(settings)

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        self._policy.recheck(market, rows, settings)
