"""Fitting learners: one task for each learner, fold, seed and tuning trial."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple

from goldenv.backtesting.policy import Policy
from goldenv.learners.learner import Fitted, Fitter
from goldenv.learners.relay import Relay
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.study.identity import task_code
from goldenv.study.plan import Plan
from goldenv.study.tuning import Search
from goldenv.study.workers import Workers


class Task(NamedTuple):
    """One call of a learner's `fit`."""

    learner: Fitter[Any]
    fold: int
    seed: int
    tuned: dict[str, float]


@dataclass(frozen=True)
class Fits(Generic[Fitted]):
    """All that one learner fitted in a study."""

    learner: Fitter[Fitted]
    by_fold: list[dict[int, Fitted]]
    """In each fold, each seed's policy."""
    tuned: list[dict[str, float]]
    """In each fold, what tuning chose; empty without tuning."""
    fold_ends: list[int]

    @functools.cached_property
    def combined(self) -> list[Fitted]:
        """In each fold, the seeds acting together."""
        return [self.learner.combine(list(seeds.values())) for seeds in self.by_fold]

    def policy(self, seed: int | None = None) -> Policy:
        """The policy over all the folds: one seed's, or else that of all together."""
        if seed is None:
            return Relay(self.combined, self.fold_ends)
        return Relay([seeds[seed] for seeds in self.by_fold], self.fold_ends)


class WalkForward:
    """Fits each learner afresh on the bars before each fold, and keeps finished tasks."""

    def __init__(
        self, market: Market, plan: Plan, workers: Workers, folder: Path | None, training_id: str
    ) -> None:
        self._plan = plan
        self._workers = workers
        self._folder = folder
        self._training_id = training_id
        folds = plan.split(len(market))
        self._spans = [market.span(fold.train_start, fold.train_end) for fold in folds]
        self._fold_ends = plan.fold_ends(len(market))

    def fit(self, learners: Sequence[Fitter[Fitted]]) -> list[Fits[Fitted]]:
        """Tune, then fit every seed."""
        plan = self._plan
        folds = range(plan.folds)
        seeds = range(plan.seed, plan.seed + plan.seeds)
        cells = [Task(learner, fold, plan.seed, {}) for learner in learners for fold in folds]
        tunable = [cell for cell in cells if plan.tune and cell.learner.search_space()]
        count = len(cells) * plan.seeds + len(tunable) * plan.tune
        with progress("Training agents", count) as advance:
            tuned = iter(self._tune(tunable, advance) if tunable else ())
            cells = [next(tuned) if cell in tunable else cell for cell in cells]
            tasks = [cell._replace(seed=seed) for cell in cells for seed in seeds]
            finished = iter(self._finish(tasks, advance))
        return [
            Fits(
                learner=learner,
                by_fold=[{seed: next(finished) for seed in seeds} for _ in folds],
                tuned=[cell.tuned for cell in cells if cell.learner is learner and plan.tune],
                fold_ends=self._fold_ends,
            )
            for learner in learners
        ]

    def _tune(self, cells: list[Task], advance: Callable[[], None]) -> list[Task]:
        """The same tasks, each with the parameters that did best on its own validation bars."""
        plan = self._plan
        searches = [Search(cell.learner.search_space(), plan.tune, plan.seed) for cell in cells]
        while any(rounds := [search.ask() for search in searches]):
            tasks = [
                cell._replace(tuned=trial)
                for cell, trials in zip(cells, rounds, strict=True)
                for trial in trials
            ]
            finished = iter(self._finish(tasks, advance))
            for cell, search, trials in zip(cells, searches, rounds, strict=True):
                search.tell([cell.learner.validation_score(next(finished)) for _ in trials])
        pairs = zip(cells, searches, strict=True)
        return [cell._replace(tuned=search.best) for cell, search in pairs]

    def _finish(self, tasks: list[Task], advance: Callable[[], None]) -> list[Any]:
        """Each task's policy, from the folder if it is there."""
        policies = [self._stored(task) for task in tasks]
        waiting = [index for index, policy in enumerate(policies) if policy is None]
        for _ in range(len(tasks) - len(waiting)):
            advance()
        for place, policy in self._workers([self._call(tasks[index]) for index in waiting]):
            task = tasks[waiting[place]]
            policies[waiting[place]] = policy
            if self._folder:
                task.learner.save(policy, self._path(self._folder, task))
            advance()
        return [task.learner.adopt(policy) for task, policy in zip(tasks, policies, strict=True)]

    def _call(self, task: Task) -> Callable[[], Policy]:
        span = copy.copy(self._spans[task.fold])  # so that no task sees what another has cached
        return functools.partial(task.learner.fit, span, task.seed, task.tuned)

    def _stored(self, task: Task) -> Policy | None:
        return task.learner.load(self._path(self._folder, task)) if self._folder else None

    def _path(self, folder: Path, task: Task) -> Path:
        code = task_code(self._training_id, task.tuned)
        return folder / "agents" / f"{task.learner.name}-fold{task.fold + 1}-seed{task.seed}-{code}"
