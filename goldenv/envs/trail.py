"""An episode so far, as text or as a picture."""

from collections import deque

import numpy as np

from goldenv.arrays import Array
from goldenv.drawing import Panels
from goldenv.market import clock
from goldenv.market.market import Market

SHOWN_BARS = 250


class Trail:
    """The last bars of an episode."""

    def __init__(self, market: Market) -> None:
        self._market = market
        self._panels: Panels | None = None

    def start(self, row: int, equity: float) -> None:
        self._row = row
        self._positions = deque([0.0], SHOWN_BARS)
        self._equities = deque([equity], SHOWN_BARS)

    def add(self, equity: float, position: float) -> None:
        self._row += 1
        self._positions.append(position)
        self._equities.append(equity)

    def text(self) -> str:
        time = clock.show(self._market.times[self._row])
        price = self._market.close[self._row]
        account = f"position {self._positions[-1]:+.2f}  equity {self._equities[-1]:,.2f}"
        return f"{time}  price {price:,.2f}  {account}"

    def picture(self) -> Array:
        self._panels = self._panels or Panels()
        offsets = np.arange(1 - len(self._equities), 1)
        self._panels.draw(
            title=self.text(),
            x=offsets,
            prices=self._market.close[self._row + offsets],
            positions=np.array(self._positions),
            equities=np.array(self._equities),
        )
        self._panels.figure.axes[-1].set(xlim=(-SHOWN_BARS, 0), xlabel="bars before now")
        return self._panels.pixels()
