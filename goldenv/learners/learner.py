"""What the walk-forward loop needs of anything that learns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from goldenv.backtesting.policy import Policy
from goldenv.market.market import Market
from goldenv.settings import Settings

Fitted = TypeVar("Fitted", bound=Policy)


class Range(NamedTuple):
    """The values that tuning may try for one parameter, evenly on a log scale."""

    low: float
    high: float


class Learner(ABC, Generic[Fitted]):
    """Turns past bars into a policy. It is pickled to reach other processes."""

    name: str
    settings: Settings
    """What its policies trade under."""

    @abstractmethod
    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Fitted:
        """A policy from these bars alone. `tuned` holds values from `search_space`, or nothing."""

    def adopt(self, policy: Fitted) -> Fitted:
        """Tie a policy that came from a file or another process to this process's objects."""
        return policy

    @abstractmethod
    def combine(self, seeds: Sequence[Fitted]) -> Fitted:
        """One policy from those that several seeds gave on the same bars."""

    @abstractmethod
    def save(self, policy: Fitted, path: Path) -> None:
        """Keep a policy, so that a run can resume from it. `path` has no suffix yet."""

    @abstractmethod
    def load(self, path: Path) -> Fitted | None:
        """Undo `save`; None if the file is missing or damaged."""

    @abstractmethod
    def search_space(self) -> Mapping[str, Range]:
        """The parameters that tuning may set."""

    @abstractmethod
    def validation_score(self, policy: Fitted) -> float:
        """What tuning maximises. It comes from the bars that `fit` was given."""
