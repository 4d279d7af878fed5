"""Which slot of a season a value falls in: by the calendar if it is dated, else by counting."""

from dataclasses import dataclass, replace

import numpy as np

from goldenv.baselines.forecaster import Sample
from goldenv.compiled import Array

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
MONTH, YEAR = 2_629_746, 31_556_952  # Gregorian averages


@dataclass(frozen=True)
class Season:
    """A cycle of `size` slots, some of which, like Saturdays, may never hold a value."""

    size: int
    following: Array
    """The slot expected after each slot."""
    gap: int = 0
    """Seconds from one slot to the next; 0 when the values have no dates."""
    yearly: bool = False

    @classmethod
    def of(cls, sample: Sample, length: int | None) -> "Season":
        """The season in which `length` values pass. None picks the shortest calendar cycle."""
        if sample.times is None or len(sample.times) < 2:
            return cls.counted(length or 1)
        seconds = _seconds(sample.times)
        gap = max(1, int(np.sort(np.diff(seconds))[(len(seconds) - 2) // 2]))
        if gap >= 28 * DAY:
            gap = round(gap / MONTH) * MONTH
        season = cls._on_calendar(sample.times, gap, length)
        counts = np.bincount(season.slots_at(sample.times), minlength=season.size)
        regular = np.flatnonzero(counts > counts.max() / 4)
        after = np.searchsorted(regular, np.arange(season.size), "right") % len(regular)
        return replace(season, following=regular[after])

    @classmethod
    def counted(cls, size: int, gap: int = 0, yearly: bool = False) -> "Season":
        return cls(size, (np.arange(size) + 1) % size, gap, yearly)

    @classmethod
    def _on_calendar(cls, times: Array, gap: int, length: int | None) -> "Season":
        if length is None:
            cycle = next((span for span in (900, HOUR, DAY, WEEK) if span >= 4 * gap), YEAR)
            return cls.counted(max(1, round(cycle / gap)), gap, cycle == YEAR and gap < MONTH)
        open_share = 1.0
        for cycle in (DAY, WEEK):
            if cycle > gap and cycle % gap == 0:
                whole = cls.counted(cycle // gap, gap)
                counts = np.bincount(whole.slots_at(times))
                used = int((counts > counts.max() / 4).sum())
                if used <= length <= whole.size or 0.8 * whole.size <= length <= whole.size:
                    return whole
                if length % used == 0 and (cycle == WEEK or length < 5 * used):
                    return cls.counted(whole.size * length // used, gap)
                open_share = used / whole.size
        size = max(1, round(length / open_share))
        if gap < MONTH and abs(size * gap / YEAR - 1) < 0.05:
            return cls.counted(length, gap, yearly=True)
        return cls.counted(size, gap)

    def slots(self, sample: Sample, previous: int) -> Array:
        """The slot of each value. Undated values take the expected slots after `previous`."""
        if self.size == 1:
            return np.zeros(len(sample.values), np.int64)
        if self.gap and sample.times is not None:
            return self.slots_at(sample.times)
        if not self.gap:
            return (previous + np.arange(1, len(sample.values) + 1)) % self.size
        slots = np.empty(len(sample.values), np.int64)
        for row in range(len(slots)):
            slots[row] = previous = self.following[previous]
        return slots

    def slots_at(self, times: Array) -> Array:
        if self.yearly:
            into_year = _seconds(times) - _seconds(times.astype("datetime64[Y]"))
            return np.asarray(into_year * self.size // (366 * DAY))
        if self.gap >= MONTH:
            months = times.astype("datetime64[M]").astype(np.int64)
            return np.asarray(months // (self.gap // MONTH) % self.size)
        # A daily bar stamped on the evening before belongs to the next day, whatever the hour.
        evening = DAY // 4 if self.gap >= DAY else 0
        return np.asarray((_seconds(times) + evening) // self.gap % self.size)


def _seconds(times: Array) -> Array:
    return times.astype("datetime64[s]").astype(np.int64)
