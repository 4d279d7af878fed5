"""What a study's records show: the ranking, the verdicts, and how fragile they are."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from goldenv.progress import progress
from goldenv.study import fragility
from goldenv.study.lineup import Lineup
from goldenv.study.outcomes import Outcomes
from goldenv.study.statistics import SharpeBootstrap, draws_for
from goldenv.study.verdict import Judge, Verdict

COLUMNS = ("total_return", "annual_return", "volatility", "max_drawdown", "turnover", "costs")


@dataclass(frozen=True)
class Evidence:
    """Every row's record on the same bars."""

    outcomes: Outcomes
    lineup: Lineup
    seed: int
    fold_ends: list[int]
    trials: int
    """Everything that could have been picked as the winner."""
    earlier_candidates: int
    """The others that have been tried in the same folder."""

    @cached_property
    def bootstrap(self) -> SharpeBootstrap:
        results = self.outcomes.results
        returns = {name: result.excess_returns for name, result in results.items()}
        draws = draws_for(len(results) + self.earlier_candidates)
        return SharpeBootstrap(returns, results["flat"].market.bars_per_year, self.seed, draws)

    def table(self) -> pd.DataFrame:
        rows = {}
        for name, kind in self.lineup.kinds.items():
            metrics = self.outcomes.results[name].metrics
            low, high = self.bootstrap.interval(name)
            rows[name] = {
                "kind": kind,
                "sharpe": metrics["sharpe"],
                "sharpe_low": low,
                "sharpe_high": high,
            } | {column: metrics[column] for column in COLUMNS}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("name")
        return table.sort_values("sharpe", ascending=False, kind="stable")

    def verdicts(self) -> dict[str, Verdict]:
        outcomes = self.outcomes
        seeds = [sharpe for each in outcomes.seeds.values() for sharpe in each.values()]
        judge = Judge(
            results=outcomes.results,
            baselines=list(self.lineup.baselines),
            candidates=outcomes.candidates,
            ready_made=list(self.lineup.ready_made),
            earlier_candidates=self.earlier_candidates,
            bootstrap=self.bootstrap,
            trials=self.trials,
            trial_sharpes=[*self.bootstrap.sharpe[list(outcomes.candidates)], *seeds],
        )
        return judge.verdicts()

    def fragilities(self) -> dict[str, fragility.Fragility]:
        best = self.bootstrap.sharpe[list(self.lineup.baselines)].idxmax()
        names = dict.fromkeys([*self.outcomes.candidates, best, "buy_and_hold"])
        found = {}
        with progress("Testing fragility", len(names)) as advance:
            for name in names:
                found[name] = fragility.examine(self.outcomes.results[name], self.fold_ends)
                advance()
        return found
