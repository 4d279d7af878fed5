"""Times of day and their zones, against answers worked by hand."""

import pandas as pd
import pytest

from goldenv import load_market
from goldenv.errors import DataError


def two_days(clock):
    times = [f"2024-01-08 {clock}", f"2024-01-10 {clock}"]
    return load_market(pd.DataFrame({"time": times, "close": [2028.1, 2024.4]}))


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        ("9:30", "2024-01-08 09:30"),
        ("093015", "2024-01-08 09:30:15"),
        ("09:30:15,25", "2024-01-08 09:30:15.25"),
        ("12:30 AM", "2024-01-08 00:30"),
        ("12:30\N{NARROW NO-BREAK SPACE}PM", "2024-01-08 12:30"),
        ("9 p.m.", "2024-01-08 21:00"),
        ("24:00", "2024-01-09"),
        ("23:59:60", "2024-01-09"),
        ("09:30Z", "2024-01-08 09:30"),
        ("09:30 EST", "2024-01-08 14:30"),
        ("09:30 GMT+2", "2024-01-08 07:30"),
        ("09:30:00.000 GMT-0500", "2024-01-08 14:30"),
        ("09:30+530", "2024-01-08 04:00"),
    ],
)
def test_a_time_of_day_is_read(clock, expected):
    assert two_days(clock).index[0] == pd.Timestamp(expected)


@pytest.mark.parametrize("clock", ["25:00", "09:60", "09:30:61", "09:30 IST"])
def test_an_impossible_or_ambiguous_one_is_refused(clock):
    with pytest.raises(DataError, match="time of day is not valid"):
        two_days(clock)
