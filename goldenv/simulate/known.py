"""Markets whose best policy is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from goldenv.arrays import Floats
from goldenv.errors import check_choice
from goldenv.market.market import Market
from goldenv.simulate.paths import Bars, Volatility, from_returns
from goldenv.validation import NonNegative, Number, Whole, checked, validated

KINDS = {"trend": (0.95, 0.05, 15.0), "reversion": (0.70, -0.15, 10.0), "noise": (0.0, 0.0, 15.0)}
"""The `rho`, `k` and `cost_bps` of each market with a known best policy."""
POSITIONS = np.array([-1.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class KnownMarket:
    """A market whose best policy is known.

    Returns are `r[t+1] = m[t] + e[t+1]`, with `m[t+1] = rho * m[t] + k * e[t+1]` and normal `e`.
    """

    market: Market
    rho: float
    k: float
    cost_bps: float
    """The cost of trading one unit of position, as in `Costs(commission_bps=...)`."""
    volatility: float

    def expected_returns(self, closes: Any) -> Floats:
        """The true `m` after each close, which follows from past returns alone."""
        from scipy.signal import lfilter

        returns = np.append(0, np.diff(closes) / np.asarray(closes)[:-1])
        return np.asarray(lfilter([self.k], [1, self.k - self.rho], returns))

    def best_policy(self, bars: pd.DataFrame) -> Floats:
        """The best targets among -1, 0 and 1. Pass it to `goldenv.vectorized`."""
        grid, best = self._solution
        cells = np.searchsorted(
            (grid[1:] + grid[:-1]) / 2, self.expected_returns(bars["close"].to_numpy())
        )
        chosen, held = np.empty(len(bars), int), 1
        for row, cell in enumerate(cells.tolist()):
            chosen[row] = held = best[cell][held]
        return POSITIONS[chosen]

    def score(self, targets: pd.Series) -> float:
        """The expected net return of a bar under these targets, which has little noise."""
        bars = self.market.history
        expected = self.expected_returns(bars["close"])[bars.index.get_indexer(targets.index)]
        traded = abs(np.diff(targets, prepend=0))
        return float(np.mean(targets * expected - self.cost_bps / 10_000 * traded))

    @cached_property
    def _solution(self) -> tuple[Floats, list[list[int]]]:
        """A grid of `m` and, by value iteration, the best move for each cell and position."""
        step = abs(self.k) * self.volatility or 1e-12
        grid = np.linspace(-5, 5, 401) * step / np.sqrt(1 - self.rho**2)
        moves = np.exp(-0.5 * ((grid - self.rho * grid[:, None]) / step) ** 2)
        moves /= moves.sum(axis=1, keepdims=True)
        costs = self.cost_bps / 10_000 * abs(POSITIONS - POSITIONS[:, None])
        value = np.zeros((len(grid), 3))
        for _ in range(500):
            worth = (grid[:, None] * POSITIONS + moves @ value)[:, None, :] - costs
            value = worth.max(axis=2)
        return grid, worth.argmax(axis=2).tolist()


@checked
def known_market(
    kind: str = "trend",
    bars: Bars = 5000,
    seed: Whole = 0,
    *,
    rho: float | None = None,
    k: float | None = None,
    cost_bps: NonNegative | None = None,
    volatility: Volatility = 0.01,
) -> KnownMarket:
    """The `trend`, `reversion` or `noise` market, with any of its numbers replaced."""
    from scipy.signal import lfilter

    check_choice("kind", kind, KINDS)
    given = (rho, k, cost_bps)
    rho, k, cost_bps = (
        usual if own is None else own for own, usual in zip(given, KINDS[kind], strict=True)
    )
    validated("rho", rho, Annotated[Number, Field(ge=-0.999, le=0.999)])
    validated("k", k, Annotated[Number, Field(ge=round(rho - 1, 9), le=rho + 1)])
    shocks = volatility * np.random.default_rng(seed).normal(size=bars - 1)
    market = from_returns(shocks + lfilter([0, k], [1, -rho], shocks), f"{kind} market")
    return KnownMarket(market, rho, k, cost_bps, volatility)
