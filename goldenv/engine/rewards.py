"""The built-in rewards. docs/environment.md gives their formulas."""

import math
from enum import IntEnum

from goldenv.compiled import inlined
from goldenv.engine.ledger import RUIN
from goldenv.engine.records import RUINED, Account, Step, Terms

RUIN_RETURN = math.log(RUIN) - 1
"""The log return of ruin: worse than any loss that can be survived."""


class Reward(IntEnum):
    LOG_RETURN = 0
    PROFIT = 1
    VOLATILITY_SCALED = 2
    MEAN_VARIANCE = 3
    DIFFERENTIAL_SHARPE = 4
    DRAWDOWN_PENALISED = 5
    EXCESS_RETURN = 6


REWARDS = {reward.name.lower(): reward for reward in Reward}


@inlined
def reward_for(account: Account, terms: Terms, step: Step) -> float:
    """The reward for the step just settled."""
    if terms.reward == Reward.PROFIT:
        return float(account.equity - account.previous_equity)
    ruined = account.status == RUINED
    gain = RUIN_RETURN if ruined else math.log(account.equity / account.previous_equity)
    if terms.reward == Reward.LOG_RETURN:
        return gain
    if terms.reward == Reward.VOLATILITY_SCALED:
        return float(gain / step.volatility)
    if terms.reward == Reward.MEAN_VARIANCE:
        return float(gain - terms.risk_aversion / 2 * gain * gain)
    if terms.reward == Reward.EXCESS_RETURN:
        return float(gain - step.market_return)
    if terms.reward == Reward.DRAWDOWN_PENALISED:
        deeper = (account.previous_equity - account.equity) / account.peak_equity
        account.peak_equity = max(account.peak_equity, account.equity)
        return float(gain - terms.risk_aversion * max(deeper, 0.0))
    return _differential_sharpe(account, terms, step, gain)


@inlined
def _differential_sharpe(account: Account, terms: Terms, step: Step, gain: float) -> float:
    """Moody and Saffell's derivative of a moving Sharpe ratio."""
    # While an account is flat its variance decays to nothing, and the next trade would earn an
    # unbounded reward. A tenth of the market's volatility is the least that counts.
    variance = max(account.mean_square - account.mean_return**2, (step.volatility / 10) ** 2)
    square = variance + account.mean_return**2
    deviation = math.sqrt(variance)
    if account.status == RUINED:  # after losses the formula would reward a huge move, even this
        return float(gain / deviation)
    change = (
        square * (gain - account.mean_return) - account.mean_return * (gain * gain - square) / 2
    )
    account.mean_return += terms.adaptation * (gain - account.mean_return)
    account.mean_square += terms.adaptation * (gain * gain - account.mean_square)
    return float(change / (variance * deviation))
