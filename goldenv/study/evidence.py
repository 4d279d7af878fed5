"""What a study's records show: the ranking, the verdicts, and how fragile they are."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from goldenv.backtesting.policy import Policy
from goldenv.backtesting.result import Backtest
from goldenv.progress import progress
from goldenv.study import fragility
from goldenv.study.findings import AgentRecord
from goldenv.study.lineup import Lineup
from goldenv.study.plan import Plan
from goldenv.study.statistics import SharpeBootstrap
from goldenv.study.verdict import Judge, Verdict

COLUMNS = ("total_return", "annual_return", "volatility", "max_drawdown", "turnover", "costs")


@dataclass(frozen=True)
class Evidence:
    """Every row's record on the same bars."""

    results: dict[str, Backtest]
    policies: dict[str, Policy]
    """The candidates."""
    lineup: Lineup
    agents: dict[str, AgentRecord]
    plan: Plan
    fold_ends: list[int]

    @property
    def baselines(self) -> list[str]:
        return list(self.lineup.baselines)

    @property
    def candidates(self) -> list[str]:
        return list(self.policies)

    @property
    def trials(self) -> int:
        """Everything that could have been picked as the winner."""
        plan = self.plan
        seeds = plan.seeds if plan.seeds > 1 else 0  # a lone seed is the candidate itself
        each = seeds + plan.tune * plan.folds
        return len(self.candidates) + len(self.agents) * each

    @cached_property
    def bootstrap(self) -> SharpeBootstrap:
        returns = {name: result.excess_returns for name, result in self.results.items()}
        return SharpeBootstrap(returns, self.results["flat"].market.bars_per_year, self.plan.seed)

    def table(self) -> pd.DataFrame:
        kinds = self.lineup.kinds
        rows = {}
        for name, result in self.results.items():
            low, high = self.bootstrap.interval(name)
            rows[name] = {
                "kind": kinds[name],
                "sharpe": result.metrics["sharpe"],
                "sharpe_low": low,
                "sharpe_high": high,
            } | {column: result.metrics[column] for column in COLUMNS}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("name")
        return table.sort_values("sharpe", ascending=False, kind="stable")

    def verdicts(self) -> dict[str, Verdict]:
        seeds = [sharpe for record in self.agents.values() for sharpe in record.seeds.values()]
        tried = [*self.bootstrap.sharpe[self.candidates], *seeds]
        judge = Judge(
            results=self.results,
            baselines=self.baselines,
            candidates=self.policies,
            ready_made=list(self.lineup.ready_made),
            bootstrap=self.bootstrap,
            trials=self.trials,
            trial_sharpes=tried,
        )
        return judge.verdicts()

    def fragilities(self) -> dict[str, fragility.Fragility]:
        best = self.bootstrap.sharpe[self.baselines].idxmax()
        names = dict.fromkeys([*self.candidates, best, "buy_and_hold"])
        found = {}
        with progress("Testing fragility", len(names)) as advance:
            for name in names:
                found[name] = fragility.examine(self.results[name], self.fold_ends)
                advance()
        return found
