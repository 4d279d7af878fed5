"""Time zones as users name them, and the times of such a clock in UTC."""

import datetime as dt
import re
import zoneinfo
from dataclasses import dataclass

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.errors import SettingError
from goldenv.market.reading import vendors

FURTHEST_BEHIND = np.timedelta64(12, "h")
FURTHEST_AHEAD = np.timedelta64(14, "h")
"""Every clock lies between these distances from UTC."""
_SHIFTED = re.compile(r"(?P<place>.*?) *(?P<offset>[-+] *\d\d?(?::?[0-5]\d)?)", re.DOTALL)
_OFFSET = re.compile(r"(?P<sign>[-+]) *(?P<hours>\d\d?):?(?P<minutes>\d\d)?")


@dataclass(frozen=True)
class Zone:
    """A clock that keeps a fixed distance from a place's own, through its changes too."""

    name: str
    place: dt.tzinfo
    shift: np.timedelta64

    def ahead(self, utc: Array) -> Array:
        """How far this clock is ahead of UTC at each of these UTC times."""
        local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(self.place).tz_localize(None)
        return np.asarray(local.to_numpy() + self.shift - utc)

    def readings(self, times: Array) -> tuple[Array, Array]:
        """The earlier and the later UTC time that each time of this clock could be.

        They differ in the hour that the clock repeats. Both are the end of the hour that it skips.
        """
        local = pd.DatetimeIndex(times - self.shift)

        def in_utc(summer_time: bool) -> Array:
            ambiguous = np.full(len(local), summer_time)
            placed = local.tz_localize(self.place, ambiguous=ambiguous, nonexistent="shift_forward")
            return np.asarray(placed.tz_convert(None).to_numpy())

        summer = in_utc(summer_time=True)
        winter = in_utc(summer_time=False)
        return np.minimum(summer, winter), np.maximum(summer, winter)

    def to_utc(self, times: Array) -> Array:
        """A file's times in UTC; NaT in a repeated hour that the file goes through only once."""
        earlier, later = self.readings(times)
        repeated = np.flatnonzero(earlier < later)
        dated = times[~np.isnat(times)]
        if len(repeated) and dated[0] > dated[-1]:
            repeated = repeated[::-1]  # the file is newest first
        years = times[repeated].astype("datetime64[Y]")
        utc = earlier.copy()
        for year in np.unique(years):
            rows = repeated[years == year]
            second = rows[_second_pass(times[rows])]
            utc[second] = later[second]
            if not len(second):
                utc[rows] = np.datetime64("NaT", "us")
        return utc


@dataclass(frozen=True)
class Clock:
    """What is known about the clock of a source's times."""

    utc: bool = False
    """The times are taken as UTC."""
    known: bool = False
    """A zone bears that out. Unix times alone do not: MetaTrader's count the broker's clock."""
    date_zone: Zone | None = None
    """Where the days begin and end, if the times are plain dates and the user has said."""


def parse_zone(value: object, setting: str) -> Zone:
    """The zone that an IANA name, an offset from UTC, or a name with an offset stands for."""
    name = str(value).strip()
    text = vendors.CLOCKS.get(name.lower(), name).replace("\N{MINUS SIGN}", "-")
    if place := _place(text):  # whole names come first: Etc/GMT+5 is five hours behind
        return Zone(name, place, np.timedelta64(0, "m"))
    parts = _SHIFTED.fullmatch(text)
    if parts and (place := _place(parts["place"] or "UTC")):
        zone = Zone(name, place, parse_offset(parts["offset"]))
        seasons = np.array(["2020-01-01", "2020-07-01"], "datetime64[us]")
        ahead = zone.ahead(seasons)
        if ahead.min() >= -FURTHEST_BEHIND and ahead.max() <= FURTHEST_AHEAD:
            return zone
    raise SettingError(
        f"{setting} must be a name such as Europe/Athens, an offset from UTC-12 to UTC+14, or "
        f"metatrader (America/New_York+7), not {value!r}"
    )


def parse_offset(text: str) -> np.timedelta64:
    """The duration of `+2`, `-0500` or `+5:30`; NaT for other text."""
    parts = _OFFSET.fullmatch(text)
    if parts is None:
        return np.timedelta64("NaT", "m")
    size = pd.Timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
    return np.timedelta64(-size if parts["sign"] == "-" else size, "m")


def _place(name: str) -> dt.tzinfo | None:
    if name.upper() in ("UTC", "GMT"):
        return dt.UTC
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _second_pass(times: Array) -> Array:
    """Which of a repeated hour's rows come after the clock was put back."""
    went_back = np.append(False, times[1:] < times[:-1])
    if went_back.any():
        return np.asarray(np.maximum.accumulate(went_back))
    return np.append(False, times[1:] == times[:-1])  # hourly bars, or rows sorted by this clock
