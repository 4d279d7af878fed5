"""Which bars earned one record's lead over another."""

import numpy as np

from goldenv.arrays import Array, Floats
from goldenv.backtesting.result import Backtest

BEST_BARS = 10
RECHECKED_BARS = 200


def earning_decisions(result: Backtest, rival: Backtest) -> Array:
    """The rows of the decisions that added most to the lead, the largest first."""
    gains = _lead_by_bar(result, rival, result.excess_returns, rival.excess_returns)
    steps = np.argsort(-gains, kind="stable")[:RECHECKED_BARS]
    rows = steps[gains[steps] > 0] - result.settings.delay
    if result.market.has("open"):  # a gap is borne by the decision before
        rows = np.column_stack((rows, rows - 1)).ravel()
    return np.array(list(dict.fromkeys(rows[rows >= 0].tolist())), int)


def describe_source(result: Backtest, rival: Backtest) -> str:
    """One or two sentences on where the lead came from."""
    gains = _lead_by_bar(result, rival, result.excess_returns, rival.excess_returns)
    lead = gains.sum()
    best_share = np.sort(gains)[-BEST_BARS:].sum() / lead
    sides = np.sign(result.targets.shift(result.settings.delay, fill_value=0).to_numpy()[:-1])
    by_side = [
        f"{gains[sides == side].sum() / lead:z.0%} while {word}"
        for side, word in ((1, "long"), (0, "flat"), (-1, "short"))
        if (sides == side).any()
    ]
    source = f"Its lead came {', '.join(by_side)}; its {BEST_BARS} best bars gave {best_share:.0%}."
    gap_share = _lead_by_bar(result, rival, _gap_returns(result), _gap_returns(rival)).sum() / lead
    if gap_share > 1 / 2:
        return (
            f"{source} It came mostly from gaps between bars ({gap_share:.0%}), as futures rolls "
            "or dividends would give: check that those moves could be held."
        )
    return source


def _lead_by_bar(result: Backtest, rival: Backtest, own: Floats, theirs: Floats) -> Floats:
    """Two series of returns, each over its record's volatility: the terms of a Sharpe ratio."""

    def scaled(returns: Floats, record: Backtest) -> Floats:
        volatility = record.excess_returns.std()
        return returns / volatility if volatility > 1e-12 else np.zeros(len(returns))

    return scaled(own, result) - scaled(theirs, rival)


def _gap_returns(result: Backtest) -> Floats:
    """The part of each step's return that was made between the close and the next open."""
    bars = result.market.bars
    if "open" not in bars:
        return np.zeros(len(bars) - 1)
    traded = result.trades["units"].groupby(level=0).sum().reindex(bars.index, fill_value=0)
    gaps = bars["open"].shift(-1) - bars["close"]
    returns = traded.cumsum() * gaps / result.equity.where(result.equity > 0)
    return np.asarray(returns.fillna(0).to_numpy()[:-1])
