"""What a study found, and its plain forms."""

import html
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import pandas as pd

from goldenv.backtesting.result import Backtest
from goldenv.errors import check_choice
from goldenv.files import plain_json
from goldenv.learners.sweeping.summary import SweepSummary
from goldenv.market.market import Market
from goldenv.study import paper
from goldenv.study.difference import Difference, paired_difference
from goldenv.study.fragility import Fragility
from goldenv.study.statistics import SharpeBootstrap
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
class Standings:
    """What every study has, whether it has just run or was loaded."""

    table: pd.DataFrame
    """One row for each policy, best Sharpe ratio first."""
    verdicts: dict[str, Verdict]
    """For each candidate, whether it beat the baselines."""
    folds: pd.DataFrame
    """The dates that each fold trained on and traded."""
    trials: int
    """The candidates, seeds and tuning trials that could have won, in all of its folder."""
    sweeps: dict[str, SweepSummary]
    """For each sweep, its choices, every combination's score, and the chance of overfitting."""

    @property
    def choices(self) -> dict[str, pd.DataFrame]:
        """For each sweep, what each fold chose."""
        return {name: sweep.choices for name, sweep in self.sweeps.items()}

    def paper_table(self, style: Literal["latex", "markdown"] = "latex") -> str:
        """The ranking as text to paste into a paper, with intervals and corrected p-values.

        Args:
            style: `latex`, which needs the booktabs package, or `markdown`.
        """
        check_choice("style", style, paper.STYLES)
        return paper.STYLES[style](paper.cells(self.table, self.verdicts))

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:,.2f}".format, na_rep="")
        return "\n\n".join([table, *map(str, self.verdicts.values())])

    def _repr_html_(self) -> str:
        verdicts = "".join(f"<p>{html.escape(str(each))}</p>" for each in self.verdicts.values())
        return verdicts + str(self.table.to_html(float_format="{:,.2f}".format, na_rep=""))


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Standings):
    """What a study found."""

    market: Market
    """The scored bars."""
    results: dict[str, Backtest]
    """Every policy's record over all the folds."""
    seeds: dict[str, dict[int, float]]
    """For each candidate that was fitted, each seed's own Sharpe ratio."""
    agents: dict[str, AgentRecord]
    """For each agent, its seeds, learning curves and what it relies on."""
    fragility: dict[str, Fragility]
    """For each candidate, buy-and-hold and the best baseline."""
    confidence_set: list[str]
    """The policies that cannot be told from the best, at 90% confidence."""
    accuracy: pd.DataFrame
    """Each forecaster's one-bar errors on the scored bars."""
    bootstrap: SharpeBootstrap = field(repr=False)
    setup: dict[str, Any]
    """The data, settings and versions that repeat the run."""

    @property
    def returns(self) -> pd.DataFrame:
        """Each policy's simple returns after costs."""
        return pd.DataFrame({name: self.results[name].returns for name in self.table.index})

    @property
    def ablation(self) -> pd.DataFrame:
        """Each candidate's `difference` from the first agent, or else from the first candidate."""
        names = sorted(self.verdicts, key=lambda name: name not in self.agents)
        rows = {}
        for name in names[1:]:
            found = self.difference(name, names[0])
            low, high = found.interval
            rows[name] = [names[0], found.lead, low, high, found.p_value]
        columns = ["against", "lead", "low", "high", "p_value"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("name")

    @property
    def heading(self) -> str:
        """The bars and the terms, in one line."""
        per_year = self.market.bars_per_year
        return f"Out of sample on {self.market}, {per_year:,.0f} bars a year; {self.setup['terms']}"

    def difference(self, first: str, second: str) -> Difference:
        """Test whether two rows' Sharpe ratios differ, allowing for the bars and the seeds.

        Args:
            first: The name of any row.
            second: The name of the row to subtract.
        """
        for name in (first, second):
            check_choice("policy", name, self.results)
        return paired_difference(self.bootstrap, first, second, self.seeds)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the series, as JSON values."""
        whole = {
            "format": FORMAT,
            "verdicts": {
                name: asdict(verdict) | {"text": str(verdict)}
                for name, verdict in self.verdicts.items()
            },
            "table": self.table.reset_index().to_dict("records"),
            "seeds": self.seeds,
            "agents": {name: record.to_dict() for name, record in self.agents.items()},
            "sweeps": {name: sweep.to_dict() for name, sweep in self.sweeps.items()},
            "ablation": self.ablation.reset_index().to_dict("records"),
            "fragility": {name: asdict(fragility) for name, fragility in self.fragility.items()},
            "confidence_set": self.confidence_set,
            "accuracy": self.accuracy.reset_index().to_dict("records"),
            "folds": self.folds.astype(str).to_dict("records"),
            "trials": self.trials,
            "bars_per_year": self.market.bars_per_year,
        }
        return dict(plain_json(whole | self.setup))

    def __repr__(self) -> str:
        return f"{self.heading}\n\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{html.escape(self.heading)}</p>"
