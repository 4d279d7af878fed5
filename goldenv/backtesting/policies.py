"""Every kind of policy, brought to one interface."""

import copy
import datetime
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from goldenv.arrays import Array, Floats
from goldenv.backtesting.baselines import BASELINES, baseline_targets
from goldenv.backtesting.run import Run
from goldenv.backtesting.view import View
from goldenv.backtesting.wrappers import preparation
from goldenv.baselines.foreign import is_forecaster
from goldenv.errors import PolicyError, check_choice
from goldenv.features import lookahead
from goldenv.features.forecasts import NamedForecaster
from goldenv.features.observer import Observer
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code import memory
from goldenv.user_code.blame import failure, name_of
from goldenv.user_code.carried import carried_by

_DATE_IT = "If it used only earlier ones, say so with goldenv.fitted(policy, until=)"


class Policy(ABC):
    """Something that can decide a session's bars."""

    name = "policy"
    observes = True
    """Whether it is shown the features."""

    @abstractmethod
    def drive(self, session: Run, stop: int) -> None:
        """Decide the bars from `session.row` to `stop - 1`."""

    def options(self) -> dict[str, Any]:
        """The settings that it brings, which a caller may override."""
        return {}

    def doubt(self, market: Market) -> str | None:
        """Why its result on `market` cannot be taken as free of look-ahead, if so."""
        return None

    def doubt_of_features(self, settings: Settings) -> str | None:
        """Why the features that it is shown cannot be taken as free of look-ahead, if so."""
        for name, function in self._own_features(settings).items():
            if doubt := _doubt_of_carried(function, f"its feature {name}"):
                return doubt
        return None

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        """Recompute what it works out from all the bars at once, without the later bars.

        Args:
            market: The market that it ran on.
            rows: Positions in `market.bars`, the most important first.
            settings: The settings that it ran with.

        Raises:
            LookAheadError: A target or a feature at one of `rows` depends on a later bar.
        """
        for name, function in self._own_features(settings).items():
            lookahead.recheck(f"feature {name}", function, market, rows)

    def _own_features(self, settings: Settings) -> dict[str, lookahead.Function]:
        shown = settings.features if self.observes else ()
        return {f.name: f.source for f in shown if f.source is not None and not f.forecast}


class Vectorized(Policy):
    observes = False

    def __init__(self, function: Callable[[pd.DataFrame], Any]) -> None:
        self.function, self.name = function, name_of(function)

    def __call__(self, bars: pd.DataFrame) -> Any:
        return self.function(bars)

    def drive(self, session: Run, stop: int) -> None:
        targets = lookahead.causal_values(f"policy {session.name}", self.function, session.market)
        if targets.shape[1] != 1:
            raise PolicyError(f"policy {session.name} returned {targets.shape[1]} columns, not one")
        traded = _flat_while_warming(targets.to_numpy()[:, 0])[session.market.start :]
        session.follow(traded[session.row : stop])

    def doubt(self, market: Market) -> str | None:
        return _doubt_of_carried(self.function)

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        lookahead.recheck(f"policy {self.name}", self.function, market, rows)


def vectorized(function: Callable[[pd.DataFrame], Any]) -> Vectorized:
    """A policy from a function of all the bars to all the targets. It is checked for look-ahead."""
    return Vectorized(function)


class Baseline(Policy):
    observes = False

    def __init__(self, benchmark: str | NamedForecaster) -> None:
        self.benchmark = benchmark
        self.name = benchmark if isinstance(benchmark, str) else benchmark.name

    def drive(self, session: Run, stop: int) -> None:
        targets = baseline_targets(self.benchmark, session.market, session.settings)
        if not session.settings.continuous and session.settings.menu.min() >= 0:
            targets = targets.clip(0)  # no shorting for the agent, so none for its rivals
        session.follow(targets[session.row : stop])


class _Targets(Policy):
    observes = False

    def __init__(self, targets: pd.Series) -> None:
        if not isinstance(targets.index, pd.DatetimeIndex) or not targets.index.is_unique:
            raise PolicyError("a Series of targets must be indexed like the bars")
        self.targets = targets.sort_index()
        self.name = str(targets.name or "targets")

    def drive(self, session: Run, stop: int) -> None:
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

    def drive(self, session: Run, stop: int) -> None:
        with memory.afresh(self.function) as start:
            start.lend_iterators()
            session.ask(_fresh(self.function), stop)

    def doubt(self, market: Market) -> str | None:
        return _doubt_of_carried(self.function)


