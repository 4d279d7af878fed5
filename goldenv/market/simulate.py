"""Seeded, simulated markets. Each bar opens at the last close, on weekdays from 2000 on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.errors import SettingError, check_choice, check_count, check_number
from goldenv.market.market import Market

KINDS = {"trend": (0.95, 0.05, 15.0), "reversion": (0.70, -0.15, 10.0), "noise": (0.0, 0.0, 15.0)}
"""The `rho`, `k` and `cost_bps` of each market with a known best policy."""
POSITIONS = np.array([-1.0, 0.0, 1.0])


def random_walk(
    bars: int = 5000, seed: int = 0, *, volatility: float = 0.01, drift: float = 0.0
) -> Market:
    """Independent normal returns. `volatility` and `drift` are for one bar."""
    check_number("drift", drift, -0.1, 0.1)
    return from_returns(
        drift + volatility * _generator(bars, seed, volatility).normal(size=bars - 1), "random walk"
    )


def clustered(
    bars: int = 5000,
    seed: int = 0,
    *,
    volatility: float = 0.01,
    reaction: float = 0.06,
    persistence: float = 0.92,
    tail_degrees: float = 6.0,
) -> Market:
    """Volatility clustering and fat tails: GARCH(1,1) with Student's t shocks."""
    check_number("reaction", reaction, 0, 1)
    check_number("persistence", persistence, 0, 0.9999 - reaction)
    check_number("tail_degrees", tail_degrees, 2, above=True)
    draws = _generator(bars, seed, volatility).standard_t(tail_degrees, bars - 1)
    returns, variance = (draws * np.sqrt(1 - 2 / tail_degrees)).tolist(), 1.0
    for row, shock in enumerate(returns):
        returns[row] = shock * variance**0.5
        variance = 1 - reaction - persistence + (reaction * shock**2 + persistence) * variance
    return from_returns(volatility * np.array(returns), "clustered volatility")


def regimes(
    bars: int = 5000,
    seed: int = 0,
    *,
    drifts: tuple[float, ...] = (0.0005, -0.0005),
    volatilities: tuple[float, ...] = (0.007, 0.018),
    mean_length: float = 250,
) -> Market:
    """Regimes that take turns, each with its own drift and volatility, for random lengths."""
    check_number("mean_length", mean_length, 1)
    if len(drifts) != len(volatilities) or not drifts:
        raise SettingError("drifts and volatilities need one entry for each regime")
    generator = _generator(bars, seed, min(volatilities))
    regime = (generator.random(bars - 1) < 1 / mean_length).cumsum() % len(drifts)
    returns = generator.normal(np.array(drifts)[regime], np.array(volatilities)[regime])
    return from_returns(returns, "regimes")


def block_bootstrap(
    market: Market, bars: int | None = None, seed: int = 0, *, block: int = 20
) -> Market:
    """A market's own bars, reshuffled in runs of `block` so that their clustering survives."""
    bars = len(market) if bars is None else bars
    check_count("block", block)
    market.require(block + 1, f"block={block}")
    starts = _generator(bars, seed).integers(1, len(market) - block + 1, bars // block + 1)
    rows = np.append(0, (starts[:, None] + np.arange(block)).ravel()[: bars - 1])
    source, close = market.bars, market.close
    path = close[0] * np.cumprod(np.append(1, close[rows[1:]] / close[rows[1:] - 1]))
    drawn = source.iloc[rows].copy()
    for name in source.columns.difference(["volume"]):
        drawn[name] *= path / close[rows]
    gaps = np.resize(np.diff(market.times), bars - 1)
    drawn.index = pd.DatetimeIndex(
        np.append(source.index[:1], source.index[0].asm8 + gaps.cumsum()), name="time"
    )
    return Market.of(drawn, f"bootstrap of {market.name}")


def from_returns(returns: Floats, name: str = "simulated") -> Market:
    """A market with these simple returns, starting at 1,000."""
    close = 1000 * np.cumprod(np.append(1, 1 + np.maximum(returns, -0.9)))
    opens = np.append(close[0], close[:-1])
    days = np.busday_offset(np.datetime64("2000-01-03"), np.arange(len(close))).astype(
        "datetime64[us]"
    )
    bars = pd.DataFrame(
        {
            "open": opens,
            "high": np.maximum(opens, close),
            "low": np.minimum(opens, close),
            "close": close,
        },
        pd.DatetimeIndex(days, name="time"),
    )
    return Market.of(bars, name)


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


def known_market(
    kind: str = "trend",
    bars: int = 5000,
    seed: int = 0,
    *,
    rho: float | None = None,
    k: float | None = None,
    cost_bps: float | None = None,
    volatility: float = 0.01,
) -> KnownMarket:
    """The `trend`, `reversion` or `noise` market, with any of its numbers replaced."""
    from scipy.signal import lfilter

    check_choice("kind", kind, KINDS)
    given = (rho, k, cost_bps)
    rho, k, cost_bps = (
        usual if own is None else own for own, usual in zip(given, KINDS[kind], strict=True)
    )
    check_number("rho", rho, -0.999, 0.999)
    check_number("k", k, round(rho - 1, 9), rho + 1)
    check_number("cost_bps", cost_bps, 0)
    shocks = volatility * _generator(bars, seed, volatility).normal(size=bars - 1)
    market = from_returns(shocks + lfilter([0, k], [1, -rho], shocks), f"{kind} market")
    return KnownMarket(market, rho, k, cost_bps, volatility)


def _generator(bars: int, seed: int, volatility: float = 0.01) -> np.random.Generator:
    check_count("bars", bars, 2)
    check_count("seed", seed, 0)
    check_number("volatility", volatility, 0, 0.2, above=True)
    return np.random.default_rng(seed)
