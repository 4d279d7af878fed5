"""From a table to clean bars: what is dropped, what is mended and what is refused."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.errors import DataError
from goldenv.market import clock
from goldenv.market.reading import columns, dates, numbers
from goldenv.market.reading.columns import PRICES, Roles
from goldenv.market.reading.table import Column, Table
from goldenv.market.reading.zones import Clock, Zone

Bars = dict[str, Floats]
HOUR = np.timedelta64(1, "h")


@dataclass
class Reader:
    """Reads series from one table, and counts what it had to do to them."""

    table: Table
    date_order: dates.DateOrder | None = None
    decimal: numbers.DecimalMark | None = None
    zone: Zone | None = None

    def __post_init__(self) -> None:
        self._day, clock_column = columns.time_columns(self.table)
        self.values = columns.value_columns(self.table, (self._day, clock_column))
        stamps = dates.parse_times(self.table, self._day, clock_column, self.date_order)
        self.times, self.clock = self._place(stamps)
        self._unplaced = np.isnat(self.times) & ~np.isnat(stamps.times)
        self.time_name = " + ".join(column.name for column in (self._day, clock_column) if column)
        self.repairs: Counter[str] = Counter()

    def describe_repairs(self) -> tuple[str, ...]:
        """A phrase for each thing that `bars` had to do."""
        return tuple(
            repair.format("1 row" if count == 1 else f"{count:,} rows")
            for repair, count in self.repairs.items()
            if count
        )

    def roles(self, price: str | None) -> Roles:
        """The columns of the instrument that `price` names, or else of gold."""
        return columns.price_columns(self.table, self.values, price, self.times)

    def bars(self, roles: Roles) -> pd.DataFrame:
        """One instrument's bars, oldest first."""
        prices = [roles[role] for role in reversed(PRICES) if role in roles]
        mark = self.decimal or numbers.price_mark(self.table, prices, self.values)
        read = {
            role: self._numbers(roles[role], mark, role)
            for role in (*PRICES, "volume", "spread")
            if role in roles
        }
        rows = self._usable_rows(read["close"], roles["close"])
        unplaced = int(self._unplaced.sum())
        self.repairs["dropped {} with no price"] += len(self.times) - len(rows) - unplaced
        self.repairs["dropped {} that could be in either of two hours"] += unplaced
        for role, values in read.items():
            self._refuse_impossible(roles[role], role, values[rows], rows)
        unique = self._without_duplicates(
            rows, [(roles[role], read[role]) for role in reversed(PRICES) if role in read]
        )
        self.repairs["dropped {} repeated"] += len(rows) - len(unique)
        times = self.times[unique]
        bars = {}
        for role in list(read):
            values = read.pop(role)[unique]  # popping frees a large file's columns one by one
            if role in ("close", "spread") or (values > 0).any():
                bars[role] = values
        self._mend(bars)
        frame = pd.DataFrame(bars, pd.DatetimeIndex(times, name="time"), copy=False)
        filler = _filler(bars, times)
        self.repairs["dropped {} filling closed hours"] += int(filler.sum())
        return frame[~filler] if filler.any() else frame

    def series(self, column: Column) -> pd.Series:
        """A related series, which may be zero or negative."""
        mark = self.decimal or numbers.decimal_mark(self.table, [column], self.values) or "."
        values = self._numbers(column, mark, "related")
        if np.isinf(values).any():
            self.table.refuse(column, np.isinf(values).argmax(), "is not a possible value")
        rows = self._usable_rows(values, column)
        rows = self._without_duplicates(rows, [(column, values)])
        return pd.Series(values[rows], pd.DatetimeIndex(self.times[rows]), name=column.name)

    def _place(self, stamps: dates.Stamps) -> tuple[Array, Clock]:
        """The times in UTC, where the table or the user gives their zone; or else as written."""
        times = stamps.times
        if self.zone and stamps.ahead is not None:
            expected = self.zone.ahead(times - stamps.ahead)
            differs = (expected != stamps.ahead) & ~np.isnat(times)
            if differs.any():
                problem = f"has its own zone, which is not {self.zone.name}: name none for it"
                self.table.refuse(self._day, differs.argmax(), problem)
        # Midnights name a day, and not when its prices were set. In UTC it could be the day before.
        if not (times > times.astype("datetime64[D]")).any():
            return times, Clock(date_zone=self.zone)
        if stamps.ahead is not None:
            return times - stamps.ahead, Clock(utc=True, known=True)
        if self.zone is None:
            return times, Clock(utc=stamps.unix)
        utc = self.zone.to_utc(times)
        skipped = (utc + self.zone.ahead(utc) != times) & ~np.isnat(utc)
        # A longer bar may be named after an hour that it would have begun in.
        if skipped.any() and clock.usual_gap(np.unique(times[~np.isnat(times)])) <= HOUR:
            problem = (
                f"is in the hour that {self.zone.name} skips, so the file keeps another clock, "
                "perhaps a fixed one such as UTC+2"
            )
            self.table.refuse(self._day, skipped.argmax(), problem)
        return utc, Clock(utc=True, known=True)

    def _numbers(self, column: Column, mark: str, role: str) -> Floats:
        strict = role not in ("volume", "spread")
        if not strict:  # volumes have their own habits, such as 1,234 beside prices of 1234.5
            mark = numbers.decimal_mark(self.table, [column]) or mark
        values, unreadable = numbers.parse_numbers(column.cells, mark, suffixes=role not in PRICES)
        unreadable &= ~np.isnat(self.times)  # a note or a repeated header has no time
        if strict and unreadable.any():
            self.table.refuse(column, unreadable.argmax(), "is not a number")
        return values

    def _refuse_impossible(self, column: Column, role: str, values: Floats, rows: Array) -> None:
        is_price = role in PRICES
        too_low = values <= 0 if is_price else values < 0
        impossible = too_low | np.isinf(values)
        if impossible.any():
            kind = "price" if is_price else role
            self.table.refuse(column, rows[impossible.argmax()], f"is not a possible {kind}")

    def _usable_rows(self, values: Floats, column: Column) -> Array:
        """The rows with a time and a value, oldest first."""
        dated = ~np.isnat(self.times)
        priced = ~np.isnan(values)
        rows = np.flatnonzero(dated & priced)
        for row in np.flatnonzero(priced & ~dated & ~self._unplaced):
            label = str(self._day.cells[int(row)].as_py() or "")
            is_footer = len(rows) and row > rows[-1] and re.fullmatch(r"\D+", label)  # "Total"
            if not is_footer:
                self.table.refuse(self._day, row, "is not a date, or its time of day is not valid")
        if not len(rows):
            raise DataError(f"{self.table.source} has no values in {column.name}")
        return rows[self.times[rows].argsort(kind="stable")]

    def _without_duplicates(self, rows: Array, prices: list[tuple[Column, Floats]]) -> Array:
        """The first of the rows at each time. The others must agree with it in these columns."""
        repeats = np.flatnonzero(np.diff(self.times[rows]) == np.timedelta64(0)) + 1
        later = rows[repeats]
        earlier = rows[repeats - 1]
        for column, values in prices:
            differs = np.nan_to_num(values[later]) != np.nan_to_num(values[earlier])
            if differs.any():
                row = later[differs.argmax()]
                other = earlier[differs.argmax()]
                problem = (
                    f"is a second price for {clock.show(self.times[row])}; "
                    f"row {self.table.rows[other]} has {values[other]:.10g}"
                )
                self.table.refuse(column, row, problem)
        return np.delete(rows, repeats)

    def _mend(self, bars: Bars) -> None:
        """Fill empty cells, widen ranges that miss a price, and turn points into dollars."""
        close = bars["close"]
        prices = [bars[role] for role in PRICES if role in bars]
        lacking = np.any([np.isnan(price) for price in prices], axis=0)
        self.repairs["completed {} from the close"] += int(lacking.sum())
        for role, values in bars.items():
            np.copyto(values, close if role in PRICES else 0, where=np.isnan(values))
        widened = np.zeros(len(close), bool)
        for role, beyond in (("high", np.greater), ("low", np.less)):
            if role not in bars:
                continue
            bars[role] = bars[role].copy()
            for price in prices:
                outside = beyond(price, bars[role])
                np.copyto(bars[role], price, where=outside)
                widened |= outside
        self.repairs["widened the range of {}"] += int(widened.sum())
        if "spread" in bars and (bars["spread"] % 1 == 0).all():
            bars["spread"] *= _points(prices)


