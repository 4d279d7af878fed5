"""Trading on forecasts that look several bars ahead, from whatever side is already held."""

from typing import NamedTuple

import numpy as np

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.baselines.targets import PATIENCE


class Gains(NamedTuple):
    """At each bar, what each side is expected to earn over the horizon, less its holding charge."""

    long: Floats
    short: Floats


def patience_for(horizon: int) -> int:
    """How long forecasts may be too small to matter. None is given up before its horizon."""
    return max(PATIENCE, horizon)


def follow_gains(gains: Gains, costs: Floats, horizon: int, first: int, held: int) -> Floats:
    """Choose sides by the rule of `follow_forecasts`, which this equals at a horizon of 1.

    Args:
        gains: For the bars to decide, and for the `patience_for` bars before them.
        costs: The cost of a fill at each of those bars.
        horizon: The bars that each gain covers.
        first: The first row to decide.
        held: The side that is held before it.

    Returns:
        -1, 0 or 1 for each row from `first`.
    """
    better = np.where(gains.long >= gains.short, 1, -1)
    entries = np.where(np.maximum(gains.long, gains.short) > costs, better, 0)
    ends_long = _ends(gains.long, entries == 1, costs, horizon)
    ends_short = _ends(gains.short, entries == -1, costs, horizon)
    sides = []
    steps = (flags[first:].tolist() for flags in (entries, ends_long, ends_short))
    for entry, long_is_over, short_is_over in zip(*steps, strict=True):
        if entry:
            held = entry
        elif long_is_over if held > 0 else short_is_over:
            held = 0
        sides.append(held)
    return np.array(sides, float)


def _ends(gains: Floats, confirmed: Array, costs: Floats, horizon: int) -> Array:
    """Where one side is contradicted, or has long gone without support."""
    patience = patience_for(horizon)
    window = np.ones(patience)
    overdue = trailing.weighted_sum(confirmed.astype(float), window) < 0.5
    # Successive forecasts overlap, so each counts for one bar of its horizon.
    lately = trailing.weighted_sum(gains, window) / horizon
    return np.asarray((gains < -costs) | (overdue & (lately <= costs)))
