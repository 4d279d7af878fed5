"""`signal`: what an agent would hold over the next bar."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from goldenv.agents import Agent
from goldenv.backtesting.run import Run
from goldenv.engine import playing
from goldenv.errors import AgentError, DataError
from goldenv.market import clock
from goldenv.market.loading import MarketLike, as_market
from goldenv.market.market import Market
from goldenv.monitoring.lookback import Lookback
from goldenv.validation import Number, Positive, checked, validated

STANDARD_LOT = 100.0


@dataclass(frozen=True)
class Signal:
    """An agent's decision at the last bar, as `signal` returns it."""

    time: pd.Timestamp
    """The last bar, at whose close the decision is made."""
    close: float
    """That bar's close."""
    position: float
    """What the agent takes to be held now."""
    target: float
    """The agent's decision, as a backtest records it."""
    exposure: float
    """The fraction of equity to hold: the target, after any sizing or bar on re-entry."""
    forecasts: dict[str, float]
    """Each forecaster's predicted log return for the next bar."""
    ounces: float | None = None
    """The size to hold, if the equity was given."""
    lots: float | None = None
    """The same size, in lots of `lot_ounces`."""
    lot_ounces: float = STANDARD_LOT
    """100, or the size of a futures contract."""
    notes: list[str] = field(default_factory=list)
    """What to know before acting on it."""


@checked
def signal(
    agent: Agent, market: MarketLike, position: Number | None = None, equity: Positive | None = None
) -> Signal:
    """Say what an agent would hold over the bar after the last.

    Args:
        agent: From `agents.train` or `agents.load`.
        market: Prices up to now. The last bar must have finished.
        position: The fraction of equity really held. Without it, the agent's own path is
            replayed, starting flat at the first bar after training.
        equity: Your equity, for the size in ounces and lots.

    Returns:
        The same decision that a backtest on a longer file would make at that bar.

    Example:
        >>> market = goldenv.simulate.random_walk(400)
        >>> agent = goldenv.agents.train(market.span(0, 300), steps=1)
        >>> goldenv.signal(agent, market).time == market.index[-1]
        True
    """
    if not isinstance(agent, Agent):
        raise AgentError(
            f"signal needs an agent from agents.load or agents.train, not {agent!r:.60}"
        )
    market = as_market(market)
    settings = agent.settings
    within_leverage = Annotated[float, Field(ge=-settings.leverage, le=settings.leverage)]
    validated("position (a fraction of equity)", position, within_leverage | None)
    agent.observer(market)
    run = _run_to_the_last_bar(Lookback(agent, market), position)
    barred, exposure, units = playing.preview(run.books, run.log, float(equity or 0))
    ounces = None if equity is None else units
    lot_ounces = settings.costs.lot_size if settings.costs.lot_size > 1 else STANDARD_LOT

    notes = []
    if agent.only_holds:
        notes.append("Validation found no timing skill, so this agent always holds gold.")
    if agent.belief is not None:
        notes.append(f"In training, {agent.finding}.")
    if market.index[-1] < agent.training.last:
        notes.append("The last bar is older than the end of training, so it is in sample.")
    if barred:
        notes.append("A stop closed this side, and it may not be entered again yet.")
    if _in_other_units(agent, market):
        notes.append(
            "These prices are far from those that it trained on at the same times. If they are "
            "not for an ounce, nor is the size."
        )
    if ounces == 0 and exposure != 0:
        notes.append("The equity is too small for one lot.")
    return Signal(
        time=market.index[-1],
        close=float(market.close[-1]),
        position=_held(run) if position is None else float(position),
        target=float(run.log.orders["target"][-1]),
        exposure=exposure,
        forecasts={name: float(ahead[-1]) for name, ahead in settings.forecasts(market).items()},
        ounces=ounces,
        lots=None if ounces is None else ounces / lot_ounces,
        lot_ounces=lot_ounces,
        notes=notes,
    )


def _run_to_the_last_bar(lookback: Lookback, position: float | None) -> Run:
    """A run that has decided the last bar, from the given position or the agent's own path."""
    agent = lookback.agent
    market = lookback.market
    last = len(market) - 1
    training_end = clock.show(agent.training.last)
    if missing := lookback.missing(last):
        market.require(len(market) + missing, "this agent's signal")
    run = _replay(lookback) if position is None or _remembers(agent) else None
    if run is None and _remembers(agent):
        raise DataError(
            "this agent's stops, sizing, delay or reward depend on its whole path since "
            f"{training_end}, so {market.name} needs about {lookback.missing_for_replay():,} more "
            "earlier bars"
        )
    if position is not None and (run is None or not _holds(run, position)):
        run = _run_from(agent, market, last, position)
    if run is None:
        raise DataError(
            f"{market.name} does not reach back far enough to replay the agent's path since "
            f"{training_end}: say what is held with position (--position)"
        )
    if run.ruined:
        raise DataError("the agent's own path ends in ruin: say what is held with --position")
    return run


def _in_other_units(agent: Agent, market: Market) -> bool:
    ratios = (market.history["close"] / agent.reference_market().history["close"]).dropna()
    return len(ratios) > 0 and not 0.8 < ratios.median() < 1.25


def _remembers(agent: Agent) -> bool:
    """Whether its decision depends on more of its path than the position."""
    settings = agent.settings
    observes_path = bool(settings.state_columns or settings.delay) and not agent.only_holds
    return settings.has_stops or observes_path


def _held(run: Run) -> float:
    """The fraction of equity that the position in force asks for, after any sizing."""
    return float(run.account["position"] * run.books.steps["sizing"][-1])


def _holds(run: Run, position: float) -> bool:
    """Whether `position` is the replayed one, as nearly as sizing lets a user know."""
    leeway = run.settings.band if run.settings.volatility_target else 0
    return not run.ruined and abs(_held(run) - position) <= leeway


def _replay(lookback: Lookback) -> Run | None:
    """The agent's own path up to the last bar; None if the file does not determine it."""
    agent = lookback.agent
    market = lookback.market
    last = len(market) - 1
    start = min(lookback.first_unseen_row, last)
    exact = min(lookback.first_exact_row(start), last)
    if exact == start and market.whole.index[0] <= agent.training.last:
        return _run_from(agent, market, start, 0.0)
    if _remembers(agent):
        return None
    # The beginning of the path is missing, but it may not matter by now.
    actions = agent.settings.actions
    positions = [-1.0, 0.0, 1.0] if actions.continuous else [0.0, *actions.menu]
    runs = [_run_from(agent, market, exact, position) for position in positions]
    endings = [(run.log.orders["target"][last], run.log.marks["position"][last]) for run in runs]
    return runs[0] if np.ptp(endings, axis=0).max() < 1e-6 else None


def _run_from(agent: Agent, market: Market, row: int, position: float) -> Run:
    run = Run(market, agent.settings, agent.name)
    run.start_at(row, position)
    agent.drive(run, len(market))
    return run
