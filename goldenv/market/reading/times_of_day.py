"""Times of day as people write them, with or without a zone.

pandas reads the times. A pattern first takes off what it refuses or misreads: it knows no `EST`,
`P.M.` or `24:00`, and takes `GMT+2` to be two hours behind UTC.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from goldenv.arrays import Array
from goldenv.market.reading import vendors
from goldenv.market.reading.zones import parse_offset

_CLOCK = (
    r"^(?:(?P<hour>\d{1,2})"
    r"(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?)?"
    r"\s*(?:(?P<half>[AP])\.?\s?M\.?)?"
    r"\s*(?P<zone>[A-Z]*\s*(?:[-+]\d{1,2}:?(?:\d\d)?)?)$"
)
_HALF_DAY = np.timedelta64(12, "h")
_UNKNOWN = np.timedelta64("NaT", "us")


class TimesOfDay(NamedTuple):
    since_midnight: Array
    """NaT where the text is not a time of day."""
    ahead: Array
    """How far each one's zone is ahead of UTC; NaT where it has none."""


def looks_like_clock(cell: str) -> bool:
    return bool(re.match(r"\d{1,2}:\d\d", cell) and re.match(_CLOCK, cell.upper()))


def parse_times_of_day(spellings: pa.Array) -> TimesOfDay:
    """Read text such as `9:30`, `093000`, `9:30 p.m.` or `09:30:00.250 GMT+2`."""
    tidy = pc.utf8_normalize(spellings, "NFKC")  # a no-break space becomes a plain one
    tidy = pc.utf8_upper(pc.utf8_trim_whitespace(tidy))
    parts = pc.extract_regex(tidy, _CLOCK)
    since_midnight = _since_midnight(parts)

    zones = pc.dictionary_encode(pc.struct_field(parts, "zone").fill_null(""))
    names = zones.dictionary.to_pylist()
    codes = np.asarray(zones.indices)
    ahead = np.array([_ahead_of_utc(name) for name in names], "timedelta64[us]")[codes]
    zoned = np.array([name != "" for name in names], bool)[codes]
    since_midnight[zoned & np.isnat(ahead)] = _UNKNOWN
    ahead[np.isnat(since_midnight)] = _UNKNOWN
    return TimesOfDay(since_midnight, ahead)


def _since_midnight(parts: pa.StructArray) -> Array:
    hour = pc.utf8_lpad(pc.struct_field(parts, "hour"), 2, "0")
    minute = pc.utf8_lpad(pc.struct_field(parts, "minute"), 2, "0")
    second = pc.utf8_lpad(pc.struct_field(parts, "second"), 2, "0")
    fraction = pc.utf8_rpad(pc.struct_field(parts, "fraction"), 1, "0")
    ends_day = _equals(hour, "24")
    leap_second = _equals(second, "60")
    hour = pc.if_else(ends_day, "00", hour)
    second = pc.if_else(leap_second, "59", second)

    pieces = ("1970-01-01T", hour, ":", minute, ":", second, ".", fraction)
    iso = pc.binary_join_element_wise(*pieces, "").to_pandas()
    times = pd.to_datetime(iso, format="ISO8601", errors="coerce", cache=False)
    elapsed = times.dt.round("us").to_numpy("datetime64[us]") - np.datetime64("1970-01-01")
    elapsed[ends_day] += np.timedelta64(1, "D")

    half = pc.struct_field(parts, "half")
    afternoon = _equals(half, "P")
    elapsed[_equals(half, "A") | afternoon] %= _HALF_DAY
    elapsed[afternoon] += _HALF_DAY
    elapsed[leap_second] += np.timedelta64(1, "s")
    return np.asarray(elapsed)


def _equals(cells: pa.Array, text: str) -> Array:
    return np.asarray(pc.equal(cells, text).fill_null(False))


def _ahead_of_utc(zone: str) -> np.timedelta64:
    """The offset that `EST`, `+05:30` or `GMT+2` stands for; NaT for an unknown name or none."""
    name = re.sub("[^A-Z]", "", zone)
    if not zone or (name and name not in vendors.ZONES):
        return _UNKNOWN
    ahead = np.timedelta64(round(60 * vendors.ZONES.get(name, 0)), "m")
    offset = zone.removeprefix(name).strip()
    return ahead + parse_offset(offset) if offset else ahead
