"""`signal`: what an agent would hold over the next bar."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from goldenv.agents import Agent
from goldenv.backtesting.run import Run
from goldenv.engine.records import RUINED
from goldenv.errors import AgentError, DataError, check_number
from goldenv.market import clock
from goldenv.market.loading import as_market
from goldenv.market.market import Market
from goldenv.monitoring.history import History

STANDARD_LOT = 100.0


@dataclass(frozen=True)
class Signal:
    time: pd.Timestamp
    """The last bar, at whose close the decision is made."""
    close: float
    position: float
    """What the agent takes to be held now."""
    target: float
    """The agent's decision, as a backtest records it."""
    exposure: float
    """The fraction of equity to hold: the target, after any sizing or bar on re-entry."""
    forecasts: dict[str, float]
    """Each forecaster's predicted log return for the next bar."""
    ounces: float | None = None
    lots: float | None = None
    lot_ounces: float = STANDARD_LOT
    notes: list[str] = field(default_factory=list)


def signal(
    agent: Agent, market: Any, position: float | None = None, equity: float | None = None
) -> Signal:
    """The target for the bar after `market`'s last.

    `position` is the fraction of equity really held. Without it, the agent's own path is replayed,
    starting flat at the first bar after training. `equity` adds the size in ounces and lots.
    """
    if not isinstance(agent, Agent):
        raise AgentError(
            f"signal needs an agent from agents.load or agents.train, not {agent!r:.60}"
        )
    market, settings = as_market(market), agent.settings
    if position is not None:
        check_number(
            "position (a fraction of equity)", position, -settings.leverage, settings.leverage
        )
    if equity is not None:
        check_number("equity", equity, 0, above=True)
    agent.observer(market)
    last, history = len(market) - 1, History(agent, market)
    if missing := history.missing(last):
        market.require(len(market) + missing, "this agent's signal")
    session = _replay(history) if position is None or _remembers(agent) else None
    if session is None and _remembers(agent):
        raise DataError(
            "this agent's stops, sizing, delay or reward depend on its whole path since "
            f"{clock.show(agent.training.last)}, so {market.name} needs about "
            f"{history.missing_for_replay():,} more earlier bars"
        )
    if position is not None and (session is None or not _holds(session, position)):
        session = _run(agent, market, last, position)
    if session is None:
        raise DataError(
            f"{market.name} does not reach back far enough to replay the agent's path since "
            f"{clock.show(agent.training.last)}: say what is held with position (--position)"
        )
    if session.account["status"] == RUINED:
        raise DataError("the agent's own path ends in ruin: say what is held with --position")
    target, close = float(session.log[0, last]), float(market.close[-1])
    lot, sized = settings.costs.lot_size, target * session.desk.tape["size"][last]
    barred = session.account["blocked"] * target > 0 and session.account["wait"] != 0
    exposure = 0.0 if barred else float(np.clip(sized, -settings.leverage, settings.leverage))
    ounces = None if equity is None else exposure * equity / close
    if ounces and lot:
        ounces = math.trunc(ounces / lot * (1 + 1e-12)) * lot
    lot_ounces = lot if lot > 1 else STANDARD_LOT
    in_sample, too_small = market.index[-1] < agent.training.last, ounces == 0 and exposure != 0
    notes = {
        "Validation found no timing skill, so this agent always holds gold.": not agent.trusted,
        "The last bar is older than the end of training, so it is in sample.": in_sample,
        "A stop closed this side, and it may not be entered again yet.": barred,
        "These prices are far from those that it trained on at the same times. If they are not for "
        "an ounce, nor is the size.": _in_other_units(agent, market),
        "The equity is too small for one lot.": too_small,
    }
    return Signal(
        market.index[-1],
        close,
        _held(session) if position is None else float(position),
        target,
        exposure,
        {
            f.name: float(f.forecast.next_returns(market)[-1])
            for f in settings.features
            if f.forecast
        },
        ounces,
        None if ounces is None else ounces / lot_ounces,
        lot_ounces,
        [note for note, applies in notes.items() if applies],
    )


def _in_other_units(agent: Agent, market: Market) -> bool:
    ratios = (market.history["close"] / agent.reference_market().history["close"]).dropna()
    return len(ratios) > 0 and not 0.8 < ratios.median() < 1.25


def _remembers(agent: Agent) -> bool:
    """Whether its decision depends on more of its path than the position."""
    settings = agent.settings
    return settings.has_stops or (agent.trusted and bool(settings.state_columns or settings.delay))


def _held(session: Run) -> float:
    """The fraction of equity that the position in force asks for, after any sizing."""
    return float(session.account["position"] * session.desk.tape["size"][-1])


def _holds(session: Run, position: float) -> bool:
    """Whether `position` is the replayed one, as nearly as sizing lets a user know."""
    leeway = session.settings.band if session.settings.volatility_target else 0
    return session.account["status"] != RUINED and abs(_held(session) - position) <= leeway


def _replay(history: History) -> Run | None:
    """The agent's own path up to the last bar; None if the file does not determine it."""
    agent, market, last = history.agent, history.market, len(history.market) - 1
    start = min(int(market.index.searchsorted(agent.training.last, "right")), last)
    exact = min(history.first_exact_row(start), last)
    if exact == start and market.history.index[0] <= agent.training.last:
        return _run(agent, market, start, 0.0)
    if _remembers(agent):
        return None
    # The beginning of the path is missing, but it may not matter by now.
    starts = [-1.0, 0.0, 1.0] if agent.settings.continuous else [0.0, *agent.settings.menu]
    paths = [_run(agent, market, exact, held) for held in starts]
    disagreement = np.ptp([path.log[[0, 2], last] for path in paths], axis=0).max()
    return paths[0] if disagreement < 1e-6 else None


def _run(agent: Agent, market: Market, row: int, position: float) -> Run:
    session = Run(market, agent.settings, agent.name)
    session.start_at(row, position)
    agent.drive(session, len(market))
    return session
