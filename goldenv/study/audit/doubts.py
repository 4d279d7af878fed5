"""The doubts that a win must survive, each as a market on which to replay the same decisions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from goldenv.arrays import Floats
from goldenv.backtesting.result import Backtest
from goldenv.market.market import Market
from goldenv.study.audit import prices
from goldenv.study.audit.symptoms import Symptoms


class Doubt(NamedTuple):
    """A reason to distrust a record's prices, and the market without that reason."""

    test: str
    denial: str
    """What to say if the win is gone on `market`."""
    market: Market


def doubts_about(result: Backtest) -> Iterator[Doubt]:
    """The doubts that apply to a record. Each keeps the corrections of those before it.

    Otherwise a lead with two false sources would pass each test on the strength of the other.
    """
    market = result.market
    fills = prices.fill_prices(market)
    if (result.trades["reason"] != "order").any():
        # In a market with no edge, the first price beyond a level equals the next known price on
        # average. So the later prices show how badly stops really filled, which no range can.
        yield Doubt(
            "fills inside a bar",
            "its lead needs stops or take-profits to fill at their levels, and is gone when they "
            "fill at the next price that is known to have traded",
            prices.market_at(market, fills),
        )

    sound = fills
    if Symptoms(result, fills).trades_on_false_opens():
        sound = prices.later(market.close, 1)
    sound = prices.without_bad_ticks(sound)
    noisy = Symptoms(result, sound).fades_the_last_move()
    sound = prices.later(sound, int(noisy))
    if not np.array_equal(sound, fills):
        yield Doubt(
            "bad ticks",
            "its lead is gone without the moves that the next bars undo, which may be spikes, the "
            "bounce between bid and ask, or a spread that widens",
            prices.market_at(market, sound),
        )

    fresh = prices.without_repeats(sound)
    wait = _bars_to_wait(result, fresh, already_late=noisy or result.settings.delay > 0)
    fresh = prices.later(fresh, wait)
    if not np.array_equal(fresh, sound):
        when = {0: "at the next new price", 1: "one bar later"}.get(wait, f"{wait} bars later")
        yield Doubt(
            "prices that are not trades",
            f"its edge is not there with fills {when}, so it may come from averaged or stale "
            "prices that nobody can trade",
            prices.market_at(market, fresh),
        )


def _bars_to_wait(result: Backtest, fills: Floats, already_late: bool) -> int:
    """How much later orders must fill for averaging and staleness to have worn off."""
    symptoms = Symptoms(result, fills)
    # Without opens, an order fills at the very price that it was decided on. Any news since
    # that price was set would look like an edge of one bar. So would a related series that
    # is seen with no wait, if it closes later than gold.
    market = result.market
    sees_news = not market.has("open") or market.related_lag == 0
    may_be_stale = sees_news and not already_late and not symptoms.outlasts_a_bar()
    averaged = symptoms.averaged_bars() - result.settings.delay
    return max(averaged, int(may_be_stale or symptoms.follows_the_range()))
