"""How a record holds up when the same decisions meet worse conditions."""

from dataclasses import dataclass, replace

import numpy as np

from goldenv.backtesting.backtest import replay
from goldenv.backtesting.metrics import sharpe_ratio
from goldenv.backtesting.result import Backtest

COST_MULTIPLES = (0, 1, 2, 4, 8)


@dataclass(frozen=True)
class Fragility:
    """Sharpe ratios, apart from the break-even cost."""

    by_cost_multiple: dict[int, float]
    one_bar_later: float
    by_fold: list[float]
    break_even_bps: float | None
    """The cost of a fill at which the mean return would be nothing; None if it never trades."""

    @property
    def doubled_costs(self) -> float:
        return self.by_cost_multiple[2]


def examine(result: Backtest, fold_ends: list[int]) -> Fragility:
    """Replay a record's decisions at other costs and one bar later, and split it by fold."""
    settings = result.settings

    def at_costs(multiple: int) -> float:
        dearer = replace(settings, cost_multiple=settings.cost_multiple * multiple)
        replayed = result if multiple == 1 else replay(result, settings=dearer)
        return replayed.metrics["sharpe"]

    later = replay(result, settings=replace(settings, delay=settings.delay + 1))
    folds = np.split(result.excess_returns, fold_ends[:-1])
    return Fragility(
        by_cost_multiple={multiple: at_costs(multiple) for multiple in COST_MULTIPLES},
        one_bar_later=later.metrics["sharpe"],
        by_fold=[sharpe_ratio(fold, result.metrics["bars_per_year"]) for fold in folds],
        break_even_bps=result.break_even_bps,
    )
