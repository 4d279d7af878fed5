"""The parts of Plotly figures, as plain dicts, thinned so that a million bars stay light.

Plotly's own classes would add a large theme to each figure.
"""

import html
import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from goldenv.arrays import Array

Spec = dict[str, object]
"""A figure, or any part of one, in Plotly's JSON schema."""

BLUE = "#1f5fa8"
RED = "#c2452d"
GREEN = "#2a8a62"
GOLD = "#b8860b"
GREY = "#c9c6bd"
GRID = "#ecebe6"
COLOURS = (BLUE, RED, GREEN, "#7d4fa6", "#333333", "#3a9bb5", "#b0457f", "#6b6b2a")


def thin(values: Array, points: int) -> Array:
    """At most about `points` rows, among them the highest and lowest of every stretch."""
    if len(values) <= points:
        return np.arange(len(values))
    length = math.ceil(2 * len(values) / points)  # each stretch gives two rows
    padded = np.pad(values, (0, -len(values) % length), "edge")
    stretches = padded.reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    lowest = starts + stretches.argmin(axis=1)
    highest = starts + stretches.argmax(axis=1)
    last = len(values) - 1
    rows = np.concatenate(([0, last], lowest, highest))
    return np.unique(rows.clip(max=last))


def line(
    series: pd.Series,
    name: str,
    colour: str,
    *,
    points: int = 2000,
    width: float = 1.5,
    stepped: bool = False,
    style: Mapping[str, object] | None = None,
) -> Spec:
    """A line through about `points` of the values. `style` holds further keys of the trace."""
    shown = series.iloc[thin(series.to_numpy(), points)]
    pen: Spec = {"color": colour, "width": width}
    if stepped:
        pen["shape"] = "hv"
    return trace(shown, name, {"mode": "lines", "line": pen, **(style or {})})


def trace(series: pd.Series, name: str, style: Mapping[str, object]) -> Spec:
    """Every value of a series, to six digits, against its index."""
    if isinstance(series.index, pd.DatetimeIndex):
        x = np.datetime_as_string(series.index.to_numpy(), "s").tolist()
    else:
        x = series.index.tolist()
    y = [float(f"{value:.6g}") for value in series]
    return {"x": x, "y": y, "name": escaped(name), **style}


def escaped(name: object) -> str:
    """Plotly reads tags in names, so they are escaped for it as well as for the page."""
    return html.escape(str(name), quote=False)


def figure(traces: list[Spec], *, height: int, **layout: object) -> Spec:
    """A whole figure, `height` pixels high."""
    return {"data": traces, "layout": {"height": height, **layout}}


def axis(title: str, **style: object) -> Spec:
    """An axis with a title and a faint grid."""
    return {"title": {"text": title}, "gridcolor": GRID, "automargin": True, **style}
