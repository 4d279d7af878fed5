"""Made-up next bars, and the places at which to try them on a function."""

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats

PRICES = ("open", "high", "low", "close")
_MOVES = np.array([0, 0.0005, 0.004, 0.015, 0.04, 0.12, 0.4, 0.4])
"""Sizes of a log move: none, a few ticks, an ordinary day, and so on up to a crash."""
_AMOUNT_SCALE = 12
"""Volumes and spreads move this much further than prices."""


def made_up(previous: Floats, columns: pd.Index, generator: np.random.Generator) -> Floats:
    """A valid bar to follow each row of `previous`.

    The gap, the body, each wick and each other column get their own size and direction, so one
    bar varies them all separately.
    """
    sizes = _MOVES[generator.integers(len(_MOVES), size=previous.shape)]
    moves = sizes * generator.uniform(0.6, 1.4, previous.shape)
    moves[generator.random(previous.shape) < 0.5] *= -1
    place = {name: number for number, name in enumerate(columns)}
    amounts = [place[name] for name in ("volume", "spread") if name in place]
    moves[:, amounts] *= _AMOUNT_SCALE
    bars = previous * np.exp(moves)
    if "volume" in place:
        bars[:, place["volume"]] = np.ceil(bars[:, place["volume"]])
    opens = previous[:, place["close"]]
    if "open" in place:
        opens = opens * np.exp(moves[:, place["open"]] * (generator.random(len(bars)) < 0.6))
        bars[:, place["open"]] = opens
    close = opens * np.exp(moves[:, place["close"]])
    bars[:, place["close"]] = close
    if "high" in place:
        bars[:, place["high"]] = np.maximum(opens, close) * np.exp(abs(moves[:, place["high"]]))
    if "low" in place:
        bars[:, place["low"]] = np.minimum(opens, close) / np.exp(abs(moves[:, place["low"]]))
    return np.asarray(bars)


def before_events(bars: pd.DataFrame) -> list[int]:
    """The rows just before the data's own extremes, in each direction."""
    columns = {name: bars[name].to_numpy() for name in bars}
    close = columns["close"]
    measures = [np.diff(bars.index.to_numpy()).astype(float)]
    with np.errstate(all="ignore"):
        for name, values in columns.items():
            measures.append(values[1:] / (close if name in PRICES else values)[:-1])
            if name not in PRICES:
                measures.append(values[1:])
        for one, other in (("close", "open"), ("high", "low")):
            if one in columns and other in columns:
                measures.append((columns[one] / columns[other])[1:])
    rows = []
    for measure in measures:
        if not np.isnan(measure).all():
            rows += [int(np.nanargmax(measure)), int(np.nanargmin(measure))]
    return list(dict.fromkeys(rows))


def in_each_state(values: Floats, generator: np.random.Generator) -> list[int]:
    """Rows at which the answer is negative, zero or positive, changes, or is about to."""
    signs = np.sign(np.nan_to_num(values)).sum(axis=1).clip(-1, 1).astype(int) + 1
    filled = np.nan_to_num(values)
    changed = np.append(False, (filled[1:] != filled[:-1]).any(axis=1))
    states = (4 * signs + 2 * changed + np.roll(changed, -1))[:-1]
    return [
        int(row)
        for state in np.flatnonzero(np.bincount(states))
        for row in generator.choice(np.flatnonzero(states == state), 3)
    ]


def round_the_calendar(times: Array, generator: np.random.Generator) -> list[int]:
    """A row on each weekday and in each hour, and rows on either side of a period's end."""
    hours = times.astype("datetime64[h]").astype(np.int64)
    days = hours // 24
    rows = []
    for labels in (days[:-1] % 7, hours[:-1] % 24):
        for label in np.flatnonzero(np.bincount(labels)):
            rows.append(int(generator.choice(np.flatnonzero(labels == label))))
    day_ends = np.flatnonzero(np.diff(days))
    for unit in ("D", "M", "Y"):
        periods = [times[day_ends + side].astype(f"datetime64[{unit}]") for side in (0, 1)]
        ends = day_ends[periods[0] != periods[1]]
        if len(ends):
            rows += (generator.choice(ends, 6) + np.array([0, 0, 0, 0, 1, 1])).tolist()
    return rows
