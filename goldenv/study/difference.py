"""Testing whether two rows of a study differ."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from goldenv.arrays import Floats
from goldenv.study.statistics import LEVEL, ROUNDING, SharpeBootstrap


@dataclass(frozen=True)
class Difference:
    """How far one policy's Sharpe ratio is ahead of another's, as `Study.difference` gives it."""

    first: str
    """The name of the policy whose lead this is."""
    second: str
    """The name of the other."""
    lead: float
    """The first's Sharpe ratio less the second's."""
    interval: tuple[float, float]
    """Its 95% interval, allowing for both the bars and the seeds."""
    p_value: float
    """Two-sided, against there being no difference. It is not corrected for other comparisons."""

    def __str__(self) -> str:
        low, high = self.interval
        reading = "more than luck would give" if self.p_value < LEVEL else "which luck could give"
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return (
            f"{self.first} less {self.second}: {self.lead:+z.2f} in Sharpe ratio, {reading} "
            f"(95% interval {low:+z.2f} to {high:+z.2f}; {chance})."
        )


def paired_difference(
    bootstrap: SharpeBootstrap, first: str, second: str, seeds: dict[str, dict[int, float]]
) -> Difference:
    """Resample the bars for both at once, and add to each the doubt that its seeds leave."""
    lead = float(bootstrap.sharpe[first] - bootstrap.sharpe[second])
    draws = (bootstrap.draws[first] - bootstrap.draws[second]).to_numpy(copy=True)
    if first != second:
        generator = np.random.default_rng(0)
        # Drawn in the order of the names, so that swapping them only changes the sign.
        errors = {
            name: _seed_errors(seeds.get(name, {}).values(), len(draws), generator)
            for name in sorted((first, second))
        }
        draws += errors[first] - errors[second]
    low, high = np.quantile(draws, [LEVEL / 2, 1 - LEVEL / 2])
    smaller_tail = min((draws <= ROUNDING).sum(), (draws >= -ROUNDING).sum())
    p_value = min(1.0, 2 * (smaller_tail + 1) / (len(draws) + 1))
    return Difference(first, second, lead, (float(low), float(high)), float(p_value))


def _seed_errors(sharpes: Collection[float], count: int, generator: np.random.Generator) -> Floats:
    """Draws of how far the mean of these seeds is from that of all seeds, by Student's t."""
    if len(sharpes) < 2:
        return np.zeros(count)
    standard_error = np.std(list(sharpes), ddof=1) / len(sharpes) ** 0.5
    return np.asarray(standard_error * generator.standard_t(len(sharpes) - 1, count))
