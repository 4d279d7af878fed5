"""Training a study's agents: one job for each algorithm, fold, seed and tuning trial."""

import contextlib
import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from goldenv import agents
from goldenv.agents import Agent
from goldenv.agents.recipes import recipe_for
from goldenv.agents.training import settings_for
from goldenv.errors import AgentError
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.study.identity import digest
from goldenv.study.plan import Plan
from goldenv.study.tuning import Search
from goldenv.study.workers import Runner
from goldenv.user_code import memory


class Job(NamedTuple):
    algo: Any
    fold: int
    seed: int
    tuned: dict[str, Any]


@dataclass(frozen=True)
class _Work:
    """A job that another process gets with an unused reward, whatever runs here meanwhile."""

    here: Callable[[], Agent]
    elsewhere: Callable[[], Agent]

    def __call__(self) -> Agent:
        return self.here()

    def __reduce__(self) -> tuple[object, ...]:
        return functools.partial, (self.elsewhere,)


@dataclass
class Trainer:
    market: Market
    plan: Plan
    options: dict[str, Any]
    run: Runner
    folder: Path | None
    """Where finished jobs are kept, if anywhere."""
    identity: str

    def __post_init__(self) -> None:
        self._spans = [
            self.market.span(f.first, f.trained) for f in self.plan.split(len(self.market))
        ]
        self.tuned: dict[str, list[dict[str, Any]]] = {}
        """The settings that tuning chose, for each algorithm and fold."""

    def train(self) -> dict[str, list[list[Agent]]]:
        """For each algorithm, each fold's agent for each seed."""
        plan = self.plan
        cells = [(algo, fold) for algo in plan.algos for fold in range(plan.folds)]
        with progress("Training agents", len(cells) * (plan.seeds + plan.tune)) as advance:
            best = self._tune(cells, advance) if plan.tune else [{}] * len(cells)
            seeds = range(plan.seed, plan.seed + plan.seeds)
            jobs = [
                Job(*cell, seed, tuned)
                for cell, tuned in zip(cells, best, strict=True)
                for seed in seeds
            ]
            finished = iter(self._finish(jobs, advance))
        names = [recipe_for(algo)[0] for algo in plan.algos]
        if plan.tune:
            self.tuned = {
                name: best[i * plan.folds : (i + 1) * plan.folds] for i, name in enumerate(names)
            }
        return {
            name: [[next(finished) for _ in seeds] for _ in range(plan.folds)] for name in names
        }

    def _tune(
        self, cells: list[tuple[Any, int]], advance: Callable[[], None]
    ) -> list[dict[str, Any]]:
        searches = [
            Search(self.plan.tune, self.plan.seed, self.plan.hyperparameters) for _ in cells
        ]
        while any(rounds := [search.ask() for search in searches]):
            jobs = [
                Job(*cell, self.plan.seed, t)
                for cell, trials in zip(cells, rounds, strict=True)
                for t in trials
            ]
            finished = iter(self._finish(jobs, advance))
            for search, trials in zip(searches, rounds, strict=True):
                search.tell([next(finished).members[0].validation_sharpe for _ in trials])
        return [search.best for search in searches]

    def _finish(self, jobs: list[Job], advance: Callable[[], None]) -> list[Agent]:
        done = {index: agent for index, job in enumerate(jobs) if (agent := self._stored(job))}
        for _ in done:
            advance()
        waiting = [index for index in range(len(jobs)) if index not in done]
        for number, agent in self.run([self._work(jobs[index]) for index in waiting]):
            done[waiting[number]] = agent
            if path := self._path(jobs[waiting[number]]):
                agent.save(path)
            advance()
        # The study's own feature objects find their columns already computed.
        return [
            replace(done[i], settings=settings_for(job.algo, self.options))
            for i, job in enumerate(jobs)
        ]

    def _work(self, job: Job) -> Callable[[], Agent]:
        train = functools.partial(
            agents.train,
            copy.copy(self._spans[job.fold]),  # one job fills its cache while another's is pickled
            job.algo,
            job.seed,
            hyperparameters=self.plan.hyperparameters | job.tuned,
            progress=False,
            allow_jumps=True,  # the study has looked at all of its bars
            **self.plan.training_options,
            **self.options,
        )
        if not callable(reward := self.options.get("reward")):
            return train
        with memory.stand_in(reward) as unused:
            return _Work(train, functools.partial(train, reward=unused))

    def _path(self, job: Job) -> Path | None:
        name = f"{recipe_for(job.algo)[0]}-fold{job.fold + 1}-seed{job.seed}"
        return (
            self.folder
            and self.folder / "agents" / f"{name}-{digest([self.identity, job.tuned])[:8]}.agent"
        )

    def _stored(self, job: Job) -> Agent | None:
        path, network = self._path(job), self.plan.hyperparameters.get("policy_kwargs", {})
        custom = {feature.name: feature.source for feature in self.options["features"]}
        custom |= {value.__name__: value for value in network.values() if isinstance(value, type)}
        with contextlib.suppress(AgentError):  # missing or damaged, so it is trained again
            return agents.load(path, custom) if path else None
        return None
