"""Agents as a learner, for a study to fit in each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from goldenv.agents.agent import Agent, ensemble, load
from goldenv.agents.recipes import Algo, checked_hyperparameters, recipe_for
from goldenv.agents.training import settings_for, train
from goldenv.errors import AgentError
from goldenv.learners.learner import Fitter, Range
from goldenv.market.market import Market

SEARCH_SPACE = {
    "learning_rate": Range(5e-4, 3e-2),
    "weight_decay": Range(1e-4, 1e-1),
    "gamma": Range(0.5, 0.99),
}


class AgentLearner(Fitter[Agent]):
    """`agents.train` with its options fixed. Bad ones are refused here, before any training."""

    def __init__(self, algo: Algo, training: Mapping[str, Any], trading: Mapping[str, Any]) -> None:
        self.name, recipe = recipe_for(algo, training["fallback"])
        self.settings = settings_for(algo, training["fallback"], trading)
        self._algo = algo
        self._trading = trading
        self._training = dict(training)
        self._hyperparameters = checked_hyperparameters(
            recipe, self._training.pop("hyperparameters", None)
        )
        fixed = self._hyperparameters
        self._search_space = {
            name: span for name, span in SEARCH_SPACE.items() if name not in fixed
        }

    def unrestrained(self) -> "AgentLearner | None":
        """The same with `fallback=False`, to show beside this one; None if this is that."""
        if not self._training["fallback"]:
            return None
        training = self._training | {"fallback": False, "hyperparameters": self._hyperparameters}
        other = AgentLearner(self._algo, training, self._trading)
        other.name = f"{self.name}_unrestrained"
        other._search_space = {}  # it is no candidate, so it is given no trials
        return other

    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Agent:
        return train(
            past,
            self._algo,
            seed,
            hyperparameters={**self._hyperparameters, **tuned},
            progress=False,
            allow_jumps=True,  # the study has looked at all of its bars
            **self._training,
            **vars(self.settings),
        )

    def adopt(self, policy: Agent) -> Agent:
        # The study's own feature objects find their columns already computed.
        own = {feature.name: feature for feature in self.settings.features}
        features = tuple(own[feature.name] for feature in policy.settings.features)
        settings = replace(policy.settings, features=features, reward=self.settings.reward)
        return replace(policy, settings=settings)

    def combine(self, seeds: Sequence[Agent]) -> Agent:
        return ensemble(seeds)

    def save(self, policy: Agent, path: Path) -> None:
        policy.save(f"{path}.agent")

    def load(self, path: Path) -> Agent | None:
        network = self._hyperparameters.get("policy_kwargs", {})
        custom = {feature.name: feature.source for feature in self.settings.features}
        custom |= {value.__name__: value for value in network.values() if isinstance(value, type)}
        try:
            return load(f"{path}.agent", custom)
        except AgentError:
            return None

    def search_space(self) -> Mapping[str, Range]:
        return self._search_space

    def validation_score(self, policy: Agent) -> float:
        return policy.members[0].validation_sharpe

    def ingredients(self) -> object:
        return [self._algo, self._training, self._hyperparameters]
