"""A market whose edge is known, and scoring policies against the best one for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.arrays import Array, Floats
from goldenv.errors import DataError
from goldenv.market.market import Market
from goldenv.simulate.best import BestPolicy, State


@dataclass(frozen=True, eq=False)
class KnownMarket:
    """A market whose best policy is known. Make one with `known_market` or `plant`.

    Example:
        >>> known = goldenv.simulate.known_market("weekday", 500)
        >>> known.share(known.best_targets)
        1.0
    """

    market: Market
    rho: float
    """The memory of the average of shocks that the edge follows; 0 if there is none."""
    k: float
    """The weight of the newest shock in that average."""
    cost_bps: float
    """The cost of trading one unit of position, as in `Costs(commission_bps=...)`."""
    volatility: float
    """The usual volatility of one bar."""
    _truth: State = field(repr=False)
    """The state at each bar of the market's history."""
    _read: Callable[[pd.DataFrame], State] = field(repr=False)
    """Works the state out from bars alone."""
    _rehearse: Callable[[], Sequence[State]] = field(repr=False)

    @property
    def expected(self) -> pd.Series:
        """The true expectation, at each bar's close, of the next return."""
        return self._on_bars(self._truth.expected, "expected")

    @property
    def best_targets(self) -> pd.Series:
        """The targets of the best policy that knows the present state, but no later shock."""
        return self._on_bars(self._best.targets(self._truth), "target")

    def expected_returns(self, closes: ArrayLike | pd.DataFrame) -> Floats:
        """Work out the expected return after each close, from that bar and earlier ones.

        Args:
            closes: The closes from the first bar on. An edge that needs more takes `market.joined`.

        Returns:
            One simple return for each close.
        """
        bars = closes if isinstance(closes, pd.DataFrame) else pd.DataFrame({"close": closes})
        return self._read(bars).expected

    def best_policy(self, bars: pd.DataFrame) -> Floats:
        """Work out `best_targets` from bars alone. Pass this method to `goldenv.vectorized`.

        Args:
            bars: The bars from the first on, with their related series.

        Returns:
            -1, 0 or 1 for each bar.
        """
        return self._best.targets(self._read(bars))

    def score(self, targets: pd.Series) -> float:
        """The expected net return of a bar under some targets, which has little noise.

        Args:
            targets: Positions, whole or fractional, on some of the market's times.

        Returns:
            The mean of `target * expected return - cost * |change of target|`, starting flat.
        """
        expected = self._truth.expected[self._rows(targets)]
        positions = targets.to_numpy(float)
        traded = abs(np.diff(positions, prepend=0))
        return float(np.mean(positions * expected - self.cost_bps / 10_000 * traded))

    def share(self, targets: pd.Series) -> float:
        """How much of the possible profit some targets earn.

        Args:
            targets: As for `score`.

        Returns:
            Their score, over that of the best policy on the same bars.
        """
        best_targets = self._best.targets(self._truth)[self._rows(targets)]
        best = self.score(pd.Series(best_targets, targets.index))
        if best <= 0:
            raise DataError("the best policy earns nothing on these bars: use score, not share")
        return self.score(targets) / best

    @cached_property
    def _best(self) -> BestPolicy:
        return BestPolicy(self._rehearse(), self.cost_bps / 10_000)

    def _on_bars(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values[-len(self.market) :], self.market.index, name=name, copy=True)

    def _rows(self, targets: pd.Series) -> Array:
        """Where in the history each target falls."""
        if not isinstance(targets, pd.Series) or targets.empty:
            raise DataError("targets must be a Series on the market's times, with at least one")
        rows = np.asarray(self.market.whole.index.get_indexer(targets.index))
        if (rows < 0).any():
            raise DataError(f"{targets.index[rows < 0][0]} is not a bar of {self.market}")
        if targets.isna().any():
            raise DataError(f"the target at {targets.isna().idxmax()} is missing")
        return rows