def _points(prices: list[Floats]) -> Floats:
    """MetaTrader counts its spread in the last digit of the price, which a broker may change."""
    finer = np.any([abs(100 * price - np.rint(100 * price)) > 0.02 for price in prices], axis=0)
    lately = (trailing.bars_since(finer) < 50) & np.maximum.accumulate(finer)
    return np.where(lately, 0.001, 0.01)


def _filler(bars: Bars, times: Array) -> Array:
    """Bars that only repeat a price while the market is closed."""
    close = bars["close"]
    still = np.append(len(close) > 1 and close[0] == close[1], close[1:] == close[:-1])
    for role in ("open", "high", "low"):
        still &= bars.get(role, close) == close
    if still.mean() > 0.9 or not still.any():
        return np.zeros(len(close), bool)
    weekend = ~np.is_busday(times.astype("datetime64[D]"))
    size = clock.usual_gap(times)
    if "volume" in bars and "high" in bars and size <= clock.DAY:
        # A weekday's settlement can be unchanged with no trades; an hour of trading cannot.
        return np.asarray(still & (bars["volume"] == 0) & (weekend | (size < clock.DAY)))
    padded = (
        size <= clock.DAY
        and weekend.sum() >= 8
        and still[weekend].mean() > 0.9
        and still[~weekend].sum() < (~weekend).sum() / 2
    )
    return np.asarray(still & weekend & padded)
