"""What an agent takes the market to be worth, given the evidence: an edge, and a lean to hold gold.

A bar's return is nearly all luck, and a network that is rewarded for luck learns it by heart. So
the luck is taken out of the rewards, and what the evidence supports is put in its place.
"""

import functools
import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.baselines.targets import volatility_targeted
from goldenv.engine.steps import market_steps
from goldenv.features.indicators import SHORT
from goldenv.learners.edge import Edge, fit_edge
from goldenv.market.market import Market
from goldenv.settings import Settings

HOLDING_SHARPE = 0.4
"""The yearly Sharpe ratio that holding gold is taken to have, before any data."""
USUAL_SIZE = 0.7
"""The position that it leans to at the usual volatility, which leaves room to add."""
RESIZING = 2.5
"""The least stiffness, in costs of a fill. Any less, and a few bars would never repay resizing."""
SIZING_BUDGET = 0.05
"""The most yearly Sharpe ratio that following the lean may cost."""
HALF_TURN = 0.65
"""The dial is at a half for an edge that is worth this share of holding."""
LEAST_TRUST = 0.5
"""The share of a fitted edge that is believed with the dial at 0."""
ATTENTION = 0.3
"""How large the features behind the edge look to the network, beside the edge itself."""
MOST_BARS = 100_000
LARGEST_MOVE = 5
"""In volatilities. Larger moves are clipped, so that a few bars cannot make an edge."""
ADDED_COLUMNS = ("edge", "lean")


@dataclass(frozen=True, eq=False)
class Belief:
    """Gains are in volatilities of one bar."""

    edge: Edge
    """The next return beyond holding's usual one, from an observation's features."""
    reliance: Floats
    """How far each feature moves the edge, over `edge_scale`."""
    attention: Floats
    """What each feature is multiplied by before the network sees it: 0 if it shows nothing."""
    edge_scale: float
    """What the network's view of the edge is divided by."""
    dial: float
    """From 0, where it only tilts a holding of gold, to 1, where it trades the edge alone."""
    stiffness: float
    """Departing from the lean by `d` is charged `stiffness * d**2 / 2` at each bar."""
    usual_risk: float
    """The median of the `risk` feature."""
    risk_column: int
    sizing: float
    """From 1, where the lean moves inversely with risk, to 0, where that would cost too much."""
    edge_sharpe: float
    """The yearly Sharpe ratio that the edge alone is expected to earn, after costs."""

    @property
    def exploration(self) -> float:
        """The size of the noise to add to continuous actions in training.

        An edge needs bold trials. With none, noise as bold would drive the network to a position
        of 1, where clipping spares it the cost of trading on that noise.
        """
        return 0.22 + 0.55 * self.dial

    def risk(self, features: Array) -> Floats:
        """The next bar's volatility in percent, for each row of features."""
        return _risk(features[:, self.risk_column], self.usual_risk)

    def lean(self, features: Array) -> Floats:
        """The position to hold when there is no edge: less when gold is wild."""
        return np.minimum(USUAL_SIZE * (self.usual_risk / self.risk(features)) ** self.sizing, 1.0)

    def shown(self, features: Array) -> Array:
        """What the network sees in place of each row of features."""
        shown = np.empty((len(features), len(self.attention) + len(ADDED_COLUMNS)), np.float32)
        shown[:, :-2] = features * self.attention.astype(np.float32)
        shown[:, -2] = self.edge.forecast(features) / self.edge_scale
        shown[:, -1] = (self.lean(features) - USUAL_SIZE) / (1 - USUAL_SIZE)
        return shown.clip(-10, 10, out=shown)

    def as_of(self, market: Market, settings: Settings) -> "Belief":
        """The same belief, with its edge fitted to these bars alone."""
        return replace(self, edge=_Evidence(market, settings).edge().times(_trust(self.dial)))


