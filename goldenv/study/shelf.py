"""Where a study keeps finished tasks, each under a name that says what it depends on."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from goldenv.arrays import Floats
from goldenv.files import safe_name, write_atomically
from goldenv.learners.learner import Fold, Learner
from goldenv.market.market import Market
from goldenv.study import identity

FOLDER = "agents"
CODE_LENGTH = 12


class Shelf:
    """A fit is named by its learner and its own bars, so later bars and rivals leave it valid."""

    def __init__(
        self, folder: Path | None, market: Market, folds: Sequence[Fold], ids: Mapping[str, str]
    ) -> None:
        """`ids` has each learner's, by name. With no `folder`, nothing is kept."""
        self._folder = folder
        self._market = market
        self._folds = folds
        self._ids = ids
        self._pasts: dict[int, Market] = {}
        self._fit_ids: dict[tuple[str, int | None], str] = {}

    def past(self, fold: int) -> Market:
        """The bars that a fold trains on."""
        if fold not in self._pasts:
            rows = self._folds[fold]
            self._pasts[fold] = self._market.span(rows.train_start, rows.train_end)
        return self._pasts[fold]

    def path(
        self, learner: Learner, fold: int, seed: int, tuned: Mapping[str, float]
    ) -> Path | None:
        """Where one fit belongs, with no suffix."""
        return self._path(learner, fold, f"fold{fold + 1}-seed{seed}", tuned)

    def answer(self, learner: Learner, survey: int) -> Floats | None:
        """What one of a chooser's surveys gave before, if anything."""
        path = self._answer_path(learner, survey)
        try:
            return None if path is None else np.asarray(np.load(f"{path}.npy"))
        except (OSError, ValueError, EOFError):  # missing or damaged
            return None

    def keep_answer(self, learner: Learner, survey: int, answer: Floats) -> None:
        if path := self._answer_path(learner, survey):
            file = io.BytesIO()
            np.save(file, answer)
            write_atomically(f"{path}.npy", file.getvalue())

    def _answer_path(self, learner: Learner, survey: int) -> Path | None:
        return self._path(learner, None, f"part{survey + 1}", self._folds)

    def _path(self, learner: Learner, fold: int | None, label: str, details: object) -> Path | None:
        if self._folder is None:
            return None
        key = learner.name, fold
        if key not in self._fit_ids:
            bars = self._market if fold is None else self.past(fold)
            self._fit_ids[key] = identity.fit_id(self._ids[learner.name], learner.settings, bars)
        code = identity.digest([self._fit_ids[key], details])[:CODE_LENGTH]
        return self._folder / FOLDER / f"{safe_name(learner.name)}-{label}-{code}"
