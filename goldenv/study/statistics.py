"""Comparing Sharpe ratios that were earned on the same bars."""

import math
import warnings
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from arch.bootstrap import MCS, StationaryBootstrap
from scipy import stats

from goldenv.arrays import Floats

REPLICATIONS = 2000
MOST_CHUNKS = 4000
"""A longer record is summed into this many runs of bars, which are resampled in their place."""
LEVEL = 0.05
POWER = 0.8
"""How often a lead must pass the test to be called detectable."""
ROUNDING = 1e-9


class LeadTest(NamedTuple):
    """A test of a lead over every rival, with the interval that says the same as its p-value."""

    p_value: float
    low: float
    high: float

    @property
    def passed(self) -> bool:
        return self.p_value < LEVEL

    def and_also(self, other: "LeadTest") -> "LeadTest":
        """The test that passes only if both do."""
        return LeadTest(
            p_value=max(self.p_value, other.p_value),
            low=min(self.low, other.low),
            high=max(self.high, other.high),
        )


class SharpeBootstrap:
    """A paired stationary bootstrap: every policy is resampled on the same bars."""

    def __init__(
        self,
        excess: dict[str, Floats],
        bars_per_year: float,
        seed: int = 0,
        draws: int | None = None,
    ) -> None:
        self.names = list(excess)
        self.bars = len(excess[self.names[0]])
        self._seed = seed
        self._bars_per_year = bars_per_year
        starts = np.arange(0, self.bars, math.ceil(self.bars / MOST_CHUNKS))
        sums = [np.add.reduceat(returns, starts) for returns in excess.values()]
        squares = [np.add.reduceat(returns**2, starts) for returns in excess.values()]
        moments = np.column_stack((*sums, *squares, np.diff(starts, append=self.bars)))
        self._sums = moments[:, : len(excess)]
        self._block = max(1, round(len(starts) ** (1 / 3)))
        resampler = StationaryBootstrap(self._block, np.arange(len(starts)), seed=seed)
        draws = draws or draws_for(len(excess))
        totals = resampler.apply(lambda rows: np.bincount(rows, None, len(starts)) @ moments, draws)
        ratios = _ratios(np.vstack((moments.sum(axis=0), totals))) * bars_per_year**0.5
        self.sharpe = pd.Series(ratios[0], self.names)
        self.draws = pd.DataFrame(ratios[1:], columns=self.names)

    def of(self, excess: dict[str, Floats]) -> "SharpeBootstrap":
        """The same resampling of other returns on the same bars."""
        return SharpeBootstrap(excess, self._bars_per_year, self._seed, len(self.draws))

    def interval(self, name: str, less: str | None = None) -> tuple[float, float]:
        """The 95% interval of a Sharpe ratio, or of its lead over another."""
        draws = self.draws[name] - (0 if less is None else self.draws[less])
        low, high = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
        return float(low), float(high)

    def p_value(self, name: str, rivals: list[str]) -> float:
        """The evidence against "some rival is at least as good": the weakest one-sided test."""
        doubting = (self._lead_draws(name, rivals) <= ROUNDING).sum(axis=0).max()
        return float((doubting + 1) / (len(self.draws) + 1))

    def test_lead(self, name: str, rivals: list[str], factor: float = 1.0) -> LeadTest:
        """`p_value` times a correction's `factor`, and the leads that it cannot reject."""
        ordered = np.sort(self._lead_draws(name, rivals), axis=0)
        allowed = max(0, math.ceil(LEVEL / factor * (len(ordered) + 1)) - 2)
        best = int(self.sharpe[rivals].argmax())
        return LeadTest(
            p_value=min(1.0, factor * self.p_value(name, rivals)),
            low=float(ordered[allowed].min()),
            high=float(ordered[-1 - allowed, best]),
        )

    def detectable_lead(self, rivals: list[str], factor: float = 1.0) -> float:
        """The true lead over the best rival that would pass `test_lead` with probability `POWER`.

        A candidate's own resamples cannot say: a copy of a rival has no error in its lead, and no
        way to lead either. So this imagines an edge whose luck is independent of the rivals'.
        """
        rival_errors = (self.draws - self.sharpe)[rivals].to_numpy()
        standard_error = (self._bars_per_year / self.bars) ** 0.5
        edge_errors = np.random.default_rng(self._seed).normal(0, standard_error, len(self.draws))
        lead_errors = edge_errors[:, None] - rival_errors
        margins = NormalDist().inv_cdf(1 - LEVEL / factor) * lead_errors.std(axis=0)
        # In each resample, the true Sharpe ratio that would just clear every rival's margin.
        needed = (self.sharpe[rivals].to_numpy() + margins - lead_errors).max(axis=1)
        return float(np.quantile(needed, POWER) - self.sharpe[rivals].max())

    def _lead_draws(self, name: str, rivals: list[str]) -> Floats:
        """The resampled leads over each rival, then the same reflected about the true leads.

        The two agree when draws are symmetric. A lead that rests on a few bars is skewed, and
        one of them would flatter it.
        """
        leads = self.sharpe[name] - self.sharpe[rivals].to_numpy()
        draws = self.draws[[name]].to_numpy() - self.draws[rivals].to_numpy()
        return np.hstack((draws, 2 * leads - draws))

    def confidence_set(self) -> list[str]:
        """The policies that cannot be told from the best, at 90% confidence."""
        spread = self._sums.std(axis=0)
        losses = -self._sums / np.where(spread > 1e-12, spread, np.inf)  # so leverage cannot win
        # The procedure cannot take identical columns. Adding 0.0 makes -0.0 equal 0.0 as bytes.
        rounded = losses.round(7) + 0.0
        _, first, twin = np.unique(rounded, axis=1, return_index=True, return_inverse=True)
        kept = [0]
        if len(first) > 1:
            with warnings.catch_warnings(action="ignore"):
                confidence = MCS(losses[:, first], 0.1, 500, self._block, seed=self._seed)
                confidence.compute()
            kept = confidence.included
        return [name for name, group in zip(self.names, twin, strict=True) if group in kept]


