"""Faults in clean-looking prices: gaps, stale runs, and spikes that reverse."""

import numpy as np
import pandas as pd

from goldenv.market import clock
from goldenv.market.market import Market

STALE_BARS = 5
SPIKE_SIZE = 8


def gaps(market: Market) -> pd.DataFrame:
    """Silences of more than five bars, longest first, apart from weekends and regular closures."""
    times = market.times[market.start :]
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
    close = market.close[market.start :]
    starts = np.flatnonzero(np.append(True, close[1:] != close[:-1]))
    sizes = np.diff(starts, append=len(close))
    found = pd.DataFrame(
        {"from": market.index[starts], "to": market.index[starts + sizes - 1], "bars": sizes}
    )
    return found[sizes >= STALE_BARS].sort_values("bars", ascending=False, kind="stable")


def spikes(market: Market) -> pd.DataFrame:
    """Moves of over eight volatilities that the next bar mostly undoes, largest first."""
    returns, volatility = market.returns, market.volatility
    move, back, usual = returns[1:-1], returns[2:], volatility[:-2].copy()
    usual[:20] = 1.5 * np.median(abs(returns))  # too early for a trailing estimate
    found = (abs(move) > SPIKE_SIZE * usual) & (usual > 0) & (abs(move + back) < abs(move) / 4)
    rows = np.flatnonzero(found) + 1
    rows = rows[rows >= market.start]
    table = pd.DataFrame(
        {"time": market.times[rows], "close": market.close[rows], "move": np.expm1(returns[rows])}
    )
    return table.sort_values("move", key=abs, ascending=False, kind="stable")
