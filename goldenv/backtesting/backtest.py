"""`backtest`: run any policy over a market, and what comes of it."""

import base64
import html
import io
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from goldenv import drawing
from goldenv.arrays import Floats
from goldenv.backtesting import metrics
from goldenv.backtesting.policies import Policy, as_policy
from goldenv.backtesting.run import Run
from goldenv.engine.records import RUINED, Reason
from goldenv.errors import GoldenvWarning
from goldenv.market import clock
from goldenv.market.loading import as_market
from goldenv.market.market import Market
from goldenv.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """One policy's record on one market."""

    name: str
    market: Market
    settings: Settings
    equity: pd.Series
    """The value of the account at each bar's close."""
    targets: pd.Series
    """The decision at each bar's close, the last included."""
    positions: pd.Series
    """The target in force at each bar's close."""
    trades: pd.DataFrame
    """One row for each fill: its signed units, price, cost and reason."""
    excess_returns: Floats
    metrics: dict[str, float]
    notes: list[str]
    """What a reader must know before trusting the figures."""
    verified: bool
    """Whether look-ahead is ruled out."""
    ruined: bool

    @property
    def returns(self) -> pd.Series:
        """Simple returns after costs, from the second bar on."""
        values = metrics.simple_returns(self.equity.to_numpy())
        return pd.Series(values, self.equity.index[1:], name=self.name)

    def __repr__(self) -> str:
        figures = pd.Series(self.metrics).to_string(float_format="{:,.4g}".format)
        return "\n".join([self._heading(), figures, *self.notes])

    def _heading(self) -> str:
        return f"{self.name} on {self.market}; {self.settings.description}"

    def _repr_html_(self) -> str:
        figure, picture = drawing.blank_figure(), io.BytesIO()
        series = (self.market.bars["close"], self.positions, self.equity)
        drawing.draw(figure, self.name, self.equity.index.to_numpy(), *map(np.asarray, series))
        figure.savefig(picture, format="png")
        table = pd.DataFrame([self.metrics]).to_html(index=False, float_format="{:,.3f}".format)
        text = "".join(f"<p>{html.escape(line)}</p>" for line in [self._heading(), *self.notes])
        encoded = base64.b64encode(picture.getvalue()).decode()
        source = f"data:image/png;base64,{encoded}"
        return f'{text}{table}<img alt="Price, position and equity" src="{source}">'


def backtest(policy: Any, market: Any = None, **options: Any) -> Backtest:
    """Run a policy over a market's bars. It takes the environment's options.

    A policy is a function of a `View`, an agent, an object with stable-baselines3's `predict`, a
    benchmark's name, a forecaster, `vectorized(function)`, or a Series of targets.
    """
    chosen = as_policy(policy)
    return run(chosen, as_market(market), Settings.of(chosen.options() | options), chosen.name)


def run(policy: Policy, market: Market, settings: Settings, name: str) -> Backtest:
    """A record, with the warnings that a user should see."""
    result = record(policy, market, settings, name)
    if result.metrics["unfilled_orders"]:
        count = result.metrics["unfilled_orders"]
        result.notes.append(
            f"{count:,} of its orders were too small for one lot: raise cash (--set cash=)."
        )
        warnings.warn(f"{name}: {result.notes[-1]}", GoldenvWarning, stacklevel=3)
    if doubt := policy.doubt(market) or policy.doubt_of_features(settings):
        return replace(result, verified=False, notes=[f"Not verified: {doubt}.", *result.notes])
    return result


def record(policy: Policy, market: Market, settings: Settings, name: str = "policy") -> Backtest:
    session = Run(market, settings, name)
    policy.drive(session, len(market))
    return _conclude(session)


def replay(result: Backtest, settings: Settings) -> Backtest:
    """The same decisions under other settings."""
    session = Run(result.market, settings, result.name)
    session.follow(result.targets.to_numpy())
    return _conclude(session)


def _conclude(session: Run) -> Backtest:
    market, account, tape = session.market, session.account, session.desk.tape
    targets, equity, positions = session.log
    last, ruined = int(account["row"]), bool(account["status"] == RUINED)
    equity[last:] = equity[last]
    excess = metrics.simple_returns(equity) - (tape["cash_rate"] * tape["years"])[:-1]
    excess[last:] = 0
    excess[market.holes] = 0  # years of moves in one step would swamp every statistic
    fills, per_year = session.journal[: account["fills"]], market.bars_per_year
    traded = abs(fills["units"]) * fills["price"] / equity[fills["row"] - 1]
    # Without opens, an order fills at the close of the bar that decided it.
    early = (fills["reason"] == Reason.ORDER) & ("open" not in market.history)
    trades = pd.DataFrame(
        {name: fills[name] for name in ("units", "price", "cost")},
        market.index[fills["row"] - early],
    )
    trades["reason"] = pd.Categorical.from_codes(fills["reason"], [r.name.lower() for r in Reason])
    figures = metrics.performance(equity, excess, per_year, market.holes) | {
        "turnover": float(traded.sum() * per_year / len(excess)),
        "trades": len(fills),
        "unfilled_orders": int(account["unfilled"]),
        "costs": float(account["fees"] + account["financing"]),
        "financing": float(account["financing"]),
        "bars_per_year": per_year,
    }
    notes = [f"It was ruined on {clock.show(market.index[last])}."] * ruined
    shut_out = np.mean((targets[:-1] != 0) & (positions[1:] == 0))
    if shut_out > 0.25 and (fills["reason"] != Reason.ORDER).any() and not ruined:
        notes.append(
            f"Stops or close-outs kept it flat on {shut_out:.0%} of its bars: a closed side stays "
            "barred until the policy asks for flat, unless cooldown is set."
        )
    return Backtest(
        session.name,
        market,
        session.settings,
        pd.Series(equity, market.index, name="equity"),
        pd.Series(targets, market.index, name="target"),
        pd.Series(positions, market.index, name="position"),
        trades,
        excess,
        figures,
        notes,
        verified=True,
        ruined=ruined,
    )
