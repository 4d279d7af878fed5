"""What a broker charges, and presets for three ways to trade gold."""

from dataclasses import dataclass, fields, replace
from typing import Any

from goldenv.errors import SettingError, check_choice, check_number


@dataclass(frozen=True)
class Costs:
    """An instrument's terms. A field that is not named is zero. Rates are yearly fractions."""

    spread_bps: float = 0.0
    """The whole bid-ask spread. A fill pays half."""
    commission_bps: float = 0.0
    slippage_bps: float = 0.0
    long_rate: float = 0.0
    """Charged on the value of a long position."""
    short_rate: float = 0.0
    """Charged on the value of a short position."""
    borrow_rate: float = 0.0
    """Charged, on top of the cash rate, on money borrowed to hold more than the equity."""
    lot_size: float = 0.0
    """Positions are whole multiples of this many units. 0 allows any fraction."""
    margin: float = 0.0
    """The equity needed for each dollar of position, so 1 / the leverage limit. 0 is no limit."""
    file_spread: bool = False
    """Pay the data's own spread on bars where it is wider than `spread_bps`."""
    derivative: bool = False
    """Only the margin is paid up front, so nothing is borrowed and the rest earns interest."""

    def __post_init__(self) -> None:
        for name in ("spread_bps", "commission_bps", "slippage_bps"):
            check_number(name, getattr(self, name), 0, 10_000)
        for name in ("long_rate", "short_rate"):
            check_number(name, getattr(self, name), -1, 1)
        check_number("borrow_rate", self.borrow_rate, 0, 1)
        check_number("lot_size", self.lot_size, 0)
        check_number("margin", self.margin, 0, 1)
        for name in ("file_spread", "derivative"):
            if getattr(self, name) not in (True, False):
                raise SettingError(f"{name} must be true or false, not {getattr(self, name)!r}")

    @classmethod
    def preset(cls, name: str, **overrides: Any) -> "Costs":
        """`etf`, `cfd` or `futures`, with any fields replaced."""
        check_choice("costs preset", name, PRESETS)
        for override in overrides:
            check_choice("cost", override, [field.name for field in fields(cls)])
        return replace(PRESETS[name], **overrides)

    @property
    def name(self) -> str:
        """The preset's name with any overrides, such as `cfd, spread_bps=3`."""
        bases = {**PRESETS, "custom": Costs()}
        changed = {
            name: [
                f"{key}={value}" for key, value in vars(self).items() if value != vars(base)[key]
            ]
            for name, base in bases.items()
        }
        nearest = min(changed, key=lambda name: len(changed[name]))
        return "none" if self == Costs() else ", ".join([nearest, *changed[nearest]])

    @property
    def fill_rate(self) -> float:
        """The cost of a fill, as a fraction of its value."""
        return (self.spread_bps / 2 + self.commission_bps + self.slippage_bps) / 10_000


# docs/environment.md gives the reason for each number.
PRESETS = {
    "etf": Costs(
        spread_bps=0.6,
        commission_bps=0.5,
        slippage_bps=1.0,
        long_rate=0.004,
        short_rate=0.01,
        borrow_rate=0.05,
        margin=0.5,
        file_spread=True,
    ),
    "cfd": Costs(
        spread_bps=1.5,
        slippage_bps=0.5,
        long_rate=0.05,
        short_rate=0.01,
        lot_size=1.0,
        margin=0.05,
        file_spread=True,
        derivative=True,
    ),
    "futures": Costs(
        spread_bps=0.5,
        commission_bps=0.5,
        slippage_bps=0.5,
        long_rate=0.03,
        lot_size=10.0,
        margin=0.1,
        file_spread=True,
        derivative=True,
    ),
}
