"""The charts of the study's page and of the monitor's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from goldenv.backtesting.metrics import drawdowns
from goldenv.report.figures import (
    BLUE,
    COLOURS,
    GOLD,
    GREEN,
    GREY,
    RED,
    Spec,
    axis,
    escaped,
    figure,
    line,
    trace,
)

if TYPE_CHECKING:
    from goldenv.backtesting.result import Backtest
    from goldenv.monitoring.drift import Span
    from goldenv.monitoring.health import Health
    from goldenv.study.findings import Findings

FEATURED = 7
"""The most lines in colour that can be told apart."""
MOST_TRADES = 3000
MANY_TRADES = 300
"""With more marks than this, each is drawn smaller."""
BACKGROUND_POINTS = 16_000
"""For all the grey lines together."""
MOST_FEATURES = 12


def featured(study: Findings) -> dict[str, str]:
    """The colour of each policy that is brought forward: candidates and their best rivals."""
    ranked = list(study.table.index)
    candidates = [name for name in ranked if name in study.verdicts]
    candidates.sort(key=lambda name: name not in study.agents)  # agents first
    baselines = study.table.index[study.table["kind"] == "baseline"]
    rivals = [name for name in baselines if name != "buy_and_hold"]
    places = FEATURED - 1  # the last is buy_and_hold's
    names = candidates[: places - 1] + rivals[:2]  # so at least one rival has a place
    colours = dict(zip(names[:places], COLOURS, strict=False))
    colours["buy_and_hold"] = GOLD
    return colours


def equity(study: Findings) -> Spec:
    """Every policy's equity, above the featured ones' drawdowns."""
    colours = featured(study)
    others = [name for name in study.results if name not in colours]
    traces = []
    for name in others:
        points = max(100, BACKGROUND_POINTS // len(others))
        style = {"legendgroup": "others", "showlegend": False}
        values = study.results[name].equity
        traces.append(line(values, name, GREY, points=points, width=0.8, style=style))
    for name, colour in reversed(colours.items()):  # the first is drawn last, on top
        traces += _equity_and_drawdown(study, name, colour)
    # One policy that loses everything must not flatten the ones that matter.
    shown_range = _log_range([study.results[name].equity for name in colours])
    return figure(
        traces,
        height=560,
        xaxis={"anchor": "y2"},
        yaxis=axis("Equity", type="log", domain=[0.32, 1], range=shown_range, tickformat="~s"),
        yaxis2=axis("Drawdown", tickformat=".0%", domain=[0, 0.26]),
    )


def _equity_and_drawdown(study: Findings, name: str, colour: str) -> list[Spec]:
    values = study.results[name].equity
    losses = pd.Series(-drawdowns(values.to_numpy()), values.index)
    width = 2.2 if name in study.verdicts else 1.3
    upper: Spec = {"legendgroup": escaped(name)}
    lower = upper | {"yaxis": "y2", "showlegend": False}
    return [
        line(values, name, colour, width=width, style=upper),
        line(losses, name, colour, width=1, style=lower),
    ]


def _log_range(curves: list[pd.Series]) -> list[float]:
    """The limits of a logarithmic axis that holds the curves, with a margin."""
    lowest = min(curve.min() for curve in curves)
    highest = max(curve.max() for curve in curves)
    margin = 0.05
    return [np.log10(max(lowest, 1.0)) - margin, np.log10(max(highest, 1.0)) + margin]


def trades(study: Findings) -> Spec:
    """The price with the leading policies' fills, above their positions. One shows at first."""
    colours = featured(study)
    names = list(colours)[: max(3, len(study.verdicts))]
    names.sort(key=lambda name: np.ptp(study.results[name].targets) == 0)  # traders first
    traces = [line(study.market.bars["close"], "price", GOLD, points=20_000)]
    for name in names:
        group: Spec = {
            "legendgroup": escaped(name),
            "visible": True if name == names[0] else "legendonly",
        }
        traces.append(_positions(study.results[name], name, colours[name], group))
        traces += _fills(study.results[name], name, group)
    return figure(
        traces,
        height=480,
        xaxis={"anchor": "y2"},
        yaxis=axis("Price", domain=[0.28, 1]),
        yaxis2=axis("Position", domain=[0, 0.22]),
    )


