"""`compare`: walk agents, baselines and the user's policies through the same unseen bars."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from goldenv import __version__
from goldenv.backtesting.backtest import annotated_record
from goldenv.backtesting.policies import PolicyLike
from goldenv.comparing import folder, migration
from goldenv.comparing.study import Study
from goldenv.features.selection import feature_matrix
from goldenv.files import plain_json
from goldenv.market import quality
from goldenv.market.loading import MarketLike, as_market
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.study import identity
from goldenv.study.accuracy import one_step_accuracy
from goldenv.study.evidence import Evidence
from goldenv.study.lineup import Lineup
from goldenv.study.plan import Plan, StudyOptions
from goldenv.study.walk_forward import WalkForward
from goldenv.study.workers import workers
from goldenv.validation import Flag, validated

CASH_FOR_LOTS = 1_000_000.0
"""With only a few lots, rounding would decide the ranking."""
_LIBRARIES = "goldenv gymnasium stable-baselines3 torch numpy pandas numba arch".split()  # noqa: SIM905


def compare(
    market: MarketLike | None = None,
    policies: Mapping[str, PolicyLike] | Sequence[PolicyLike] | PolicyLike | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    allow_jumps: bool = False,
    **options: Unpack[StudyOptions],
) -> Study:
    """Judge agents and policies against the baselines, out of sample and after costs.

    Args:
        market: A market, or anything that `load_market` reads. The default is London gold.
        policies: Your own candidates, in a list or by name: anything that `backtest` takes.
        out: A folder that keeps each trained agent, so that the same call resumes from them.
        jobs: The cores to train on. The default is all.
        cluster: The address of a Dask scheduler to train on instead.
        allow_jumps: Accept a lasting jump in the prices that looks like a split.
        **options: The algorithms, seeds, folds, costs and other `StudyOptions`.

    Returns:
        The ranking, a verdict for each candidate, and every policy's record.

    Example:
        >>> market = goldenv.simulate.random_walk(1000)
        >>> study = goldenv.compare(market, {"long": lambda view: 1}, algos=[])
        >>> study.verdicts["long"].beats_baselines
        False
    """
    trading: dict[str, Any] = dict(options)
    plan = Plan.take_from(trading)
    market = as_market(market)
    settings = Settings.of(trading, vars(plan))
    if settings.costs.lot_size and "cash" not in trading:
        trading["cash"] = max(settings.cash, CASH_FOR_LOTS)
        settings = replace(settings, cash=trading["cash"])
    trading["features"] = settings.features
    market.require(plan.min_bars, "this study")
    if not validated("allow_jumps", allow_jumps, Flag):
        quality.refuse_jumps(market)
    folds = plan.split(len(market))
    scored = market.span(folds[0].test_start, len(market))
    lineup = Lineup.of(policies, plan, trading)

    with workers(jobs, cluster, plan.most_tasks, settings.reward) as pool:
        # Users' policies run before any training, so that a mistake in one shows at once.
        results = lineup.run_ready_made(scored)
        described = [settings.to_plain()]
        described += [learner.settings.to_plain() for learner in lineup.learners]
        training_id = identity.training_digest(market, settings, plan, __version__, described)
        equities = [results[name].equity.to_numpy() for name in lineup.ready_made]
        run_id = identity.digest([training_id, list(lineup.ready_made), *equities])
        home = None
        if out is not None:
            migration.upgrade(Path(out), market, settings, plan, training_id)
            home = folder.claim(out, training_id, run_id)
        for learner in lineup.learners:
            feature_matrix(market, learner.settings.features)  # once, for every fold and seed
        walk = WalkForward(market, plan, pool, home, training_id)
        all_fits = walk.fit([*lineup.learners, *lineup.unrestrained])

    candidates = dict(lineup.ready_made)
    records = {}
    for fits in all_fits:
        name = fits.learner.name
        results[name] = annotated_record(fits.policy(), scored, fits.learner.settings, name)
        if fits.learner in lineup.learners:
            from goldenv.study import agent_rows  # torch is slow to import

            candidates[name] = fits.policy()
            records[name] = agent_rows.agent_record(fits, results[name])
            results[name].notes.extend(agent_rows.describe_findings(fits))

    evidence = Evidence(results, candidates, lineup, records, plan, plan.fold_ends(len(market)))
    predicted = {name: model.next_returns(scored) for name, model in lineup.forecasters.items()}
    setup = _setup(market, settings, plan)
    setup.update(id=run_id, training_id=training_id)
    if "positions" not in trading:  # each algorithm then takes the kind that it needs
        del setup["settings"]["positions"]
    if allow_jumps:
        setup["settings"]["allow_jumps"] = True
    return Study(
        market=scored,
        table=evidence.table(),
        verdicts=evidence.verdicts(),
        results=results,
        agents=records,
        fragility=evidence.fragilities(),
        confidence_set=evidence.bootstrap.confidence_set(),
        accuracy=one_step_accuracy(scored, predicted),
        folds=_fold_dates(market, plan),
        trials=evidence.trials,
        setup=setup,
        folder=home,
    )


def _fold_dates(market: Market, plan: Plan) -> pd.DataFrame:
    times = market.index
    return pd.DataFrame(
        {
            "train_from": times[fold.train_start],
            "train_to": times[fold.train_end - 1],
            "test_from": times[fold.test_start],
            "test_to": times[fold.test_end - 1],
        }
        for fold in plan.split(len(market))
    )


def _setup(market: Market, settings: Settings, plan: Plan) -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return {
        "terms": f"cash {settings.cash:,.0f}; {settings.description}",
        "data": {
            "summary": market.summary,
            "spikes": quality.describe_spikes(market) or "none",
            "sha256": identity.data_digest(market),
        },
        "settings": plain_json(vars(plan)) | settings.to_plain(),
        "versions": {"python": platform.python_version()} | versions,
    }
