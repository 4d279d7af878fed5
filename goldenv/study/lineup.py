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
from goldenv.learners.learner import Learner
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.settings import Settings
from goldenv.study.plan import Plan

_TRAINED_WITH = ("features", "positions", "window", "flatten")
"""A saved agent keeps these settings, whatever the study's are."""


@dataclass(frozen=True)
class Lineup:
    """Every row of a study, under a name of its own."""

    baselines: dict[str, Policy]
    forecasters: dict[str, NamedForecaster]
    """Those that the baselines follow: the usual ones, and any others among the features."""
    ready_made: dict[str, Policy]
    """The candidates that the study does not fit itself."""
    learners: dict[str, Learner]
    """The user's own."""
    agents: dict[str, Learner]
    unrestrained: dict[str, Learner]
    """Each agent again with `fallback=False`. These are shown, but are not candidates."""
    trading: Mapping[str, Any]
    """The study's `TradingOptions`."""

    @classmethod
    def of(cls, policies: object, plan: Plan, trading: Mapping[str, Any]) -> Self:
        ready_made = {}
        learners = {}
        for name, candidate in _named(policies).items():
            if isinstance(candidate, Learner):
                learners[name] = candidate.bound(name, trading)
            else:
                ready_made[name] = candidate
        agents: list[Learner] = []
        unrestrained: list[Learner] = []
        if plan.algos:
            from goldenv.agents.learner import agent_learners  # torch is slow to import

            for agent in agent_learners(plan.algos, plan.training_options, trading):
                agents.append(agent)
                unrestrained += filter(None, [agent.unrestrained()])

        forecasters = _forecasters([Settings.of(trading), *(agent.settings for agent in agents)])
        sources = {name: name for name in DEFAULT_BASELINES} | forecasters
        _check_unique([*sources, *ready_made, *learners, *(a.name for a in agents + unrestrained)])
        return cls(
            baselines={name: Baseline(source) for name, source in sources.items()},
            forecasters=forecasters,
            ready_made=ready_made,
            learners=learners,
            agents={agent.name: agent for agent in agents},
            unrestrained={agent.name: agent for agent in unrestrained},
            trading=trading,
        )

    @property
    def fitted(self) -> dict[str, Learner]:
        """Every row that the study fits."""
        return self.learners | self.agents | self.unrestrained

    @property
    def kinds(self) -> dict[str, str]:
        """What each row is, as the table shows it."""
        return {
            **dict.fromkeys(self.ready_made, "custom"),
            **dict.fromkeys(self.baselines, "baseline"),
            **dict.fromkeys(self.learners, "learner"),
            **dict.fromkeys(self.agents, "agent"),
            **dict.fromkeys(self.unrestrained, "unrestrained"),
        }

    def run_ready_made(self, scored: Market) -> dict[str, Backtest]:
        """The records of the user's policies."""
        results = {}
        with progress("Running your policies", len(self.ready_made)) as advance:
            for name, policy in self.ready_made.items():
                own = policy.options()
                kept = {setting: own[setting] for setting in _TRAINED_WITH if setting in own}
                settings = Settings.of({**own, **self.trading, **kept})
                results[name] = annotated_record(policy, scored, settings, name)
                advance()
        return results

    def run_baselines(self, scored: Market, candidates: Iterable[Backtest]) -> dict[str, Backtest]:
        """The baselines' records. They may short if any candidate has."""
        shorted = any(result.targets.min() < 0 for result in candidates)
        settings = Settings.of(self.trading).for_baselines(shorted)
        results = {}
        with progress("Running the baselines", len(self.baselines)) as advance:
            for name, policy in self.baselines.items():
                results[name] = annotated_record(policy, scored, settings, name)
                advance()
        return results


def _forecasters(all_settings: Iterable[Settings]) -> dict[str, NamedForecaster]:
    forecasters = {name: NamedForecaster.named(name) for name in DEFAULT_FORECASTERS}
    for settings in all_settings:
        for feature in settings.features:
            if feature.forecaster:
                name = feature.name if feature.source is None else own_name(feature.name)
                forecasters.setdefault(name, feature.forecaster)
    return forecasters


def _named(policies: object) -> dict[str, Policy | Learner]:
    if policies is None:
        return {}
    if isinstance(policies, Mapping):
        return {str(name): _as_candidate(policy) for name, policy in policies.items()}
    listed = policies if isinstance(policies, list | tuple) else [policies]
    candidates = [_as_candidate(policy) for policy in listed]
    _check_unique(candidate.name for candidate in candidates)
    return {own_name(candidate.name): candidate for candidate in candidates}


def _as_candidate(policy: object) -> Policy | Learner:
    return policy if isinstance(policy, Learner) else as_policy(policy)


def _check_unique(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise SettingError(f"two policies are named {name!r}: give yours another name")
        seen.add(name)
