"""`backtest`: run any policy over a market."""

import warnings
from dataclasses import replace
from typing import Unpack

from goldenv.backtesting.policies import PolicyLike, as_policy
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.backtesting.result import Backtest, conclude
from goldenv.backtesting.run import Run
from goldenv.errors import GoldenvWarning
from goldenv.market.loading import MarketLike, as_market
from goldenv.market.market import Market
from goldenv.options import TradingOptions
from goldenv.settings import Settings


def backtest(
    policy: PolicyLike, market: MarketLike | None = None, **options: Unpack[TradingOptions]
) -> Backtest:
    """Run a policy over a market's bars, and record what it earns after costs.

    Args:
        policy: A function of a `View`, `vectorized(function)`, an agent, a baseline's name, a
            forecaster, a Series of targets, or an object with stable-baselines3's `predict`.
        market: A market, or anything that `load_market` reads. The default is London gold.
        **options: Costs, stops and the other `TradingOptions`. An agent brings its own features,
            stops and sizing, but never its own costs.

    Returns:
        The equity, decisions, fills and metrics.

    Example:
        >>> result = goldenv.backtest("buy_and_hold", costs=goldenv.Costs())
        >>> round(result.metrics["total_return"], 2)
        5.92
    """
    chosen = as_policy(policy)
    settings = Settings.of({**chosen.options(), **options})
    return annotated_record(chosen, as_market(market), settings, chosen.name)


def annotated_record(policy: Policy, market: Market, settings: Settings, name: str) -> Backtest:
    """`record`, with the warnings and doubts that a user should see."""
    result = record(policy, market, settings, name)
    if unfilled := result.metrics["unfilled_orders"]:
        note = f"{unfilled:,} of its orders were too small for one lot: raise cash (--set cash=)."
        result.notes.append(note)
        warnings.warn(f"{name}: {note}", GoldenvWarning, stacklevel=3)
    return with_caveat(result, policy.caveat(market) or policy.caveat_of_features(settings))


def with_caveat(result: Backtest, caveat: Caveat | None) -> Backtest:
    """The record, marked as not verified if there is a caveat."""
    if caveat is None:
        return result
    notes = [f"Not verified: {caveat.reason}.", *result.notes]
    return replace(result, verified=False, maybe_in_sample=caveat.maybe_in_sample, notes=notes)


def record(policy: Policy, market: Market, settings: Settings, name: str = "policy") -> Backtest:
    """Let a policy decide every bar."""
    run = Run(market, settings, name)
    policy.drive(run, len(market))
    return conclude(run)


def replay(
    result: Backtest, *, settings: Settings | None = None, market: Market | None = None
) -> Backtest:
    """The same decisions under other settings, or at other prices on the same bars."""
    run = Run(market or result.market, settings or result.settings, result.name)
    targets = result.targets.to_numpy()
    for handover in result.handovers:
        run.follow(targets[run.row : handover.row])
        run.hand_over(handover.options)
    run.follow(targets[run.row :])
    return conclude(run)
