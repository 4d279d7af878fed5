"""Recognising the fitted models of many libraries, without importing any of them.

A library's classes are known by the methods that they have. Those of the user's own classes are
never called, since that would run the user's code.
"""

import sys
from collections.abc import Iterator
from typing import Protocol, cast

from goldenv.baselines.forecaster import Forecaster
from goldenv.user_code.ownership import is_users

_FITTED_QUESTIONS = ("__sklearn_is_fitted__", "is_fitted")


class _Network(Protocol):
    """A torch module."""

    def parameters(self) -> Iterator[object]: ...


def is_estimator(value: object) -> bool:
    """Whether it follows scikit-learn's rules, by which its own arguments are only settings."""
    kind = type(value)
    is_pipeline = hasattr(kind, "named_steps")
    return hasattr(kind, "get_params") and not is_users(kind) and not is_pipeline


def is_fitted(value: object) -> bool:
    """Whether it is a model that has learned from some data."""
    kind = type(value)
    if isinstance(value, Forecaster):
        return vars(value).get("_sample") is not None
    if hasattr(kind, "fit") or hasattr(kind, "partial_fit"):
        return _has_been_fitted(value)
    if _inherits_from_library(kind, "named_parameters"):
        return any(True for _ in cast(_Network, value).parameters())
    is_agent = _inherits_from_library(kind, "reference_market")
    only_predicts = _inherits_from_library(kind, "predict")  # so it is what a fit returned
    return is_agent or only_predicts or _is_statsmodels_result(value)


def _has_been_fitted(model: object) -> bool:
    """Ask a library's model. Otherwise look for what scikit-learn's rules call `coef_` and such."""
    kind = type(model)
    if not is_users(kind):
        for question in _FITTED_QUESTIONS:
            ask = getattr(kind, question, None)
            if callable(ask):
                return bool(ask(model))
    attributes = getattr(model, "__dict__", {})
    learned = [name for name in attributes if name.endswith("_") and not name.startswith("_")]
    return any(attributes[name] is not None for name in learned)


def _inherits_from_library(kind: type, method: str) -> bool:
    return any(hasattr(parent, method) for parent in kind.__mro__ if not is_users(parent))


def _is_statsmodels_result(value: object) -> bool:
    """Its class has no `predict`, since it wraps the object that does."""
    wrappers = sys.modules.get("statsmodels.base.wrapper")
    return wrappers is not None and isinstance(value, wrappers.ResultsWrapper)
