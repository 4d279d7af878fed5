"""A trained agent: one network for each seed, acting together."""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from goldenv.agents.networks import Blueprint, Weights, opinions
from goldenv.arrays import Array, Floats
from goldenv.backtesting.policies import Policy
from goldenv.backtesting.run import Run
from goldenv.engine.rules import BROKER
from goldenv.engine.state import LIMIT
from goldenv.errors import AgentError, GoldenvWarning
from goldenv.features.observer import Observer, observation_space
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.blame import name_of

REFERENCE_BARS = 30_000
_LOOKBACK = 2000
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class Member:
    """What one seed learned."""

    seed: int
    weights: Weights
    skilled: bool = True
    """Whether validation favoured the network over holding gold."""
    curve: list[dict[str, float]] = field(default_factory=list)
    """The steps and the training and validation Sharpe ratios at each checkpoint."""
    chosen_steps: int = 0
    evidence: dict[str, float] = field(default_factory=dict)
    """The t-statistics behind `skilled`."""

    @property
    def validation_sharpe(self) -> float:
        return next(
            point["validation"] for point in self.curve if point["steps"] == self.chosen_steps
        )


@dataclass(frozen=True)
class Training:
    """The bars that an agent has seen."""

    market: str
    first: pd.Timestamp
    validation: pd.Timestamp
    last: pd.Timestamp
    bar_size: pd.Timedelta
    history_start: pd.Timestamp
    related_lag: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Policy):
    """Made by `agents.train`, `agents.load` or `agents.ensemble`; run by `goldenv.backtest`."""

    algo: str
    settings: Settings
    observation_names: tuple[str, ...]
    blueprint: Blueprint
    members: tuple[Member, ...]
    training: Training
    fallback: bool = True
    """Whether a member that showed no skill holds gold instead of using its network."""
    reference: dict[str, Array] = field(default_factory=dict)
    """The bars that it trained on, from which monitoring learns what is normal."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.algo

    @property
    def seeds(self) -> list[int]:
        return [member.seed for member in self.members]

    @property
    def trusted(self) -> bool:
        """Whether any of its networks decides. If not, it always holds gold."""
        return bool(self.skilled_seeds) or not self.fallback

    @property
    def skilled_seeds(self) -> int:
        return sum(member.skilled for member in self.members)

    def reference_market(self) -> Market:
        """The last of the bars that it trained and was validated on."""
        index = pd.DatetimeIndex(self.reference["times"].astype("datetime64[us]"), name="time")
        bars, related = (
            pd.DataFrame(
                {
                    key.split("/", 2)[2]: self.reference[key]
                    for key in sorted(self.reference)
                    if key.startswith(part)
                },
                index,
            )
            for part in ("bars/", "related/")
        )
        span, start = self.training, int(self.reference["start"][0])
        return Market(bars, related, span.market, start, related_lag=span.related_lag)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to one file, atomically. Nothing in it is pickled."""
        from goldenv.agents.storage import save

        save(self, path)

    def options(self) -> dict[str, Any]:
        """Its strategy. The broker's terms are the backtest's, so all policies pay alike."""
        return {name: value for name, value in vars(self.settings).items() if name not in BROKER}

    def doubt(self, market: Market) -> str | None:
        if market.index[0] >= self.training.last:
            return None
        doubt = (
            f"the agent trained on bars up to {clock.show(self.training.last)}, so earlier ones "
            "are not out of sample: start after that (--start, with --set train_fraction=0)"
        )
        warnings.warn(doubt, GoldenvWarning, stacklevel=4)
        return doubt

    def observer(self, market: Market) -> Observer:
        """What the agent sees of a market, having checked that it is the kind it trained on."""
        size, own = market.bar_size, self.training.bar_size
        if not 0.8 < size / own < 1.25:
            raise AgentError(
                f"the agent trained on bars of {clock.show_duration(own)}, but {market.name} has "
                f"bars of {clock.show_duration(size)}: resample with timeframe (--timeframe)"
            )
        names = Observer(market, self.settings).names
        if names != self.observation_names:
            differing = sorted(set(names) ^ set(self.observation_names)) or "another order"
            raise AgentError(
                f"the agent's features differ from this market's ({differing}): give it the same "
                "related series"
            )
        if market.related.shape[1] and market.related_lag != (lag := self.training.related_lag):
            advice = (
                "leave related_lag (--related-lag) out"
                if lag is None
                else f"set related_lag (--related-lag) to {lag}"
            )
            raise AgentError(f"the agent saw its related series with another lag: {advice}")
        return Observer(
            market, replace(self.settings, window=self.settings.window + self.blueprint.memory - 1)
        )

    def drive(self, session: Run, stop: int) -> None:
        observer = self.observer(session.market)
        width = observer.features.shape[1]
        if not (self.trusted or self.settings.has_stops):
            session.follow(np.full(stop - session.row, self._holding))
        elif self.settings.continuous or len(observer.states):
            session.ask(
                lambda _: self.targets(*np.hsplit(session.observe(observer)[None], [width])).item(),
                stop,
            )
        else:  # the position is all the state there is, so every case can be decided in a batch
            held = np.union1d(self.settings.menu, [0.0, session.account["position"]])
            for start in range(session.row, stop, _BATCH):
                features = observer.features[start : min(start + _BATCH, stop)]
                choices = [self.targets(features, np.full((len(features), 1), p)) for p in held]
                session.look_up(np.column_stack(choices), held)

    def targets(self, features: Array, account: Array) -> Floats:
        """The target for each row of `observer(market).features` and of account state."""
        memory, width = self.blueprint.memory, len(self.observation_names) - account.shape[1]
        shift = width // self.settings.window
        observations = np.empty((len(features), memory, len(self.observation_names)), np.float32)
        for step in range(memory):
            observations[:, step, :width] = features[:, step * shift : step * shift + width]
        observations[:, :, width:] = account[:, None].clip(-LIMIT, LIMIT)
        menu, reach = self.settings.menu, self.settings.reach
        total = self._holding_opinion(observations) * (len(self.members) - len(self._networks))
        for network in self._networks:
            total += opinions(network, observations)
        return np.asarray(
            menu[total.argmax(axis=1)] if len(menu) else reach * total[:, 0] / len(self.members)
        )

    def _holding_opinion(self, observations: Array) -> Floats:
        """What a member that only holds gold would do, in the form of `opinions`."""
        settings, barred = self.settings, np.zeros((len(observations), 1), bool)
        if settings.has_stops and settings.cooldown is None:
            # Asking for flat lifts the bar on re-entry, or one stop would end the holding for good.
            sides = observations[:, -1:, self.observation_names.index("blocked_side")]
            barred = sides * self._holding > 0
        if settings.continuous:
            return np.where(barred, 0.0, self._holding / settings.reach)
        # The position nearest to flat; between two, the other side, which lifts the bar too.
        flat = min(settings.menu, key=lambda position: (abs(position), position * self._holding))
        return np.asarray(settings.menu == np.where(barred, flat, self._holding), dtype=float)

    @cached_property
    def _holding(self) -> float:
        """The allowed position that is nearest to buy-and-hold."""
        menu = self.settings.menu
        return float(menu[abs(menu - 1).argmin()]) if len(menu) else 1.0

    @cached_property
    def _networks(self) -> list[Any]:
        spaces = (
            observation_space(self.observation_names, self.settings),
            self.settings.action_space(),
        )
        return [
            self.blueprint.build(*spaces, member.weights)
            for member in self.members
            if member.skilled or not self.fallback
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_networks"}

    def __repr__(self) -> str:
        span = self.training
        return (
            f"{self.algo} agent trained on {span.market}, {clock.show(span.first)} to "
            f"{clock.show(span.last)}; "
            f"validation favoured {self.skilled_seeds} of {len(self.members)} seeds over holding "
            "gold"
        )


def reference_of(market: Market) -> dict[str, Array]:
    """A market's latest bars as arrays, with enough before them for features to look back on."""
    start = max(market.start, len(market.close) - REFERENCE_BARS)
    first = max(0, start - _LOOKBACK)
    frames = {"bars": market.history[first:], "related": market.related[first:]}
    return {
        "times": market.times[first:].astype(np.int64),
        "start": np.array([start - first]),
        **{
            f"{part}/{place:04}/{name}": frame[name].to_numpy(copy=True)
            for part, frame in frames.items()
            for place, name in enumerate(frame)
        },
    }


def ensemble(agents: Sequence[Agent]) -> Agent:
    """One agent that averages the action probabilities, votes or targets of several seeds."""
    kinds = {
        (
            *(a.algo, a.observation_names, a.training, a.fallback),
            # By name, since a function that comes back from a worker is a copy.
            json.dumps([a.settings.to_plain(), vars(a.blueprint)], default=name_of, sort_keys=True),
        )
        for a in agents
    }
    if len(kinds) != 1:
        raise AgentError("an ensemble needs agents of one algorithm, network, settings and span")
    return replace(agents[0], members=tuple(member for agent in agents for member in agent.members))
