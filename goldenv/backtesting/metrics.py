"""The figures that describe a record."""

import numpy as np

from goldenv.arrays import Array, Floats

NO_VARIATION = 1e-12
"""Returns that vary less than this are constant, apart from rounding."""


def simple_returns(equity: Floats) -> Floats:
    """Each bar's return. A ruined account has stopped, so its later returns are 0."""
    before = equity[:-1]
    returns = np.divide(np.diff(equity), before, out=np.zeros(len(before)), where=before > 0)
    return np.asarray(returns)


def sharpe_ratio(excess: Floats, bars_per_year: float) -> float:
    """The yearly Sharpe ratio of returns over the cash rate; 0 when they never vary."""
    volatility = excess.std(ddof=1) if len(excess) > 1 else 0.0
    return _yearly_ratio(excess, volatility, bars_per_year)


def sortino_ratio(excess: Floats, bars_per_year: float) -> float:
    """The same, over the size of the losses alone."""
    downside = np.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    return _yearly_ratio(excess, downside, bars_per_year)


def drawdowns(equity: Floats) -> Floats:
    """The share of the highest equity so far that has been lost."""
    return np.asarray(1 - equity / np.maximum.accumulate(equity))


def performance(
    equity: Floats, excess: Floats, bars_per_year: float, holes: Array
) -> dict[str, float]:
    """A record's figures. The yearly ones leave out the steps across `holes`."""
    returns = np.delete(simple_returns(equity), holes)
    excess = np.delete(excess, holes)
    growth = equity[-1] / equity[0]
    traded_growth = np.prod(1 + returns) if len(holes) and growth > 0 else growth
    with np.errstate(over="ignore"):  # a few good minutes, compounded for a year
        yearly_growth = np.maximum(traded_growth, 0) ** (bars_per_year / len(returns))
    volatility = returns.std(ddof=1) if len(returns) > 1 else 0.0
    return {
        "total_return": float(growth - 1),
        "annual_return": float(yearly_growth - 1),
        "volatility": float(volatility * bars_per_year**0.5),
        "sharpe": sharpe_ratio(excess, bars_per_year),
        "sortino": sortino_ratio(excess, bars_per_year),
        "max_drawdown": float(drawdowns(equity).max()),
    }


def _yearly_ratio(excess: Floats, risk: float, bars_per_year: float) -> float:
    return float(excess.mean() / risk * bars_per_year**0.5) if risk > NO_VARIATION else 0.0
