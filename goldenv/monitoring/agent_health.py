"""The series that are watched for an agent, and how its results compare with validation's."""

import numpy as np
import pandas as pd

from goldenv.agents import Agent
from goldenv.arrays import Floats
from goldenv.backtesting.backtest import record
from goldenv.backtesting.metrics import sharpe_ratio
from goldenv.errors import DataError
from goldenv.features.selection import feature_matrix
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.market.volatility import bar_volatility
from goldenv.monitoring.clockwork import clock_features, without_clock
from goldenv.monitoring.drift import WINDOWS, find_drift
from goldenv.monitoring.health import SHARPE_NOISE, Health, Performance
from goldenv.monitoring.lookback import Lookback
from goldenv.monitoring.similar import similar_periods
from goldenv.monitoring.trends import find_trends

WATCHED_IF_RELIED_ON = ("channels", "regime", "risk", "bar_shape", "bar_trends", "related_trends")
"""Every series that is watched takes some of the allowance for false alarms from the others."""
LARGEST_JOIN = 10
"""In volatilities. A file that starts further than this from the agent's last price is in another
currency, or of another instrument."""


def agent_health(agent: Agent, market: Market) -> Health:
    """Compare the bars since training with those that the agent trained on."""
    if not isinstance(agent, Agent):
        raise DataError(f"reference must be an agent or a table of numbers, not {agent!r:.60}")
    agent.observer(market)
    past = agent.reference_market()
    market = _joined(past, market)
    lookback = Lookback(agent, market)
    if lookback.first_unseen_row == len(market):
        raise DataError(
            f"{market.name} has no bars after training ended on {clock.show(agent.training.last)}"
        )
    start = max(1, lookback.first_exact_row(lookback.first_unseen_row))
    market.require(start + 1, "monitoring this agent")
    present = market.span(start - 1, len(market))
    features = agent.settings.features
    old, new = without_clock(
        _channels(agent, past), _channels(agent, present), clock_features(features, market)
    )
    # Refits make forecasts jump from year to year in any market, and the returns that they come
    # from are tested directly.
    forecasts = [f"forecast_{feature.name}" for feature in features if feature.forecaster]
    silent = [*forecasts, "bar_volatility"]
    alarms = find_drift(old, new, ["market_return", "agent_return"], silent)
    validation = old["agent_return"][agent.training.validation :].to_numpy()
    return Health(
        bars=len(new),
        spans=alarms.spans,
        trends=find_trends(old.drop(columns=forecasts), new),
        scores=alarms.scores.drop(columns=silent),
        performance=_performance(validation, new["agent_return"].to_numpy(), past.bars_per_year),
        similar=similar_periods(agent, past, present),
    )


def _joined(past: Market, market: Market) -> Market:
    """A file of recent bars, with the agent's own record of earlier ones where they meet it."""
    known = past.whole
    recent = market.whole
    first = recent.index[0]
    meets = known.index[0] < first <= known.index[-1] + max(4 * clock.DAY, 2 * past.bar_size)
    if not meets or list(known.bars) != list(recent.bars):
        return market
    earlier = known.span(0, int(known.index.searchsorted(first)))
    if (
        abs(np.log(recent.close[0] / earlier.close[-1]))
        > LARGEST_JOIN * bar_volatility(earlier)[-1]
    ):
        return market
    bars = pd.concat([earlier.bars, recent.bars])
    related = pd.concat([earlier.related, recent.related])
    whole = Market(bars, related, market.name, related_lag=market.related_lag)
    return whole.tail(len(market) + 1)


def _channels(agent: Agent, market: Market) -> pd.DataFrame:
    """The agent's returns, outputs and inputs at each bar but the first."""
    result = record(agent, market, agent.settings)
    channels = {
        "market_return": market.returns[1:],
        "agent_return": result.excess_returns,
        "target": result.targets.to_numpy()[1:],
        "bar_volatility": 100 * bar_volatility(market)[1:],
    }
    watched = tuple(f for f in agent.settings.features if f.key not in WATCHED_IF_RELIED_ON)
    names = feature_matrix(market, watched).dtype.names or ()
    features = feature_matrix(market, agent.settings.features)[1:]
    for name in features.dtype.names or ():
        if name in names or name in agent.relied_on:
            channels.setdefault(name, features[name])
    return pd.DataFrame(channels, market.index[1:], dtype=float)


def _performance(validation: Floats, recent: Floats, per_year: float) -> Performance | None:
    if min(len(recent), len(validation)) < WINDOWS[0]:
        return None
    before = sharpe_ratio(validation, per_year)
    now = sharpe_ratio(recent, per_year)
    standard_error = SHARPE_NOISE * (per_year / len(validation) + per_year / len(recent)) ** 0.5
    return Performance(before, now, (now - before) / standard_error)
