"""A session: one account moving through a market, with a record of all that it does."""

import functools
import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.backtesting.view import HINT, GrowingBars, View
from goldenv.compiled import entry_point
from goldenv.engine import stepping
from goldenv.engine.accounts import Accounts
from goldenv.engine.records import FILL, RUINED, RUNNING, TRUNCATED
from goldenv.errors import GoldenvError, PolicyError
from goldenv.features.observer import Observer
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.blame import failure

_ONLY = np.zeros(1, np.int64)
_NUMBERS = (float, int)


class Run:
    """Policies take turns to decide bars, and the position carries from one to the next."""

    def __init__(self, market: Market, settings: Settings, name: str = "policy") -> None:
        self.market, self.settings, self.name = market, settings, name
        self.row = 0
        """The next bar of `market.bars` to decide."""
        self.desk = Accounts(market, settings)
        self.desk.restart(_ONLY)
        self.journal = np.empty(4 * len(market), FILL)  # a gap, an order, a stop and ruin
        self.log = np.zeros((3, len(market)))
        """The target, equity and position at each bar."""
        self.log[1, 0] = settings.cash
        self._books = (*self.desk.books, self.journal, self.log)

    @property
    def account(self) -> Any:
        return self.desk.accounts[0]

    def start_at(self, row: int, position: float) -> None:
        """Begin at a later bar, holding this fraction of equity, bought at its close."""
        account, step = self.account, self.desk.tape[row]
        self.row = account["row"] = row
        account["status"] = TRUNCATED if row == account["end"] else RUNNING
        account["position"] = self.log[2, row] = position / step["size"]
        account["units"] = position * account["cash"] / step["close"]
        account["cash"] -= account["units"] * step["close"]
        account["entry"] = account["best"] = step["close"]
        account["stop_unit"] = step["volatility"] if self.settings.stop_unit == "volatility" else 1
        account["square"] = step["volatility"] ** 2

    def follow(self, targets: Floats) -> None:
        """Decide the next bars as `targets` says."""
        wrong = ~(abs(targets) <= self.settings.leverage) | np.isinf(targets)
        if wrong.any():
            raise self._bad_target(float(targets[wrong.argmax()]), self.row + int(wrong.argmax()))
        self.look_up(targets[:, None], np.zeros(1))

    def look_up(self, choices: Floats, held: Floats) -> None:
        """Decide the next bars from a table, whose column `i` applies while holding `held[i]`."""
        stepping.play(*self._books, self.row, np.array(choices, float, order="C"), held)
        self.row += len(choices)

    def observe(self, observer: Observer) -> Array:
        return np.asarray(self.desk.observe(observer, _ONLY)[0])

    def ask(self, policy: Callable[[View], Any], stop: int) -> None:
        """Call `policy` at each bar before `stop`."""
        accounts, rules, tape, pending, journal, log = self._books
        decide = entry_point(stepping.decide, *self._books, 0, 0.0)
        offset, limit = self.market.start, min(self.settings.leverage, 1e300)
        closes, known = self.market.close.tolist(), np.zeros(len(self.market.close))
        known[: offset + self.row] = closes[: offset + self.row]
        shown, reveal = known.view(), self._revealer()
        shown.flags.writeable = False
        equity, position = float(self.account["equity"]), float(self.account["position"])
        for row in range(self.row, self.row if self.account["status"] == RUINED else stop):
            known[offset + row] = closes[offset + row]
            try:
                target = policy(View(shown, reveal, offset + row, position, equity))
            except GoldenvError:
                raise
            except Exception as error:
                problem = failure(f"policy {self.name}", error, self.market.index[row])
                raise PolicyError(f"{problem}{HINT * ('View' in str(error))}") from error
            if not (isinstance(target, _NUMBERS) and -limit <= target <= limit):
                target = self._as_target(target, row)
            equity, position = decide(accounts, rules, tape, pending, journal, log, row, target)
            if math.isnan(equity):
                break
        self.row = stop

    def _as_target(self, answer: Any, row: int) -> float:
        value = (
            answer.item()
            if isinstance(answer, np.ndarray | np.generic) and answer.size == 1
            else answer
        )
        if isinstance(value, Real) and abs(float(value)) <= min(self.settings.leverage, 1e300):
            return float(value)
        raise self._bad_target(value, row)

    def _bad_target(self, value: object, row: int) -> PolicyError:
        limit = self.settings.leverage
        within = f" within the leverage limit of {limit:g}" if limit < math.inf else ""
        return PolicyError(
            f"policy {self.name} gave {value!r:.60} at {clock.show(self.market.index[row])}: "
            f"a target must be a finite number{within}"
        )

    def _revealer(self) -> Callable[[str, int], Any]:
        """The parts of a view that are prepared only if a policy asks for them."""
        market, times = self.market, self.market.times
        bars = functools.cache(lambda: GrowingBars(market))
        observer = functools.cache(lambda: Observer(market, self.settings))
        chosen = [forecast for f in self.settings.features if (forecast := f.forecast)]
        forecasts = functools.cache(lambda: [(f.name, f.next_returns(market)) for f in chosen])
        parts: dict[str, Callable[[int], Any]] = {
            "time": lambda row: pd.Timestamp(times[row]),
            "bars": lambda row: bars().up_to(row),
            "observation": lambda row: self.observe(observer()),
            "forecasts": lambda row: [(name, values.item(row)) for name, values in forecasts()],
        }
        rows = self.desk.accounts["row"]
        return lambda part, row: parts[part](min(row, market.start + rows.item(0)))
