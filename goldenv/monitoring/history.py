"""Whether a file holds enough history for an agent to see what a longer one would show it."""

import numpy as np

from goldenv.agents import Agent
from goldenv.market.market import Market
from goldenv.trading.features import Feature


def bars_missing(agent: Agent, market: Market, row: int) -> int:
    """How many more earlier bars a decision at `row` of `market.bars` needs."""
    if market.history.index[0] <= agent.training.history_start:
        return 0  # as much history as the agent has ever had
    lead = agent.settings.window + agent.blueprint.memory - 2
    known = market.span(0, max(1, row + 1 - lead))
    needs = [_lookback(feature, known) for feature in agent.settings.features]
    return max(0, max(needs, default=0) + lead - (market.start + row + 1))


def first_exact_row(agent: Agent, market: Market, row: int) -> int:
    """The first row from `row` on that has enough history; `len(market)` if there is none."""
    while row < len(market) and (missing := bars_missing(agent, market, row)):
        row += min(missing, 50)  # a refit can shorten the wait
    return min(row, len(market))


def _lookback(feature: Feature, market: Market) -> int:
    if feature.source is None or feature.forecast:
        return feature.lookback(market)
    # A user's function has no stated reach. If its answer depends on the oldest bars of this file,
    # it may depend on older ones too.
    size = len(market.close)
    shorter = Market(market.history[size // 10 :], market.related[size // 10 :], market.name)
    whole, part = (
        [column[-1] for column in feature.columns(m).values()] for m in (market, shorter)
    )
    return 1 if np.allclose(whole, part, rtol=1e-5) and np.any(whole) else 2 * size
