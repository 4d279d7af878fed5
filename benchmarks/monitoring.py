"""False alarms and detections of `goldenv.monitor`. Every run has its own market and agent."""

import sys

import numpy as np
from joblib import Parallel, delayed
from timing import table

import goldenv
from goldenv import Costs, agents, simulate

RUNS = 200
TRAINING = 5000
AFTER = 500
STEPS = 100_000  # enough to learn the trend, and twice as quick as the default


def returns_of(market):
    return np.expm1(market.returns[1:])


def says_retrain(agent, returns):
    return goldenv.monitor(agent, simulate.from_returns(returns)).drift


def after_training(market, later_returns):
    """The returns of the training bars, followed by others."""
    return np.append(returns_of(market)[: TRAINING - 1], later_returns)


def train(market, seed, **options):
    return agents.train(market.span(0, TRAINING), seed=seed, steps=STEPS, progress=False, **options)


def steady(seed):
    market = simulate.random_walk(TRAINING + AFTER, seed)
    agent = train(market, seed, fallback=bool(seed % 2))
    returns = returns_of(market)
    next_60 = returns[TRAINING - 1 :][:60]
    doubled = after_training(market, 2 * next_60)
    return {
        "unchanged random walk, 500 bars": says_retrain(agent, returns),
        "volatility doubles, 60 bars": says_retrain(agent, doubled),
    }


def clustered(seed):
    market = simulate.clustered(TRAINING + AFTER, seed)
    agent = train(market, seed, fallback=bool(seed % 2))
    return {"unchanged, clustered and fat-tailed, 500 bars": goldenv.monitor(agent, market).drift}


def planted(seed):
    known = simulate.known_market("trend", TRAINING + AFTER, seed)
    agent = train(known.market, seed, costs=Costs(commission_bps=known.cost_bps))
    flipped = simulate.known_market("trend", AFTER + 1, seed + 10**6, k=-known.k).market
    changed = after_training(known.market, returns_of(flipped))
    return {
        "unchanged trend market, 500 bars": goldenv.monitor(agent, known.market).drift,
        "the trend changes sign, 500 bars": says_retrain(agent, changed),
    }


def rows(first_seed=2000, runs=RUNS):
    for scenario in (steady, clustered, planted):
        seeds = range(first_seed, first_seed + runs)
        results = Parallel(n_jobs=-1)(delayed(scenario)(seed) for seed in seeds)
        for name in results[0]:
            share = np.mean([result[name] for result in results])
            yield name, runs, f"{share:.1%}"


if __name__ == "__main__":
    table(("Market after training", "Runs", 'Says "retrain"'), rows(*map(int, sys.argv[1:])))
