"""Fitting a regressor or a classifier, and reading expected labels from it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.errors import LookAheadError, PolicyError
from goldenv.learners.estimators import Estimator, is_classifier, seeded
from goldenv.learners.labels import Labels
from goldenv.market import clock
from goldenv.user_code.blame import failure, name_of

HELD_OUT = 0.25
"""The share of rows that show what a classifier's plain predictions are worth."""
ROUNDING = 1e-4
"""How far a batch's size may move a float32 model's answers, as a share of the largest."""


@dataclass(frozen=True)
class Estimate:
    """A fitted estimator, with the expected label when it answers 0 and when it answers 1."""

    estimator: Estimator
    at_zero: float = 0.0
    at_one: float = 1.0

    def expected(self, table: pd.DataFrame) -> Floats:
        """The expected label of each row."""
        answers = _answers(self.estimator, table)
        _check_rows_stand_alone(self.estimator, table, answers)
        return self.at_zero + answers * (self.at_one - self.at_zero)


def fit_estimate(blank: Estimator, seed: int, table: pd.DataFrame, labels: Labels) -> Estimate:
    """Fit a copy of `blank`: a regressor to the labels, or a classifier to their signs."""
    if not is_classifier(blank):
        return Estimate(_fitted(blank, seed, table, labels.values))
    rose = (labels.values > 0).astype(int)
    if hasattr(blank, "predict_proba"):
        worth = _means_by_class(labels.values, rose)
    else:
        worth = _worth_of_predictions(blank, seed, table, labels)
    return Estimate(_fitted(blank, seed, table, rose), *worth)


def _worth_of_predictions(
    blank: Estimator, seed: int, table: pd.DataFrame, labels: Labels
) -> tuple[float, float]:
    """What followed each predicted class, on rows that a trial fit did not see.

    Taking a plain "up" as certain would make every prediction seem worth any cost.
    """
    first_held = int(len(table) * (1 - HELD_OUT))
    known = max(first_held - labels.reach, first_held // 2)
    trial = _fitted(blank, seed, table.iloc[:known], (labels.values[:known] > 0).astype(int))
    predicted = _answers(trial, table.iloc[first_held:])
    outcomes = labels.values[first_held:]
    after_down, after_up = _means_by_class(outcomes, predicted)
    if after_up < after_down:  # it showed no skill, which is no reason to bet against it
        return float(outcomes.mean()), float(outcomes.mean())
    return after_down, after_up


def _means_by_class(values: Floats, classes: Floats) -> tuple[float, float]:
    def mean_of(wanted: int) -> float:
        members = values[classes == wanted]
        return float(members.mean() if len(members) else values.mean())

    return mean_of(0), mean_of(1)


def _fitted(blank: Estimator, seed: int, table: pd.DataFrame, outcomes: Floats) -> Estimator:
    with _blaming(blank, "fit"):
        estimator = seeded(blank, seed)
        estimator.fit(table.copy(deep=False), outcomes.copy())
    return estimator


def _answers(estimator: Any, table: pd.DataFrame) -> Floats:
    """For each row, the chance of a rise if the estimator gives one, or else its prediction."""
    table = table.copy(deep=False)  # so that the estimator's edits stay its own
    with _blaming(estimator, "predict"):
        if hasattr(estimator, "predict_proba"):
            chances = np.asarray(estimator.predict_proba(table), float)
            answers = chances @ (np.asarray(getattr(estimator, "classes_", (0, 1))) == 1)
        else:
            answers = np.asarray(estimator.predict(table), float)
    what = f"estimator {name_of(estimator)}"
    if answers.shape not in ((len(table),), (len(table), 1)):
        raise PolicyError(f"{what} predicted a shape of {answers.shape} for {len(table):,} rows")
    answers = answers.ravel()
    if not np.isfinite(answers).all():
        row = np.isfinite(answers).argmin()
        raise PolicyError(f"{what} predicted {answers[row]} at {clock.show(table.index[row])}")
    return np.asarray(answers)


def _check_rows_stand_alone(estimator: Estimator, table: pd.DataFrame, answers: Floats) -> None:
    """A batch holds later bars, which a step that ranks, scales or shifts its rows would read."""
    shuffled = np.random.default_rng(0).permutation(len(table))
    for rows in filter(len, np.split(shuffled, [len(table) // 3])):
        again = _answers(estimator, table.iloc[rows])
        differs = abs(again - answers[rows]) > ROUNDING * abs(answers).max()
        if differs.any():
            raise LookAheadError(
                f"estimator {name_of(estimator)} changed its prediction for "
                f"{clock.show(table.index[rows[differs].min()])} when given other rows with it: "
                "each must depend on its own row alone, with no chance (window= shows earlier bars)"
            )


@contextlib.contextmanager
def _blaming(estimator: object, method: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        problem = failure(f"the {method} of estimator {name_of(estimator)}", error)
        raise PolicyError(" ".join(str(problem).split())) from error
