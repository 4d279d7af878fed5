"""Searching a learner's parameters with Optuna. Trials are scored on validation bars only."""

from collections.abc import Mapping

from goldenv.errors import import_extra
from goldenv.learners.learner import Range

ROUND = 4
"""Trials are proposed this many at a time, so the search is the same with any number of workers."""


class Search:
    """One fold's search. Its first trial is the learner as it stands."""

    def __init__(self, space: Mapping[str, Range], trials: int, seed: int) -> None:
        optuna = import_extra("optuna", "tune")
        level = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces every study
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=ROUND)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        optuna.logging.set_verbosity(level)
        self._space = {
            name: optuna.distributions.FloatDistribution(limits.low, limits.high, log=True)
            for name, limits in space.items()
        }
        self._trials = trials
        self._asked = 0

    def ask(self) -> list[dict[str, float]]:
        """The next round of parameters to try; none when the search is over."""
        numbers = range(self._asked, min(self._asked + ROUND, self._trials))
        self._open = [self._study.ask(self._space if number else {}) for number in numbers]
        self._asked += len(numbers)
        return [trial.params for trial in self._open]

    def tell(self, scores: list[float]) -> None:
        """Give the scores of the last round."""
        for trial, score in zip(self._open, scores, strict=True):
            self._study.tell(trial, score)

    @property
    def best(self) -> dict[str, float]:
        return dict(self._study.best_params)
