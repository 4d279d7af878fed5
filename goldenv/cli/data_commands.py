"""`goldenv inspect`, `forecast` and `fetch`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from goldenv.cli import options
from goldenv.cli.output import Output
from goldenv.errors import check_choice

SHOWN_FAULTS = 3


def inspect(
    output: Output,
    reading: dict[str, Any],
    file: Annotated[
        str | None, Argument(metavar="FILE", help="The default is the bundled series.")
    ] = None,
    data: Annotated[str | None, Option(hidden=True)] = None,  # as the other commands spell it
) -> None:
    """Show how a file was read, and what is in it."""
    from goldenv.market import clock, quality
    from goldenv.market.loading import load_market
    from goldenv.study import screening

    market, show = load_market(file or data, **reading), clock.show
    returns = market.returns[1:]
    screen = screening.screen(returns) if len(returns) >= screening.MIN_RETURNS else None
    faults = {
        "gaps": (quality.gaps(market), lambda f: f"{show(f['from'])} to {show(f['to'])}"),
        "stale_runs": (
            quality.stale_runs(market),
            lambda f: f"{f['bars']:,} bars from {show(f['from'])}",
        ),
        "spikes": (quality.spikes(market), _describe_move),
        "jumps": (quality.jumps(market), _describe_move),
    }
    size = clock.show_duration(market.bar_size)
    output.document(
        {"summary": market.summary, "columns": market.columns, "related": list(market.related)}
        | {
            "bars": len(market),
            "first": market.index[0],
            "last": market.index[-1],
            "utc": market.utc,
        }
        | {"first_close": market.close[0], "last_close": market.close[-1]}
        | {
            "bar_size": size,
            "bars_per_year": market.bars_per_year,
            "screen": screen and asdict(screen),
        }
        | {
            name: {"count": len(found), "worst": found[:100].to_dict("records")}
            for name, (found, _) in faults.items()
        }
    )
    columns = [f"{role} = {name}" for role, name in market.columns.items()] + [
        f"related = {n}" for n in market.related
    ]
    output.text(
        market.summary,
        "",
        f"Columns     {', '.join(columns)}",
        f"Closes      {market.close[0]:,.10g} first, {market.close[-1]:,.10g} last",
        f"Bar size    {size}, {market.bars_per_year:,.0f} bars a year",
    )
    for name, (found, describe) in faults.items():
        worst = "; ".join(map(describe, found[:SHOWN_FAULTS].to_dict("records")))
        output.text(
            name.replace("_", " ").capitalize().ljust(12)
            + (f"{len(found):,}, the worst: {worst}" if worst else "none")
        )
    output.text(
        "",
        *(_screen_lines(screen) if screen else ["There are too few bars to test forecastability."]),
    )


def forecast(
    output: Output,
    reading: dict[str, Any],
    data: options.Data = None,
    horizon: Annotated[int, Option(help="Bars ahead.")] = 1,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE.py:NAME", help="A model to score. The default is all but lstm."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the forecasts: PNG, SVG or PDF.")
    ] = None,
) -> None:
    """Score the forecasters, and show their next forecasts."""
    from goldenv.cli import settings
    from goldenv.report import tables
    from goldenv.study import accuracy

    if plot:
        from goldenv.report import forecast_plot

        check_choice("kind of picture", plot.suffix.lower(), forecast_plot.FORMATS)
    market, chosen = settings.prepare(
        output, {"data": data, "features": model or list(accuracy.QUICK_MODELS)} | reading
    )
    report = accuracy.forecast(market, horizon, chosen["features"])
    if plot:
        forecast_plot.save_forecast_plot(report, plot)
    output.document(
        {
            "time": market.index[-1],
            "close": market.close[-1],
            "horizon": horizon,
            "screen": asdict(report.screen),
        }
        | {"models": report.table.reset_index().to_dict("records"), "reading": report.reading}
    )
    output.text(
        *_screen_lines(report.screen),
        "",
        f"Out-of-sample forecasts {horizon} bar{'s' * (horizon > 1)} ahead; the last close is "
        f"{market.close[-1]:,.2f}. "
        "Coverage is that of the 95% interval, and DM p tests for any difference from naive.",
    )
    output.table(tables.accuracy(report.table), ["naive"])
    failed = report.table["failed_fits"]
    output.text(
        *(
            f"{name}: {count} fits failed and fell back."
            for name, count in failed[failed > 0].items()
        )
    )
    output.text(report.reading)


def fetch(
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to make or add to.")],
    symbol: Annotated[str, Option(help="Yahoo's symbol. The default is gold futures.")] = "GC=F",
    interval: Annotated[str, Option(help="1m, 2m, 5m, 15m, 30m, 1h or 1d.")] = "1d",
    as_json: options.Json = False,
) -> None:
    """Add recent prices from Yahoo Finance to a file."""
    from goldenv.market import fetching

    fetched, output = fetching.fetch(out, symbol, interval), Output(as_json)
    output.document(asdict(fetched))
    output.text(
        f"Added {fetched.added:,} bars to {out}; the last is {fetched.last}. {fetched.note}".strip()
    )


def _describe_move(fault: dict[str, Any]) -> str:
    from goldenv.market import clock

    return f"{fault['move']:+.1%} at {clock.show(fault['time'])}"


def _screen_lines(screen: Any) -> list[str]:
    def line(label: str, correlations: list[float], p_value: float) -> str:
        return f"  {label:17}{' '.join(f'{c:+.3f}' for c in correlations[:5])}   p = {p_value:.3f}"

    return [
        "Autocorrelation at lags 1 to 5, and a test of lags 1 to 10:",
        line("returns", screen.autocorrelations, screen.p_value),
        line("squared returns", screen.size_autocorrelations, screen.size_p_value),
        screen.reading,
    ]
