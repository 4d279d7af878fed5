"""Searching agent settings with Optuna. Trials are scored on validation bars only."""

from typing import Any

from goldenv.errors import import_extra

ROUND = 4
"""Trials are proposed this many at a time, so the search is the same with any number of workers."""
SPACE = {"learning_rate": (5e-4, 3e-2), "weight_decay": (1e-4, 1e-1), "gamma": (0.5, 0.99)}


class Search:
    """One fold's search. Its first trial is the recipe as it stands."""

    def __init__(self, trials: int, seed: int, fixed: dict[str, Any]) -> None:
        optuna = import_extra("optuna", "tune")
        level = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it announces every study
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=ROUND)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        optuna.logging.set_verbosity(level)
        self._space = {
            name: optuna.distributions.FloatDistribution(*limits, log=True)
            for name, limits in SPACE.items()
            if name not in fixed
        }
        self._trials, self._asked = trials, 0

    def ask(self) -> list[dict[str, Any]]:
        """The next round of settings to try; none when the search is over."""
        numbers = range(self._asked, min(self._asked + ROUND, self._trials))
        self._open = [self._study.ask(self._space if number else {}) for number in numbers]
        self._asked += len(numbers)
        return [trial.params for trial in self._open]

    def tell(self, scores: list[float]) -> None:
        for trial, score in zip(self._open, scores, strict=True):
            self._study.tell(trial, score)

    @property
    def best(self) -> dict[str, Any]:
        return dict(self._study.best_params)
