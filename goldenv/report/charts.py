"""Plotly figures as plain dicts, thinned so that a million bars stay light."""

import html
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.backtesting.metrics import drawdowns

Figure = dict[str, Any]
COLOURS = ("#1f5fa8", "#c2452d", "#2a8a62", "#7d4fa6", "#333333", "#3a9bb5", "#b0457f", "#6b6b2a")
GOLD, GREY = "#b8860b", "#c9c6bd"
FEATURED = 7
MOST_TRADES = 3000


def thin(values: Array, points: int) -> Array:
    """At most about `points` rows, among them the highest and lowest of every stretch."""
    if len(values) <= points:
        return np.arange(len(values))
    size = -(-2 * len(values) // points)
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = np.arange(len(stretches)) * size
    rows = np.concatenate(
        ([0, len(values) - 1], starts + stretches.argmin(1), starts + stretches.argmax(1))
    )
    return np.unique(rows.clip(max=len(values) - 1))


def line(series: pd.Series, name: str, colour: str, points: int = 2000, **style: Any) -> Figure:
    shown = series.iloc[thin(series.to_numpy(), points)]
    return _trace(
        shown,
        name,
        mode="lines",
        line={"color": colour, "width": 1.5} | style.pop("line", {}),
        **style,
    )


def _trace(series: pd.Series, name: str, **style: Any) -> Figure:
    dated = isinstance(series.index, pd.DatetimeIndex)
    x = np.datetime_as_string(series.index.to_numpy(), "s") if dated else series.index
    # Plotly reads tags in names, so they are escaped for it as well as for the page.
    return {"x": x.tolist(), "y": [float(f"{y:.6g}") for y in series], "name": _text(name), **style}


def _text(name: object) -> str:
    return html.escape(str(name), quote=False)


def _figure(traces: list[Figure], height: int, **layout: Any) -> Figure:
    return {"data": traces, "layout": {"height": height, **layout}}


def _axis(title: str, **style: Any) -> Figure:
    return {"title": {"text": title}, "gridcolor": "#ecebe6", "automargin": True, **style}


def featured(study: Any) -> dict[str, str]:
    """The colour of each policy that is brought forward: candidates and their best rivals."""
    ranked = list(study.table.index)
    candidates = sorted(
        (name for name in ranked if name in study.verdicts),
        key=lambda name: name not in study.agents,
    )
    rivals = [name for name in ranked if name not in study.verdicts and name != "buy_and_hold"]
    names = [*candidates[: FEATURED - 2], *rivals[:2]][: FEATURED - 1]
    return dict(zip(names, COLOURS, strict=False)) | {"buy_and_hold": GOLD}


def equity(study: Any) -> Figure:
    colours, results = featured(study), study.results
    others = [name for name in results if name not in colours]
    background: Figure = {"line": {"width": 0.8}, "legendgroup": "others", "showlegend": False}
    traces = [
        line(results[name].equity, name, GREY, max(100, 16_000 // len(others)), **background)
        for name in others
    ]
    for name, colour in reversed(colours.items()):
        style: Figure = {
            "legendgroup": _text(name),
            "line": {"width": 2.2 if name in study.verdicts else 1.3},
        }
        values = results[name].equity
        losses = pd.Series(-drawdowns(values.to_numpy()), values.index)
        traces += [
            line(values, name, colour, **style),
            line(
                losses,
                name,
                colour,
                yaxis="y2",
                showlegend=False,
                legendgroup=_text(name),
                line={"width": 1},
            ),
        ]
    # One policy that loses everything must not flatten the ones that matter.
    extremes = np.log10(
        [max(f(results[name].equity), 1.0) for name in colours for f in (np.min, np.max)]
    )
    return _figure(
        traces,
        560,
        xaxis={"anchor": "y2"},
        yaxis=_axis(
            "Equity",
            type="log",
            domain=[0.32, 1],
            range=[extremes.min() - 0.05, extremes.max() + 0.05],
            tickformat="~s",
        ),
        yaxis2=_axis("Drawdown", tickformat=".0%", domain=[0, 0.26]),
    )


def trades(study: Any) -> Figure:
    traces = [line(study.market.bars["close"], "price", GOLD, 20_000)]
    colours = list(featured(study).items())[: max(3, len(study.verdicts))]
    colours.sort(key=lambda pair: np.ptp(study.results[pair[0]].targets) == 0)  # traders first
    for place, (name, colour) in enumerate(colours):
        result, group = (
            study.results[name],
            {"legendgroup": _text(name), "visible": "legendonly" if place else True},
        )
        held = result.positions
        changes = held[held.ne(held.shift()) | (held.index == held.index[-1])]
        traces.append(
            line(
                changes, name, colour, 10_000, yaxis="y2", line={"shape": "hv", "width": 1}, **group
            )
        )
        fills = result.trades.loc[
            lambda fills: fills["units"].abs().rank(ascending=False, method="first") <= MOST_TRADES
        ]
        for side, symbol, shade in (
            ("buys", "triangle-up", "#2a8a62"),
            ("sells", "triangle-down", "#c2452d"),
        ):
            marker = {"symbol": symbol, "size": 6 if len(fills) > 300 else 10, "color": shade}
            prices = fills["price"][(fills["units"] > 0) == (side == "buys")]
            traces.append(
                _trace(
                    prices,
                    f"{name} {side}",
                    mode="markers",
                    marker=marker,
                    showlegend=False,
                    **group,
                )
            )
    return _figure(
        traces,
        480,
        xaxis={"anchor": "y2"},
        yaxis=_axis("Price", domain=[0.28, 1]),
        yaxis2=_axis("Position", domain=[0, 0.22]),
    )


def learning(curves: pd.DataFrame) -> Figure:
    traces = []
    for span, colour in (("training", COLOURS[0]), ("validation", COLOURS[1])):
        for (fold, seed), own in curves.groupby(["fold", "seed"]):
            faint: Figure = {"opacity": 0.2, "showlegend": False, "legendgroup": span}
            traces.append(
                line(own.set_index("steps")[span], f"fold {fold}, seed {seed}", colour, **faint)
            )
        median = curves.groupby("steps")[span].median()
        traces.append(line(median, f"{span}, median", colour, legendgroup=span, line={"width": 3}))
    return _figure(traces, 340, xaxis=_axis("Training steps"), yaxis=_axis("Sharpe ratio"))


def cost_sensitivity(study: Any) -> Figure:
    traces = [
        line(pd.Series(study.fragility[name].by_cost_multiple), name, colour)
        | {"mode": "lines+markers"}
        for name, colour in featured(study).items()
        if name in study.fragility
    ]
    return _figure(
        traces,
        320,
        xaxis=_axis("Costs, as a multiple of those assumed"),
        yaxis=_axis("Sharpe ratio"),
    )


def reliance(shares: pd.Series) -> Figure:
    top = shares[shares > 0].head(12)[::-1]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": top.tolist(),
        "y": list(map(_text, top.index)),
        "marker": {"color": COLOURS[0]},
    }
    axes = {
        "xaxis": _axis("Decisions changed", tickformat=".0%"),
        "yaxis": _axis("", type="category"),
    }
    return _figure([bars], 120 + 24 * len(top), showlegend=False, **axes)


def drift(health: Any) -> Figure:
    worst = health.scores.max().nlargest(FEATURED).index
    traces = [
        line(health.scores[name], name, colour)
        for name, colour in zip(worst, COLOURS, strict=False)
    ]
    shapes = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": 1,
            "y1": 1,
            "line": {"dash": "dash", "width": 1},
        }
    ]
    band = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": COLOURS[1],
        "opacity": 0.12,
        "line": {"width": 0},
    }
    shapes += [band | {"x0": str(span.start), "x1": str(span.end)} for span in health.spans]
    return _figure(
        traces, 400, yaxis=_axis("Test over its threshold", rangemode="tozero"), shapes=shapes
    )
