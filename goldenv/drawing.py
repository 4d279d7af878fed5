"""Drawing price, position and equity, for `render` and for notebooks."""

import io

import numpy as np

from goldenv.arrays import Array

_COLOURS = {"price": "#b8860b", "position": "#555555", "equity": "#1f5fa8"}


class Panels:
    """Three panels, made without pyplot so that no window or global state is involved."""

    def __init__(self) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg  # slow to import
        from matplotlib.figure import Figure

        self.figure = Figure(figsize=(8, 4.8), dpi=80)
        self._canvas = FigureCanvasAgg(self.figure)
        panels = self.figure.subplots(3, sharex=True, height_ratios=(3, 1, 3))
        self.figure.subplots_adjust(left=0.11, right=0.97, top=0.92, bottom=0.1)
        for panel, (label, colour) in zip(panels, _COLOURS.items(), strict=True):
            style = "steps-pre" if label == "position" else "default"
            panel.plot([], [], color=colour, lw=1.2, drawstyle=style)
            panel.set_ylabel(label)
            panel.ticklabel_format(axis="y", useOffset=False)

    def draw(self, title: str, x: Array, prices: Array, positions: Array, equities: Array) -> None:
        """Replace what the panels show."""
        self.figure.axes[0].set_title(title, parse_math=False)
        for panel, values in zip(self.figure.axes, (prices, positions, equities), strict=True):
            panel.xaxis.update_units(x)  # type: ignore[no-untyped-call]
            panel.lines[0].set_data(x, values)
            panel.relim()
            panel.autoscale_view()

    def pixels(self) -> Array:
        """The picture as rows of red, green and blue."""
        self._canvas.draw()  # type: ignore[no-untyped-call]
        return np.array(self._canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]

    def png(self) -> bytes:
        file = io.BytesIO()
        self.figure.savefig(file, format="png")
        return file.getvalue()
