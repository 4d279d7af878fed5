"""How often the verdict says "beats": with no edge, and with a real one."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from timing import table

import goldenv
from goldenv import Costs, simulate

RUNS = 200
SCORED_YEARS = 20
BARS = round(SCORED_YEARS * 261 / 0.6)


def averaging_rule(bars):
    return goldenv.vectorized(
        lambda frame: np.sign(frame["close"] - frame["close"].rolling(bars).mean())
    )


def without_edge(kind, seed):
    """Three candidates and no costs, so that none starts at a disadvantage."""
    makers = {
        "random walk": lambda: simulate.random_walk(BARS // 3, seed),
        "random walk with drift": lambda: simulate.random_walk(BARS // 3, seed, drift=0.0003),
        "clustered, fat-tailed": lambda: simulate.clustered(BARS // 3, seed, tail_degrees=4),
    }
    policies = {f"rule_{bars}": averaging_rule(bars) for bars in (3, 10, 80)}
    study = goldenv.compare(makers[kind](), policies, algos=[], costs=Costs(), seed=seed)
    return any(verdict.beats_baselines for verdict in study.verdicts.values())


def with_edge(seed):
    """A candidate that knows a signal that no baseline can see, worth a Sharpe ratio of 1.4."""
    generator, edge = np.random.default_rng(seed), 1.4 / 261**0.5
    sides = generator.choice([-1.0, 1.0], BARS)
    market = simulate.from_returns(0.01 * (edge * sides[:-1] + generator.normal(size=BARS - 1)))
    study = goldenv.compare(
        market, {"informed": pd.Series(sides, market.index)}, algos=[], costs=Costs(), seed=seed
    )
    return study.verdicts["informed"].beats_baselines


def rows():
    for place, kind in enumerate(
        ("random walk", "random walk with drift", "clustered, fat-tailed")
    ):
        seeds = range(place * RUNS, place * RUNS + RUNS // 2)
        said = Parallel(-1)(delayed(without_edge)(kind, seed) for seed in seeds)
        yield f"no edge: {kind}", len(said), f"{np.mean(said):.1%}"
    said = Parallel(-1)(delayed(with_edge)(seed) for seed in range(RUNS))
    yield (
        f"Sharpe ratio 1.4 above every baseline, {SCORED_YEARS} years",
        RUNS,
        f"{np.mean(said):.1%}",
    )


if __name__ == "__main__":
    table(("Market", "Runs", 'Says "beats"'), rows())
