"""The kinds of edge. Each responds to an exponential average of shocks, and to a phase."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from goldenv import trailing
from goldenv.arrays import Array, Floats
from goldenv.errors import DataError, check_choice
from goldenv.market.market import Market
from goldenv.simulate.best import State

LEAD = "lead"
"""The name of the related series that leads."""
LEAD_VOLATILITY = 0.01
WEEKDAY_EDGES = np.array([-0.15, -0.1, 0.0, 0.2, 0.05, 0.0, 0.0])
HOUR_EDGES = np.zeros(24)
HOUR_EDGES[3:7] = 0.12
HOUR_EDGES[13:17] = -0.12


@dataclass(frozen=True)
class Conditions:
    """What an edge may depend on, besides the market's own shocks."""

    bars: pd.DataFrame
    sizes: Floats
    """The volatility of the return after each bar."""
    wild: Array
    """Whether each bar is in the more volatile regime."""


def _follow(level: Floats, phase: Array) -> Floats:
    return level


def _by_weekday(level: Floats, hour_of_week: Array) -> Floats:
    return np.asarray(WEEKDAY_EDGES[hour_of_week // 24])


def _by_hour(level: Floats, hour_of_week: Array) -> Floats:
    return np.asarray(HOUR_EDGES[hour_of_week % 24])


def _follow_when_calm(level: Floats, wild: Array) -> Floats:
    return np.asarray(level * (1 - 2 * wild))


def _fade_extremes(level: Floats, phase: Array) -> Floats:
    return np.asarray(0.17 * np.sign(level) * np.where(abs(level) <= 1.54, 0.7, -2.0))


@dataclass(frozen=True)
class Kind:
    """An edge, in units of volatility, where `level[t] = rho * level[t-1] + k * shock[t]`."""

    cost_bps: float
    rho: float = 0.0
    k: float = 0.0
    respond: Callable[[Floats, Array], Floats] = _follow
    """The edge, from the level and the phase."""
    needs: Literal["closes", "times", "lead", "regime"] = "closes"
    volatility: float = 0.01
    hourly: bool = False
    strength: float = 1.0

    @property
    def is_linear(self) -> bool:
        """Whether the edge is the level itself."""
        return self.respond is _follow

    @property
    def is_traceable(self) -> bool:
        """Whether `recover_noise` works. Beyond this, its rounding errors grow with each bar."""
        if self.needs == "lead" or self.respond is _fade_extremes:
            return True
        feedback = self.strength * self.k
        if self.needs == "regime":
            return self.rho + abs(feedback) <= 1
        return abs(self.rho - feedback) <= 1 + 1e-9

    def state(self, conditions: Conditions, noise: Floats) -> State:
        """The truth at each bar, given the unexpected part of each return but the first bar's."""
        from scipy.signal import lfilter

        if self.needs == "lead":
            shocks = _lead_shocks(conditions.bars)
        else:
            shocks = np.append(0, noise / conditions.sizes[:-1])
        level = lfilter([self.k], [1, -self.rho], shocks)
        phase = self._phase(conditions)
        expected = conditions.sizes * self.strength * self.respond(level, phase)
        return State(expected, conditions.sizes, level, phase)

    def recover_noise(self, conditions: Conditions) -> Floats:
        """The unexpected part of each return, worked out from bars that have this edge."""
        returns = simple_returns(conditions.bars)
        if self.needs in ("times", "lead"):
            return returns - self.state(conditions, returns).expected[:-1]
        phases = self._phase(conditions)
        noise = np.empty(len(returns))
        level = np.zeros(())
        for row, size in enumerate(conditions.sizes[:-1].tolist()):
            noise[row] = returns[row] - size * self.strength * self.respond(level, phases[row])
            level = self.rho * level + self.k * noise[row] / size
        return noise

    def _phase(self, conditions: Conditions) -> Array:
        if self.needs == "regime":
            return conditions.wild.astype(int)
        if self.needs != "times":
            return np.zeros(len(conditions.bars), int)
        times = conditions.bars.index
        if not isinstance(times, pd.DatetimeIndex):
            raise DataError("this edge follows the calendar: give the bars with their times")
        return np.asarray(times.day_of_week * 24 + times.hour, int)


def _averaging(deviation: float, rho: float, cost_bps: float) -> Kind:
    """The kind whose level has this standard deviation."""
    return Kind(cost_bps, rho, k=deviation * (1 - rho**2) ** 0.5)


KINDS = {
    "trend": Kind(15.0, rho=0.95, k=0.05),
    "reversion": Kind(10.0, rho=0.70, k=-0.15),
    "noise": Kind(15.0),
    "weekday": Kind(2.0, respond=_by_weekday, needs="times"),
    "session": Kind(1.0, respond=_by_hour, needs="times", volatility=0.002, hourly=True),
    "lead": replace(_averaging(0.13, rho=0.97, cost_bps=5.0), needs="lead"),
    "weak_trend": _averaging(0.07, rho=0.95, cost_bps=3.0),
    "regime": replace(
        _averaging(0.17, rho=0.8, cost_bps=3.0), respond=_follow_when_calm, needs="regime"
    ),
    "shock": replace(_averaging(1.0, rho=0.7, cost_bps=3.0), respond=_fade_extremes),
}


def kind_named(name: str) -> Kind:
    """One of `KINDS`. A space may stand for an underscore."""
    spelling = name.replace(" ", "_") if isinstance(name, str) else name
    check_choice("kind", spelling, KINDS)
    return KINDS[spelling]


def simple_returns(bars: pd.DataFrame) -> Floats:
    """The return from each close to the next."""
    close = bars["close"].to_numpy(float)
    return np.asarray(np.diff(close) / close[:-1])


def with_lead(market: Market, generator: np.random.Generator) -> Market:
    """A whole market with one more related series: a random walk, seen one bar late."""
    if LEAD in market.related:
        raise DataError(f"{market.name} already has a related series named {LEAD}")
    walk = 100 * np.exp(LEAD_VOLATILITY * generator.normal(size=len(market)).cumsum())
    visible = pd.Series(walk, market.index).shift()
    wait = f"{LEAD} waits 1 bar, as it may close later than gold"
    related = market.related.assign(**{LEAD: visible})
    return replace(market, _related=related, waits=(*market.waits, wait), _cache={})


def _lead_shocks(bars: pd.DataFrame) -> Floats:
    if LEAD not in bars:
        raise DataError(f"this edge follows the related series {LEAD}: give `market.joined`")
    changes = trailing.changes(np.log(bars[LEAD].to_numpy()))
    return np.asarray(np.nan_to_num(changes) / LEAD_VOLATILITY)
