"""Choosing a checkpoint, and deciding whether to trust it, on bars that training never saw."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from stable_baselines3.common.callbacks import BaseCallback

from goldenv.agents.agent import Agent
from goldenv.agents.networks import Weights, weights_of
from goldenv.agents.snapshot import Member
from goldenv.arrays import Floats
from goldenv.backtesting.backtest import record
from goldenv.backtesting.metrics import sharpe_ratio
from goldenv.backtesting.policies import as_policy
from goldenv.backtesting.policy import Policy
from goldenv.market.market import Market
from goldenv.market.volatility import bar_volatility
from goldenv.settings import Settings

CHECKPOINTS = 8
MOST_BARS = 20_000
"""Each span is scored on at most its last so many bars."""


class Checkpoints(BaseCallback):
    """Keeps the weights at evenly spaced steps, and at the end."""

    def __init__(self, steps: int, advance: Callable[[int], None]) -> None:
        super().__init__()
        self._advance = advance
        self._every = steps / CHECKPOINTS
        self.kept: list[tuple[int, Weights]] = []

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        if len(self.kept) + 1 < min(CHECKPOINTS, self.num_timesteps / self._every):
            self._on_training_end()
        return True

    def _on_training_end(self) -> None:
        earlier = [checkpoint for checkpoint in self.kept if checkpoint[0] < self.num_timesteps]
        self.kept = [*earlier, (self.num_timesteps, weights_of(self.model.policy))]


@dataclass(frozen=True)
class _Span:
    market: Market
    settings: Settings

    def returns(self, policy: Policy) -> Floats:
        return record(policy, self.market, self.settings).excess_returns

    def predictability(self) -> float:
        """How surely the features are correlated with the next return, as a normal quantile.

        Unlike a network's own training score, this does not grow with the network's size.
        """
        features = replace(self.settings, window=1).observer(self.market).sight.features
        ahead = (self.market.returns[1:] / bar_volatility(self.market)[:-1]).clip(-5, 5)
        inputs = features[:-1] - features.mean(axis=0, dtype=float)
        products = inputs * (ahead - ahead.mean())[:, None]
        products /= np.linalg.norm(products, axis=0) + 1e-300
        weights, _, rank, _ = np.linalg.lstsq(products, np.ones(len(products)), rcond=1e-6)
        score = products.sum(axis=0) @ weights  # chi-squared, however volatility clusters
        return (
            float(-special.ndtri(np.clip(special.chdtrc(rank, score), 1e-300, 0.5)))
            if rank
            else 0.0
        )

    def timing_skill(self, returns: Floats) -> float:
        """The t-statistic of what is left of `returns` after their share of buy-and-hold."""
        scale = bar_volatility(self.market)[:-1]
        own, holding = returns / scale, self.returns(as_policy("buy_and_hold")) / scale
        return _t_statistic(own - holding * (own @ holding) / (holding @ holding + 1e-300))


def choose(
    agent: Agent, seed: int, checkpoints: Checkpoints, spans: tuple[Market, Market]
) -> Member:
    """The member to keep, given the training and validation spans."""
    training, validation = (
        _Span(m.span(max(0, len(m) - MOST_BARS), len(m)), agent.settings) for m in spans
    )
    candidates = [
        replace(agent, members=(Member(seed, weights),)) for _, weights in checkpoints.kept
    ]
    seen, unseen = (
        [span.returns(candidate) for candidate in candidates] for span in (training, validation)
    )
    per_year = validation.market.bars_per_year
    curve = [
        {
            "steps": steps,
            "training": sharpe_ratio(old, per_year),
            "validation": sharpe_ratio(new, per_year),
        }
        for (steps, _), old, new in zip(checkpoints.kept, seen, unseen, strict=True)
    ]
    # Validation is noisy, so an earlier checkpoint must be clearly better to displace a later one.
    standard = [returns / (returns.std() or 1) for returns in unseen]
    best = max(standard, key=np.mean)
    index = max(i for i, returns in enumerate(standard) if _t_statistic(best - returns) < 2)
    evidence = {
        "training": min(training.timing_skill(seen[index]), training.predictability()),
        "validation": validation.timing_skill(unseen[index]),
    }
    steps, weights = checkpoints.kept[index]
    return Member(seed, weights, _is_convincing(**evidence), curve, steps, evidence)


def _is_convincing(training: float, validation: float) -> bool:
    """Validation must show skill. The plainer the training span's pattern, the less it must show.

    A real edge can have a quiet year or two, so after an unmistakable pattern it is enough that
    validation does not contradict it.
    """
    return validation > max(2.5 - max(training - 2.5, 0), -1)


def _t_statistic(values: Floats) -> float:
    return sharpe_ratio(values, len(values))
