"""Every kind of policy, brought to one interface."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from goldenv.baselines.foreign import is_forecaster
from goldenv.compiled import Floats
from goldenv.errors import PolicyError, check_choice
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.trading.benchmarks import BENCHMARKS, benchmark_targets
from goldenv.trading.causality import causal_values
from goldenv.trading.forecasts import Forecast
from goldenv.trading.observer import Observer
from goldenv.trading.session import Session
from goldenv.trading.settings import Settings
from goldenv.trading.user_code import failure, name_of
from goldenv.trading.view import View


class Policy(ABC):
    """Something that can decide a session's bars."""

    name = "policy"

    @abstractmethod
    def drive(self, session: Session, stop: int) -> None:
        """Decide the bars from `session.row` to `stop - 1`."""

    def options(self) -> dict[str, Any]:
        """The settings that it brings, which a caller may override."""
        return {}

    def doubt(self, market: Market) -> str | None:
        """Why its result on `market` cannot be taken as free of look-ahead, if so."""
        return None


class Vectorized(Policy):
    def __init__(self, function: Callable[[pd.DataFrame], Any]) -> None:
        self.function, self.name = function, name_of(function)

    def __call__(self, bars: pd.DataFrame) -> Any:
        return self.function(bars)

    def drive(self, session: Session, stop: int) -> None:
        targets = causal_values(f"policy {session.name}", self.function, session.market)
        if targets.shape[1] != 1:
            raise PolicyError(f"policy {session.name} returned {targets.shape[1]} columns, not one")
        traded = _flat_while_warming(targets.to_numpy()[:, 0])[session.market.start :]
        session.follow(traded[session.row : stop])


def vectorized(function: Callable[[pd.DataFrame], Any]) -> Vectorized:
    """A policy from a function of all the bars to all the targets. It is checked for look-ahead."""
    return Vectorized(function)


class Benchmark(Policy):
    def __init__(self, benchmark: str | Forecast) -> None:
        self.benchmark = benchmark
        self.name = benchmark if isinstance(benchmark, str) else benchmark.name

    def drive(self, session: Session, stop: int) -> None:
        targets = benchmark_targets(self.benchmark, session.market, session.settings)
        if not session.settings.continuous and session.settings.menu.min() >= 0:
            targets = targets.clip(0)  # no shorting for the agent, so none for its rivals
        session.follow(targets[session.row : stop])


class _Targets(Policy):
    def __init__(self, targets: pd.Series) -> None:
        if not isinstance(targets.index, pd.DatetimeIndex) or not targets.index.is_unique:
            raise PolicyError("a Series of targets must be indexed like the bars")
        self.targets = targets.sort_index()
        self.name = str(targets.name or "targets")

    def drive(self, session: Session, stop: int) -> None:
        times = session.market.index[session.row : stop]
        rows = clock.without_zone(self.targets.index, session.market.utc).get_indexer(times)
        if (rows < 0).any():
            raise PolicyError(
                f"policy {session.name} has no target for {clock.show(times[rows.argmin()])}"
            )
        try:
            values = self.targets.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise PolicyError(f"policy {session.name} must hold numbers: {error}") from None
        session.follow(_flat_while_warming(values)[rows])

    def doubt(self, market: Market) -> str:
        return "a Series of targets cannot be checked for look-ahead"


class _Function(Policy):
    def __init__(self, function: Any) -> None:
        self.function, self.name = function, name_of(function)

    def drive(self, session: Session, stop: int) -> None:
        session.ask(_fresh(self.function), stop)


class _Model(Policy):
    """An object with stable-baselines3's `predict`, trained on this environment."""

    def __init__(self, model: Any) -> None:
        self.model, self.name = model, name_of(model)

    def drive(self, session: Session, stop: int) -> None:
        settings = session.settings
        continuous = self._check_spaces(Observer(session.market, settings), settings)
        # stable-baselines3's own models keep no state, and are costly to copy.
        stateless = hasattr(self.model, "observation_space") and not hasattr(self.model, "reset")
        model = self.model if stateless else _fresh(self.model)
        accepted = inspect.signature(model.predict).parameters
        takes_all = any(part.kind is part.VAR_KEYWORD for part in accepted.values())
        extras = {"state": None, "episode_start": np.ones(1, bool), "deterministic": True}
        menu = dict(enumerate(settings.menu.tolist()))

        def policy(view: View) -> Any:
            given = {name: value for name, value in extras.items() if takes_all or name in accepted}
            action, state = model.predict(view.observation, **given)
            extras.update(state=state, episode_start=np.zeros(1, bool))
            action = np.asarray(action).item()
            if continuous:
                return settings.reach * np.clip(action, -1, 1)
            if action not in menu:
                raise PolicyError(
                    f"policy {session.name} gave action {action!r} for {len(menu)} positions"
                )
            return menu[action]

        session.ask(policy, stop)

    def _check_spaces(self, observer: Observer, settings: Settings) -> bool:
        """Whether its actions are continuous, having checked that it fits these settings."""
        shape = (len(observer.names),)
        sees = getattr(getattr(self.model, "observation_space", None), "shape", shape)
        acts = getattr(self.model, "action_space", settings.action_space())
        if sees != shape or (isinstance(acts, spaces.Discrete) and acts != settings.action_space()):
            raise PolicyError(
                f"{self.name} expects observations of shape {sees} and actions in {acts}: "
                "pass the features, positions and other settings that it was trained with"
            )
        return isinstance(acts, spaces.Box)

    def doubt(self, market: Market) -> str:
        return (
            "a model trained elsewhere cannot be checked for look-ahead: it may have seen these "
            "bars"
        )


def as_policy(policy: Any) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, str):
        check_choice("benchmark", policy, BENCHMARKS)
        return Benchmark(policy)
    if isinstance(policy, pd.Series):
        return _Targets(policy)
    if is_forecaster(policy):
        return Benchmark(Forecast(name_of(policy), policy))
    if hasattr(policy, "predict"):
        return _Model(_fresh(policy) if isinstance(policy, type) else policy)
    if callable(policy):
        return _Function(policy)
    raise PolicyError(
        f"{policy!r:.60} is not a policy: pass a function of the view, an agent, a benchmark's "
        "name, goldenv.vectorized(function) or a Series of targets"
    )


def _fresh(policy: Any) -> Any:
    """A policy with no memory of an earlier run."""
    reset = getattr(getattr(policy, "__self__", policy), "reset", None)
    try:
        if isinstance(policy, type):
            return policy()
        if callable(reset):
            reset()
            return policy
    except Exception as error:
        raise failure(f"starting policy {name_of(policy)}", error) from error
    try:
        return copy.deepcopy(policy)
    except TypeError as error:
        raise PolicyError(
            f"policy {name_of(policy)} cannot be copied ({error}): give it a reset method"
        ) from None


def _flat_while_warming(targets: Floats) -> Floats:
    """NaNs before the first target mean that it lacks history. Any others are errors."""
    return np.where(np.arange(len(targets)) < np.argmax(~np.isnan(targets)), 0.0, targets)