def believe(market: Market, settings: Settings) -> Belief:
    """Weigh the evidence in a market. Its features must include `risk`."""
    evidence = _Evidence(market, settings)
    edge = evidence.edge()
    forecasts = edge.forecast(evidence.features)
    # Edges found in real prices tend to shrink, and then no longer pay their costs. So the dial
    # turns only for one that would be worth most of holding even at twice the costs.
    worth = _net_gain(forecasts, 2 * evidence.costs) / (HALF_TURN * evidence.holding)
    dial = worth**4 / (1 + worth**4)
    trust = _trust(dial)
    edge = edge.times(trust)
    forecasts *= trust
    # At this stiffness, holding's own return makes the lean the best position (Kelly's rule).
    kelly = evidence.holding / USUAL_SIZE
    resizing = RESIZING * float(np.median(evidence.costs))
    stiffness = max((1 - dial) * kelly, (1 - dial) ** 3 * resizing)
    edge_scale = max(float(np.sqrt(np.mean(forecasts**2))), stiffness * (1 - USUAL_SIZE))
    spread = evidence.features.std(axis=0, dtype=float)
    reliance = edge.reliance(evidence.features) / edge_scale
    return Belief(
        edge=edge,
        reliance=reliance,
        attention=np.divide(reliance, spread, out=np.zeros(len(spread)), where=spread > 0)
        * ATTENTION,
        edge_scale=edge_scale,
        stiffness=stiffness,
        usual_risk=evidence.usual_risk,
        risk_column=evidence.risk_column,
        sizing=evidence.affordable_sizing(),
        dial=dial,
        edge_sharpe=_net_gain(forecasts, evidence.costs) * market.bars_per_year**0.5,
    )


class _Evidence:
    """Each decision's features, and what a position taken then went on to earn."""

    def __init__(self, market: Market, settings: Settings) -> None:
        market = market.tail(MOST_BARS)
        observer = settings.observer(market)
        steps = market_steps(market, settings)
        self.risk_column = observer.names.index("risk")
        risks = observer.sight.features[:, self.risk_column]
        self.usual_risk = float(np.median(risks[risks > 0])) if risks.any() else 1.0
        self.holding = HOLDING_SHARPE / market.bars_per_year**0.5

        # The last decision but one has no second fill price, where fills are at the next open.
        usable = np.arange(len(market)) < len(market) - 2
        usable[: max(0, SHORT - len(market.whole) + len(market))] = False
        usable[market.holes] = False
        rows = np.flatnonzero(usable)
        volatility = _risk(risks[rows], self.usual_risk) / 100
        moves = (steps["fill_price"][rows + 1] / steps["fill_price"][rows] - 1) / volatility
        self.features = observer.sight.features[rows]
        self.costs = steps["fill_rate"][rows] / volatility
        self._volatility = volatility
        self._root_bars_per_year = market.bars_per_year**0.5
        self._target = moves.clip(-LARGEST_MOVE, LARGEST_MOVE) - self.holding
        self._digest = hashlib.sha256(self.features.tobytes() + self._target.tobytes()).digest()

    def affordable_sizing(self) -> float:
        """On small bars, volatility changes so often that following it would cost the return."""
        sizes = volatility_targeted(self._volatility, USUAL_SIZE * self.usual_risk / 100)
        cost = np.mean(abs(np.diff(sizes)) * self.costs[1:]) / USUAL_SIZE * self._root_bars_per_year
        return float(SIZING_BUDGET / max(cost, SIZING_BUDGET))

    def edge(self) -> Edge:
        kept = _kept_edges(self._digest)
        if not kept:
            kept.append(fit_edge(self.features, self._target))
        return kept[0]


@functools.lru_cache(maxsize=16)
def _kept_edges(digest: bytes) -> list[Edge]:
    """A place for the edge of these data, since every seed of a fold needs the same one."""
    return []


def _trust(dial: float) -> float:
    return LEAST_TRUST + (1 - LEAST_TRUST) * dial


def _risk(column: Array, usual: float) -> Floats:
    """It is 0 until there is history, and near 0 where prices are stale, which is not calm."""
    return np.where(column > 0, np.maximum(column.astype(float), usual / 4), usual)


def _net_gain(forecasts: Floats, costs: Floats) -> float:
    """The mean gain of trading on the forecasts at full size, were they true."""
    gains = [0.0]
    for patience in (0.1, 0.3, 1.0):
        sides = pd.Series(np.sign(forecasts)).where(abs(forecasts) > patience * costs)
        positions = sides.ffill().fillna(0).to_numpy()
        gains.append(np.mean(positions * forecasts - costs * abs(np.diff(positions, prepend=0))))
    return float(max(gains))
