"""A sweep's part of the report: its choices, its heat map, and what they mean."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from goldenv.learners.sweeping.grid import SHARPE, TRAIN_SHARPE, describe, show
from goldenv.report.figures import BLUE, RED, Spec, axis, escaped, figure
from goldenv.report.tables import Table

if TYPE_CHECKING:
    from goldenv.learners.sweeping.summary import SweepSummary

RARELY = 0.1
OFTEN = 0.4
"""Probabilities of overfitting at which the wording changes. Pure luck gives 0.5."""
_SCALE = [[0, RED], [0.5, "#f7f6f1"], [1, BLUE]]


def choices(summary: SweepSummary) -> Table:
    """The parameters that each fold traded."""
    rows = []
    for fold, choice in enumerate(summary.choices.to_dict("records"), start=1):
        values = [show(choice[name]) for name in summary.parameters]
        rows.append([str(fold), *values, f"{choice[TRAIN_SHARPE]:z.2f}"])
    return Table(["Fold", *summary.parameters, "Training Sharpe"], rows)


def hindsight(summary: SweepSummary) -> str:
    """Which combination did best over all the bars."""
    if len(summary.scores) == 1:
        return f"There was only one combination to choose: {describe(summary.winner)}."
    return (
        f"In hindsight the best of {len(summary.scores):,} combinations was "
        f"{describe(summary.winner)}, with a Sharpe ratio of {summary.winner_sharpe:z.2f} over "
        f"all the bars; the median was {summary.scores[SHARPE].median():z.2f}. Nobody could have "
        "known to trade it, so the verdict is on the choices above."
    )


def luck(summary: SweepSummary) -> str:
    """The probability of backtest overfitting, in plain words."""
    probability = summary.overfitting
    if probability is None:
        return "There are too few combinations or bars to estimate the probability of overfitting."
    if probability >= OFTEN:
        meaning = "Take the winner's lead over the other combinations as luck."
    elif probability > RARELY:
        meaning = "Some of the winner's lead over the other combinations may be luck."
    else:
        meaning = "The ranking mostly holds on other bars, though that does not make it profitable."
    return (
        f"The probability of backtest overfitting is {probability:.0%}: that is how often the "
        "best combination on half of the bars fell below the median on the other half. Picking "
        f"at random would give 50%. {meaning}"
    )


def leading_parameters(summary: SweepSummary) -> list[str]:
    """The two that explain most of the spread of the scores, in the grid's order."""
    labels = _labels(summary)
    sharpe = summary.scores[SHARPE]

    def weight(name: str) -> tuple[bool, float]:
        means = sharpe.groupby(labels[name]).transform("mean")
        return labels[name].nunique() > 1, float(means.var(ddof=0))

    leading = sorted(summary.parameters, key=weight, reverse=True)[:2]
    return [name for name in summary.parameters if name in leading]


def heat_map(summary: SweepSummary) -> Spec:
    """The Sharpe ratio over all the bars, with the folds' choices ringed."""
    labels = _labels(summary)
    *down, across = leading_parameters(summary)
    rows = labels[down[0]] if down else pd.Series("", labels.index)
    columns = labels[across]
    row_labels = _in_order(rows, summary.scores[down[0]]) if down else [""]
    column_labels = _in_order(columns, summary.scores[across])
    cells = summary.scores[SHARPE].groupby([rows.to_numpy(), columns.to_numpy()]).mean()
    cells = cells.unstack().reindex(index=row_labels, columns=column_labels).round(3)
    surface: Spec = {
        "type": "heatmap",
        "x": column_labels,
        "y": row_labels,
        "z": cells.astype(object).where(cells.notna(), None).to_numpy().tolist(),
        "zmid": 0,
        "colorscale": _SCALE,
        "colorbar": {"title": {"text": "Sharpe"}, "thickness": 12},
        "hoverongaps": False,
        "hovertemplate": "%{y}, %{x}: %{z:.2f}<extra></extra>",
    }
    chosen = summary.choices[summary.parameters].map(_label)
    rings: Spec = {
        "x": chosen[across].tolist(),
        "y": chosen[down[0]].tolist() if down else [""] * len(chosen),
        "mode": "markers",
        "marker": {"symbol": "circle-open", "size": 11, "color": "#111", "line": {"width": 2}},
        "hoverinfo": "skip",
    }
    return figure(
        [surface, rings],
        height=min(520, 160 + 30 * len(row_labels)),
        xaxis=_axis(across),
        yaxis=_axis(down[0] if down else ""),
        showlegend=False,
    )


def _labels(summary: SweepSummary) -> pd.DataFrame:
    return summary.scores[summary.parameters].map(_label)


def _label(value: object) -> str:
    return escaped(show(value))


def _in_order(labels: pd.Series, values: pd.Series) -> list[str]:
    """The distinct labels: numbers from low to high, after any others."""
    sizes = values.map(lambda value: value if isinstance(value, int | float) else -np.inf)
    return list(labels[sizes.sort_values(kind="stable").index].unique())


def _axis(name: str) -> Spec:
    return axis(escaped(name), type="category", showgrid=False)
