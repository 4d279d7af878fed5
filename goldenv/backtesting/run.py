"""A run: one account moving through a market, with a log of all that it does."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from goldenv.arrays import Array, Floats, Record
from goldenv.backtesting.view import HINT, Revealer, View
from goldenv.compiled import entry_point
from goldenv.engine import playing
from goldenv.engine.accounts import ONLY_ACCOUNT, Accounts
from goldenv.engine.exits import arm_stops
from goldenv.engine.records import FILL, MARK, ORDER, RUINED, Log, Sight
from goldenv.engine.risk import sizing_volatility
from goldenv.engine.rules import BROKER, STOPS
from goldenv.errors import GoldenvError, PolicyError
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.blame import failure

MOST_FILLS_A_BAR = 4
"""A stop at a gap, an order, a stop inside the bar, and ruin."""
_NUMBERS = (float, int)
_STOP_OPTIONS = (*STOPS, "stop_unit", "cooldown")
_SIZING_OPTIONS = ("volatility_target", "volatility_model")


class Handover(NamedTuple):
    """The bar from which a run traded under a policy's own options."""

    row: int
    options: Mapping[str, Any]


def with_own(settings: Settings, options: Mapping[str, Any]) -> Settings:
    """`settings` with a policy's own options, apart from any of the broker's terms."""
    own = {name: value for name, value in options.items() if name not in BROKER}
    return replace(settings, **own) if own else settings


class Run:
    """Policies take turns to decide bars, and the position carries from one to the next."""

    def __init__(self, market: Market, settings: Settings, name: str = "policy") -> None:
        self.market = market
        self.common_settings = settings
        """Those that it was given."""
        self.settings = settings
        """Those in force: the common ones, with the options of the latest handover."""
        self.handovers: list[Handover] = []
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

    @property
    def account(self) -> Record:
        return self.books.accounts[0]

    @property
    def ruined(self) -> bool:
        return bool(self.account["status"] == RUINED)

    @cached_property
    def cash_returns(self) -> Floats:
        """What idle cash earns in each step."""
        steps = self.books.steps[:-1]
        return np.asarray(steps["cash_rate"] * steps["years"])

    @property
    def _largest_target(self) -> float:
        return min(self.settings.leverage, 1e300)  # finite, even with no limit

    def hand_over(self, options: Mapping[str, Any]) -> None:
        """Trade the next bars under a policy's own options, in place of the last policy's.

        If the stops change, they are measured afresh from this close, and no side stays barred.
        """
        before = self.settings
        self.settings = with_own(self.common_settings, options)
        if self.settings is before:
            return
        self.handovers.append(Handover(self.row, options))
        self.books.terms[:] = self.settings.terms()
        if _differ(before, self.settings, _SIZING_OPTIONS):
            self.books.steps["sizing"] = self._sizing()
        if _differ(before, self.settings, _STOP_OPTIONS):
            self._rearm_stops()

    def _sizing(self) -> Floats | float:
        target = self.settings.volatility_target
        if not target:
            return 1.0
        return target / sizing_volatility(self.market, self.settings.volatility_model)

    def _rearm_stops(self) -> None:
        account = self.account
        step = self.books.steps[account["row"]]
        arm_stops(account, self.books.terms[0], step, step["close"])
        account["barred_side"] = 0
        account["orders_to_ignore"] = 0

    def restart(self, row: int) -> None:
        """Open a fresh account at `row`. The log keeps nothing of use about earlier bars."""
        self._accounts.restart(ONLY_ACCOUNT)
        self.handovers.clear()
        self.log.marks["equity"][: row + 1] = self.settings.cash
        self.start_at(row, exposure=0)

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


def _differ(one: Settings, other: Settings, names: tuple[str, ...]) -> bool:
    return any(getattr(one, name) != getattr(other, name) for name in names)
