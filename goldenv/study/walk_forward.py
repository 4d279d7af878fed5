"""Fitting learners: one task for each learner, fold, seed and tuning trial."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from goldenv.backtesting.policy import Policy
from goldenv.learners.average import Average
from goldenv.learners.learner import Chooser, Fitted, Fitter, Fold, Summary
from goldenv.learners.relay import Relay
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.study.plan import Plan, fold_ends
from goldenv.study.shelf import Shelf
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

    @property
    def seeds(self) -> list[int]:
        return list(self.by_fold[0])

    @functools.cached_property
    def combined(self) -> list[Any]:
        """In each fold, the seeds acting together."""
        folds = [list(seeds.values()) for seeds in self.by_fold]
        if len(self.seeds) == 1:
            return [seeds[0] for seeds in folds]
        return [self.learner.combine(seeds) or Average(seeds) for seeds in folds]

    def policy(self, seed: int | None = None) -> Policy:
        """The policy over all the folds: one seed's, or else that of all together."""
        if seed is None:
            return Relay(self.combined, self.fold_ends)
        return Relay([seeds[seed] for seeds in self.by_fold], self.fold_ends)


class WalkForward:
    """Fits each learner afresh on the bars before each fold, unless the shelf has that fit."""

    def __init__(
        self, market: Market, folds: Sequence[Fold], plan: Plan, workers: Workers, shelf: Shelf
    ) -> None:
        self._market = market
        self._folds = folds
        self._plan = plan
        self._workers = workers
        self._shelf = shelf

    def fit(self, learners: Sequence[Fitter[Any]]) -> list[Fits[Any]]:
        """Tune, then fit every seed."""
        plan = self._plan
        folds = range(len(self._folds))
        cells = [Task(learner, fold, plan.seed, {}) for learner in learners for fold in folds]
        tunable = [cell for cell in cells if plan.tune and cell.learner.search_space()]
        count = sum(len(self._seeds(cell.learner)) for cell in cells) + len(tunable) * plan.tune
        with progress("Training", count) as advance:
            tuned = iter(self._tune(tunable, advance))
            cells = [next(tuned) if cell in tunable else cell for cell in cells]
            tasks = [
                cell._replace(seed=seed) for cell in cells for seed in self._seeds(cell.learner)
            ]
            finished = iter(self._finish(tasks, advance))
        return [
            Fits(
                learner=learner,
                by_fold=[{seed: next(finished) for seed in self._seeds(learner)} for _ in folds],
                tuned=[cell.tuned for cell in cells if cell.learner is learner and plan.tune],
                fold_ends=fold_ends(self._folds),
            )
            for learner in learners
        ]

    def choose(self, chooser: Chooser[Summary]) -> tuple[Policy, Summary]:
        """Score all of a chooser's policies, and join each fold's choice into one."""
        surveys = chooser.surveys(self._market, self._folds)
        answers: list[Any] = [self._shelf.answer(chooser, index) for index in range(len(surveys))]
        waiting = [index for index, answer in enumerate(answers) if answer is None]
        with progress(f"Sweeping {chooser.name}", len(waiting)) as advance:
            for place, answer in self._workers([surveys[index] for index in waiting]):
                answers[waiting[place]] = answer
                self._shelf.keep_answer(chooser, waiting[place], answer)
                advance()
        policies, summary = chooser.choose(self._market, self._folds, answers)
        return Relay(policies, fold_ends(self._folds)), summary

    def _seeds(self, learner: Fitter[Any]) -> range:
        first = self._plan.seed
        return range(first, first + (self._plan.seeds if learner.seeded else 1))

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
        """Each task's policy, from the shelf if it is there."""
        paths = [self._shelf.path(*task) for task in tasks]
        policies = [
            path and task.learner.load(path) for task, path in zip(tasks, paths, strict=True)
        ]
        waiting = [index for index, policy in enumerate(policies) if policy is None]
        for _ in range(len(tasks) - len(waiting)):
            advance()
        for place, policy in self._workers([self._call(tasks[index]) for index in waiting]):
            index = waiting[place]
            policies[index] = policy
            if path := paths[index]:
                tasks[index].learner.save(policy, path)
            advance()
        return [task.learner.adopt(policy) for task, policy in zip(tasks, policies, strict=True)]

    def _call(self, task: Task) -> Callable[[], Policy]:
        past = copy.copy(self._shelf.past(task.fold))  # so that no task sees another's cache
        return functools.partial(task.learner.fit, past, task.seed, task.tuned)
