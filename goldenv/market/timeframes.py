"""Sizes of bars as users spell them, and the larger bar that each time falls in.

pandas reads the durations. This adds what `pandas.Timedelta` lacks: months, weeks of the calendar,
and MetaTrader's names, such as M15.
"""

import datetime as dt
import re

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.errors import SettingError

_METATRADER = {"m": "min", "h": "h", "d": "d", "w": "w", "mn": "mo"}
_MONTHS = dict.fromkeys(("mo", "month", "months", "me"), 1)
_MONTHS |= dict.fromkeys(("q", "quarter", "quarters"), 3)
_MONTHS |= dict.fromkeys(("y", "year", "years"), 12)
_FOR_PANDAS = {"d": "D"} | dict.fromkeys(("w", "wk", "week", "weeks"), "W")
_PART = r"(?P<number>\d{1,6}(?:\.\d+)?) ?(?P<unit>[a-z]+) ?"
_LONGEST_MONTHS = 1200


def bucket_bounds(times: Array, timeframe: str) -> tuple[Array, Array]:
    """The start and end of the larger bar that each time falls in. Weeks start on Monday."""
    size = _size(timeframe)
    unit, _ = np.datetime_data(size.dtype)
    shift = np.timedelta64(3 if unit == "W" else 0, "D")  # NumPy's weeks start on Thursday
    count = size.astype(np.int64)
    in_units = f"datetime64[{unit}]"
    ticks = (times + shift).astype(in_units).astype(np.int64)
    start = (ticks // count * count).astype(in_units)
    end = start + size
    return start.astype(times.dtype) - shift, end.astype(times.dtype) - shift


def _size(timeframe: object) -> np.timedelta64:
    """A whole number of months, weeks or microseconds."""
    if isinstance(timeframe, dt.timedelta):
        size = _whole_microseconds(pd.Timedelta(timeframe))
    else:
        size = _parse(_plain(str(timeframe).strip()))
    if size is None:
        raise SettingError(f"timeframe must be like 15min, 4h, 1d, 1w or 1mo, not {timeframe!r}")
    return size


def _plain(text: str) -> str:
    """The same size in lower case, with its number first."""
    if metatrader := re.fullmatch(r"(?P<unit>mn|[mhdw])(?P<number>\d+)", text.lower()):
        return metatrader["number"] + _METATRADER[metatrader["unit"]]
    if text[:1].isalpha():
        text = "1" + text
    if text in ("1M", "1MN", "1MS"):
        return "1mo"
    if re.search(r"[\d ]MS?(?![A-Za-z])", text):
        raise SettingError(
            f"the capital M of the timeframe {text!r} may or may not mean months: "
            "write mo for months, min for minutes or ms for milliseconds"
        )
    return text.lower()


def _parse(text: str) -> np.timedelta64 | None:
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    parts = [(number, _FOR_PANDAS.get(unit, unit)) for number, unit in re.findall(_PART, text)]
    number, unit = parts[0]
    if len(parts) == 1 and number.isdigit():
        if unit in _MONTHS:
            months = int(number) * _MONTHS[unit]
            return np.timedelta64(months, "M") if 0 < months <= _LONGEST_MONTHS else None
        if unit == "W" and int(number):
            return np.timedelta64(int(number), "W")
    spelled = "".join(number + unit for number, unit in parts)
    try:
        return _whole_microseconds(pd.Timedelta(spelled))
    except (ValueError, OverflowError):
        return None


def _whole_microseconds(duration: pd.Timedelta) -> np.timedelta64 | None:
    if duration <= pd.Timedelta(0) or duration.nanoseconds:
        return None
    return np.timedelta64(duration.to_pytimedelta())
