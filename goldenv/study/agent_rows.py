"""An algorithm's row in a study, and what lies behind it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from goldenv.agents import Agent
from goldenv.backtesting.backtest import annotated_record, record
from goldenv.backtesting.policy import Policy
from goldenv.backtesting.result import Backtest
from goldenv.learners.relay import Relay
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.study.findings import AgentRecord
from goldenv.study.statistics import seed_summary
from goldenv.study.walk_forward import Fits

SAMPLED_BARS = 500
NOTICEABLE = 0.05
"""A target that moves by less than this counts as the same decision."""


def score_agents(fits: Fits[Agent], scored: Market) -> tuple[Backtest, AgentRecord]:
    """An algorithm's ensemble, with each of its seeds beside it."""
    name = fits.learner.name
    settings = fits.learner.settings
    with progress(f"Scoring {name}", len(fits.by_fold[0]) + 1) as advance:

        def sharpe(policy: Policy) -> float:
            advance()
            return record(policy, scored, settings).metrics["sharpe"]

        result = annotated_record(fits.policy(), scored, settings, name)
        seeds = {seed: sharpe(fits.policy(seed)) for seed in fits.by_fold[0]}
        networks = [replace(agent, fallback=False) for agent in fits.combined]
        network_sharpe = sharpe(Relay(networks, fits.fold_ends))
    if idle := sum(not agent.trusted for agent in fits.combined):
        held = "held gold between stops" if settings.has_stops else "held gold"
        result.notes.append(
            f"In {idle} of {len(fits.combined)} folds validation found no timing skill, so it "
            f"{held}; left to trade, its networks would have had a Sharpe ratio of "
            f"{network_sharpe:z.2f}."
        )
    curves = [
        {"fold": fold, "seed": member.seed} | point
        for fold, agent in enumerate(fits.combined, 1)
        for member in agent.members
        for point in member.curve
    ]
    return result, AgentRecord(
        seeds=seeds,
        **seed_summary(list(seeds.values())),
        skilled_seeds=[agent.skilled_seeds for agent in fits.combined],
        network_sharpe=network_sharpe,
        curves=pd.DataFrame(curves),
        reliance=_reliance(fits, result),
        tuned=fits.tuned,
    )


def _reliance(fits: Fits[Agent], result: Backtest) -> pd.Series:
    """For each feature, the share of decisions that change when it is shuffled in time."""
    generator = np.random.default_rng(0)
    shares = []
    starts = [0, *fits.fold_ends[:-1]]
    for agent, start, end in zip(fits.combined, starts, fits.fold_ends, strict=True):
        observer = agent.observer(result.market)
        rows = generator.integers(start, end, SAMPLED_BARS)
        features = observer.sight.features[rows]
        account = np.zeros((len(rows), 1 + len(observer.sight.states)))
        account[:, 0] = result.positions.to_numpy()[rows]
        usual = agent.targets(features, account)
        changed = {}
        for column, name in enumerate(observer.feature_names):
            at_every_lag = slice(column, None, len(observer.feature_names))
            shuffled = features.copy()
            shuffled[:, at_every_lag] = generator.permutation(features[:, at_every_lag])
            changed[name] = np.mean(abs(agent.targets(shuffled, account) - usual) > NOTICEABLE)
        shares.append(changed)
    return pd.DataFrame(shares).mean().sort_values(ascending=False, kind="stable")
