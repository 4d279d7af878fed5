"""A picture of forecasts against prices."""

import io
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from goldenv.errors import check_choice
from goldenv.files import write_atomically
from goldenv.report.charts import COLOURS

SHOWN_BARS = 100
FORMATS = (".png", ".svg", ".pdf", ".jpg")


def forecast_figure(report: Any) -> Figure:
    """The latest prices with the best models' forecasts, and every model's next forecast."""
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    FigureCanvasAgg(figure)
    past, ahead = figure.subplots(1, 2, width_ratios=(5, 2))
    close, table = report.market.bars["close"].tail(SHOWN_BARS), report.table
    past.plot(close, color="black", lw=1.8, label="price")
    for name, colour in zip(table.index[:3], COLOURS, strict=False):
        past.plot(
            report.prices[name].shift(report.horizon).tail(SHOWN_BARS),
            color=colour,
            lw=1,
            label=name,
        )
    past.set_title(
        f"{report.market.name}: forecasts made {report.horizon} bar{'s' * (report.horizon > 1)} "
        "before",
        parse_math=False,
    )
    past.tick_params(axis="x", labelrotation=30)
    past.legend(frameon=False)
    reach = [table["next_price"] - table["next_low"], table["next_high"] - table["next_price"]]
    ahead.errorbar(
        table["next_price"], table.index, xerr=reach, fmt="o", color=COLOURS[0], lw=1, ms=4
    )
    ahead.axvline(close.iloc[-1], color="black", lw=0.8)
    ahead.set_title("Next forecast, 95% interval")
    ahead.invert_yaxis()
    return figure


def save_forecast_plot(report: Any, path: Path) -> None:
    check_choice("kind of picture", path.suffix.lower(), FORMATS)
    picture = io.BytesIO()
    forecast_figure(report).savefig(picture, format=path.suffix[1:].lower())
    write_atomically(path, picture.getvalue())
