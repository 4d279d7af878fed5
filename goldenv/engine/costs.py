"""What a broker charges, and presets for three ways to trade gold."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, TypedDict, Unpack

from pydantic import Field

from goldenv.errors import SettingError, check_choice
from goldenv.validation import Flag, NonNegative, Number, Share, StrictModel

BasisPoints = Annotated[NonNegative, Field(le=10_000)]
YearlyRate = Annotated[Number, Field(ge=-1, le=1)]


class CostOverrides(TypedDict, total=False):
    """The fields of `Costs`, each optional."""

    spread_bps: float
    commission_bps: float
    slippage_bps: float
    long_rate: float
    short_rate: float
    borrow_rate: float
    lot_size: float
    margin: float
    file_spread: bool
    derivative: bool


@dataclass(frozen=True)
class Costs(StrictModel):
    """An instrument's terms. A field that is not named is zero. Rates are yearly fractions.

    Example:
        >>> goldenv.Costs(spread_bps=2, commission_bps=1).fill_rate
        0.0002
    """

    spread_bps: BasisPoints = 0.0
    """The whole bid-ask spread. A fill pays half."""
    commission_bps: BasisPoints = 0.0
    """Paid on the value of each fill."""
    slippage_bps: BasisPoints = 0.0
    """Lost on each fill to a price worse than the quote."""
    long_rate: YearlyRate = 0.0
    """Charged on the value of a long position."""
    short_rate: YearlyRate = 0.0
    """Charged on the value of a short position."""
    borrow_rate: Share = 0.0
    """Charged, on top of the cash rate, on money borrowed to hold more than the equity."""
    lot_size: NonNegative = 0.0
    """Positions are whole multiples of this many units. 0 allows any fraction."""
    margin: Share = 0.0
    """The equity needed for each dollar of position, so 1 / the leverage limit. 0 is no limit."""
    file_spread: Flag = False
    """Pay the data's own spread on bars where it is wider than `spread_bps`."""
    derivative: Flag = False
    """Only the margin is paid up front, so nothing is borrowed and the rest earns interest."""

    @classmethod
    def preset(cls, name: str, **overrides: Unpack[CostOverrides]) -> "Costs":
        """Typical terms for one way of trading gold.

        Args:
            name: `etf`, `cfd` or `futures`.
            **overrides: Fields to replace.
        """
        check_choice("costs preset", name, PRESETS)
        for override in overrides:
            check_choice("cost", override, [field.name for field in fields(cls)])
        return replace(PRESETS[name], **overrides)

    @property
    def name(self) -> str:
        """The preset's name with any overrides, such as `cfd, spread_bps=3`."""
        if self == Costs():
            return "none"
        descriptions = []
        for name, base in {**PRESETS, "custom": Costs()}.items():
            usual = vars(base)
            changes = [f"{key}={value}" for key, value in vars(self).items() if value != usual[key]]
            descriptions.append([name, *changes])
        shortest: list[str] = min(descriptions, key=len)
        return ", ".join(shortest)

    @property
    def fill_rate(self) -> float:
        """The cost of a fill, as a fraction of its value."""
        return (self.spread_bps / 2 + self.commission_bps + self.slippage_bps) / 10_000


# docs/trading.md gives the reason for each number.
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


def as_costs(costs: object) -> Costs:
    """`Costs` from a preset's name, or from a dict of fields with an optional `preset`."""
    if isinstance(costs, Costs):
        return costs
    if isinstance(costs, str | None):
        return Costs.preset("etf" if costs is None else costs)
    if not isinstance(costs, dict):
        raise SettingError(f"costs must be Costs(...) or a preset's name, not {costs!r}")
    overrides = dict(costs) if "preset" in costs else vars(Costs()) | costs
    return Costs.preset(overrides.pop("preset", "etf"), **overrides)
