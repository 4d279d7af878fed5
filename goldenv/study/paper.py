"""A study's ranking as a table for a paper."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from goldenv.study.verdict import Verdict


def cells(table: pd.DataFrame, verdicts: Mapping[str, Verdict]) -> pd.DataFrame:
    """The ranking as text, with a row for each policy."""
    rows = [
        {
            "Policy": name,
            "Sharpe": f"{row['sharpe']:z.2f}",
            "95% interval": f"[{row['sharpe_low']:z.2f}, {row['sharpe_high']:z.2f}]",
            "Return": f"{row['annual_return']:z.1%}",
            "Volatility": f"{row['volatility']:.1%}",
            "Drawdown": f"{row['max_drawdown']:.0%}",
            "Turnover": f"{row['turnover']:.1f}",
            "Corrected p": f"{max(verdicts[name].p_value, 0.001):.3f}" if name in verdicts else "",
        }
        for name, row in table.fillna(float("nan")).iterrows()
    ]
    return pd.DataFrame(rows)


def _latex(table: pd.DataFrame) -> str:
    alignment = "l" + "r" * (table.shape[1] - 1)
    return str(table.to_latex(index=False, escape=True, column_format=alignment))


def _markdown(table: pd.DataFrame) -> str:
    def line(texts: list[str]) -> str:
        escaped = (re.sub(r"([|<>*`\\])", r"\\\1", " ".join(text.split())) for text in texts)
        return f"| {' | '.join(escaped)} |\n"

    alignment = ["---", *["---:"] * (table.shape[1] - 1)]
    return "".join(map(line, [list(table), alignment, *table.to_numpy().tolist()]))


STYLES: dict[str, Callable[[pd.DataFrame], str]] = {"latex": _latex, "markdown": _markdown}
