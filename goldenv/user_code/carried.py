"""Finding what a policy brings with it that may have come from the bars it is scored on."""

import datetime
import itertools
import math
from collections.abc import Iterator
from numbers import Real

import numpy as np
import pandas as pd

from goldenv.baselines.forecaster import Forecaster
from goldenv.market.market import Market
from goldenv.user_code import memory, reachable

LONG_TABLE = 24
"""This many numbers or dates are a table, as one for each hour would be."""
FITTED_WEIGHTS = 5
"""So are this many different numbers with more digits than a person would type."""
_TYPED_DIGITS = 4
_MOST_READ = 1_000_000
_ARRAYS = (np.ndarray, pd.Series, pd.DataFrame, pd.Index)


def carried_by(policy: object) -> str | None:
    """The fitted model or the table that `policy` held before any run, in words; or None."""
    scattered: set[object] = set()  # a hand-made tree keeps one number in each of its nodes
    with memory.borrowed(policy):
        for found in reachable.walk(policy, lambda found: not _is_estimator(found.value)):
            if what := _describe(found):
                place = "" if found.name == "itself" else f" in {found.name}"
                return f"{what}{place}"
            if found.is_namespace and isinstance(found.value, dict):
                values = reachable.entries(found.value, found.keys).values()
                scattered.update(filter(_has_many_digits, values))
    return f"{len(scattered)} weights" if len(scattered) >= LONG_TABLE else None


def _describe(found: reachable.Found) -> str | None:
    value = found.value
    if isinstance(value, type) or found.keys is not None:
        return None
    if isinstance(value, Market):
        return "a market's bars"
    if _is_fitted(value):
        return f"a fitted {type(value).__name__}"
    if not found.is_namespace and _is_table(value):
        return f"a table of values ({type(value).__name__})"
    return None


def _is_estimator(value: object) -> bool:
    """Whether it follows scikit-learn's rules, by which its own arguments are only settings."""
    kind = type(value)
    is_pipeline = hasattr(kind, "named_steps")
    return hasattr(kind, "get_params") and not reachable.is_users(kind) and not is_pipeline


def _is_fitted(value: object) -> bool:
    kind = type(value)
    attributes = getattr(value, "__dict__", {})
    if isinstance(value, Forecaster):
        return attributes.get("_sample") is not None
    if hasattr(kind, "fit") or hasattr(kind, "partial_fit"):
        for question in ("__sklearn_is_fitted__", "is_fitted"):
            if not reachable.is_users(kind) and callable(ask := getattr(kind, question, None)):
                return bool(ask(value))
        return any(
            name.endswith("_") and not name.startswith("_") and learned is not None
            for name, learned in attributes.items()
        )
    parents = [parent for parent in kind.__mro__ if not reachable.is_users(parent)]
    if any(hasattr(parent, "named_parameters") for parent in parents):  # a torch network
        return any(True for _ in value.parameters())  # type: ignore[attr-defined]
    is_agent = any(hasattr(parent, "reference_market") for parent in parents)
    is_results = "_results" in attributes  # statsmodels wraps the object that predicts
    return is_agent or is_results or any(hasattr(parent, "predict") for parent in parents)


def _is_table(value: object) -> bool:
    items = list(itertools.islice(_scalars(value, set()), _MOST_READ))
    distinct = {item for item in items if item == item}
    is_mapping = isinstance(value, dict)
    if len(items) >= LONG_TABLE and (len(distinct) > 1 or is_mapping):  # else an empty buffer
        return True
    return sum(map(_has_many_digits, distinct)) >= FITTED_WEIGHTS


def _has_many_digits(item: object) -> bool:
    if not isinstance(item, float):
        return False
    return not math.isclose(float(f"{item:.{_TYPED_DIGITS}g}"), item, rel_tol=1e-6)


def _scalars(value: object, seen: set[int]) -> Iterator[object]:
    """The numbers and dates in an array, or in containers however nested."""
    if isinstance(value, Real | np.bool_ | datetime.date | np.datetime64):
        yield float(value) if isinstance(value, np.floating) else value
    elif isinstance(value, _ARRAYS):
        for item in np.asarray(value).ravel()[:_MOST_READ].tolist():
            yield from _scalars(item, seen)
    elif hasattr(type(value), "detach"):  # a tensor
        yield from value.flatten()[:_MOST_READ].tolist()  # type: ignore[attr-defined]
    elif isinstance(value, (dict, *reachable.SEQUENCES)) and id(value) not in seen:
        seen.add(id(value))
        for item in value.values() if isinstance(value, dict) else value:
            yield from _scalars(item, seen)
