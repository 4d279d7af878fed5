"""A run: one account moving through a market, with a log of all that it does."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from goldenv.arrays import Array, Floats, Record
from goldenv.backtesting.view import HINT, Revealer, View
from goldenv.compiled import entry_point
from goldenv.engine import playing
from goldenv.engine.accounts import ONLY_ACCOUNT, Accounts
from goldenv.engine.records import FILL, MARK, ORDER, RUINED, Log, Sight
from goldenv.errors import GoldenvError, PolicyError
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.blame import failure

MOST_FILLS_A_BAR = 4
"""A stop at a gap, an order, a stop inside the bar, and ruin."""
_NUMBERS = (float, int)


class Run:
    """Policies take turns to decide bars, and the position carries from one to the next."""

    def __init__(self, market: Market, settings: Settings, name: str = "policy") -> None:
        self.market = market
        self.settings = settings
        self.name = name
        self.row = 0
        """The next bar to decide."""
        self._accounts = Accounts(market, settings)
        self._accounts.restart(ONLY_ACCOUNT)
        self.books = self._accounts.books
        self.log = Log(
            orders=np.zeros(len(market), ORDER),
            marks=np.zeros(len(market), MARK),
            fills=np.empty(MOST_FILLS_A_BAR * len(market), FILL),
        )
        self.log.marks["equity"][0] = settings.cash
        self._largest_target = min(settings.leverage, 1e300)  # finite, even with no limit

    @property
    def account(self) -> Record:
        return self.books.accounts[0]

    @property
    def ruined(self) -> bool:
        return bool(self.account["status"] == RUINED)

    def start_at(self, row: int, exposure: float) -> None:
        """Begin at a later bar, holding this fraction of equity, bought at its close."""
        self.row = row
        playing.take_over(self.books, self.log, row, float(exposure))

    def follow(self, targets: Floats) -> None:
        """Decide the next bars as `targets` says."""
        allowed = abs(targets) <= self._largest_target
        if not allowed.all():
            first = int(allowed.argmin())
            raise self._bad_target(float(targets[first]), self.row + first)
        self.look_up(targets[:, None], np.zeros(1))

    def look_up(self, targets: Floats, positions: Floats) -> None:
        """Decide the next bars from a table, whose column `i` applies at `positions[i]`."""
        orders = np.zeros(targets.shape, ORDER)
        orders["target"] = targets
        playing.look_up(self.books, self.log, self.row, orders, positions)
        self.row += len(targets)

    def observe(self, sight: Sight) -> Array:
        """The observation at the bar that is being decided."""
        return np.asarray(self._accounts.observe(sight, ONLY_ACCOUNT)[0])

    def ask(self, policy: Callable[[View], object], end: int) -> None:
        """Call `policy` at each bar before row `end`."""
        # This loop is most of a simple policy's time, so all that it uses is in local names.
        books = self.books
        log = self.log
        decide = entry_point(playing.decide, books, log, 0, 0.0)
        largest = self._largest_target
        revealer = Revealer(self.market, self.settings, self.observe, books.accounts["row"])
        closes, known_closes = revealer.closes_from(self.row)
        close_prices = self.market.close.tolist()
        equity = float(self.account["equity"])
        position = float(self.account["position"])
        for row in range(self.row, self.row if self.ruined else end):
            known_closes[row] = close_prices[row]
            try:
                target = policy(View(closes, revealer, row, position, equity))
            except GoldenvError:
                raise
            except Exception as error:
                problem = failure(f"policy {self.name}", error, self.market.index[row])
                hint = HINT if "View" in str(error) else ""
                raise PolicyError(f"{problem}{hint}") from error
            if not (isinstance(target, _NUMBERS) and -largest <= target <= largest):
                target = self._as_target(target, row)
            equity, position = decide(books, log, row, target)
            if math.isnan(equity):
                break
        self.row = end

    def _as_target(self, answer: object, row: int) -> float:
        if isinstance(answer, np.ndarray | np.generic) and answer.size == 1:
            answer = answer.item()
        if isinstance(answer, Real) and abs(float(answer)) <= self._largest_target:
            return float(answer)
        raise self._bad_target(answer, row)

    def _bad_target(self, value: object, row: int) -> PolicyError:
        limit = self.settings.leverage
        within = f" within the leverage limit of {limit:g}" if limit < math.inf else ""
        return PolicyError(
            f"policy {self.name} gave {value!r:.60} at {clock.show(self.market.index[row])}: "
            f"a target must be a finite number{within}"
        )
