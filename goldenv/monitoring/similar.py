"""The past periods whose fingerprints are most like the present's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from goldenv.agents import Agent
from goldenv.backtesting.backtest import record
from goldenv.backtesting.baselines import DEFAULT_BASELINES, Baseline
from goldenv.baselines import FingerprintClassifier
from goldenv.market.market import Market

PERIOD = 250
SHOWN = 5
MOST_PERIODS = 400


class _Period(NamedTuple):
    market: Market
    start: int
    end: int


def similar_periods(agent: Agent, past: Market, present: Market) -> pd.DataFrame:
    """The periods nearest to the end of `present`, with each policy's Sharpe ratio in them."""
    latest = present.whole.tail(PERIOD)
    periods = []
    for market in (past, present):
        last_end = int(market.index.searchsorted(latest.index[0]))
        ends = range(last_end, PERIOD - 1, -PERIOD)[:MOST_PERIODS]
        periods += [_Period(market, end - PERIOD, end) for end in ends]
    if not periods:
        return pd.DataFrame()

    stretches = [period.market.returns[period.start : period.end] for period in periods]
    classifier = FingerprintClassifier().fit(stretches, range(len(periods)))
    nearest = classifier.nearest(present.whole.returns[1:][-PERIOD:], SHOWN)
    distances = nearest["distance"].items()
    return pd.DataFrame(_describe(agent, periods[index], distance) for index, distance in distances)


def _describe(agent: Agent, period: _Period, distance: float) -> dict[str, object]:
    span = period.market.span(period.start, period.end)
    for_baselines = agent.settings.for_baselines()
    sharpes = {
        name: record(Baseline(name), span, for_baselines).metrics["sharpe"]
        for name in DEFAULT_BASELINES
    }
    best = max(sharpes, key=sharpes.__getitem__)
    return {
        "from": span.index[0],
        "to": span.index[-1],
        "distance": distance,
        "volatility": np.std(span.returns) * span.bars_per_year**0.5,
        "trained_on": span.index[0] <= agent.training.last,
        "agent": record(agent, span, agent.settings).metrics["sharpe"],
        "buy_and_hold": sharpes["buy_and_hold"],
        "best_baseline": best,
        "best_sharpe": sharpes[best],
    }
