"""What a study trains, and how it walks through time."""

import itertools
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from goldenv.errors import SettingError, check_count, check_number

MIN_TRAINING_BARS = 100
MIN_FOLD_BARS = 5


class Fold(NamedTuple):
    """Rows of `market.bars`: it trains on `first:trained`, and trades `start:stop`."""

    first: int
    trained: int
    start: int
    stop: int


@dataclass(frozen=True)
class Plan:
    """docs/evaluation.md describes each setting."""

    algos: Any = ("ppo",)
    seeds: int = 5
    seed: int = 0
    steps: int | None = None
    folds: int = 4
    train_fraction: float = 0.4
    rolling: bool = False
    gap: int = 0
    tune: int = 0
    validation: float = 0.2
    fallback: bool = True
    episode_length: int | None = None
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    device: str = "cpu"

    def __post_init__(self) -> None:
        algos = self.algos if isinstance(self.algos, list | tuple) else [self.algos]
        object.__setattr__(self, "algos", tuple(dict.fromkeys(algos)))
        for name, least in {"seeds": 1, "seed": 0, "folds": 1, "gap": 0, "tune": 0}.items():
            check_count(name, getattr(self, name), least)
        if self.steps is not None:
            check_count("steps", self.steps)
        if not isinstance(self.hyperparameters, dict):
            raise SettingError(f"hyperparameters must be a dict, not {self.hyperparameters!r}")
        check_number("train_fraction", self.train_fraction, 0.01 * bool(self.algos), 0.99)
        for name in ("rolling", "fallback"):
            if getattr(self, name) not in (True, False):
                raise SettingError(f"{name} must be true or false, not {getattr(self, name)!r}")

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> "Plan":
        """Remove the plan's settings from `options`, and make a plan of them."""
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})

    @property
    def min_bars(self) -> int:
        training = (MIN_TRAINING_BARS + self.gap) / self.train_fraction if self.algos else 0
        return int(np.ceil(max(training, MIN_FOLD_BARS * self.folds / (1 - self.train_fraction))))

    @property
    def widest_round(self) -> int:
        """The most jobs that could run at once."""
        return len(self.algos) * self.folds * max(self.seeds, self.tune)

    @property
    def training_options(self) -> dict[str, Any]:
        names = ("steps", "validation", "fallback", "episode_length", "device")
        return {name: getattr(self, name) for name in names}

    def split(self, bars: int) -> list[Fold]:
        edges = (
            np.linspace(int(self.train_fraction * bars), bars, self.folds + 1).astype(int).tolist()
        )
        return [
            Fold((start - edges[0]) * self.rolling, start - self.gap, start, stop)
            for start, stop in itertools.pairwise(edges)
        ]
