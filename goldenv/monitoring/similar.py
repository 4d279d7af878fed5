"""The past periods whose fingerprints are most like the present's."""

import numpy as np
import pandas as pd

from goldenv.agents import Agent
from goldenv.backtesting.backtest import record
from goldenv.backtesting.baselines import DEFAULT_BASELINES
from goldenv.backtesting.policies import Baseline
from goldenv.baselines import FingerprintClassifier
from goldenv.market.market import Market

PERIOD = 250
SHOWN = 5
MOST_PERIODS = 400


def similar_periods(agent: Agent, markets: list[Market]) -> pd.DataFrame:
    """The periods of `markets` nearest to the end of the last, with each policy's Sharpe ratio."""
    present = markets[-1]
    cutoff = present.history.index[-min(PERIOD, len(present.close))]
    periods = [
        (market, stop)
        for market in markets
        for stop in range(int(market.index.searchsorted(cutoff)), PERIOD - 1, -PERIOD)[
            :MOST_PERIODS
        ]
    ]
    if not periods:
        return pd.DataFrame()
    stretches = [market.returns[market.start :][stop - PERIOD : stop] for market, stop in periods]
    classifier = FingerprintClassifier().fit(stretches, range(len(periods)))
    rows = []
    for index, distance in classifier.nearest(present.returns[1:][-PERIOD:], SHOWN)[
        "distance"
    ].items():
        market, stop = periods[index]
        span = market.span(stop - PERIOD, stop)
        policies = {"agent": agent} | {name: Baseline(name) for name in DEFAULT_BASELINES}
        sharpes = {
            name: record(
                policy, span, agent.settings if policy is agent else agent.settings.for_baselines()
            ).metrics["sharpe"]
            for name, policy in policies.items()
        }
        best = max(DEFAULT_BASELINES, key=sharpes.__getitem__)
        rows.append(
            {
                "from": span.index[0],
                "to": span.index[-1],
                "distance": distance,
                "volatility": np.std(stretches[index]) * span.bars_per_year**0.5,
                "trained_on": span.index[0] <= agent.training.last,
                "agent": sharpes["agent"],
                "buy_and_hold": sharpes["buy_and_hold"],
                "best_baseline": best,
                "best_sharpe": sharpes[best],
            }
        )
    return pd.DataFrame(rows)
