"""Derive the monitor's tuned thresholds again, and print each beside the one in use.

The monitor aims at no more than 5% of false alarms in 500 unchanged bars. It has three ways to
raise one, so the 5% is split: 3% for the tests of ranks, 1% for the test of size and 1% for the
Sharpe ratio. Each threshold is the most sensitive that keeps to its part on the worst of three
kinds of stable market. A plain rule and a few indicators stand in for an agent and its features.

Usage: python benchmarks/thresholds.py [RUNS]
"""

import bisect
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import table

from goldenv import simulate
from goldenv.monitoring import drift, health
from goldenv.monitoring.series_tests import rank_tests, size_tests

RANK_RATE = 0.03
SIZE_RATE = 0.01
SHARPE_RATE = 0.01

TRAINING = 5000
VALIDATION = 1000  # the end of training
AFTER = 500
WARM_UP = 100  # for the indicators
RUNS = 400
CHEAP_RUNS = 4  # the other tests are quick, so they see this many times as many markets
SHARPE_NOISE = health.SHARPE_NOISE
MAIN = ("market_return", "rule_return")

ALLOWANCES = np.geomspace(1, 1e-5, 201)
RECORDS = np.arange(0.5, 5, 0.01)
"""The values that are tried, from the most sensitive to the least."""

MARKETS = {
    "random walk": simulate.random_walk,
    "clustered": simulate.clustered,
    "trend": lambda bars, seed: simulate.known_market("trend", bars, seed).market,
}


class Periods(NamedTuple):
    """One series, in training and after it."""

    old: np.ndarray
    new: np.ndarray


def watched_series(kind, seed):
    """What the monitor would watch for a rule that follows the trend of the last weeks."""
    close = MARKETS[kind](WARM_UP + TRAINING + AFTER, seed).bars["close"]
    returns = np.log(close).diff()
    volatility = returns.ewm(span=60).std()
    target = np.sign(returns.ewm(span=40).mean())
    series = {
        "market_return": returns,
        "rule_return": target.shift() * returns,
        "target": target,
        "return_5": returns.rolling(5).sum() / volatility,
        "return_20": returns.rolling(20).sum() / volatility,
        "volatility_ratio": returns.rolling(20).std() / volatility,
    }
    periods = {}
    for name, values in series.items():
        settled = values.to_numpy()[WARM_UP:]
        periods[name] = Periods(old=settled[:TRAINING], new=settled[TRAINING:])
    return periods


def first_quiet(candidates, outcomes_at):
    """The most sensitive of the candidates at which no test raises an alarm."""

    def is_quiet(candidate):
        return all(outcome.excess.max() <= 1 for outcome in outcomes_at(candidate))

    place = bisect.bisect_left(candidates, True, key=is_quiet)
    return candidates[min(place, len(candidates) - 1)]


def largest_quiet_allowance(series):
    """The largest `FALSE_ALARMS` at which the tests of ranks pass these series."""
    shares = drift.allowance_shares(list(series), MAIN)
    tests = {name: rank_tests(old, new, drift.WINDOWS) for name, (old, new) in series.items()}

    def outcomes_at(allowance):
        for name, share in shares.items():
            yield from (test.judge(allowance * share) for test in tests[name])

    return first_quiet(ALLOWANCES, outcomes_at)


def smallest_quiet_record(series):
    """The smallest `RECORD` at which the test of size passes these series."""

    def outcomes_at(record):
        for old, new in series.values():
            yield from size_tests(old, new, drift.WINDOWS, record)

    return first_quiet(RECORDS, outcomes_at)


def sharpe_change(series):
    """The change in the rule's Sharpe ratio since validation, in textbook standard errors."""
    validation = series["rule_return"].old[-VALIDATION:]
    recent = series["rule_return"].new
    change = recent.mean() / recent.std() - validation.mean() / validation.std()
    return change / np.sqrt(1 / VALIDATION + 1 / AFTER)


def measure(runs):
    """A row for each simulated market, with the thresholds at which it would just stay quiet."""
    rows = []
    for kind in MARKETS:
        for seed in range(runs * CHEAP_RUNS):
            series = watched_series(kind, seed)
            row = {
                "kind": kind,
                "record": smallest_quiet_record(series),
                "change": sharpe_change(series),
            }
            if seed < runs:
                row["allowance"] = largest_quiet_allowance(series)
            rows.append(row)
    return pd.DataFrame(rows)


def row(name, *, in_use, derived, by_kind, alarm_rates=None):
    each = ", ".join(f"{kind} {value:.3g}" for kind, value in by_kind.items())
    rate = "-" if alarm_rates is None else f"{alarm_rates.max():.1%}"
    return name, f"{in_use:g}", f"{derived:.3g}", each, rate


def rows(runs=RUNS):
    measured = measure(runs)
    kinds = measured["kind"]

    allowances = measured["allowance"].dropna()
    by_kind = allowances.groupby(kinds).quantile(RANK_RATE)
    alarms = allowances < drift.FALSE_ALARMS
    yield row(
        "FALSE_ALARMS",
        in_use=drift.FALSE_ALARMS,
        derived=by_kind.min(),
        by_kind=by_kind,
        alarm_rates=alarms.groupby(kinds).mean(),
    )

    records = measured["record"]
    by_kind = records.groupby(kinds).quantile(1 - SIZE_RATE)
    alarms = records > drift.RECORD
    yield row(
        "RECORD",
        in_use=drift.RECORD,
        derived=by_kind.max(),
        by_kind=by_kind,
        alarm_rates=alarms.groupby(kinds).mean(),
    )

    # The textbook's standard error is for independent returns, where the changes' spread is 1.
    by_kind = measured["change"].groupby(kinds).std()
    yield row("SHARPE_NOISE", in_use=SHARPE_NOISE, derived=by_kind.max(), by_kind=by_kind)

    # FAR multiplies the standard error that is in use, so that is the one it is derived for.
    distances = measured["change"].abs() / SHARPE_NOISE
    by_kind = distances.groupby(kinds).quantile(1 - SHARPE_RATE)
    alarms = distances >= health.FAR
    yield row(
        "FAR",
        in_use=health.FAR,
        derived=by_kind.max(),
        by_kind=by_kind,
        alarm_rates=alarms.groupby(kinds).mean(),
    )


if __name__ == "__main__":
    header = ("Threshold", "In use", "Derived", "On each market", "Worst false alarms in use")
    table(header, rows(*map(int, sys.argv[1:])))
