"""Tables of text, shared by the terminal and the report."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from goldenv.market import clock


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _table(
    frame: pd.DataFrame, columns: dict[str, tuple[str, str | Callable[[Any], str]]]
) -> Table:
    """`columns` maps each heading to a column of `frame`, if it has it, and a format."""
    shown = {heading: spec for heading, spec in columns.items() if spec[0] in frame}

    def cell(value: Any, style: str | Callable[[Any], str]) -> str:
        if pd.isna(value):
            return "-"
        return style(value) if callable(style) else format(value, style)

    records = frame.to_dict("records")
    return Table(
        list(shown), [[cell(row[key], style) for key, style in shown.values()] for row in records]
    )


def ranking(study: Any, intervals: bool = True) -> Table:
    table = study.table.reset_index()
    if intervals:
        table["interval"] = [
            f"{row.sharpe_low:z.2f} to {row.sharpe_high:z.2f}" for row in table.itertuples()
        ]
    return _table(
        table,
        {
            "Policy": ("name", ""),
            "Sharpe": ("sharpe", "z.2f"),
            "95% interval": ("interval", ""),
            "Return": ("annual_return", _percent),
            "Volatility": ("volatility", _percent),
            "Drawdown": ("max_drawdown", "z.0%"),
            "Turnover": ("turnover", ",.1f"),
            "Costs": ("costs", ",.0f"),
            **({"Kind": ("kind", "")} if intervals else {}),
        },
    )


def fragility(study: Any) -> Table:
    rows = [
        [
            name,
            f"{study.table.loc[name, 'sharpe']:z.2f}",
            f"{item.doubled_costs:z.2f}",
            f"{item.one_bar_later:z.2f}",
            "-" if item.break_even_bps is None else f"{item.break_even_bps:z,.1f}",
            f"{study.verdicts[name].deflated_sharpe:.0%}" if name in study.verdicts else "-",
        ]
        for name, item in study.fragility.items()
    ]
    return Table(["Policy", "Sharpe", "Costs x2", "1 bar later", "Break-even bp", "Deflated"], rows)


def folds(study: Any) -> Table:
    dates = {"Traded from": "test_from", "Traded to": "test_to"}
    if study.agents:
        dates = {"Trained from": "train_from", "Trained to": "train_to"} | dates
    rows = [[label, *map(clock.show, study.folds[column])] for label, column in dates.items()]
    rows += [[name, *map("{:z.2f}".format, f.by_fold)] for name, f in study.fragility.items()]
    return Table(["Fold", *(str(number + 1) for number in range(len(study.folds)))], rows)


def seeds(name: str, record: Any) -> str:
    each = ", ".join(f"{sharpe:z.2f}" for sharpe in record.seeds.values())
    return (
        f"{name} is the ensemble of its seeds, whose own Sharpe ratios are {each} "
        f"(median {record.median:z.2f}, interquartile mean {record.interquartile_mean:z.2f})."
    )


def accuracy(table: pd.DataFrame) -> Table:
    return _table(
        table.reset_index(),
        {
            "Model": ("model", ""),
            "RMSE": ("rmse", ".3%"),
            "MAE": ("mae", ".3%"),
            "/ naive": ("relative_rmse", ".4f"),
            "Direction": ("direction", ".1%"),
            "Coverage": ("coverage", ".1%"),
            "DM p": ("dm_p_value", ".3f"),
            "Next": ("next_price", ",.2f"),
        },
    )


def similar(periods: pd.DataFrame) -> Table:
    return _table(
        periods,
        {
            "From": ("from", clock.show),
            "To": ("to", clock.show),
            "Distance": ("distance", ".2f"),
            "Trained on": ("trained_on", lambda seen: "yes" if seen else "no"),
            "Agent": ("agent", "z.2f"),
            "Holding": ("buy_and_hold", "z.2f"),
            "Best baseline": ("best_baseline", ""),
            "Its Sharpe": ("best_sharpe", "z.2f"),
        },
    )


def findings(health: Any) -> list[str]:
    """What the monitor found, a sentence each."""
    lines = []
    for span in health.spans:
        moved = "; ".join(f"{name} ({', '.join(tests)})" for name, tests in span.moved.items())
        state = "still drifting" if span.ongoing else "since recovered"
        when = f"{clock.show(span.start)} to {clock.show(span.end)}"
        lines.append(f"Drift from {when}, first seen {clock.show(span.found)}, {state}: {moved}.")
    for trend in health.trends:
        fate = (
            f"would leave the training range in roughly {trend.bars_left:,} bars"
            if trend.bars_left
            else "has left the training range"
        )
        around = f", around {clock.show(trend.time)}" if trend.bars_left and trend.time else ""
        lines.append(
            f"{trend.name} is {'rising' if trend.rising else 'falling'}, and {fate}{around}."
        )
    if results := health.performance:
        lines.append(
            f"The Sharpe ratio is {results.recent:z.2f} since training, against "
            f"{results.validation:z.2f} "
            f"in validation: {results.flag or 'a difference that chance can explain'}."
        )
    return lines


def _percent(value: float) -> str:
    return f"{value:z.1%}" if abs(value) < 100 else "over 10,000%"
