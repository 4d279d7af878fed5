"""Keeping checkpoints, and choosing among them on the last of the training bars."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from goldenv.agents.agent import Agent
from goldenv.agents.networks import Weights, weights_of
from goldenv.agents.snapshot import Member
from goldenv.arrays import Floats
from goldenv.backtesting.backtest import record
from goldenv.backtesting.metrics import sharpe_ratio
from goldenv.market.market import Market

CHECKPOINTS = 8
MOST_BARS = 20_000
"""Each span is scored on at most its last so many bars."""
CLEARLY_BETTER = 2
"""Validation is noisy, so an earlier checkpoint needs this t-statistic to displace a later one."""


class Checkpoint(NamedTuple):
    steps: int
    weights: Weights


class Checkpoints(BaseCallback):
    """Keeps the weights at evenly spaced steps, and at the end."""

    def __init__(self, steps: int, advance: Callable[[int], None]) -> None:
        super().__init__()
        self._advance = advance
        self._every = steps / CHECKPOINTS
        self.kept: list[Checkpoint] = []

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        if len(self.kept) + 1 < min(CHECKPOINTS, self.num_timesteps / self._every):
            self._on_training_end()
        return True

    def _on_training_end(self) -> None:
        earlier = [checkpoint for checkpoint in self.kept if checkpoint.steps < self.num_timesteps]
        self.kept = [*earlier, Checkpoint(self.num_timesteps, weights_of(self.model.policy))]


def choose(
    agent: Agent, seed: int, checkpoints: list[Checkpoint], earlier: Market, later: Market
) -> Member:
    """The member to keep, given the bars before the validation span and that span."""
    if agent.belief is not None:  # its edge must not have seen the bars that judge it
        agent = replace(agent, belief=agent.belief.as_of(earlier, agent.settings))
    curve = []
    validated = []
    for checkpoint in checkpoints:
        candidate = replace(agent, members=(Member(seed, checkpoint.weights),))
        seen = record(candidate, earlier.tail(MOST_BARS), agent.settings).excess_returns
        unseen = record(candidate, later, agent.settings).excess_returns
        validated.append(unseen / (unseen.std() or 1))
        curve.append(
            {
                "steps": checkpoint.steps,
                "training": sharpe_ratio(seen, later.bars_per_year),
                "validation": sharpe_ratio(unseen, later.bars_per_year),
            }
        )
    best = max(validated, key=np.mean)
    good_enough = [
        checkpoint
        for checkpoint, returns in zip(checkpoints, validated, strict=True)
        if _t_statistic(best - returns) < CLEARLY_BETTER
    ]
    chosen = good_enough[-1]
    return Member(seed, chosen.weights, curve, chosen.steps)


def _t_statistic(values: Floats) -> float:
    return sharpe_ratio(values, len(values))