class _Model(Policy):
    """An object with stable-baselines3's `predict`, trained on this environment."""

    def __init__(self, model: Any) -> None:
        self.model, self.name = model, name_of(model)

    def drive(self, session: Run, stop: int) -> None:
        # stable-baselines3's own models keep no state, and are costly to copy.
        stateless = hasattr(self.model, "observation_space") and not hasattr(self.model, "reset")
        if stateless:
            self._drive(self.model, session, stop)
        else:
            with memory.afresh(self.model):
                self._drive(_fresh(self.model), session, stop)

    def _drive(self, model: Any, session: Run, stop: int) -> None:
        settings = session.settings
        width = len(Observer(session.market, settings).names)
        prepare, frames = preparation(self.model, width)
        continuous = self._check_spaces(width * frames, settings)
        accepted = inspect.signature(model.predict).parameters
        takes_all = any(part.kind is part.VAR_KEYWORD for part in accepted.values())
        extras = {"state": None, "episode_start": np.ones(1, bool), "deterministic": True}
        menu = dict(enumerate(settings.menu.tolist()))

        def policy(view: View) -> Any:
            given = {name: value for name, value in extras.items() if takes_all or name in accepted}
            action, state = model.predict(prepare(view.observation), **given)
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

    def _check_spaces(self, width: int, settings: Settings) -> bool:
        """Whether its actions are continuous, having checked that it fits these settings."""
        shape = (width,)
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
            f"bars. {_DATE_IT}"
        )


class _Fitted(Policy):
    """A policy, with the user's word for the last bar that went into it."""

    def __init__(self, policy: Policy, until: str | datetime.date | np.datetime64) -> None:
        clock.timestamp(until, "until", utc=True)  # so that a bad one is refused at once
        self.policy = policy
        self.until = until
        self.name = policy.name
        self.observes = policy.observes

    def drive(self, session: Run, stop: int) -> None:
        self.policy.drive(session, stop)

    def options(self) -> dict[str, Any]:
        return self.policy.options()

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        self.policy.recheck(market, rows, settings)

    def doubt_of_features(self, settings: Settings) -> None:
        """The date covers its features too."""

    def doubt(self, market: Market) -> str | None:
        last = clock.timestamp(self.until, "until", market.utc)
        if ":" not in str(self.until):  # a plain date includes its day, and a year its months
            last = pd.Period(str(self.until)).end_time
        if last >= market.index[0]:
            return (
                f"it was fitted on bars up to {self.until}, but is scored from "
                f"{clock.show(market.index[0])}: score it on later bars"
            )
        # A date answers only for what was fitted elsewhere. An agent knows its own.
        is_answered = isinstance(self.policy, Vectorized | _Function | _Model)
        return None if is_answered else self.policy.doubt(market)


def fitted(policy: object, until: str | datetime.date | np.datetime64) -> Policy:
    """Declare the last bar that a policy was fitted on, so that later results can be verified.

    Args:
        policy: Anything that `backtest` takes. A Series of targets stays unverified.
        until: The time of the last bar used to fit or choose it. A plain date includes its day.

    Returns:
        The same policy, verified only on bars that begin after `until`.
    """
    return _Fitted(as_policy(policy), until)


def _doubt_of_carried(function: object, subject: str = "it") -> str | None:
    if carried := carried_by(function):
        return f"{subject} carries {carried}, which may have come from these bars. {_DATE_IT}"
    return None


def as_policy(policy: Any) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, str):
        check_choice("benchmark", policy, BASELINES)
        return Baseline(policy)
    if isinstance(policy, pd.Series):
        return _Targets(policy)
    if is_forecaster(policy):
        return Baseline(NamedForecaster(name_of(policy), policy))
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
    except Exception:  # it holds a connection or a lock, so its changes are undone instead
        return policy


def _flat_while_warming(targets: Floats) -> Floats:
    """NaNs before the first target mean that it lacks history. Any others are errors."""
    return np.where(np.arange(len(targets)) < np.argmax(~np.isnan(targets)), 0.0, targets)
