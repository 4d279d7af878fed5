"""`compare`: walk agents, baselines and the user's policies through the same unseen bars."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from typing import Any

import pandas as pd

from goldenv.backtesting import backtest
from goldenv.backtesting.backtest import Backtest
from goldenv.backtesting.baselines import DEFAULT_BASELINES, own_name
from goldenv.backtesting.policies import Baseline, Policy, as_policy
from goldenv.comparing import folder
from goldenv.errors import SettingError
from goldenv.features.forecasts import DEFAULT_FORECASTERS, NamedForecaster
from goldenv.features.selection import feature_table
from goldenv.files import plain_json
from goldenv.market import quality
from goldenv.market.loading import as_market
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.settings import Settings
from goldenv.study import identity
from goldenv.study.accuracy import one_step_accuracy
from goldenv.study.evidence import Evidence
from goldenv.study.outcome import Study
from goldenv.study.plan import Plan
from goldenv.study.workers import workers

CASH_FOR_LOTS = 1_000_000.0
"""With only a few lots, rounding would decide the ranking."""
_LIBRARIES = (
    "goldenv",
    "gymnasium",
    "stable-baselines3",
    "torch",
    "numpy",
    "pandas",
    "numba",
    "arch",
)


def compare(
    market: Any = None,
    policies: Mapping[str, Any] | Sequence[Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    allow_jumps: bool = False,
    **options: Any,
) -> Study:
    """Judge agents and policies against the baselines, out of sample and after costs.

    `options` are the fields of `Plan`, such as `algos` and `seeds`, and the environment's, such as
    `costs`. With `out`, finished jobs are kept there, the same call resumes from them, and
    `study.save()` writes the results beside them. Training uses `jobs` cores, or the Dask
    `cluster` at that address. A lasting jump that looks like a split is refused unless
    `allow_jumps` is set.
    """
    plan, market = Plan.take_from(options), as_market(market)
    settings = Settings.of(options, vars(plan))
    if settings.costs.lot_size and "cash" not in options:
        options["cash"] = max(settings.cash, CASH_FOR_LOTS)
        settings = replace(settings, cash=options["cash"])
    options["features"] = settings.features
    market.require(plan.min_bars, "this study")
    if not allow_jumps:
        quality.refuse_jumps(market)
    folds = plan.split(len(market))
    scored = market.span(folds[0].start, len(market))
    stops = [fold.stop - folds[0].start for fold in folds]
    baselines, customs, records = _baselines(settings), _named(policies), {}
    with workers(jobs, cluster, plan.widest_round) as runner:
        _check_candidates([*baselines, *customs], plan, options)
        # Users' policies run before any training, so that a mistake in one shows at once.
        results = _run_all(scored, customs, baselines, options)
        training_id = identity.training_digest(market, settings, plan)
        equities = [results[name].equity.to_numpy() for name in customs]
        run_id = identity.digest([training_id, list(customs), *equities])
        home = None if out is None else folder.claim(out, training_id, run_id)
        if plan.algos:
            from goldenv.study.training import Trainer  # torch is slow to import
            from goldenv.study.walk_forward import score_agents

            feature_table(market, settings.features)  # once, for every fold and seed
            trainer = Trainer(market, plan, options, runner, home, training_id)
            for name, by_fold in trainer.train().items():
                tuned = trainer.tuned.get(name, [])
                results[name], records[name] = score_agents(name, by_fold, scored, stops, tuned)
    times = [market.index[[f.first, f.trained - 1, f.start, f.stop - 1]] for f in folds]
    evidence = Evidence(results, list(baselines), customs, records, plan, stops)
    predicted = {name: f.next_returns(scored) for name, f in _forecasts(settings).items()}
    setup = _setup(market, settings, plan, options)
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
        folds=pd.DataFrame(times, columns=["train_from", "train_to", "test_from", "test_to"]),
        trials=evidence.trials,
        setup=setup | {"id": run_id, "training_id": training_id},
        folder=home,
    )


def _run_all(
    scored: Market,
    customs: dict[str, Policy],
    baselines: dict[str, Policy],
    options: dict[str, Any],
) -> dict[str, Backtest]:
    results = {}
    with progress("Running baselines and policies", len(customs) + len(baselines)) as advance:
        for name, policy in customs.items():
            own = Settings.of(policy.options() | options | _own_view(policy))
            results[name] = backtest.run(policy, scored, own, name)
            advance()
        shorted = any(result.targets.min() < 0 for result in results.values())
        terms = Settings.of(options).for_baselines(shorted)
        for name, policy in baselines.items():
            results[name] = backtest.run(policy, scored, terms, name)
            advance()
    return results


def _baselines(settings: Settings) -> dict[str, Policy]:
    rivals = {name: name for name in DEFAULT_BASELINES} | _forecasts(settings)
    return {name: Baseline(rival) for name, rival in rivals.items()}


def _forecasts(settings: Settings) -> dict[str, NamedForecaster]:
    """The usual forecasters, and any others among the features."""
    forecasts = {name: NamedForecaster.named(name) for name in DEFAULT_FORECASTERS}
    for feature in settings.features:
        if feature.forecast:
            name = feature.name if feature.source is None else own_name(feature.name)
            forecasts[name] = feature.forecast
    return forecasts


def _named(policies: Mapping[str, Any] | Sequence[Any] | None) -> dict[str, Policy]:
    if policies is None:
        return {}
    if isinstance(policies, Mapping):
        return {str(name): as_policy(policy) for name, policy in policies.items()}
    listed = [
        as_policy(p) for p in (policies if isinstance(policies, list | tuple) else [policies])
    ]
    _check_unique([policy.name for policy in listed])
    return {own_name(policy.name): policy for policy in listed}


def _own_view(policy: Policy) -> dict[str, Any]:
    """A saved agent keeps the features and actions that it was trained with."""
    return {
        name: value
        for name, value in policy.options().items()
        if name in ("features", "positions", "window")
    }


def _check_candidates(names: list[str], plan: Plan, options: dict[str, Any]) -> None:
    if plan.algos:
        from goldenv.agents.recipes import checked, recipe_for
        from goldenv.agents.training import settings_for

        for algo in plan.algos:
            settings_for(algo, options)
            name, recipe = recipe_for(algo)
            checked(recipe, plan.hyperparameters)
            names = [*names, name]
    _check_unique(names)


def _check_unique(names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingError(f"two policies are named {repeated[0]!r}: give yours another name")


def _setup(
    market: Market, settings: Settings, plan: Plan, options: dict[str, Any]
) -> dict[str, Any]:
    environment = settings.to_plain()
    if "positions" not in options:  # each algorithm then takes the kind that it needs
        del environment["positions"]
    return {
        "terms": f"cash {settings.cash:,.0f}; {settings.description}",
        "data": {
            "summary": market.summary,
            "spikes": quality.describe_spikes(market) or "none",
            "sha256": identity.data_digest(market),
        },
        "settings": plain_json(vars(plan)) | environment,
        "versions": {"python": platform.python_version()}
        | {n: metadata.version(n) for n in _LIBRARIES},
    }
