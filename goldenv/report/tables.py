"""Tables of text, shared by the terminal and the report."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from goldenv.market import clock

if TYPE_CHECKING:
    from goldenv.study.findings import Findings

MISSING = "-"


class Table(NamedTuple):
    """Cells that are ready to print. The first of each row names it."""

    header: list[str]
    rows: list[list[str]]


class _Column(NamedTuple):
    heading: str
    key: str
    """Its name in the DataFrame."""
    style: str | Callable[..., str] = ""
    """A format specification, or a function that makes text of one value."""


def ranking(study: Findings, intervals: bool = True) -> Table:
    """Each policy's figures, best first. Without `intervals` it is narrow enough for a terminal."""
    frame = study.table.reset_index()
    if intervals:
        frame["interval"] = [
            f"{row.sharpe_low:z.2f} to {row.sharpe_high:z.2f}" for row in frame.itertuples()
        ]
    else:
        frame = frame.drop(columns="kind")
    columns = [
        _Column("Policy", "name"),
        _Column("Sharpe", "sharpe", "z.2f"),
        _Column("95% interval", "interval"),
        _Column("Return", "annual_return", _percent),
        _Column("Volatility", "volatility", _percent),
        _Column("Drawdown", "max_drawdown", "z.0%"),
        _Column("Turnover", "turnover", ",.1f"),
        _Column("Costs", "costs", ",.0f"),
        _Column("Kind", "kind"),
    ]
    return _table(frame, columns)


def fragility(study: Findings) -> Table:
    """The leading policies' Sharpe ratios under worse conditions."""
    header = ["Policy", "Sharpe", "Costs x2", "1 bar later", "Break-even bp", "Deflated"]
    rows = []
    for name, worse in study.fragility.items():
        verdict = study.verdicts.get(name)
        row = [
            name,
            f"{study.table.loc[name, 'sharpe']:z.2f}",
            f"{worse.doubled_costs:z.2f}",
            f"{worse.one_bar_later:z.2f}",
            MISSING if worse.break_even_bps is None else f"{worse.break_even_bps:z,.1f}",
            MISSING if verdict is None else f"{verdict.deflated_sharpe:.0%}",
        ]
        rows.append(row)
    return Table(header, rows)


def ablation(study: Findings) -> Table:
    """Each candidate's lead over the first."""
    frame = study.ablation.reset_index()
    frame["interval"] = [f"{row.low:+z.2f} to {row.high:+z.2f}" for row in frame.itertuples()]
    columns = [
        _Column("Policy", "name"),
        _Column("Against", "against"),
        _Column("Lead", "lead", "+z.2f"),
        _Column("95% interval", "interval"),
        _Column("p", "p_value", ".3f"),
    ]
    return _table(frame, columns)


def folds(study: Findings) -> Table:
    """A column for each fold, with its dates and the leading policies' Sharpe ratios."""
    dates = {"Traded from": "test_from", "Traded to": "test_to"}
    if study.seeds or study.sweeps:
        dates = {"Trained from": "train_from", "Trained to": "train_to"} | dates
    rows = []
    for label, key in dates.items():
        rows.append([label, *(clock.show(time) for time in study.folds[key])])
    for name, results in study.fragility.items():
        rows.append([name, *(f"{sharpe:z.2f}" for sharpe in results.by_fold)])
    numbers = [str(number + 1) for number in range(len(study.folds))]
    return Table(["Fold", *numbers], rows)


def accuracy(errors: pd.DataFrame) -> Table:
    """Each forecaster's errors, and its next forecast if there is one."""
    columns = [
        _Column("Model", "model"),
        _Column("RMSE", "rmse", ".3%"),
        _Column("MAE", "mae", ".3%"),
        _Column("/ naive", "relative_rmse", ".4f"),
        _Column("Direction", "direction", ".1%"),
        _Column("Coverage", "coverage", ".1%"),
        _Column("DM p", "dm_p_value", ".3f"),
        _Column("Next", "next_price", ",.2f"),
    ]
    return _table(errors.reset_index(), columns)


def volatility_accuracy(losses: pd.DataFrame) -> Table:
    """Each volatility forecaster's loss, and its next forecast."""
    columns = [
        _Column("Model", "model"),
        _Column("QLIKE", "qlike", ".4f"),
        _Column("DM p, trailing", "dm_p_value_trailing", ".3f"),
        _Column("DM p, constant", "dm_p_value_constant", ".3f"),
        _Column("Next", "next_volatility", ".3%"),
        _Column("Yearly", "next_yearly_volatility", ".1%"),
    ]
    return _table(losses.reset_index(), columns)


def similar(periods: pd.DataFrame) -> Table:
    """The past periods most like the present, with the policies' Sharpe ratios."""
    columns = [
        _Column("From", "from", clock.show),
        _Column("To", "to", clock.show),
        _Column("Distance", "distance", ".2f"),
        _Column("Trained on", "trained_on", _yes_or_no),
        _Column("Agent", "agent", "z.2f"),
        _Column("Holding", "buy_and_hold", "z.2f"),
        _Column("Best baseline", "best_baseline"),
        _Column("Its Sharpe", "best_sharpe", "z.2f"),
    ]
    return _table(periods, columns)


def _table(frame: pd.DataFrame, columns: list[_Column]) -> Table:
    """Those of the columns that `frame` has."""
    shown = [column for column in columns if column.key in frame]
    rows = []
    for record in frame.to_dict("records"):
        rows.append([_cell(record[column.key], column) for column in shown])
    return Table([column.heading for column in shown], rows)


def _cell(value: object, column: _Column) -> str:
    if pd.isna(value):
        return MISSING
    if callable(column.style):
        return column.style(value)
    return format(value, column.style)


def _percent(value: float) -> str:
    return f"{value:z.1%}" if abs(value) < 100 else "over 10,000%"


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
