"""An edge that a user gives as a function of the bars."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.arrays import Array, Floats
from goldenv.errors import LookAheadError, PolicyError
from goldenv.simulate.best import State
from goldenv.simulate.kinds import Conditions

EdgeFunction = Callable[[pd.DataFrame], ArrayLike]
CUTS = 30


@dataclass(frozen=True)
class OwnEdge:
    """Serves in place of a `Kind`."""

    function: EdgeFunction
    strength: float
    cost_bps: float = 3.0
    rho: float = 0.0
    k: float = 0.0

    def state(self, conditions: Conditions, noise: Floats) -> State:
        """The truth at each bar. The function sees the bars, and so has no use for the noise."""
        level = self._values(conditions.bars)
        expected = conditions.sizes * self.strength * level
        return State(expected, conditions.sizes, level, np.zeros(len(level), int))

    def check(self, bars: pd.DataFrame) -> None:
        """Refuse a function whose values change when later bars are cut off."""
        values = self._values(bars)
        if not np.array_equal(values, self._values(bars)):
            raise PolicyError("the edge function is not deterministic: fix its seed")
        # An edge that is rarely on would slip between evenly spaced cuts, so some fall on both
        # sides of a change.
        changes = _spread(np.flatnonzero(np.diff(values)))
        rows = np.concatenate([_spread(np.arange(len(bars))), changes, changes + 1])
        for row in np.unique(rows).tolist():
            differs = ~np.isclose(self._values(bars.iloc[: row + 1]), values[: row + 1])
            if differs.any():
                time = bars.index[differs.argmax()]
                raise LookAheadError(f"the edge at {time} depends on later bars")

    def _values(self, bars: pd.DataFrame) -> Floats:
        answer = self.function(bars.copy())
        try:
            values = np.asarray(answer, float)
        except (TypeError, ValueError):
            raise PolicyError(f"the edge function must give numbers, not {answer!r:.40}") from None
        if values.shape != (len(bars),) or np.isinf(values).any():
            raise PolicyError("the edge function must give one finite number for each bar")
        return np.asarray(np.nan_to_num(values))


def _spread(rows: Array) -> Array:
    """Some rows, evenly spaced. The first are left out, as a function may need a few bars."""
    later = rows[len(rows) // 10 :]
    return later[:: len(later) // CUTS + 1]
