"""Who takes part in a study: baselines, the user's ready-made policies, and learners."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from goldenv.backtesting.backtest import annotated_record
from goldenv.backtesting.baselines import DEFAULT_BASELINES, Baseline, own_name
from goldenv.backtesting.policies import as_policy
from goldenv.backtesting.policy import Policy
from goldenv.backtesting.result import Backtest
from goldenv.errors import SettingError
from goldenv.features.forecasts import DEFAULT_FORECASTERS, NamedForecaster
from goldenv.learners.learner import Fitter
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.settings import Settings
from goldenv.study.plan import Plan

_TRAINED_WITH = ("features", "positions", "window")
"""A saved agent keeps these settings, whatever the study's are."""


@dataclass(frozen=True)
class Lineup:
    """Every row of a study, under a name of its own."""

    baselines: dict[str, Policy]
    forecasters: dict[str, NamedForecaster]
    """Those that the baselines follow: the usual ones, and any others among the features."""
    ready_made: dict[str, Policy]
    """The candidates that the study does not fit itself."""
    learners: list[Fitter[Any]]
    unrestrained: list[Fitter[Any]]
    """Each algorithm again with `fallback=False`. These are shown, but are not candidates."""
    trading: Mapping[str, Any]
    """The study's `TradingOptions`."""

    @classmethod
    def of(cls, policies: object, plan: Plan, trading: Mapping[str, Any]) -> Self:
        forecasters = _forecasters(Settings.of(trading))
        sources = {name: name for name in DEFAULT_BASELINES} | forecasters
        baselines: dict[str, Policy] = {name: Baseline(source) for name, source in sources.items()}
        ready_made = _named(policies)
        learners: list[Fitter[Any]] = []
        unrestrained: list[Fitter[Any]] = []
        if plan.algos:
            from goldenv.agents.learner import AgentLearner  # torch is slow to import

            agents = [AgentLearner(algo, plan.training_options, trading) for algo in plan.algos]
            learners += agents
            unrestrained += filter(None, (agent.unrestrained() for agent in agents))
        _check_unique(
            [*baselines, *ready_made, *(learner.name for learner in learners + unrestrained)]
        )
        return cls(baselines, forecasters, ready_made, learners, unrestrained, trading)

    @property
    def kinds(self) -> dict[str, str]:
        """What each row is, as the table shows it."""
        return {
            **dict.fromkeys(self.ready_made, "custom"),
            **dict.fromkeys(self.baselines, "baseline"),
            **{learner.name: "agent" for learner in self.learners},
            **{learner.name: "unrestrained" for learner in self.unrestrained},
        }

    def run_ready_made(self, scored: Market) -> dict[str, Backtest]:
        """The records of the user's policies and of the baselines."""
        results = {}
        count = len(self.ready_made) + len(self.baselines)
        with progress("Running baselines and policies", count) as advance:
            for name, policy in self.ready_made.items():
                own = policy.options()
                kept = {setting: own[setting] for setting in _TRAINED_WITH if setting in own}
                settings = Settings.of({**own, **self.trading, **kept})
                results[name] = annotated_record(policy, scored, settings, name)
                advance()
            shorted = any(result.targets.min() < 0 for result in results.values())
            settings = Settings.of(self.trading).for_baselines(shorted)
            for name, policy in self.baselines.items():
                results[name] = annotated_record(policy, scored, settings, name)
                advance()
        return results


def _forecasters(settings: Settings) -> dict[str, NamedForecaster]:
    forecasters = {name: NamedForecaster.named(name) for name in DEFAULT_FORECASTERS}
    for feature in settings.features:
        if feature.forecaster:
            name = feature.name if feature.source is None else own_name(feature.name)
            forecasters[name] = feature.forecaster
    return forecasters


def _named(policies: object) -> dict[str, Policy]:
    if policies is None:
        return {}
    if isinstance(policies, Mapping):
        return {str(name): as_policy(policy) for name, policy in policies.items()}
    listed = policies if isinstance(policies, list | tuple) else [policies]
    candidates = [as_policy(policy) for policy in listed]
    _check_unique(policy.name for policy in candidates)
    return {own_name(policy.name): policy for policy in candidates}


def _check_unique(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise SettingError(f"two policies are named {name!r}: give yours another name")
        seen.add(name)
