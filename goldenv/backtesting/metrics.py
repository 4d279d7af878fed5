"""The figures that describe a record."""

import numpy as np

from goldenv.arrays import Array, Floats


def simple_returns(equity: Floats) -> Floats:
    """Each bar's return. A ruined account has stopped, so its later returns are 0."""
    before = equity[:-1]
    return np.asarray(
        np.divide(np.diff(equity), before, out=np.zeros(len(before)), where=before > 0)
    )


def sharpe_ratio(excess: Floats, bars_per_year: float) -> float:
    """The yearly Sharpe ratio of returns over the cash rate; 0 when they never vary."""
    spread = excess.std(ddof=1) if len(excess) > 1 else 0.0
    return float(excess.mean() / spread * bars_per_year**0.5) if spread > 1e-12 else 0.0


def drawdowns(equity: Floats) -> Floats:
    """The share of the highest equity so far that has been lost."""
    return np.asarray(1 - equity / np.maximum.accumulate(equity))


def performance(
    equity: Floats, excess: Floats, bars_per_year: float, holes: Array | None = None
) -> dict[str, float]:
    """A record's figures. The yearly ones leave out the steps across `holes`."""
    returns = simple_returns(equity)
    growth = equity[-1] / equity[0]
    traded_growth = growth
    if holes is not None and len(holes):
        returns = np.delete(returns, holes)
        excess = np.delete(excess, holes)
        traded_growth = np.prod(1 + returns) if growth > 0 else growth
    downside = np.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    with np.errstate(over="ignore"):  # a few good minutes, compounded for a year
        yearly = max(traded_growth, np.float64(0)) ** (bars_per_year / len(returns)) - 1
    return {
        "total_return": float(growth - 1),
        "annual_return": float(yearly),
        "volatility": float(returns.std(ddof=int(len(returns) > 1)) * bars_per_year**0.5),
        "sharpe": sharpe_ratio(excess, bars_per_year),
        "sortino": float(excess.mean() / downside * bars_per_year**0.5)
        if downside > 1e-12
        else 0.0,
        "max_drawdown": float(drawdowns(equity).max()),
    }
