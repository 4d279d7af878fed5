"""A fit is reused only if its description is the same, so different things must differ."""

import datetime
import operator
from collections import deque
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from goldenv.user_code.describing import description_of


@dataclass(slots=True)
class Config:
    size: int


KINDS = [
    lambda which: (np.mean, np.median)[which],
    lambda which: (np.sin, np.cos)[which],
    lambda which: (operator.gt, operator.lt)[which],
    lambda which: datetime.date(2020, 1, 1 + which),
    lambda which: pd.Timedelta(days=which),
    lambda which: slice(which),
    lambda which: deque([which]),
    lambda which: np.random.default_rng(which),
    lambda which: Config(which),
    lambda which: pd.DataFrame([[1, 2]], columns=[["a", "b"], ["b", "a"]][which]),
    lambda which: dict.fromkeys(["ab", "ba"][which]),
    lambda which: [max, min, (max, min)[which]],
    lambda which: lambda: which,
]


@pytest.mark.parametrize("make", KINDS)
def test_values_are_told_apart(make):
    assert description_of(make(0)) == description_of(make(0)) != description_of(make(1))


def test_a_module_that_is_imported_inside_a_function_counts(tmp_path, monkeypatch):
    def fit():
        import late_helper

        return late_helper.SIZE

    monkeypatch.syspath_prepend(tmp_path)
    descriptions = set()
    for size in (1, 2):
        (tmp_path / "late_helper.py").write_text(f"SIZE = {size}")
        descriptions.add(description_of(fit))
    assert len(descriptions) == 2
