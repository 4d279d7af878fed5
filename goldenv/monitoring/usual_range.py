"""The range that a statistic of rolling windows keeps to, judged from the reference's windows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import signal, special

from goldenv.arrays import Floats

TINY = 1e-300
"""Added to a divisor that is 0 for a constant series."""
FADED = 0.05
"""Autocorrelations count up to the first below this. Later ones are mostly noise."""
MIN_FREEDOM = 2.0
"""With fewer degrees of freedom, Student's t has tails so long that nothing would be outside."""
MIN_SPREAD = 0.7
"""Over the root of the window, about the least that the statistics vary for independent scores.
A series that hardly varied in the reference still gets that leeway."""


@dataclass(frozen=True)
class UsualRange:
    """What the reference's windows say about one statistic."""

    centre: float
    spread: float
    lowest: float
    highest: float
    freedom: float
    """The degrees of freedom: few, since overlapping windows say much the same."""

    @classmethod
    def of(cls, usual: Floats, window: int) -> Self:
        """The range of the values that a statistic took in windows of this length."""
        centre = usual.mean()
        deviations = usual - centre
        return cls(
            centre=centre,
            spread=max(deviations.std(), MIN_SPREAD / window**0.5),
            lowest=usual.min(),
            highest=usual.max(),
            freedom=_degrees_of_freedom(deviations),
        )

    def excess(self, seen: Floats, chance: float) -> Floats:
        """Each value's distance from the centre, where 1 is the limit passed with this chance."""
        quantile = -special.stdtrit(self.freedom, chance / 2)
        half_width = quantile * self.spread * (1 + 1 / self.freedom) ** 0.5
        # Nothing close to what the reference itself did is unusual.
        low = min(self.centre - half_width, self.lowest - self.spread)
        high = max(self.centre + half_width, self.highest + self.spread)
        above = (seen - self.centre) / (high - self.centre)
        below = (self.centre - seen) / (self.centre - low)
        return np.asarray(np.maximum(above, below))


def _degrees_of_freedom(deviations: Floats) -> float:
    """The number of independent values that would pin down the variance as well, less one."""
    count = len(deviations)
    covariances = signal.fftconvolve(deviations, deviations[::-1])[count - 1 :]
    correlations = covariances / (deviations @ deviations + TINY)
    first_faded = np.argmax(correlations < FADED) or count
    lasting = correlations[:first_faded]
    redundancy = max(1.0, 2 * lasting @ lasting - 1)
    return float(max(MIN_FREEDOM, count / redundancy - 1))
