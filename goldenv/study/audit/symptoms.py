"""Signs that the prices behind a record are averaged, stale or noisy, and that it lives on that.

A price that is not a trade differs from the true one by an error that later bars correct. So
what the bar already shows, its move and its range, predicts the move from one fill to the next.
"""

from typing import NamedTuple

import numpy as np

from goldenv import trailing
from goldenv.arrays import Floats
from goldenv.backtesting.result import Backtest
from goldenv.market import quality
from goldenv.study.audit.prices import later

SURE = 2.5
"""The t-statistic that counts as a sign. It is lower than what any win needs against `flat` and
the forecasters together, so a win cannot rest on a weaker one."""
MATERIAL = 0.1
"""A sign matters to a policy if it explains this share of what its timing earns."""
AVERAGED = 0.1
"""An autocorrelation that no traded gold has. Averaging over a bar gives 0.25. Below this, it
matters only to a policy that follows the last move."""
LASTING = 0.2
"""The share of its timing that an edge must keep a bar later. One of two bars keeps half."""
LASTING_T = 1.645
MOST_LAGS = 100
LARGEST_MOVE = 10
"""Moves are clipped to this many local volatilities."""


class Link(NamedTuple):
    """A weighted regression of one series on another."""

    slope: float
    t_statistic: float


class Symptoms:
    """The evidence on one record's bars, were its decisions to fill at `prices`."""

    def __init__(self, result: Backtest, prices: Floats) -> None:
        market = result.market
        size = quality.local_size(market.returns)

        def standard(moves: Floats) -> Floats:
            scaled = (moves / size)[:-1].clip(-LARGEST_MOVE, LARGEST_MOVE)
            return np.asarray(scaled - scaled.mean())

        self._last_move = standard(market.returns)
        self._next_move = standard(later(trailing.changes(np.log(prices)), 1))
        self._range_offset = np.zeros(len(self._last_move))
        if market.has("high") and market.has("low"):
            middle = (market.column("high") + market.column("low")) / 2
            self._range_offset = standard(np.log(middle / market.close))
        self._move_into_fill = standard(np.log(prices / market.close))
        self._move_out_of_fill = standard(np.log(later(market.close, 1) / prices))
        held = result.targets.shift(result.settings.delay, fill_value=0).to_numpy()[:-1]
        self._tilt = held - held.mean()

    def averaged_bars(self) -> int:
        """For how many bars prices go on following their last move, as averages do."""
        everywhere = np.ones(len(self._tilt))
        plainly_averaged = _link(self._last_move, self._next_move).slope > AVERAGED
        if not (plainly_averaged or self._lives_on(self._last_move, direction=1)):
            return 0
        return max(self._following(everywhere), self._following(abs(self._tilt)))

    def trades_on_false_opens(self) -> bool:
        """Whether it buys opens that dip below the closes on both sides, and sells the reverse.

        Bid prices do that when the spread widens at a broker's rollover.
        """
        bought = np.diff(self._tilt, prepend=self._tilt[0])
        material = MATERIAL * abs(self._tilt @ self._next_move)
        return all(
            _link(bought, gain).t_statistic > SURE and bought @ gain > material
            for gain in (-self._move_into_fill, self._move_out_of_fill)
        )

    def follows_the_range(self) -> bool:
        """Whether it earns from closes that lag their own bar's high and low."""
        return self._lives_on(self._range_offset, direction=1)

    def fades_the_last_move(self) -> bool:
        """Whether it earns from moves that the next bar partly undoes."""
        return self._lives_on(self._last_move, direction=-1)

    def outlasts_a_bar(self) -> bool:
        """Whether its positions still foretell the move after next, which no stale close gives."""
        prompt = _link(self._tilt, self._next_move)
        late = _link(self._tilt[:-1], self._next_move[1:])
        return late.t_statistic > LASTING_T and late.slope > LASTING * prompt.slope

    def _following(self, weights: Floats) -> int:
        first = _link(self._last_move, self._next_move, weights)
        for lag in range(MOST_LAGS):
            known = slice(len(weights) - lag)
            link = _link(self._last_move[known], self._next_move[lag:], weights[known])
            if link.t_statistic < SURE:
                return lag
            # An average's autocorrelations fall at least as fast as the powers of its first.
            # What outlasts that is a trend, which can be traded.
            standard_error = link.slope / link.t_statistic
            if first.slope ** (lag + 1) < standard_error:
                return lag
        return MOST_LAGS

    def _lives_on(self, sign: Floats, direction: int) -> bool:
        link = _link(sign, self._next_move, abs(self._tilt))
        explained = link.slope * (self._tilt @ sign)
        earned = abs(self._tilt @ self._next_move)
        return bool(direction * link.t_statistic > SURE and explained > MATERIAL * earned)


def _link(cause: Floats, effect: Floats, weights: Floats | float = 1.0) -> Link:
    """White's t-statistic, which clustered volatility and fat tails do not inflate."""
    products = weights * cause * effect
    if not products.any():
        return Link(0.0, 0.0)
    total = products.sum()
    return Link(total / np.sum(weights * cause**2), total / np.linalg.norm(products))
