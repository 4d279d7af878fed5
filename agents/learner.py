"""Agents as learners, for a study to fit in each fold."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from goldenv.agents.agent import Agent, ensemble, load
from goldenv.agents.recipes import Algo, checked_hyperparameters, recipe_for
from goldenv.agents.training import check_training_options, settings_for, train
from goldenv.engine.rules import BROKER
from goldenv.errors import AgentError, SettingError
from goldenv.files import safe_name
from goldenv.learners.learner import Fitter, Range
from goldenv.market.market import Market
from goldenv.settings import Settings

SEARCH_SPACE = {
    "learning_rate": Range(5e-4, 3e-2),
    "weight_decay": Range(1e-4, 1e-1),
    "gamma": Range(0.5, 0.99),
}


class AgentLearner(Fitter[Agent]):
    """`agents.train` with its options fixed. Bad ones are refused here, before any training."""

    def __init__(
        self, name: str, algo: Algo, training: Mapping[str, Any], trading: Mapping[str, Any]
    ) -> None:
        self.name = name
        self.settings = settings_for(algo, training["fallback"], trading)
        self._algo = algo
        self._trading = trading
        self._training = dict(training)
        _, recipe = recipe_for(algo, training["fallback"])
        self._hyperparameters = checked_hyperparameters(
            recipe, self._training.pop("hyperparameters")
        )
        self._tensorboard = self._training.pop("tensorboard")
        self._callbacks = _as_callbacks(self._training.pop("callbacks"))
        self._unused_callbacks = [dict(vars(callback)) for callback in self._callbacks]
        check_training_options(self._training)
        fixed = self._hyperparameters
        self._search_space = {key: span for key, span in SEARCH_SPACE.items() if key not in fixed}

    def unrestrained(self) -> "AgentLearner | None":
        """The same with `fallback=False`, to show beside this one; None if this is that."""
        if not self._training["fallback"]:
            return None
        changes = {"fallback": False, "tensorboard": None, "callbacks": ()}
        training = self._training | {"hyperparameters": self._hyperparameters} | changes
        other = AgentLearner(f"{self.name}_unrestrained", self._algo, training, self._trading)
        other._search_space = {}  # it is no candidate, so it is given no trials
        return other

    def ingredients(self) -> object:
        # A callback can end training. Of its attributes, only those that it was made with count.
        callbacks = [
            [
                type(each),
                {key: vars(each).get(key) for key in inspect.signature(type(each)).parameters},
            ]
            for each in self._callbacks
        ]
        return [self._algo, self._training, self._hyperparameters, callbacks]

    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Agent:
        for callback, unused in zip(self._callbacks, self._unused_callbacks, strict=True):
            vars(callback).update(unused)  # so that no task depends on which ran before it
        logs = None
        if self._tensorboard is not None:
            logs = Path(self._tensorboard, safe_name(self.name), f"until_{past.index[-1]:%Y-%m-%d}")
        return train(
            past,
            self._algo,
            seed,
            hyperparameters={**self._hyperparameters, **tuned},
            callbacks=self._callbacks,
            tensorboard=logs,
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
        network = _classes_in([self._training["policy"], self._hyperparameters])
        custom = {feature.name: feature.source for feature in self.settings.features}
        custom |= {each.__name__: each for each in network}
        try:
            return load(f"{path}.agent", custom)
        except AgentError:
            return None

    def search_space(self) -> Mapping[str, Range]:
        return self._search_space

    def validation_score(self, policy: Agent) -> float:
        return policy.members[0].validation_sharpe


def agent_learners(
    algos: Sequence[Algo] | Mapping[str, Any],
    training: Mapping[str, Any],
    trading: Mapping[str, Any],
) -> list[AgentLearner]:
    """A learner for each algorithm, or for each named configuration of one."""
    if isinstance(algos, Mapping):
        return [_configured(str(name), own, training, trading) for name, own in algos.items()]
    return [AgentLearner(recipe_for(algo, True)[0], algo, training, trading) for algo in algos]


def _configured(
    name: str, configuration: Any, training: Mapping[str, Any], trading: Mapping[str, Any]
) -> AgentLearner:
    """The study's options, with a configuration's own in their place."""
    own = dict(configuration) if isinstance(configuration, Mapping) else {"algo": configuration}
    algo = own.pop("algo", "ppo")
    own_training = {key: own.pop(key) for key in training if key in own}
    try:
        for key in own.keys() & BROKER:
            raise SettingError(f"{key} is one of the broker's terms, which all candidates share")
        Settings.of({**trading, **own}, ["algo", *training])
        if isinstance(own_training.get("hyperparameters"), dict):
            own_training["hyperparameters"] = (
                training["hyperparameters"] | own_training["hyperparameters"]
            )
        return AgentLearner(name, algo, {**training, **own_training}, {**trading, **own})
    except SettingError as error:
        raise SettingError(f"in algos[{name!r}], {error}") from None


def _classes_in(value: object) -> list[type]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [each for part in value for each in _classes_in(part)]
    return [value] if isinstance(value, type) else []


def _as_callbacks(given: object) -> list[BaseCallback]:
    listed = given if isinstance(given, list | tuple) else [given]
    callbacks: list[Any] = [each() if isinstance(each, type) else each for each in listed]
    for callback in callbacks:
        if not isinstance(callback, BaseCallback):
            raise SettingError(f"callbacks must be stable-baselines3's, not {callback!r:.60}")
    return callbacks
