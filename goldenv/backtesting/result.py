"""What comes of a run."""

import base64
import html
from dataclasses import dataclass

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.backtesting import metrics
from goldenv.backtesting.run import Handover, Run
from goldenv.drawing import Panels
from goldenv.engine.records import Reason
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings

MOSTLY_SHUT_OUT = 0.25
"""A policy that stops kept flat for this share of its bars is told why."""


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """One policy's record on one market, as `backtest` returns it.

    Example:
        >>> result = goldenv.backtest("crossover")
        >>> list(result.trades)
        ['units', 'price', 'cost', 'reason']
    """

    name: str
    """The policy's name."""
    market: Market
    """The bars that it traded."""
    settings: Settings
    """The options that it ran with, defaults included."""
    equity: pd.Series
    """The value of the account at each bar's close."""
    targets: pd.Series
    """The decision at each bar's close, the last included."""
    positions: pd.Series
    """The target in force at each bar's close."""
    trades: pd.DataFrame
    """One row for each fill: its signed units, price, cost and reason."""
    excess_returns: Floats
    """Each step's simple return, less the cash rate's; 0 across a hole in the data."""
    metrics: dict[str, float]
    """The Sharpe ratio, returns, drawdown, turnover and costs, by name."""
    break_even_bps: float | None
    """The cost of a fill at which the mean return would be nothing; None if it never trades."""
    notes: list[str]
    """What a reader must know before trusting the figures."""
    verified: bool
    """Whether look-ahead is ruled out."""
    ruined: bool
    """Whether it lost all of its equity, and stopped."""
    maybe_in_sample: bool = False
    """Whether a model in the policy may have been fitted on these bars."""
    handovers: tuple[Handover, ...] = ()
    """Each row from which a fold's policy put its own options in place of those in `settings`."""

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
        panels = Panels()
        panels.draw(
            title=self.name,
            x=self.market.times,
            prices=self.market.close,
            positions=self.positions.to_numpy(),
            equities=self.equity.to_numpy(),
        )
        table = pd.DataFrame([self.metrics]).to_html(index=False, float_format="{:,.3f}".format)
        text = "".join(f"<p>{html.escape(line)}</p>" for line in [self._heading(), *self.notes])
        source = f"data:image/png;base64,{base64.b64encode(panels.png()).decode()}"
        return f'{text}{table}<img alt="Price, position and equity" src="{source}">'


def conclude(run: Run) -> Backtest:
    """The record of a run that has decided every bar."""
    market = run.market
    account = run.account
    equity, excess = earnings(run)
    excess[market.holes] = 0  # years of moves in one step would swamp every statistic

    fills = run.log.fills[: account["fill_count"]]
    equity_before = equity[fills["row"] - 1]
    equities_traded = float(np.sum(abs(fills["units"]) * fills["price"] / equity_before))
    before_costs = float(excess.sum() + np.sum(fills["cost"] / equity_before))
    figures = metrics.performance(equity, excess, market.bars_per_year, market.holes) | {
        "turnover": equities_traded * market.bars_per_year / len(excess),
        "trades": len(fills),
        "unfilled_orders": int(account["unfilled_orders"]),
        "costs": float(account["fees"] + account["financing"]),
        "financing": float(account["financing"]),
        "bars_per_year": market.bars_per_year,
    }
    return Backtest(
        name=run.name,
        market=market,
        settings=run.common_settings,
        equity=pd.Series(equity, market.index, name="equity"),
        targets=pd.Series(run.log.orders["target"], market.index, name="target"),
        positions=pd.Series(run.log.marks["position"], market.index, name="position"),
        trades=_trades(fills, market),
        excess_returns=excess,
        metrics=figures,
        break_even_bps=10_000 * before_costs / equities_traded if equities_traded else None,
        notes=_notes(run, fills),
        verified=True,
        ruined=run.ruined,
        handovers=tuple(run.handovers),
    )


def earnings(run: Run) -> tuple[Floats, Floats]:
    """The equity at each close, and each step's return less the cash rate's."""
    last_row = int(run.account["row"])
    equity = run.log.marks["equity"].copy()
    equity[last_row:] = equity[last_row]  # a ruined account stopped early
    excess = metrics.simple_returns(equity) - run.cash_returns
    excess[last_row:] = 0
    return equity, excess


def _trades(fills: Array, market: Market) -> pd.DataFrame:
    rows = fills["row"]
    if not market.has("open"):  # an order then fills at the close of the bar that decided it
        rows = rows - (fills["reason"] == Reason.ORDER)
    reasons = pd.Categorical.from_codes(fills["reason"], [reason.name.lower() for reason in Reason])
    columns = {name: fills[name] for name in ("units", "price", "cost")}
    return pd.DataFrame(columns | {"reason": reasons}, market.index[rows])


def _notes(run: Run, fills: Array) -> list[str]:
    if run.ruined:
        return [f"It was ruined on {clock.show(run.market.index[run.account['row']])}."]
    wanted_in = run.log.orders["target"][:-1] != 0
    shut_out = np.mean(wanted_in & (run.log.marks["position"][1:] == 0))
    if shut_out > MOSTLY_SHUT_OUT and (fills["reason"] != Reason.ORDER).any():
        return [
            f"Stops or close-outs kept it flat on {shut_out:.0%} of its bars: a closed side stays "
            "barred until the policy asks for flat, unless cooldown is set."
        ]
    return []
