"""Which slot of a season a value falls in: by the calendar if it is dated, else by counting."""

from dataclasses import dataclass, replace

import numpy as np

from goldenv.arrays import Array
from goldenv.baselines.sample import Sample

# In seconds. The month and the year are Gregorian averages.
QUARTER_HOUR = 900
HOUR = 3_600
DAY = 86_400
WEEK = 604_800
MONTH = 2_629_746
YEAR = 31_556_952
WEEKEND = (2, 3)
"""Saturday and Sunday, as days into a week that starts on Thursday, as 1970 did."""
REGULAR = 0.25
"""A slot is expected if it is filled more often than this."""
HOLIDAYS = 0.05
"""The share of open slots by which a stated length may be off: 252 or 261 weekdays to a year."""


@dataclass(frozen=True)
class Season:
    """A cycle of `size` slots, some of which, like Saturdays, may never hold a value."""

    size: int
    following: Array
    """The slot expected after each slot."""
    gap: int = 0
    """Seconds from one slot to the next; 0 when the values have no dates."""
    yearly: bool = False
    opened: Array | None = None
    """If closed times do not count: how many slots of the week are open, up to each one."""

    @classmethod
    def of(cls, sample: Sample, length: int | None) -> "Season":
        """The season in which `length` values pass. None picks the shortest calendar cycle."""
        if sample.times is None or len(sample.times) < 2:
            return cls.counted(length or 1)
        gaps = np.sort(np.diff(_seconds(sample.times)))
        median = gaps[(len(gaps) - 1) // 2]
        gap = max(1, int(median))
        if gap >= 28 * DAY:
            gap = round(gap / MONTH) * MONTH
        season = cls._on_calendar(sample.times, gap, length)
        counts = np.bincount(season.slots_at(sample.times), minlength=season.size)
        regular = np.flatnonzero(counts > REGULAR * counts.max())
        after = np.searchsorted(regular, np.arange(season.size), "right") % len(regular)
        return replace(season, following=regular[after])

    @classmethod
    def counted(cls, size: int, gap: int = 0, yearly: bool = False) -> "Season":
        """A season in which every slot is filled in turn."""
        following = (np.arange(size) + 1) % size
        return cls(size, following, gap=gap, yearly=yearly)

    @classmethod
    def _on_calendar(cls, times: Array, gap: int, length: int | None) -> "Season":
        if length is None:
            spans = (QUARTER_HOUR, HOUR, DAY, WEEK)
            cycle = next((span for span in spans if span >= 4 * gap), YEAR)
            size = max(1, round(cycle / gap))
            return cls.counted(size, gap, yearly=cycle == YEAR and gap < MONTH)
        season = cls.counted(length, gap)
        open_share = 1.0
        for cycle in (DAY, WEEK):
            if cycle > gap and cycle % gap == 0:
                whole = cls.counted(cycle // gap, gap)
                opened = whole._is_open(times).cumsum()
                open_slots = opened[-1]
                if length == whole.size or open_slots <= length <= (1 + HOLIDAYS) * open_slots:
                    return whole
                season = replace(season, opened=opened)
                open_share = open_slots / whole.size
        per_year = open_share * YEAR / gap
        holidays = HOLIDAYS * per_year if open_share < 1 else 0
        if gap < MONTH and per_year - (1 + holidays) <= length <= per_year + 1:
            return cls.counted(length, gap, yearly=True)
        return season

    def _is_open(self, times: Array) -> Array:
        """Which slots are not known to be closed. One miss shows that only in an empty weekend."""
        ticks = self._ticks(times)
        slots = np.arange(self.size)
        chances = (ticks[-1] - slots) // self.size - (ticks[0] - 1 - slots) // self.size
        filled = np.bincount(ticks % self.size, minlength=self.size)
        weekend = np.isin(slots * self.gap // DAY, WEEKEND)
        weekend &= filled[weekend].sum() < REGULAR * chances[weekend].sum()
        unknown = (chances + weekend < 2) | (filled == filled.max())
        return np.asarray((filled > REGULAR * chances) | unknown)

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
            previous = self.following[previous]
            slots[row] = previous
        return slots

    def slots_at(self, times: Array) -> Array:
        if self.yearly:
            into_year = _seconds(times) - _seconds(times.astype("datetime64[Y]"))
            return np.asarray(into_year * self.size // (366 * DAY))
        if self.gap >= MONTH:
            months = times.astype("datetime64[M]").astype(np.int64)
            return np.asarray(months // (self.gap // MONTH) % self.size)
        ticks = self._ticks(times)
        if self.opened is not None:
            weeks, into_week = np.divmod(ticks, len(self.opened))
            ticks = weeks * self.opened[-1] + self.opened[into_week]
        return np.asarray(ticks % self.size)

    def _ticks(self, times: Array) -> Array:
        """The number of gaps from the start of 1970 to each time."""
        # A daily bar stamped on the evening before belongs to the next day, whatever the hour.
        evening = DAY // 4 if self.gap >= DAY else 0
        return np.asarray((_seconds(times) + evening) // self.gap)


def _seconds(times: Array) -> Array:
    return times.astype("datetime64[s]").astype(np.int64)
