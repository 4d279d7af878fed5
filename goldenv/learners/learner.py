"""What the walk-forward loop needs of anything that learns."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from goldenv.arrays import Floats
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.learners import pickling
from goldenv.market.market import Market
from goldenv.settings import Settings

Fitted = TypeVar("Fitted", bound=Policy)
Summary = TypeVar("Summary")


class Fold(NamedTuple):
    """The rows that one fold trains on and trades. Each range leaves out its end."""

    train_start: int
    train_end: int
    test_start: int
    test_end: int


class Range(NamedTuple):
    """The values that tuning may try for one parameter, evenly on a log scale."""

    low: float
    high: float


class Learner(ABC):
    """Turns past bars into a policy. Give one to `compare`, which fits it afresh for each fold."""

    name: str
    settings: Settings
    # What its policies trade under, once it is `bound`.

    def bound(self, name: str, trading: Mapping[str, Any]) -> Self:
        # A copy that takes part in a study, under this name and these `TradingOptions`.
        other = copy.copy(self)
        other.name = name
        other.settings = Settings.of(trading)
        return other

    @abstractmethod
    def ingredients(self) -> object:
        # The user's code and values that its policies depend on, apart from the bars and
        # `settings`. If these are unchanged, a study reuses what was fitted before.
        ...

    def caveat(self) -> Caveat | None:
        # Why it may know more than the bars that it is given, if so.
        return None


class Fitter(Learner, Generic[Fitted]):
    """A learner that is fitted once for each fold and seed. It is pickled to other processes."""

    seeded = True
    """Whether another seed could give another policy. If not, only the first is fitted."""
    observes = True
    """Whether it is sure to need the features, which are then computed once for all its fits."""

    @abstractmethod
    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Fitted:
        """A policy from these bars alone. `tuned` holds values from `search_space`, or nothing."""

    def adopt(self, policy: Fitted) -> Fitted:
        """Tie a policy that came from a file or another process to this process's objects."""
        return policy

    def combine(self, seeds: Sequence[Fitted]) -> Fitted | None:
        """One policy from several seeds'. None has each trade alone, and averages their targets."""
        return None

    def save(self, policy: Fitted, path: Path) -> None:
        """Keep a policy, so that a run can resume from it. `path` has no suffix yet."""
        pickling.save(policy, path)

    def load(self, path: Path) -> Fitted | None:
        """Undo `save`; None if the file is missing or damaged."""
        return cast(Fitted | None, pickling.load(path))

    def search_space(self) -> Mapping[str, Range]:
        """The parameters that tuning may set."""
        return {}

    def validation_score(self, policy: Fitted) -> float:
        """What tuning maximises. It comes from the bars that `fit` was given."""
        raise NotImplementedError(f"{self.name} has nothing to tune")


class Chooser(Learner, Generic[Summary]):
    """A learner that picks among fixed policies. One run of each then serves every fold."""

    @abstractmethod
    def surveys(self, market: Market, folds: Sequence[Fold]) -> list[Callable[[], Floats]]:
        """Independent tasks that score the policies. A study keeps each answer in its folder."""

    @abstractmethod
    def choose(
        self, market: Market, folds: Sequence[Fold], answers: Sequence[Floats]
    ) -> tuple[list[Policy], Summary]:
        """Each fold's policy, picked on that fold's training rows alone; and what to report."""
