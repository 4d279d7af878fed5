"""`goldenv inspect`, `forecast` and `fetch`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from goldenv.cli import options
from goldenv.cli.output import Output

if TYPE_CHECKING:
    import pandas as pd

    from goldenv.study.accuracy import ForecastReport


def inspect(
    output: Output,
    reading: options.Values,
    file: Annotated[
        str | None, Argument(metavar="FILE", help="The default is the bundled series.")
    ] = None,
    data: Annotated[str | None, Option(hidden=True)] = None,  # as the other commands spell it
) -> None:
    """Show how a file was read, and what is in it."""
    from goldenv.cli import inspection
    from goldenv.market.loading import load_market

    market = load_market(file or data, **reading)
    inspection.show(output, market)


def forecast(
    output: Output,
    reading: options.Values,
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
    from goldenv.cli import loading
    from goldenv.study import accuracy

    if plot:
        from goldenv.report import forecast_plot

        forecast_plot.check_format(plot)
    chosen = {"data": data, "features": model or list(accuracy.QUICK_MODELS)} | reading
    market, arguments = loading.prepare(output, chosen)
    report = accuracy.forecast(market, horizon, arguments["features"])
    if plot:
        forecast_plot.save_forecast_plot(report, plot)
    _show_forecasts(output, report)


def _show_forecasts(output: Output, report: "ForecastReport") -> None:
    from goldenv.cli.inspection import screen_lines
    from goldenv.report import sentences, tables

    close = report.market.bars["close"]
    output.document(
        {
            "time": close.index[-1],
            "close": close.iloc[-1],
            "horizon": report.horizon,
            "screen": asdict(report.screen),
            "models": report.table.reset_index().to_dict("records"),
            "reading": report.reading,
            "volatility": report.volatility.reset_index().to_dict("records"),
            "volatility_reading": report.volatility_reading,
        }
    )
    output.text(*screen_lines(report.screen), "")
    output.text(
        f"Out-of-sample forecasts {sentences.bars(report.horizon)} ahead; "
        f"the last close is {close.iloc[-1]:,.2f}. "
        "Coverage is that of the 95% interval, and DM p tests for any difference from naive."
    )
    output.table(tables.accuracy(report.table), marked=["naive"])
    _show_failed_fits(output, report.table)
    output.text(report.reading, "")
    output.text(
        f"Out-of-sample forecasts of volatility over {sentences.bars(report.horizon)}. "
        "A lower QLIKE is better, and DM p tests for any difference from the model that it names."
    )
    output.table(tables.volatility_accuracy(report.volatility), marked=["trailing", "constant"])
    _show_failed_fits(output, report.volatility)
    output.text(report.volatility_reading)


def _show_failed_fits(output: Output, table: "pd.DataFrame") -> None:
    for name, count in table["failed_fits"].items():
        if count > 0:
            output.text(f"{name}: {count} fits failed and fell back.")


def fetch(
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to make or add to.")],
    symbol: Annotated[str, Option(help="Yahoo's symbol. The default is gold futures.")] = "GC=F",
    interval: Annotated[str, Option(help="1m, 2m, 5m, 15m, 30m, 1h or 1d.")] = "1d",
    as_json: options.Json = False,
) -> None:
    """Add recent prices from Yahoo Finance to a file."""
    from goldenv.market import fetching

    fetched = fetching.fetch(out, symbol, interval)
    output = Output(as_json)
    output.document(asdict(fetched))
    added = f"Added {fetched.added:,} bars to {out}; the last is {fetched.last}."
    output.text(f"{added} {fetched.note}".strip())
