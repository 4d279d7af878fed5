"""What share of the best policy's net return each algorithm earns, on each kind of edge."""

import argparse
import time
from functools import partial

import numpy as np
from held_out import HELD_OUT
from invented import INVENTED
from joblib import Parallel, delayed
from timing import table

import goldenv
from goldenv import Costs, agents, simulate
from goldenv.agents.recipes import RECIPES

FIRST_SEED = 100  # the recipes were chosen on seeds below this
SCORED_BARS = 10_000


def simulated(kind, training_bars=5000, **numbers):
    return partial(simulate.known_market, kind, training_bars + SCORED_BARS, **numbers)


MARKETS = {
    "trend": simulated("trend"),
    "reversion": simulated("reversion"),
    "noise": simulated("noise"),
    "slower_trend": simulated("trend", rho=0.97, k=0.04, cost_bps=20),
    "faster_reversion": simulated("trend", rho=0.5, k=-0.15, cost_bps=4),
    "weekday": simulated("weekday"),
    "session": simulated("session", training_bars=30_000),
    "lead": simulated("lead"),
    "weak_trend": simulated("weak_trend"),
    "regime": simulated("regime"),
    "shock": simulated("shock"),
    **INVENTED,
    **HELD_OUT,
}


def trial(algo, kind, seed):
    """The share earned, or on noise the yearly Sharpe ratio lost; and the seconds of training."""
    known = MARKETS[kind](seed)
    train, test = known.market.split(known.market.index[-SCORED_BARS])
    costs = Costs(commission_bps=known.cost_bps)
    start = time.perf_counter()
    agent = agents.train(train, algo, seed, costs=costs, progress=False)
    seconds = time.perf_counter() - start
    targets = goldenv.backtest(agent, test, costs=costs).targets
    if kind == "noise":
        return -known.score(targets) / known.volatility * test.bars_per_year**0.5, seconds
    return known.share(targets), seconds


def measure(algo, kind, options):
    """The table's cells for one algorithm on one kind."""
    count = options.count or (10 if algo == "ppo" else 3)
    seeds = range(options.first_seed, options.first_seed + count)
    trials = Parallel(options.jobs)(delayed(trial)(algo, kind, seed) for seed in seeds)
    scores, seconds = np.transpose(trials)
    show = "{:z.3f} Sharpe lost" if kind == "noise" else "{:z.0%}"
    worst = scores.max() if kind == "noise" else scores.min()
    return {
        "Markets": count,
        "Median": show.format(np.median(scores)),
        "Worst": show.format(worst),
        "Seconds": f"{np.median(seconds):.1f}",
    }


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algos", nargs="+", choices=list(RECIPES), default=list(RECIPES))
    parser.add_argument("--kinds", nargs="+", choices=list(MARKETS), default=list(MARKETS))
    parser.add_argument("--count", type=int, help="markets of each kind: 10 for ppo, otherwise 3")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--jobs", type=int, default=-1, help="cores to use: all by default")
    return parser.parse_args()


def main():
    options = parse_options()
    results = {}

    def cells(algo, kind):
        if (algo, kind) not in results:
            results[algo, kind] = measure(algo, kind, options)
        return results[algo, kind]

    if "ppo" in options.algos:
        rows = ((kind, *cells("ppo", kind).values()) for kind in options.kinds)
        table(("Kind, for ppo", "Markets", "Median", "Worst", "Seconds"), rows)
    medians = (
        (kind, *(cells(algo, kind)["Median"] for algo in options.algos)) for kind in options.kinds
    )
    table(("Kind", *options.algos), medians)


if __name__ == "__main__":
    main()
