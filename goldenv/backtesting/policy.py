"""The one interface that every kind of policy is brought to."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.backtesting.run import Run
from goldenv.features import lookahead
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.carried import carried_by

DATE_IT = "If it used only earlier ones, say so with goldenv.fitted(policy, until=)"


class Caveat(NamedTuple):
    """Why a result cannot be taken as free of look-ahead."""

    reason: str
    maybe_in_sample: bool = False
    """Whether a model was fitted on bars that may include these, so that a win means nothing."""


class Policy(ABC):
    """Something that can decide a run's bars."""

    name = "policy"
    observes = True
    """Whether it is shown the features."""

    @abstractmethod
    def drive(self, run: Run, end: int) -> None:
        """Decide the bars from `run.row` to `end - 1`."""

    def all_targets(self, market: Market, name: str) -> Floats | None:
        """Every bar's target, if it works them out at once. `name` is for messages."""
        return None

    def unchecked_targets(self, bars: pd.DataFrame, name: str) -> Floats | None:
        """The same for a market's `whole.joined`, without the costly check for look-ahead."""
        return None

    def options(self) -> dict[str, Any]:
        """The settings that it brings, which a caller may override."""
        return {}

    def ingredients(self) -> object:
        """The code and values that it decides by, which tell one trial from another."""
        return self

    def caveat(self, market: Market) -> Caveat | None:
        """Why its result on `market` cannot be taken as free of look-ahead, if so."""
        return None

    def caveat_of_features(self, settings: Settings) -> Caveat | None:
        """Why the features that it is shown cannot be taken as free of look-ahead, if so."""
        for name, function in self._own_features(settings).items():
            if caveat := caveat_of_carried(function, f"its feature {name}"):
                return caveat
        return None

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        """Recompute what it works out from all the bars at once, without the later bars.

        Args:
            market: The market that it ran on.
            rows: The bars to recompute, the most important first.
            settings: The settings that it ran with.

        Raises:
            LookAheadError: A target or a feature at one of `rows` depends on a later bar.
        """
        for name, function in self._own_features(settings).items():
            lookahead.recheck(f"feature {name}", function, market, rows)

    def _own_features(self, settings: Settings) -> dict[str, lookahead.BarsFunction]:
        shown = settings.features if self.observes else ()
        return {feature.name: feature.function for feature in shown if feature.function is not None}


def caveat_of_carried(
    function: object, subject: str = "it", advice: str = DATE_IT
) -> Caveat | None:
    """The caveat on code that carries a fitted model or a table, if it does."""
    if carried := carried_by(function):
        reason = f"{subject} carries {carried.description}, which may have come from these bars"
        return Caveat(f"{reason}. {advice}", maybe_in_sample=carried.is_model)
    return None
