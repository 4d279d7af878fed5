"""Fitting a study's learners, and trading the scored bars with what they give."""

from dataclasses import dataclass, field
from typing import Any

from goldenv.backtesting.backtest import annotated_record, record, with_caveat
from goldenv.backtesting.policy import Policy
from goldenv.backtesting.result import Backtest
from goldenv.learners.learner import Chooser, Fitter, Learner
from goldenv.learners.sweeping.summary import SweepSummary
from goldenv.market.market import Market
from goldenv.progress import progress
from goldenv.study.findings import AgentRecord
from goldenv.study.lineup import Lineup
from goldenv.study.walk_forward import Fits, WalkForward


@dataclass
class Outcomes:
    """What each row of a study did, by name. It grows as the study goes on."""

    results: dict[str, Backtest]
    candidates: dict[str, Policy]
    """The rows that get a verdict."""
    seeds: dict[str, dict[int, float]] = field(default_factory=dict)
    """Each seed's own Sharpe ratio, for the candidates that are fitted."""
    agents: dict[str, AgentRecord] = field(default_factory=dict)
    sweeps: dict[str, SweepSummary] = field(default_factory=dict)

    def add_learners(self, lineup: Lineup, walk: WalkForward, scored: Market) -> None:
        """Fit every learner in the lineup, and record it."""
        for name, learner in lineup.fitted.items():
            if isinstance(learner, Chooser):
                self.candidates[name], self.sweeps[name] = walk.choose(learner)
                self._record(learner, self.candidates[name], scored)
        fitters = [learner for learner in lineup.fitted.values() if isinstance(learner, Fitter)]
        for fits in walk.fit(fitters):
            name = fits.learner.name
            result = self._record(fits.learner, fits.policy(), scored)
            if name in lineup.unrestrained:
                continue
            self.candidates[name] = fits.policy()
            self.seeds[name] = _seed_sharpes(fits, result)
            if name in lineup.agents:
                from goldenv.study import agent_rows  # torch is slow to import

                self.agents[name] = agent_rows.agent_record(fits, result, self.seeds[name])
                result.notes.extend(agent_rows.describe_findings(fits))

    def _record(self, learner: Learner, policy: Policy, scored: Market) -> Backtest:
        result = annotated_record(policy, scored, learner.settings, learner.name)
        if result.verified:
            result = with_caveat(result, learner.caveat())
        self.results[learner.name] = result
        return result


def _seed_sharpes(fits: Fits[Any], together: Backtest) -> dict[int, float]:
    if len(fits.seeds) == 1:
        return {fits.seeds[0]: together.metrics["sharpe"]}
    sharpes = {}
    with progress(f"Scoring {together.name}", len(fits.seeds)) as advance:
        for seed in fits.seeds:
            alone = record(fits.policy(seed), together.market, fits.learner.settings, together.name)
            sharpes[seed] = alone.metrics["sharpe"]
            advance()
    return sharpes
