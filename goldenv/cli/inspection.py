"""What `goldenv inspect` says about a market."""

from collections.abc import Callable
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from goldenv.cli.output import Output
from goldenv.market import clock, quality
from goldenv.market.market import Market
from goldenv.study import screening
from goldenv.study.screening import Screen

FAULTS_IN_TEXT = 3
FAULTS_IN_JSON = 100
SHOWN_LAGS = 5


class _Faults(NamedTuple):
    """Every fault of one kind."""

    key: str
    label: str
    found: pd.DataFrame
    """A row for each, the worst first."""
    describe: Callable[[pd.Series], str]


def show(output: Output, market: Market) -> None:
    """Print how the market was read, its faults, and whether it looks forecastable."""
    faults = [
        _Faults("gaps", "Gaps", quality.gaps(market), _describe_gap),
        _Faults("stale_runs", "Stale runs", quality.stale_runs(market), _describe_stale_run),
        _Faults("spikes", "Spikes", quality.spikes(market), _describe_move),
        _Faults("jumps", "Jumps", quality.jumps(market), _describe_move),
    ]
    screen = _screen(market)
    output.document(_document(market, faults, screen))
    output.text(market.summary, "")
    output.text(*_overview_lines(market))
    output.text(*map(_fault_line, faults), "")
    if screen is None:
        output.text("There are too few bars to test forecastability.")
    else:
        output.text(*screen_lines(screen))


def screen_lines(screen: Screen) -> list[str]:
    """The tests of forecastability, and what they mean."""
    return [
        f"Autocorrelation at lags 1 to {SHOWN_LAGS}, and a test of lags 1 to 10:",
        _correlation_line("returns", screen.autocorrelations, screen.p_value),
        _correlation_line("squared returns", screen.size_autocorrelations, screen.size_p_value),
        screen.reading,
    ]


def _screen(market: Market) -> Screen | None:
    count = len(market) - 1  # the first bar's return is from a price outside the bars
    if count < screening.MIN_RETURNS:
        return None
    return screening.screen(market.returns[-count:])


def _document(market: Market, faults: list[_Faults], screen: Screen | None) -> dict[str, object]:
    close = market.bars["close"]
    document: dict[str, object] = {
        "summary": market.summary,
        "columns": market.columns,
        "related": list(market.related),
        "bars": len(market),
        "first": market.index[0],
        "last": market.index[-1],
        "utc": market.utc,
        "first_close": close.iloc[0],
        "last_close": close.iloc[-1],
        "bar_size": clock.show_duration(market.bar_size),
        "bars_per_year": market.bars_per_year,
        "screen": None if screen is None else asdict(screen),
    }
    for kind in faults:
        worst = kind.found.head(FAULTS_IN_JSON).to_dict("records")
        document[kind.key] = {"count": len(kind.found), "worst": worst}
    return document


def _overview_lines(market: Market) -> list[str]:
    columns = [f"{role} = {name}" for role, name in market.columns.items()]
    columns += [f"related = {name}" for name in market.related]
    close = market.bars["close"]
    size = clock.show_duration(market.bar_size)
    return [
        f"Columns     {', '.join(columns)}",
        f"Closes      {close.iloc[0]:,.10g} first, {close.iloc[-1]:,.10g} last",
        f"Bar size    {size}, {market.bars_per_year:,.0f} bars a year",
    ]


def _fault_line(kind: _Faults) -> str:
    if kind.found.empty:
        return f"{kind.label:12}none"
    worst = [kind.describe(fault) for _, fault in kind.found.head(FAULTS_IN_TEXT).iterrows()]
    return f"{kind.label:12}{len(kind.found):,}, the worst: {'; '.join(worst)}"


def _describe_gap(fault: pd.Series) -> str:
    return f"{clock.show(fault['from'])} to {clock.show(fault['to'])}"


def _describe_stale_run(fault: pd.Series) -> str:
    return f"{fault['bars']:,} bars from {clock.show(fault['from'])}"


def _describe_move(fault: pd.Series) -> str:
    return f"{fault['move']:+.1%} at {clock.show(fault['time'])}"


def _correlation_line(label: str, correlations: list[float], p_value: float) -> str:
    shown = " ".join(f"{correlation:+.3f}" for correlation in correlations[:SHOWN_LAGS])
    return f"  {label:17}{shown}   p = {p_value:.3f}"
