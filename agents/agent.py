"""A trained agent: one network for each seed, acting together."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from goldenv.agents import storage
from goldenv.agents.networks import opinions
from goldenv.agents.snapshot import Snapshot
from goldenv.arrays import Array, Floats
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.backtesting.run import Run
from goldenv.engine.rules import BROKER
from goldenv.engine.state import LIMIT
from goldenv.errors import AgentError, GoldenvWarning
from goldenv.features.observer import Observer, observation_space
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.user_code.blame import name_of

_BATCH = 4096


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Snapshot, Policy):
    """Made by `agents.train`, `agents.load` or `agents.ensemble`; run by `goldenv.backtest`."""

    @property
    def rows_observed(self) -> int:
        """The rows of features behind one decision."""
        return self.settings.window + self.blueprint.memory - 1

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to one file, atomically. Nothing in it is pickled."""
        storage.write(self, path)

    def options(self) -> dict[str, Any]:
        """Its strategy. The broker's terms are the backtest's, so all policies pay alike."""
        return {name: value for name, value in vars(self.settings).items() if name not in BROKER}

    def caveat(self, market: Market) -> Caveat | None:
        if market.index[0] >= self.training.last:
            return None
        doubt = (
            f"the agent trained on bars up to {clock.show(self.training.last)}, so earlier ones "
            "are not out of sample: start after that (--start, with --set train_fraction=0)"
        )
        warnings.warn(doubt, GoldenvWarning, stacklevel=4)
        return Caveat(doubt, maybe_in_sample=True)

    def observer(self, market: Market) -> Observer:
        """What the agent sees of a market, having checked that it is the kind it trained on."""
        size, own = market.bar_size, self.training.bar_size
        if not 0.8 < size / own < 1.25:
            raise AgentError(
                f"the agent trained on bars of {clock.show_duration(own)}, but {market.name} has "
                f"bars of {clock.show_duration(size)}: resample with timeframe (--timeframe)"
            )
        names = self.settings.observer(market).names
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
        return Observer(market, self.settings.features, self.rows_observed, self.settings)

    def drive(self, run: Run, end: int) -> None:
        observer = self.observer(run.market)
        width = observer.sight.features.shape[1]
        if not (self.trusted or self.settings.has_stops):
            run.follow(np.full(end - run.row, self._holding))
        elif self.settings.actions.continuous or len(observer.sight.states):
            run.ask(
                lambda _: self.targets(
                    *np.hsplit(run.observe(observer.sight)[None], [width])
                ).item(),
                end,
            )
        else:  # the position is all the state there is, so every case can be decided in a batch
            held = np.union1d(self.settings.actions.menu, [0.0, run.account["position"]])
            for start in range(run.row, end, _BATCH):
                features = observer.sight.features[start : min(start + _BATCH, end)]
                choices = [self.targets(features, np.full((len(features), 1), p)) for p in held]
                run.look_up(np.column_stack(choices), held)

    def targets(self, features: Array, account: Array) -> Floats:
        """The target for each row of `observer(market).features` and of account state."""
        memory, width = self.blueprint.memory, len(self.observation_names) - account.shape[1]
        shift = width // self.settings.window
        observations = np.empty((len(features), memory, len(self.observation_names)), np.float32)
        for step in range(memory):
            observations[:, step, :width] = features[:, step * shift : step * shift + width]
        observations[:, :, width:] = account[:, None].clip(-LIMIT, LIMIT)
        menu, reach = self.settings.actions.menu, self.settings.actions.largest_target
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
        if settings.actions.continuous:
            return np.where(barred, 0.0, self._holding / settings.actions.largest_target)
        # The position nearest to flat; between two, the other side, which lifts the bar too.
        flat = min(
            settings.actions.menu, key=lambda position: (abs(position), position * self._holding)
        )
        return np.asarray(
            settings.actions.menu == np.where(barred, flat, self._holding), dtype=float
        )

    @cached_property
    def _holding(self) -> float:
        """The allowed position that is nearest to buy-and-hold."""
        menu = self.settings.actions.menu
        return float(menu[abs(menu - 1).argmin()]) if len(menu) else 1.0

    @cached_property
    def _networks(self) -> list[Any]:
        spaces = (
            observation_space(self.observation_names, self.settings.features),
            self.settings.actions.space(),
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


def load(path: str | os.PathLike[str], custom: Mapping[str, object] | None = None) -> Agent:
    """Read an agent. `custom` gives the user's own features and network classes, by name."""
    return Agent(**vars(storage.read(path, custom or {})))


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
