"""What a study trains, and how it walks through time."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator

from goldenv.errors import DataError, SettingError
from goldenv.files import plain_json
from goldenv.learners.learner import Fold
from goldenv.market import timeframes
from goldenv.market.market import Market
from goldenv.options import TradingOptions
from goldenv.validation import Count, Flag, Number, Share, StrictModel, Whole, validated

if TYPE_CHECKING:  # torch is slow to import
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.policies import BasePolicy

Algo: TypeAlias = "str | type[BaseAlgorithm]"
MIN_TRAINING_BARS = 100
MIN_FOLD_BARS = 5
MOST_FOLDS = 200
_TRAINING_OPTIONS = (
    *("steps", "validation", "fallback", "episode_length", "hyperparameters", "device"),
    *("policy", "callbacks", "tensorboard"),
)


class StudyOptions(TradingOptions, total=False):
    """How `compare` trains and scores, beside all the `TradingOptions`. All are optional.

    Example:
        >>> options: goldenv.StudyOptions = {"algos": [], "folds": 2, "costs": "cfd"}
        >>> len(goldenv.compare(goldenv.simulate.random_walk(300), **options).folds)
        2
    """

    algos: "Algo | Sequence[Algo] | Mapping[str, Algo | Mapping[str, Any]]"
    """The algorithms to train (`["ppo"]`), by name or as stable-baselines3 classes. Or names for
    configurations, each with its own `algo` and any option of `agents.train` but the broker's."""
    seeds: int
    """The agents in each ensemble (5)."""
    seed: int
    """The first seed (0), which also seeds the bootstrap."""
    steps: int | None
    """Training steps for each agent. By default, its algorithm's recipe says."""
    folds: int
    """The unseen spans to trade (4)."""
    fold_length: str | None
    """In place of `folds`: a length such as `2y` or `6mo`, so that folds begin on fixed dates."""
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
    policy: "type[BasePolicy] | None"
    """As in `agents.train`."""
    callbacks: "BaseCallback | Sequence[BaseCallback]"
    """As in `agents.train`. Other processes work on copies, so use `jobs=1` to read one's state."""
    tensorboard: str | os.PathLike[str] | None
    """A folder for logs, with one inside it for each agent and fold."""


def _distinct(algos: object) -> object:
    if isinstance(algos, Mapping):
        return dict(algos)
    return tuple(dict.fromkeys(algos if isinstance(algos, list | tuple) else [algos]))


@dataclass(frozen=True)
class Plan(StrictModel):
    """The checked form of `StudyOptions`, apart from the trading options."""

    algos: Annotated[Any, PlainValidator(_distinct)] = ("ppo",)
    seeds: Count = 5
    seed: Whole = 0
    steps: Count | None = None
    folds: Count = 4
    fold_length: str | None = None
    train_fraction: Annotated[Share, Field(le=0.99)] = 0.4
    rolling: Flag = False
    gap: Whole = 0
    tune: Whole = 0
    validation: Share = 0.2
    fallback: Flag = True
    episode_length: Count | None = None
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    device: Any = "cpu"
    policy: Any = None
    callbacks: Any = ()
    tensorboard: Any = None

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> "Plan":
        """Remove the plan's settings from `options`, and make a plan of them."""
        if options.get("fold_length") and "folds" in options:
            raise SettingError("give folds or fold_length, not both")
        names = [setting.name for setting in fields(cls) if setting.name in options]
        return cls(**{name: options.pop(name) for name in names})

    @property
    def training_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TRAINING_OPTIONS}

    def min_bars(self, fits: bool) -> int:
        """The fewest bars that will do. `fits` says whether anything learns from the past."""
        for_training = 0.0
        if fits:
            validated("train_fraction", self.train_fraction, Annotated[Number, Field(ge=0.01)])
            for_training = (MIN_TRAINING_BARS + self.gap) / self.train_fraction
        folds = 1 if self.fold_length else self.folds
        return math.ceil(max(for_training, MIN_FOLD_BARS * folds / (1 - self.train_fraction)))

    def split(self, market: Market, first_test: pd.Timestamp | None = None) -> list[Fold]:
        """The folds. With `fold_length`, `first_test` is where an earlier study began them."""
        edges = self._edges(market, first_test)
        return [
            Fold(
                train_start=start - edges[0] if self.rolling else 0,
                train_end=start - self.gap,
                test_start=start,
                test_end=end,
            )
            for start, end in itertools.pairwise(edges)
        ]

    def to_plain(self) -> dict[str, Any]:
        """The plan as JSON values, without what only watches the training."""
        left_out = ("callbacks", "tensorboard", "folds" if self.fold_length else "fold_length")
        return dict(
            plain_json({key: value for key, value in vars(self).items() if key not in left_out})
        )

    def _edges(self, market: Market, first_test: pd.Timestamp | None) -> list[int]:
        earliest = int(self.train_fraction * len(market))
        if self.fold_length is None:
            return list(np.linspace(earliest, len(market), self.folds + 1).astype(int).tolist())
        if first_test is not None:
            earliest = int(market.index.searchsorted(first_test))
        try:
            periods, _ = timeframes.bucket_bounds(market.times, self.fold_length)
        except SettingError:
            raise SettingError(
                f"fold_length must be like 2y, 6mo or 4w, not {self.fold_length!r}"
            ) from None
        starts = np.flatnonzero(np.append(True, periods[1:] != periods[:-1]))
        starts = starts[starts >= earliest]
        if not len(starts) or len(market) - starts[0] < MIN_FOLD_BARS:
            raise DataError(
                f"no fold of fold_length={self.fold_length} begins in the bars after training: "
                "choose a shorter one, or a smaller train_fraction"
            )
        if len(starts) > MOST_FOLDS:
            raise SettingError(
                f"fold_length={self.fold_length} makes {len(starts):,} folds, and the limit is "
                f"{MOST_FOLDS}: choose a longer one"
            )
        return [*starts.tolist(), len(market)]


def fold_ends(folds: Sequence[Fold]) -> list[int]:
    """The row of the scored bars at which each fold hands over to the next."""
    return [fold.test_end - folds[0].test_start for fold in folds]
