"""Drawing price, position and equity, for `render` and for notebooks."""

from typing import Any

import numpy as np

from goldenv.arrays import Array
from goldenv.market import clock
from goldenv.market.market import Market

SHOWN_BARS = 250


class Trail:
    """An episode so far."""

    def __init__(self, market: Market) -> None:
        self._market = market
        self._figure: Any = None

    def start(self, row: int, equity: float) -> None:
        self._row = self._market.start + row
        self._steps = [(0.0, equity)]

    def add(self, equity: float, position: float) -> None:
        self._row += 1
        self._steps = [*self._steps[1 - SHOWN_BARS :], (position, equity)]

    def text(self) -> str:
        position, equity = self._steps[-1]
        time, price = clock.show(self._market.times[self._row]), self._market.close[self._row]
        return f"{time}  price {price:,.2f}  position {position:+.2f}  equity {equity:,.2f}"

    def picture(self) -> Array:
        self._figure = self._figure or blank_figure()
        rows = slice(self._row + 1 - len(self._steps), self._row + 1)
        series = (self._market.close[rows], *np.transpose(self._steps))
        draw(self._figure, self.text(), np.arange(1 - len(self._steps), 1), *series)
        self._figure.axes[-1].set(xlim=(-SHOWN_BARS, 0), xlabel="bars before now")
        self._figure.canvas.draw()
        return np.array(self._figure.canvas.buffer_rgba())[..., :3]


def blank_figure() -> Any:
    """Three panels, made without pyplot so that no window or global state is involved."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.8), dpi=80)
    FigureCanvasAgg(figure)
    panels = figure.subplots(3, sharex=True, height_ratios=(3, 1, 3))
    figure.subplots_adjust(left=0.11, right=0.97, top=0.92, bottom=0.1)
    colours = {"price": "#b8860b", "position": "#555555", "equity": "#1f5fa8"}
    for panel, (label, colour) in zip(panels, colours.items(), strict=True):
        panel.plot(
            [],
            [],
            color=colour,
            lw=1.2,
            drawstyle="steps-pre" if label == "position" else "default",
        )
        panel.set_ylabel(label)
        panel.ticklabel_format(axis="y", useOffset=False)
    return figure


def draw(figure: Any, title: str, x: Array, *series: Array) -> None:
    """Show price, position and equity against `x`."""
    figure.axes[0].set_title(title, parse_math=False)
    for panel, values in zip(figure.axes, series, strict=True):
        panel.xaxis.update_units(x)
        panel.lines[0].set_data(x, values)
        panel.relim()
        panel.autoscale_view()
