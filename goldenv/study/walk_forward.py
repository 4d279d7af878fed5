"""One record from many agents, each trading the fold after the bars that it trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from goldenv.agents import Agent, ensemble
from goldenv.backtesting.backtest import Backtest, record, run
from goldenv.backtesting.policies import Policy
from goldenv.backtesting.run import Run
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.study.outcome import AgentRecord
from goldenv.study.statistics import seed_summary

SAMPLED_BARS = 500


@dataclass(frozen=True)
class WalkForward(Policy):
    agents: Sequence[Agent]
    stops: list[int]
    """The row of the scored bars at which each agent hands the account to the next."""

    def drive(self, session: Run, stop: int) -> None:
        for agent, end in zip(self.agents, self.stops, strict=True):
            agent.drive(session, min(end, stop))

    def reliance(self, result: Backtest) -> pd.Series:
        """For each feature, the share of decisions that change when it is shuffled in time."""
        generator, shares = np.random.default_rng(0), []
        for agent, start, stop in zip(self.agents, [0, *self.stops], self.stops, strict=False):
            observer = agent.observer(result.market)
            rows = generator.integers(start, stop, SAMPLED_BARS)
            account = np.zeros((len(rows), 1 + len(observer.states)))
            account[:, 0] = result.positions.to_numpy()[rows]
            features, names = observer.features[rows], observer.feature_names
            usual, changed = agent.targets(features, account), {}
            for column, name in enumerate(names):
                shuffled = features.copy()
                shuffled[:, column :: len(names)] = generator.permutation(
                    features[:, column :: len(names)]
                )
                changed[name] = np.mean(abs(agent.targets(shuffled, account) - usual) > 0.05)
            shares.append(changed)
        return pd.DataFrame(shares).mean().sort_values(ascending=False, kind="stable")


def score_agents(
    name: str,
    by_fold: list[list[Agent]],
    scored: Market,
    stops: list[int],
    tuned: list[dict[str, Any]],
) -> tuple[Backtest, AgentRecord]:
    """An algorithm's ensemble, with each of its seeds beside it."""
    settings, ensembles = by_fold[0][0].settings, [ensemble(fold) for fold in by_fold]
    together = WalkForward(ensembles, stops)
    with progress(f"Scoring {name}", len(by_fold[0]) + 1) as advance:

        def sharpe(agents: Sequence[Agent]) -> float:
            advance()
            return record(WalkForward(agents, stops), scored, settings).metrics["sharpe"]

        result = run(together, scored, settings, name)
        seeds = {own[0].seeds[0]: sharpe(own) for own in zip(*by_fold, strict=True)}
        network_sharpe = sharpe([replace(agent, fallback=False) for agent in ensembles])
    if idle := sum(not agent.trusted for agent in ensembles):
        held = "held gold" + " between stops" * settings.has_stops
        result.notes.append(
            f"In {idle} of {len(stops)} folds validation found no timing skill, so it {held}; "
            f"left to trade, its networks would have had a Sharpe ratio of {network_sharpe:z.2f}."
        )
    curves = [
        {"fold": fold, "seed": member.seed} | point
        for fold, agent in enumerate(ensembles, 1)
        for member in agent.members
        for point in member.curve
    ]
    return result, AgentRecord(
        seeds=seeds,
        **seed_summary(list(seeds.values())),
        skilled_seeds=[agent.skilled_seeds for agent in ensembles],
        network_sharpe=network_sharpe,
        curves=pd.DataFrame(curves),
        reliance=together.reliance(result),
        tuned=tuned,
    )
