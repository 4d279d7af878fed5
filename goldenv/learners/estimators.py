"""Copying, seeding and inspecting estimators, by scikit-learn's rules but without importing it."""

import copy
from collections.abc import Iterator
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd

from goldenv.backtesting.policy import Caveat, caveat_of_carried
from goldenv.errors import SettingError
from goldenv.user_code.blame import name_of
from goldenv.user_code.fitted_models import is_fitted
from goldenv.user_code.ownership import is_users

_SEEDS = 2**32
_TABLES = (np.ndarray, list, tuple, dict)


class Estimator(Protocol):
    """Anything with scikit-learn's `fit` and `predict`."""

    def fit(self, table: pd.DataFrame, labels: Any, /) -> object: ...

    def predict(self, table: pd.DataFrame, /) -> Any: ...


def check_estimator(estimator: object) -> None:
    """Refuse what cannot be fitted afresh."""
    name = name_of(estimator)
    if isinstance(estimator, type):
        raise SettingError(f"supervised needs an estimator, not its class: pass {name}()")
    if not all(callable(getattr(estimator, method, None)) for method in ("fit", "predict")):
        raise SettingError(
            f"supervised needs an estimator with fit and predict, such as Ridge(), not a {name}"
        )
    if not _can_be_cloned(estimator) and is_fitted(estimator):
        raise SettingError(f"this {name} is fitted already, and has no clone: pass a new one")


def unfitted(estimator: Any) -> Estimator:
    """A copy that has the estimator's settings, and nothing that it has learned."""
    clone = estimator.__sklearn_clone__() if _can_be_cloned(estimator) else copy.deepcopy(estimator)
    return cast(Estimator, clone)


def seeded(estimator: Estimator, seed: int) -> Estimator:
    """An unfitted copy, in which each `random_state` that was unset is `seed`."""
    clone = unfitted(estimator)
    for part in unseeded_parts(clone):
        part.random_state = seed % _SEEDS
    return clone


def unseeded_parts(estimator: Estimator) -> list[Any]:
    """Those with no `random_state` set, among the estimator, its steps and its splitters."""
    parts = [part for part in _parts(estimator) if not _is_frozen(part)]
    return [part for part in parts if getattr(part, "__dict__", {}).get("random_state", 0) is None]


def is_classifier(estimator: Any) -> bool:
    """Whether it predicts classes, and not amounts."""
    if hasattr(estimator, "predict_proba"):
        return True
    try:
        kind = estimator.__sklearn_tags__().estimator_type
    except AttributeError:  # it, or the last step of a pipeline, is no scikit-learn estimator
        kind = getattr(estimator, "_estimator_type", None)
    return bool(kind == "classifier")


def caveat_of_estimator(estimator: Estimator) -> Caveat | None:
    """The caveat on an unfitted estimator that carries a fitted model or a table, if it does."""
    caveats = [caveat_of_carried(kept, f"its {name_of(kept)}") for kept in _kept(estimator)]
    return max(filter(None, caveats), key=lambda caveat: caveat.maybe_in_sample, default=None)


def _kept(estimator: Estimator) -> Iterator[object]:
    """The code and the objects that a clone still holds."""
    for part in _parts(estimator):
        if _is_frozen(part):
            yield part
        elif not _can_be_cloned(part):
            if not isinstance(part, np.ndarray):  # a library's are settings, such as `alphas`
                yield part
        elif is_users(type(part)):
            yield type(part)
            yield from (value for value in vars(part).values() if isinstance(value, _TABLES))
        elif arguments := getattr(part, "kw_args", None):  # for a FunctionTransformer's function
            yield arguments


def _parts(value: Any) -> Iterator[Any]:
    """An estimator and all of its arguments, however nested."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
    elif not isinstance(value, str | int | float | None):
        yield value
        if _can_be_cloned(value) and not _is_frozen(value):
            yield from _parts(value.get_params(deep=False))


def _can_be_cloned(value: object) -> bool:
    return hasattr(type(value), "__sklearn_clone__") and hasattr(type(value), "get_params")


def _is_frozen(value: Any) -> bool:
    """Whether it is its own clone, and so keeps its fit, as a `FrozenEstimator` does."""
    return _can_be_cloned(value) and value.__sklearn_clone__() is value
