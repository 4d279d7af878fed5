"""Faults in clean-looking prices: gaps, stale runs, spikes, jumps and averaged candles."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.errors import DataError
from goldenv.market import clock
from goldenv.market.market import Market

STALE_BARS = 5
SPIKE_SIZE = 8
NEIGHBOURS = 61
MEDIAN_NORMAL_SIZE = 0.6745
"""The median of a standard normal value's size."""
JUMP_RATIO = 1.45
"""Just under a three-for-two split. Gold's largest daily moves, in 1980, were under 1.2."""
GAP_JUMP_RATIO = 1.2
"""The same, for a move that lies wholly between two bars, where splits happen."""
JUMP_SIZE = 12
"""A jump is also this many local volatilities, so that a wild market is not full of them."""
WILDEST_YEAR = 8 * 0.16
"""Eight of gold's yearly volatilities. Across a long silence, a large move is no surprise."""
LASTING_BARS = 11
MIN_CANDLES = 5


def gaps(market: Market) -> pd.DataFrame:
    """Silences of more than five bars, longest first, apart from weekends and regular closures."""
    times = market.times
    lengths = np.diff(times)
    long = np.flatnonzero(lengths > 5 * clock.usual_gap(times))
    # A closure is regular if one of about the same length comes every month or more often.
    hours = np.ceil(lengths[long] / np.timedelta64(1, "h") - 0.5)
    _, group, counts = np.unique(hours, return_inverse=True, return_counts=True)
    months = (times[-1] - times[0]) / clock.DAY / 30
    days = times.astype("datetime64[D]")
    weekend = (np.busday_count(days[long], days[long + 1]) <= 1) & (hours >= 40)
    rows = long[~weekend & ((counts[group] < max(3, months)) | (hours == 0))]
    found = pd.DataFrame({"from": times[rows], "to": times[rows + 1], "length": lengths[rows]})
    return found.sort_values("length", ascending=False, kind="stable")


def stale_runs(market: Market) -> pd.DataFrame:
    """Runs of at least five equal closes, longest first."""
    close = market.close
    starts = np.flatnonzero(np.append(True, close[1:] != close[:-1]))
    sizes = np.diff(starts, append=len(close))
    found = pd.DataFrame(
        {"from": market.index[starts], "to": market.index[starts + sizes - 1], "bars": sizes}
    )
    return found[sizes >= STALE_BARS].sort_values("bars", ascending=False, kind="stable")


def spikes(market: Market) -> pd.DataFrame:
    """Moves of over eight volatilities that the next bar mostly undoes, largest first."""
    returns = market.returns
    undone = undone_moves(returns, SPIKE_SIZE, left=1 / 4, within=lambda size: 1)
    rows = np.array([start for start, _ in undone], np.int64)
    table = pd.DataFrame(
        {"time": market.times[rows], "close": market.close[rows], "move": np.expm1(returns[rows])}
    )
    return table.sort_values("move", key=abs, ascending=False, kind="stable")


def describe_spikes(market: Market) -> str:
    """One sentence on `spikes`, or nothing if there are none."""
    found = spikes(market)
    if found.empty:
        return ""
    worst = found.iloc[0]
    count = "1 spike" if len(found) == 1 else f"{len(found):,} spikes"
    return (
        f"The prices have {count} that the next bar undoes, as bad ticks would give; "
        f"the largest is {worst['move']:+.1%} at {clock.show(worst['time'])}."
    )


def undone_moves(
    returns: Floats, size: float, left: float, within: Callable[[float], int]
) -> Iterator[tuple[int, int]]:
    """Large moves that the next bars take back.

    Args:
        returns: Log returns.
        size: How many times `local_size` a move must be.
        left: The largest share of the move that may remain.
        within: The bars that it may take, given the move's size.

    Yields:
        The row of a move, and the row by which it is undone.
    """
    sizes = abs(returns) / local_size(returns)
    end = 0
    for start in np.flatnonzero(sizes > size).tolist():
        remainders = returns[start : start + 1 + within(sizes[start])].cumsum() / returns[start]
        undone = abs(remainders) < left
        if start > end and undone.any():
            end = start + int(undone.argmax())
            yield start, end


def local_size(returns: Floats) -> Floats:
    """The volatility around each bar, by a median that bad ticks and stale prices cannot move.

    It looks both ways, so it may judge data but never inform a decision.
    """
    sizes = pd.Series(abs(returns)).where(returns != 0)
    medians = sizes.rolling(NEIGHBOURS, min_periods=1, center=True).median()
    return np.asarray(medians.fillna(np.inf).to_numpy() / MEDIAN_NORMAL_SIZE)


def jumps(market: Market) -> pd.DataFrame:
    """Lasting moves too large for gold, as a split or a change of unit gives, in time order."""
    returns = market.returns
    logs = np.log(market.close)
    large = abs(returns) > np.log(JUMP_RATIO)
    if market.has("open"):
        between_bars = np.log(market.column("open")) - logs + returns
        large |= np.minimum(abs(between_bars), abs(returns)) > np.log(GAP_JUMP_RATIO)
    large &= abs(returns) > WILDEST_YEAR * np.sqrt(clock.elapsed_years(market.times))
    large[0] = False  # the move into the first bar is never traded
    if large.any():
        large &= abs(returns) > JUMP_SIZE * local_size(returns)

    def lasts(row: int) -> bool:
        before = np.median(logs[max(0, row - LASTING_BARS) : row])
        after = np.median(logs[row : row + LASTING_BARS])
        return bool((after - before) / returns[row] > 1 / 2)

    rows = np.array([row for row in np.flatnonzero(large).tolist() if lasts(row)], np.int64)
    return pd.DataFrame(
        {
            "time": market.times[rows],
            "before": market.close[rows - 1],
            "close": market.close[rows],
            "move": np.expm1(returns[rows]),
        }
    )


def refuse_jumps(market: Market) -> None:
    """Refuse prices on which every result would be that of a split, not of trading."""
    found = jumps(market)
    if found.empty:
        return
    first = found.iloc[0]
    raise DataError(
        f"{market.name} jumps from {first['before']:,.6g} to {first['close']:,.6g} on "
        f"{clock.show(first['time'])} and stays there, as after a split or a change of unit: "
        "adjust the prices or, if the move was real, pass allow_jumps=True (--allow-jumps)"
    )


def refuse_heikin_ashi(bars: pd.DataFrame, name: str) -> None:
    """Refuse candles that open halfway along the last one's body, since nobody traded there."""
    if "open" not in bars:
        return
    opens = bars["open"].to_numpy()
    bodies = (bars["close"].to_numpy() - opens)[:-1]
    # Rounding blurs the small bodies, so only the larger half is looked at.
    telling = abs(bodies) > np.median(abs(bodies)) if len(bodies) else np.zeros(0, bool)
    places = np.diff(opens)[telling] / bodies[telling]
    if len(places) >= MIN_CANDLES and np.mean(abs(places - 1 / 2) < 0.1) > 3 / 4:
        raise DataError(
            f"{name} holds Heikin-Ashi candles, which are averages and not prices that anyone "
            "could trade: export ordinary candles"
        )
