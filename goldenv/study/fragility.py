"""How a record holds up when the same decisions meet worse conditions."""

from dataclasses import dataclass, replace

import numpy as np

from goldenv.arrays import Floats
from goldenv.backtesting.backtest import Backtest, replay
from goldenv.backtesting.metrics import sharpe_ratio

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


def one_bar_later(result: Backtest) -> Floats:
    """The excess returns had every order filled one bar later."""
    return replay(result, replace(result.settings, delay=result.settings.delay + 1)).excess_returns


def examine(result: Backtest, fold_stops: list[int]) -> Fragility:
    settings, per_year = result.settings, result.metrics["bars_per_year"]

    def at(multiple: int) -> float:
        dearer = replace(settings, cost_multiple=settings.cost_multiple * multiple)
        return (result if multiple == 1 else replay(result, dearer)).metrics["sharpe"]

    trades = result.trades
    equity = result.equity.to_numpy()[
        np.maximum(result.equity.index.searchsorted(trades.index) - 1, 0)
    ]
    traded, paid = (
        (abs(trades["units"]) * trades["price"] / equity).sum(),
        (trades["cost"] / equity).sum(),
    )
    return Fragility(
        {multiple: at(multiple) for multiple in COST_MULTIPLES},
        sharpe_ratio(one_bar_later(result), per_year),
        [sharpe_ratio(part, per_year) for part in np.split(result.excess_returns, fold_stops[:-1])],
        float(10_000 * (result.excess_returns.sum() + paid) / traded) if traded > 0 else None,
    )
