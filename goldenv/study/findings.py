"""What a study found, and its plain forms."""

import html
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from goldenv.backtesting.result import Backtest
from goldenv.files import plain_json
from goldenv.market.market import Market
from goldenv.study.fragility import Fragility
from goldenv.study.verdict import Verdict

FORMAT = 2


@dataclass(frozen=True)
class AgentRecord:
    """What lies behind an agent's row."""

    seeds: dict[int, float]
    """Each seed's own Sharpe ratio, out of sample."""
    median: float
    interquartile_mean: float
    findings: list[str]
    """What it found in the bars before each fold, in words."""
    dials: list[float | None]
    """In each fold, from 0 for a holding of gold to 1 for the edge alone; None if unrestrained."""
    curves: pd.DataFrame
    """Training and validation Sharpe ratios at each fold, seed and number of steps."""
    reliance: pd.Series
    """The share of its decisions that change when a feature is shuffled."""
    responses: pd.DataFrame
    """Its mean `target` at each `value` of a leading `input`, `when` another is low or high."""
    tuned: list[dict[str, Any]]
    """What tuning chose in each fold."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "curves": self.curves.to_dict("records"),
            "reliance": self.reliance.to_dict(),
            "responses": self.responses.to_dict("records"),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What a study found."""

    market: Market
    """The scored bars."""
    table: pd.DataFrame
    """One row for each policy, best Sharpe ratio first."""
    verdicts: dict[str, Verdict]
    """For each candidate, whether it beat the baselines."""
    results: dict[str, Backtest]
    """Every policy's record over all the folds."""
    agents: dict[str, AgentRecord]
    """For each algorithm, its seeds, learning curves and what it relies on."""
    fragility: dict[str, Fragility]
    """For each candidate, buy-and-hold and the best baseline."""
    confidence_set: list[str]
    """The policies that cannot be told from the best, at 90% confidence."""
    accuracy: pd.DataFrame
    """Each forecaster's one-bar errors on the scored bars."""
    folds: pd.DataFrame
    """The dates that each fold trained on and traded."""
    trials: int
    """The candidates, seeds and tuning trials that could have been picked as the winner."""
    setup: dict[str, Any]
    """The data, settings and versions that repeat the run."""

    @property
    def returns(self) -> pd.DataFrame:
        """Each policy's simple returns after costs."""
        return pd.DataFrame({name: self.results[name].returns for name in self.table.index})

    @property
    def heading(self) -> str:
        """The bars and the terms, in one line."""
        per_year = self.market.bars_per_year
        return f"Out of sample on {self.market}, {per_year:,.0f} bars a year; {self.setup['terms']}"

    def to_dict(self) -> dict[str, Any]:
        """Everything but the series, as JSON values."""
        agents = {name: record.to_dict() for name, record in self.agents.items()}
        whole = {
            "format": FORMAT,
            "verdicts": {
                name: asdict(verdict) | {"text": str(verdict)}
                for name, verdict in self.verdicts.items()
            },
            "table": self.table.reset_index().to_dict("records"),
            "agents": agents,
            "fragility": {name: asdict(fragility) for name, fragility in self.fragility.items()},
            "confidence_set": self.confidence_set,
            "accuracy": self.accuracy.reset_index().to_dict("records"),
            "folds": self.folds.astype(str).to_dict("records"),
            "trials": self.trials,
            "bars_per_year": self.market.bars_per_year,
        }
        return dict(plain_json(whole | self.setup))

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:,.2f}".format, na_rep="")
        return "\n\n".join([self.heading, table, *map(str, self.verdicts.values())])

    def _repr_html_(self) -> str:
        lines = [*map(str, self.verdicts.values()), self.heading]
        table = self.table.to_html(float_format="{:,.2f}".format, na_rep="")
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + str(table)
