"""A study from start to finish: checking it, fitting, judging, and noting it in its book."""

import os
import platform
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from goldenv import __version__
from goldenv.arrays import Floats
from goldenv.backtesting.result import Backtest
from goldenv.comparing import migration
from goldenv.comparing.book import Book
from goldenv.comparing.study import Study
from goldenv.features.selection import feature_matrix
from goldenv.learners.learner import Fitter, Fold
from goldenv.market import quality
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.study import identity
from goldenv.study.accuracy import one_step_accuracy
from goldenv.study.evidence import Evidence
from goldenv.study.lineup import Lineup
from goldenv.study.outcomes import Outcomes
from goldenv.study.plan import Plan, fold_ends
from goldenv.study.shelf import Shelf
from goldenv.study.walk_forward import WalkForward
from goldenv.study.workers import workers
from goldenv.user_code import memory
from goldenv.validation import Flag, validated

CASH_FOR_LOTS = 1_000_000.0
"""With only a few lots, rounding would decide the ranking."""
_LIBRARIES = ("gymnasium", "stable-baselines3", "torch", "numpy", "pandas", "numba", "arch")


class Experiment:
    """A study that has been checked, and is ready to run. It takes the arguments of `compare`."""

    def __init__(
        self, market: Market, policies: object, *, allow_jumps: bool = False, **options: Any
    ) -> None:
        self._market = market
        self._plan = Plan.take_from(options)
        self._settings = Settings.of(options, vars(self._plan))
        if self._settings.costs.lot_size and "cash" not in options:
            options["cash"] = max(self._settings.cash, CASH_FOR_LOTS)
            self._settings = replace(self._settings, cash=options["cash"])
        options["features"] = self._settings.features
        self._allow_jumps = validated("allow_jumps", allow_jumps, Flag)
        self._lineup = Lineup.of(policies, self._plan, options)
        market.require(self._plan.min_bars(fits=bool(self._lineup.fitted)), "this study")
        if not allow_jumps:
            quality.refuse_jumps(market)

    def run(
        self, out: str | os.PathLike[str] | None, jobs: int | None, cluster: str | None
    ) -> Study:
        """Fit and judge. `{id}` in `out` stands for an id of the bars and the candidates."""
        market = self._market
        lineup = self._lineup
        named_by_id = "{id}" in str(out)
        book = None if out is None or named_by_id else self._open_book(Path(out))
        folds = self._plan.split(market, book and book.first_test(self._cut))
        scored = market.span(folds[0].test_start, len(market))
        # Users' policies run before any training, so that a mistake in one shows at once.
        outcomes = Outcomes(lineup.run_ready_made(scored), dict(lineup.ready_made))
        ids = self._ids(outcomes.results)
        setup = self._setup()
        parts = [__version__, setup["data"]["sha256"], setup["settings"], folds, ids]
        parts += [identity.settings_id(self._settings), *_equities(outcomes)]
        setup["id"] = identity.digest(parts)
        if named_by_id:
            book = self._open_book(Path(str(out).replace("{id}", setup["id"][:8])))
        if book is not None:
            if self._plan.fold_length:
                book.first_tests[self._cut] = str(scored.index[0])
            book.claim(market)

        self._fit(outcomes, folds, ids, book, jobs, cluster)
        outcomes.results |= lineup.run_baselines(scored, outcomes.results.values())
        # The folder keeps any other result, even if its cause could not be seen.
        setup["id"] = identity.digest([setup["id"], *_equities(outcomes)])
        setup["candidates"] = self._trials(outcomes, ids, len(folds))
        earlier = book.trials if book else {}
        others = [count for key, count in earlier.items() if key not in setup["candidates"]]
        return self._judge(outcomes, folds, setup, others, book)

    @property
    def _cut(self) -> str:
        """What decides where the first fold on fixed dates begins."""
        plan = self._plan
        return f"{plan.fold_length} from {self._market.index[0]} after {plan.train_fraction}"

    def _open_book(self, folder: Path) -> Book:
        migration.archive_format_1(folder, self._market, self._settings, self._plan)
        return Book.open(folder, self._market)

    def _ids(self, ready_made: dict[str, Backtest]) -> dict[str, str]:
        lineup = self._lineup
        policies = lineup.ready_made.items()
        ids = {name: identity.policy_id(policy, ready_made[name]) for name, policy in policies}
        return ids | {name: identity.learner_id(each) for name, each in lineup.fitted.items()}

    def _fit(
        self,
        outcomes: Outcomes,
        folds: list[Fold],
        ids: dict[str, str],
        book: Book | None,
        jobs: int | None,
        cluster: str | None,
    ) -> None:
        market = self._market
        plan = self._plan
        learners = list(self._lineup.fitted.values())
        for learner in learners:
            if isinstance(learner, Fitter) and learner.observes:
                feature_matrix(market, learner.settings.features)  # once, for every fold and seed
        shelf = Shelf(book.folder if book else None, market, folds, ids)
        if book is not None:
            migration.restock(book.folder, market, self._settings, plan, self._lineup.agents, shelf)
        user_code = [(learner.ingredients(), learner.settings.reward) for learner in learners]
        scored = market.span(folds[0].test_start, len(market))
        with (
            workers(jobs, cluster if learners else None, user_code) as pool,
            memory.watched(user_code),
        ):
            outcomes.add_learners(
                self._lineup, WalkForward(market, folds, plan, pool, shelf), scored
            )

    def _trials(self, outcomes: Outcomes, ids: dict[str, str], folds: int) -> dict[str, int]:
        """For each candidate, by id, how many things could have been picked as the winner."""
        plan = self._plan
        trials = {}
        for name in outcomes.candidates:
            seeds = list(outcomes.seeds.get(name, ()))
            count = 1 + (len(seeds) if len(seeds) > 1 else 0)  # a lone seed is the candidate itself
            learner = self._lineup.fitted.get(name)
            tune = plan.tune if isinstance(learner, Fitter) and learner.search_space() else 0
            # Other seeds, or other folds, are another try at a win.
            walk = [plan.fold_length or plan.folds, plan.train_fraction, plan.rolling, plan.gap]
            trials[identity.digest([ids[name], seeds, tune, walk])] = count + tune * folds
        return trials

    def _judge(
        self,
        outcomes: Outcomes,
        folds: list[Fold],
        setup: dict[str, Any],
        earlier_trials: list[int],
        book: Book | None,
    ) -> Study:
        scored = outcomes.results["flat"].market
        evidence = Evidence(
            outcomes=outcomes,
            lineup=self._lineup,
            seed=self._plan.seed,
            fold_ends=fold_ends(folds),
            trials=sum(setup["candidates"].values()) + sum(earlier_trials),
            earlier_candidates=len(earlier_trials),
        )
        forecasters = self._lineup.forecasters.items()
        predicted = {name: forecaster.next_returns(scored) for name, forecaster in forecasters}
        return Study(
            table=evidence.table(),
            verdicts=evidence.verdicts(),
            folds=_fold_dates(self._market, folds),
            trials=evidence.trials,
            market=scored,
            results=outcomes.results,
            seeds=outcomes.seeds,
            agents=outcomes.agents,
            sweeps=outcomes.sweeps,
            fragility=evidence.fragilities(),
            confidence_set=evidence.bootstrap.confidence_set(),
            accuracy=one_step_accuracy(scored, predicted),
            bootstrap=evidence.bootstrap,
            setup=setup,
            folder=book.folder if book else None,
        )

    def _setup(self) -> dict[str, Any]:
        market = self._market
        settings = self._plan.to_plain() | self._settings.to_plain()
        if "positions" not in self._lineup.trading:  # each algorithm takes the kind that it needs
            del settings["positions"]
        if self._allow_jumps:
            settings["allow_jumps"] = True
        versions = {"python": platform.python_version(), "goldenv": __version__}
        return {
            "terms": f"cash {self._settings.cash:,.0f}; {self._settings.description}",
            "data": {
                "summary": market.summary,
                "spikes": quality.describe_spikes(market) or "none",
                "sha256": identity.data_digest(market),
            },
            "settings": settings,
            "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
        }


def _equities(outcomes: Outcomes) -> list[Floats]:
    return [result.equity.to_numpy() for result in outcomes.results.values()]


def _fold_dates(market: Market, folds: list[Fold]) -> pd.DataFrame:
    times = market.index
    return pd.DataFrame(
        {
            "train_from": times[fold.train_start],
            "train_to": times[fold.train_end - 1],
            "test_from": times[fold.test_start],
            "test_to": times[fold.test_end - 1],
        }
        for fold in folds
    )