def draws_for(policies: int) -> int:
    """Enough resamples that the least p-value survives the correction for so many."""
    return max(REPLICATIONS, 100 * policies)


def _ratios(totals: Floats) -> Floats:
    """Sharpe ratios from sums of returns, sums of their squares, and counts."""
    count = totals[:, -1:]
    mean, square = np.hsplit(totals[:, :-1] / count, 2)
    spread = np.sqrt(np.maximum(square - mean**2, 0) * count / np.maximum(count - 1, 1))
    return np.asarray(mean / np.where(spread > 1e-12, spread, np.inf))


def holm_factors(p_values: dict[str, float], others: int = 0) -> dict[str, float]:
    """What Holm's correction multiplies each p-value by. `others` were tried and failed."""
    ranked = sorted(p_values, key=p_values.__getitem__)
    factors = {}
    corrected = 0.0
    for rank, name in enumerate(ranked):
        corrected = max(corrected, p_values[name] * (len(ranked) + others - rank))
        factors[name] = corrected / p_values[name]
    return factors


def luck_threshold(trials: int, variance: float) -> float:
    """The best Sharpe ratio expected of `trials` with no skill and this variance among them."""
    if trials < 2:
        return 0.0
    quantile, gamma = NormalDist().inv_cdf, np.euler_gamma
    return float(
        variance**0.5
        * ((1 - gamma) * quantile(1 - 1 / trials) + gamma * quantile(1 - 1 / (trials * np.e)))
    )


def deflated_sharpe(
    sharpe: float, bars: int, skew: float, kurtosis: float, threshold: float
) -> float:
    """Bailey and López de Prado's probability that a Sharpe ratio, for one bar, exceeds luck."""
    variance = max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12) / (bars - 1)
    return NormalDist().cdf((sharpe - threshold) / variance**0.5)


def shape(returns: Floats) -> tuple[float, float]:
    """Skew and kurtosis; a normal distribution's if the returns never vary."""
    if returns.std() < 1e-12:
        return 0.0, 3.0
    return float(stats.skew(returns)), float(stats.kurtosis(returns, fisher=False))


def seed_summary(sharpes: list[float]) -> dict[str, float]:
    """The median, and the mean of the middle half."""
    middle = stats.trim_mean(np.repeat(sharpes, 4), 0.25)  # in fours, so a quarter is whole
    return {"median": float(np.median(sharpes)), "interquartile_mean": float(middle)}
