"""What a study trains, and how it walks through time."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator

from goldenv.learners.learner import Fold
from goldenv.options import TradingOptions
from goldenv.validation import Count, Flag, Number, Share, StrictModel, Whole, validated

if TYPE_CHECKING:  # torch is slow to import
    from stable_baselines3.common.base_class import BaseAlgorithm

Algo: TypeAlias = "str | type[BaseAlgorithm]"
MIN_TRAINING_BARS = 100
MIN_FOLD_BARS = 5


class StudyOptions(TradingOptions, total=False):
    """How `compare` trains and scores, beside all the `TradingOptions`. All are optional.

    Example:
        >>> options: goldenv.StudyOptions = {"algos": [], "folds": 2, "costs": "cfd"}
        >>> len(goldenv.compare(goldenv.simulate.random_walk(300), **options).folds)
        2
    """

    algos: "Algo | Sequence[Algo]"
    """The algorithms to train (`["ppo"]`), by name or as stable-baselines3 classes."""
    seeds: int
    """The agents in each ensemble (5)."""
    seed: int
    """The first seed (0), which also seeds the bootstrap."""
    steps: int | None
    """Training steps for each agent. By default, its algorithm's recipe says."""
    folds: int
    """The unseen spans to trade (4)."""
    train_fraction: float
    """The share of bars before the first fold (0.4). With no algorithms it may be 0."""
    rolling: bool
    """Train on a window of constant length, not on all the past."""
    gap: int
    """Bars left out between training and each fold (0)."""
    tune: int
    """Optuna trials in each fold (0), scored on its validation bars."""
    validation: float
    """As in `agents.train`."""
    fallback: bool
    """As in `agents.train`."""
    episode_length: int | None
    """As in `agents.train`."""
    hyperparameters: dict[str, Any]
    """As in `agents.train`."""
    device: str
    """As in `agents.train`."""


def _distinct(algos: object) -> tuple[object, ...]:
    return tuple(dict.fromkeys(algos if isinstance(algos, list | tuple) else [algos]))


@dataclass(frozen=True)
class Plan(StrictModel):
    """The checked form of `StudyOptions`, apart from the trading options."""

    algos: Annotated[tuple[Any, ...], PlainValidator(_distinct)] = ("ppo",)
    seeds: Count = 5
    seed: Whole = 0
    steps: Count | None = None
    folds: Count = 4
    train_fraction: Annotated[Share, Field(le=0.99)] = 0.4
    rolling: Flag = False
    gap: Whole = 0
    tune: Whole = 0
    validation: Share = 0.2
    fallback: Flag = True
    episode_length: Count | None = None
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    device: Any = "cpu"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algos:
            validated("train_fraction", self.train_fraction, Annotated[Number, Field(ge=0.01)])

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> "Plan":
        """Remove the plan's settings from `options`, and make a plan of them."""
        names = [setting.name for setting in fields(cls) if setting.name in options]
        return cls(**{name: options.pop(name) for name in names})

    @property
    def min_bars(self) -> int:
        for_training = (MIN_TRAINING_BARS + self.gap) / self.train_fraction if self.algos else 0
        for_folds = MIN_FOLD_BARS * self.folds / (1 - self.train_fraction)
        return math.ceil(max(for_training, for_folds))

    @property
    def most_tasks(self) -> int:
        """The most tasks that could run at once."""
        learners = len(self.algos) * (2 if self.fallback else 1)  # each has an unrestrained twin
        return learners * self.folds * max(self.seeds, self.tune)

    @property
    def training_options(self) -> dict[str, Any]:
        names = ("steps", "validation", "fallback", "episode_length", "hyperparameters", "device")
        return {name: getattr(self, name) for name in names}

    def split(self, bars: int) -> list[Fold]:
        first_test = int(self.train_fraction * bars)
        edges = np.linspace(first_test, bars, self.folds + 1).astype(int).tolist()
        return [
            Fold(
                train_start=start - first_test if self.rolling else 0,
                train_end=start - self.gap,
                test_start=start,
                test_end=end,
            )
            for start, end in itertools.pairwise(edges)
        ]

    def fold_ends(self, bars: int) -> list[int]:
        """The row of the scored bars at which each fold hands over to the next."""
        folds = self.split(bars)
        return [fold.test_end - folds[0].test_start for fold in folds]
