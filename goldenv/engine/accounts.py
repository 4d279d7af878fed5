"""Opening accounts on a market, and the calls that Python makes on them."""

import warnings

import numpy as np

from goldenv.arrays import Array
from goldenv.engine import observing, stepping
from goldenv.engine.actions import Actions
from goldenv.engine.records import ACCOUNT, IDLE, ORDER, Books, Sight
from goldenv.engine.rules import Rules
from goldenv.engine.steps import market_steps
from goldenv.errors import GoldenvWarning, SettingError
from goldenv.market.market import Market
from goldenv.validation import Count, checked

ONLY_ACCOUNT = np.zeros(1, np.int64)
"""Chooses the account of a single environment or a backtest."""


class Accounts:
    """Accounts that trade one market under the same rules. They are idle until restarted."""

    @checked
    def __init__(
        self, market: Market, rules: Rules, count: int = 1, episode_length: Count | None = None
    ) -> None:
        market.require(2, "trading")
        if episode_length is not None:
            market.require(episode_length + 1, f"episode_length={episode_length}")
        self._rules = rules
        self._length = episode_length or len(market) - 1
        self.books = Books(
            accounts=np.zeros(count, ACCOUNT),
            terms=rules.terms(),
            steps=market_steps(market, rules),
            queues=np.zeros((count, rules.delay + 1), ORDER),
        )
        self.books.accounts["status"] = IDLE
        self._blank = np.zeros(1, ACCOUNT)
        for field in ("cash", "equity", "previous_equity", "peak_equity"):
            self._blank[field] = rules.cash

    def restart(self, chosen: Array) -> None:
        """Begin a new episode for each chosen account."""
        stepping.restart(self.books, self._blank, chosen, self._length)

    def observe(self, sight: Sight, chosen: Array) -> Array:
        """One observation for each chosen account."""
        width = sight.features.shape[1] + 1 + len(sight.states)
        observations = np.empty((len(chosen), width), np.float32)
        observing.observe_chosen(self.books, sight, chosen, observations)
        return observations

    def check_lots(self, actions: Actions) -> None:
        """Refuse an account that could start an episode unable to hold one lot."""
        rules = self._rules
        starts = self.books.steps[: -self._length]
        sizes = abs(actions.menu[actions.menu != 0])
        smallest = sizes.min() if len(sizes) else actions.largest_target
        exposures = np.minimum(smallest * starts["sizing"], rules.leverage)
        needed = (rules.costs.lot_size * starts["fill_price"] / exposures).max()
        if needed > rules.cash:
            raise SettingError(
                f"cash={rules.cash:,.0f} cannot hold one lot of lot_size={rules.costs.lot_size:g} "
                f"at every position: raise cash to {np.ceil(needed):,.0f} or more"
            )

    def warn_if_stranded(self, actions: Actions, ended: Array) -> None:
        """Warn of an episode that lost so much that even its largest order bought nothing."""
        lot_size = self._rules.costs.lot_size
        if not lot_size:
            return
        accounts = self.books.accounts[ended]
        largest = abs(actions.menu).max(initial=0) or actions.largest_target
        lot_values = lot_size * self.books.steps["close"][accounts["row"]]
        too_poor = accounts["equity"] * largest < lot_values
        if (too_poor & (accounts["unfilled_orders"] > 0)).any():
            message = "equity fell below one lot, so orders went unfilled: raise cash"
            warnings.warn(message, GoldenvWarning, stacklevel=3)
