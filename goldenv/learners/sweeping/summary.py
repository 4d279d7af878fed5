"""What a sweep found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from goldenv.files import plain_json
from goldenv.learners.sweeping.grid import SHARPE, table_of


@dataclass(frozen=True, eq=False)
class SweepSummary:
    """What one sweep chose in each fold, and how its combinations did in hindsight."""

    choices: pd.DataFrame
    """A row for each fold: the parameters that it traded, and their `train_sharpe`."""
    scores: pd.DataFrame
    """A row for each combination that was not skipped, with its `sharpe` over all the bars."""
    overfitting: float | None
    """How often the best combination on half of the bars is below the median on the rest.

    None with one combination, or with too few bars.
    """

    @property
    def parameters(self) -> list[str]:
        """The names in the grid."""
        return [name for name in self.scores if name != SHARPE]

    @property
    def winner(self) -> dict[str, object]:
        """The best combination in hindsight. Nobody could have known to trade it."""
        best = self.scores.nlargest(1, SHARPE)
        return dict(best[self.parameters].to_dict("records")[0])

    @property
    def winner_sharpe(self) -> float:
        """Its Sharpe ratio over all the bars, which flatters it."""
        return float(self.scores[SHARPE].max())

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON values. Functions and other objects become their names or text."""
        plain = {
            "choices": self.choices.to_dict("records"),
            "scores": self.scores.to_dict("records"),
            "winner": self.winner,
            "winner_sharpe": self.winner_sharpe,
            "overfitting": self.overfitting,
        }
        return dict(plain_json(plain))

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        """Undo `to_dict`.

        Args:
            plain: What it returned.
        """
        return cls(table_of(plain["choices"]), table_of(plain["scores"]), plain["overfitting"])