def _positions(result: Backtest, name: str, colour: str, group: Spec) -> Spec:
    held = result.positions
    has_changed = held.ne(held.shift())
    is_last = held.index == held.index[-1]
    corners = held[has_changed | is_last]
    style = {"yaxis": "y2", **group}
    return line(corners, name, colour, points=10_000, width=1, stepped=True, style=style)


def _fills(result: Backtest, name: str, group: Spec) -> list[Spec]:
    rank_by_size = result.trades["units"].abs().rank(ascending=False, method="first")
    fills = result.trades[rank_by_size <= MOST_TRADES]
    is_buy = fills["units"] > 0
    size = 6 if len(fills) > MANY_TRADES else 10

    def style(symbol: str, colour: str) -> Spec:
        marker = {"symbol": symbol, "size": size, "color": colour}
        return {"mode": "markers", "marker": marker, "showlegend": False, **group}

    return [
        trace(fills["price"][is_buy], f"{name} buys", style("triangle-up", GREEN)),
        trace(fills["price"][~is_buy], f"{name} sells", style("triangle-down", RED)),
    ]


def learning(curves: pd.DataFrame) -> Spec:
    """Each network's Sharpe ratios as it trains, with their medians."""
    traces = []
    for span, colour in {"training": BLUE, "validation": RED}.items():
        group = {"legendgroup": span}
        faint = {"opacity": 0.2, "showlegend": False, **group}
        for (fold, seed), curve in curves.groupby(["fold", "seed"]):
            sharpes = curve.set_index("steps")[span]
            traces.append(line(sharpes, f"fold {fold}, seed {seed}", colour, style=faint))
        median = curves.groupby("steps")[span].median()
        traces.append(line(median, f"{span}, median", colour, width=3, style=group))
    return figure(traces, height=340, xaxis=axis("Training steps"), yaxis=axis("Sharpe ratio"))


def cost_sensitivity(study: Findings) -> Spec:
    """The featured policies' Sharpe ratios as costs rise."""
    traces = []
    for name, colour in featured(study).items():
        if name in study.fragility:
            sharpes = pd.Series(study.fragility[name].by_cost_multiple)
            traces.append(line(sharpes, name, colour, style={"mode": "lines+markers"}))
    return figure(
        traces,
        height=320,
        xaxis=axis("Costs, as a multiple of those assumed"),
        yaxis=axis("Sharpe ratio"),
    )


def reliance(shares: pd.Series) -> Spec:
    """A bar for each of the features that change the most decisions."""
    top = shares[shares > 0].head(MOST_FEATURES)[::-1]  # Plotly draws from the bottom up
    bars: Spec = {
        "type": "bar",
        "orientation": "h",
        "x": top.tolist(),
        "y": [escaped(name) for name in top.index],
        "marker": {"color": BLUE},
    }
    return figure(
        [bars],
        height=120 + 24 * len(top),
        showlegend=False,
        xaxis=axis("Decisions changed", tickformat=".0%"),
        yaxis=axis("", type="category"),
    )


def response(name: str, points: pd.DataFrame) -> Spec:
    """An agent's mean position along one input."""
    groups = points.set_index("value").groupby("when")["target"]
    traces = [
        line(targets, str(when), colour, style={"mode": "lines+markers"})
        for (when, targets), colour in zip(groups, COLOURS, strict=False)
    ]
    return figure(
        traces,
        height=280,
        showlegend=True,
        xaxis=axis(escaped(name)),
        yaxis=axis("Position", rangemode="tozero"),
    )


def drift(health: Health) -> Spec:
    """The series that came nearest to an alarm, with the spans that drifted shaded."""
    worst = health.scores.max().nlargest(FEATURED).index
    traces = [
        line(health.scores[name], name, colour)
        for name, colour in zip(worst, COLOURS, strict=False)
    ]
    alarm_level = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": 1,
        "y1": 1,
        "line": {"dash": "dash", "width": 1},
    }
    return figure(
        traces,
        height=400,
        yaxis=axis("Test over its threshold", rangemode="tozero"),
        shapes=[alarm_level, *map(_shading, health.spans)],
    )


def _shading(span: Span) -> Spec:
    return {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": RED,
        "opacity": 0.12,
        "line": {"width": 0},
        "x0": str(span.start),
        "x1": str(span.end),
    }
