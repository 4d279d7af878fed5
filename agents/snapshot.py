"""All that an agent consists of, as plain data."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from stable_baselines3.common.policies import BasePolicy

from goldenv.agents.belief import ADDED_COLUMNS, Belief
from goldenv.agents.networks import STAND_IN, Blueprint, Weights
from goldenv.arrays import Array
from goldenv.features.observer import Layout
from goldenv.market.market import Market
from goldenv.settings import Settings

REFERENCE_BARS = 30_000
REFERENCE_HISTORY = 2000
"""The bars kept before those, for features to look back on."""


@dataclass(frozen=True, eq=False)
class Member:
    """What one seed learned."""

    seed: int
    weights: Weights
    curve: list[dict[str, float]] = field(default_factory=list)
    """The steps and the training and validation Sharpe ratios at each checkpoint."""
    chosen_steps: int = 0
    stand_in: bool = False
    """Whether its weights are for `STAND_IN`, and not for the agent's own blueprint."""

    @property
    def validation_sharpe(self) -> float:
        by_steps = {point["steps"]: point["validation"] for point in self.curve}
        return by_steps[self.chosen_steps]


@dataclass(frozen=True)
class Training:
    """The bars that an agent has seen."""

    market: str
    first: pd.Timestamp
    validation: pd.Timestamp
    """The first bar of the validation span."""
    last: pd.Timestamp
    bar_size: pd.Timedelta
    history_start: pd.Timestamp
    related_lag: int | None

    @classmethod
    def of(cls, market: Market, validation_row: int) -> Self:
        return cls(
            market=market.name,
            first=market.index[0],
            validation=market.index[validation_row],
            last=market.index[-1],
            bar_size=market.bar_size,
            history_start=market.whole.index[0],
            related_lag=market.related_lag,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """What an agent's file holds."""

    algo: str
    """The algorithm's name."""
    settings: Settings
    """The options that it trained with."""
    observation_names: tuple[str, ...]
    """The columns that it observes, as a flat observation has them."""
    blueprint: Blueprint
    members: tuple[Member, ...]
    """What each seed learned."""
    training: Training
    """The bars that it has seen."""
    belief: Belief | None = None
    """The edge and the lean that its networks trade on; None if they are unrestrained."""
    reference: dict[str, Array] = field(default_factory=dict)
    """The bars that it trained on, from which monitoring learns what is normal."""

    @property
    def _network_layout(self) -> Layout:
        added = () if self.belief is None else ADDED_COLUMNS
        return Layout(self.observation_names, self.settings.window, self.settings.flatten, added)

    def networks(self) -> list[BasePolicy]:
        """Each seed's network, as a stable-baselines3 policy."""
        observations = self._network_layout.space(self.settings.features)
        actions = self.settings.actions.space()
        return [
            (STAND_IN if member.stand_in else self.blueprint).build(
                observations, actions, member.weights
            )
            for member in self.members
        ]

    def reference_market(self) -> Market:
        """The last of the bars that it trained and was validated on."""
        index = pd.DatetimeIndex(self.reference["times"].astype("datetime64[us]"), name="time")

        def frame(part: str) -> pd.DataFrame:
            keys = sorted(key for key in self.reference if key.startswith(f"{part}/"))
            return pd.DataFrame({key.split("/", 2)[2]: self.reference[key] for key in keys}, index)

        training = self.training
        whole = Market(
            frame("bars"), frame("related"), training.market, related_lag=training.related_lag
        )
        return whole.span(int(self.reference["start"][0]), len(whole))


def reference_of(market: Market) -> dict[str, Array]:
    """A market's latest bars as arrays, for `Snapshot.reference`."""
    latest = market.tail(REFERENCE_BARS)
    kept = latest.extended(REFERENCE_HISTORY)
    arrays = {"times": kept.times.astype(np.int64), "start": np.array([len(kept) - len(latest)])}
    for part, frame in {"bars": kept.bars, "related": kept.related}.items():
        for place, name in enumerate(frame):
            arrays[f"{part}/{place:04}/{name}"] = frame[name].to_numpy(copy=True)
    return arrays
