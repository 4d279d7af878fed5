"""False alarms and detections of `goldenv.monitor`. Every run has its own market and agent."""

import sys

import numpy as np
from joblib import Parallel, delayed
from timing import table

import goldenv
from goldenv import Costs, agents, simulate

RUNS = 200
TRAINING, AFTER = 5000, 500
STEPS = 100_000  # enough to learn the trend, and five times quicker than the default


def returns_of(market):
    return np.expm1(market.returns[1:])


def check(agent, returns):
    return goldenv.monitor(agent, simulate.from_returns(returns))


def train(market, seed, **options):
    return agents.train(market.span(0, TRAINING), seed=seed, steps=STEPS, progress=False, **options)


def steady(seed):
    market = simulate.random_walk(TRAINING + AFTER, seed)
    agent, returns = train(market, seed, fallback=bool(seed % 2)), returns_of(market)
    doubled = np.append(returns[: TRAINING - 1], 2 * returns[TRAINING - 1 : TRAINING + 59])
    return {
        "unchanged random walk, 500 bars": check(agent, returns).drift,
        "volatility doubles, 60 bars": check(agent, doubled).drift,
    }


def clustered(seed):
    market = simulate.clustered(TRAINING + AFTER, seed)
    agent = train(market, seed, fallback=bool(seed % 2))
    return {"unchanged, clustered and fat-tailed, 500 bars": goldenv.monitor(agent, market).drift}


def planted(seed):
    known = simulate.known_market("trend", TRAINING + AFTER, seed)
    agent = train(known.market, seed, costs=Costs(commission_bps=known.cost_bps))
    flipped = simulate.known_market("trend", AFTER + 1, seed + 10**6, k=-known.k).market
    changed = np.append(returns_of(known.market)[: TRAINING - 1], returns_of(flipped))
    return {
        "unchanged trend market, 500 bars": goldenv.monitor(agent, known.market).drift,
        "the trend changes sign, 500 bars": check(agent, changed).drift,
    }


def rows(first_seed=2000, runs=RUNS):
    for scenario in (steady, clustered, planted):
        results = Parallel(-1)(delayed(scenario)(first_seed + seed) for seed in range(runs))
        for name in results[0]:
            yield name, runs, f"{np.mean([result[name] for result in results]):.1%}"


if __name__ == "__main__":
    table(("Market after training", "Runs", 'Says "retrain"'), rows(*map(int, sys.argv[1:])))
