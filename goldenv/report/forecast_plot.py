"""A picture of forecasts against prices."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from goldenv.errors import check_choice
from goldenv.files import write_atomically
from goldenv.report import sentences
from goldenv.report.figures import BLUE, COLOURS

if TYPE_CHECKING:
    from goldenv.study.accuracy import ForecastReport

SHOWN_BARS = 100
SHOWN_MODELS = 3
FORMATS = (".png", ".svg", ".pdf", ".jpg")


def check_format(path: Path) -> None:
    """Refuse a name that does not end as a picture's does."""
    check_choice("kind of picture", path.suffix.lower(), FORMATS)


def save_forecast_plot(report: ForecastReport, path: Path) -> None:
    """Write the picture in the format that the name's ending asks for."""
    check_format(path)
    picture = io.BytesIO()
    forecast_figure(report).savefig(picture, format=path.suffix[1:].lower())
    write_atomically(path, picture.getvalue())


def forecast_figure(report: ForecastReport) -> Figure:
    """The latest prices with the best models' forecasts, and every model's next forecast."""
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    FigureCanvasAgg(figure)
    left, right = figure.subplots(1, 2, width_ratios=(5, 2))
    _draw_past_forecasts(left, report)
    _draw_next_forecasts(right, report)
    return figure


def _draw_past_forecasts(panel: Axes, report: ForecastReport) -> None:
    close = report.market.bars["close"].tail(SHOWN_BARS)
    panel.plot(close, color="black", lw=1.8, label="price")
    for name, colour in zip(report.table.index[:SHOWN_MODELS], COLOURS, strict=False):
        expected = report.prices[name].shift(report.horizon).tail(SHOWN_BARS)
        panel.plot(expected, color=colour, lw=1, label=name)
    title = f"{report.market.name}: forecasts made {sentences.bars(report.horizon)} before"
    panel.set_title(title, parse_math=False)
    panel.tick_params(axis="x", labelrotation=30)
    panel.legend(frameon=False)


def _draw_next_forecasts(panel: Axes, report: ForecastReport) -> None:
    table = report.table
    prices = table["next_price"]
    below = prices - table["next_low"]
    above = table["next_high"] - prices
    panel.errorbar(prices, table.index, xerr=[below, above], fmt="o", color=BLUE, lw=1, ms=4)
    panel.axvline(report.market.bars["close"].iloc[-1], color="black", lw=0.8)
    panel.set_title("Next forecast, 95% interval")
    panel.invert_yaxis()
