"""What share of the best policy's net return each algorithm earns, from 5,000 training bars."""

import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from timing import table

import goldenv
from goldenv import Costs, agents, simulate

FIRST_SEED = 100  # the recipes were chosen on seeds below this
MARKETS = {
    "trend": {"kind": "trend"},
    "reversion": {"kind": "reversion"},
    "slower trend": {"rho": 0.97, "k": 0.04, "cost_bps": 20},
    "faster reversion": {"rho": 0.5, "k": -0.15, "cost_bps": 4},
    "noise": {"kind": "noise"},
}


def trial(algo, market, seed):
    known = simulate.known_market(bars=15_000, seed=seed, **MARKETS[market])
    (train, test), costs = known.market.split(1 / 3), Costs(commission_bps=known.cost_bps)
    start = time.perf_counter()
    agent = agents.train(train, algo, seed, costs=costs, progress=False)
    seconds = time.perf_counter() - start
    score = known.score(goldenv.backtest(agent, test, costs=costs).targets)
    if market == "noise":  # in yearly Sharpe ratio
        return score / known.volatility * 252**0.5, seconds
    best = pd.Series(known.best_policy(known.market.bars), known.market.index)[test.index]
    return score / known.score(best), seconds


def rows():
    cases = [("ppo", market, 10) for market in MARKETS]
    cases += [(algo, "trend", 6) for algo in ("a2c", "dqn", "sac", "td3", "recurrent_ppo")]
    for algo, market, count in cases:
        trials = (delayed(trial)(algo, market, FIRST_SEED + seed) for seed in range(count))
        scores, seconds = np.transpose(Parallel(-1)(trials))
        show = "{:z.3f} Sharpe".format if market == "noise" else "{:.0%}".format
        yield (
            algo,
            market,
            count,
            show(np.median(scores)),
            show(scores.min()),
            f"{np.median(seconds):.1f}",
        )


if __name__ == "__main__":
    table(("Algorithm", "Market", "Markets", "Median", "Worst", "Seconds"), rows())
