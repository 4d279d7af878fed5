"""Users' policies: functions of the view or of all the bars, Series, and dated ones."""

from collections.abc import Callable
from typing import Any, Protocol, SupportsFloat, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from goldenv.arrays import Array, Floats
from goldenv.backtesting.baselines import BASELINES, Baseline
from goldenv.backtesting.models import Model, Predictor
from goldenv.backtesting.policy import Caveat, Policy, caveat_of_carried
from goldenv.backtesting.run import Run
from goldenv.backtesting.view import View
from goldenv.baselines import ForecasterLike
from goldenv.baselines.foreign import is_forecaster
from goldenv.errors import PolicyError, check_choice
from goldenv.features import lookahead
from goldenv.features.forecasts import NamedForecaster
from goldenv.market import clock
from goldenv.market.clock import Time
from goldenv.market.market import Market
from goldenv.options import DatedSeries
from goldenv.settings import Settings
from goldenv.user_code import memory
from goldenv.user_code.blame import name_of
from goldenv.user_code.starting import started

ViewFunction: TypeAlias = Callable[[View], SupportsFloat]
PolicyLike: TypeAlias = (
    ViewFunction
    | Policy
    | str
    | DatedSeries
    | Predictor
    | ForecasterLike
    | Callable[[], ViewFunction | Predictor | ForecasterLike]
)
"""All that `backtest` can run. The last kind is a class, made afresh for each run."""


@runtime_checkable
class _Learner(Protocol):
    """How to know a learner, whose class belongs to a later layer."""

    def bound(self, name: str, trading: Any) -> object: ...

    def ingredients(self) -> object: ...


class Vectorized(Policy):
    """A function from all the bars to all the targets. Make one with `vectorized`."""

    observes = False

    def __init__(self, function: lookahead.BarsFunction) -> None:
        self.function = function
        self.name = name_of(function)

    def __call__(self, bars: pd.DataFrame) -> Any:
        return self.function(bars)

    def drive(self, run: Run, end: int) -> None:
        run.follow(self.all_targets(run.market, run.name)[run.row : end])

    def all_targets(self, market: Market, name: str) -> Floats:
        def targets_on(whole: Market) -> Floats:
            frame = lookahead.causal_values(f"policy {name}", self.function, whole)
            return _as_targets(frame.to_numpy(), name)

        return market.with_history(targets_on)

    def unchecked_targets(self, bars: pd.DataFrame, name: str) -> Floats:
        own_bars = bars.copy(deep=False)  # pandas copies a column if the function writes to it
        with memory.afresh(self.function):
            return _as_targets(lookahead.values_of(f"policy {name}", self.function, own_bars), name)

    def caveat(self, market: Market) -> Caveat | None:
        return caveat_of_carried(self.function)

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        lookahead.recheck(f"policy {self.name}", self.function, market, rows)


class _Targets(Policy):
    observes = False

    def __init__(self, targets: pd.Series) -> None:
        if not isinstance(targets.index, pd.DatetimeIndex) or not targets.index.is_unique:
            raise PolicyError("a Series of targets must be indexed like the bars")
        self.targets = targets.sort_index()
        self.name = str(targets.name or "targets")

    def ingredients(self) -> None:
        """Its values grow with the bars, so only its first decisions identify it."""

    def drive(self, run: Run, end: int) -> None:
        times = run.market.index[run.row : end]
        rows = clock.without_zone(self.targets.index, run.market.utc).get_indexer(times)
        if (rows < 0).any():
            missing = clock.show(times[rows.argmin()])
            raise PolicyError(f"policy {run.name} has no target for {missing}")
        try:
            values = self.targets.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise PolicyError(f"policy {run.name} must hold numbers: {error}") from None
        run.follow(_flat_while_warming(values)[rows])

    def caveat(self, market: Market) -> Caveat:
        return Caveat("a Series of targets cannot be checked for look-ahead")


class _OnView(Policy):
    def __init__(self, function: object) -> None:
        self.function = function
        self.name = name_of(function)

    def drive(self, run: Run, end: int) -> None:
        with memory.afresh(self.function) as start:
            start.lend_iterators()
            run.ask(started(self.function), end)

    def caveat(self, market: Market) -> Caveat | None:
        return caveat_of_carried(self.function)


class Dated(Policy):
    """A policy, with the user's word for the last bar that went into it."""

    def __init__(self, policy: Policy, until: Time) -> None:
        clock.timestamp(until, "until", utc=True)  # so that a bad one is refused at once
        self.policy = policy
        self.until = until
        self.name = policy.name
        self.observes = policy.observes

    def drive(self, run: Run, end: int) -> None:
        self.policy.drive(run, end)

    def all_targets(self, market: Market, name: str) -> Floats | None:
        return self.policy.all_targets(market, name)

    def unchecked_targets(self, bars: pd.DataFrame, name: str) -> Floats | None:
        return self.policy.unchecked_targets(bars, name)

    def options(self) -> dict[str, Any]:
        return self.policy.options()

    def ingredients(self) -> object:
        return self.policy.ingredients()

    def recheck(self, market: Market, rows: Array, settings: Settings) -> None:
        self.policy.recheck(market, rows, settings)

    def caveat_of_features(self, settings: Settings) -> None:
        """The date covers its features too."""

    def caveat(self, market: Market) -> Caveat | None:
        last = clock.timestamp(self.until, "until", market.utc)
        if ":" not in str(self.until):  # a plain date includes its day, and a year its months
            last = pd.Period(str(self.until)).end_time
        if last >= market.index[0]:
            return Caveat(
                f"it was fitted on bars up to {self.until}, but is scored from "
                f"{clock.show(market.index[0])}: score it on later bars",
                maybe_in_sample=True,
            )
        # A date answers only for what was fitted elsewhere. An agent knows its own.
        is_answered = isinstance(self.policy, Vectorized | _OnView | Model)
        return None if is_answered else self.policy.caveat(market)


def vectorized(function: lookahead.BarsFunction) -> Vectorized:
    """Make a policy of a function that decides all the bars at once.

    Args:
        function: Takes the bars as a DataFrame, and returns a target for each. Leading NaNs mean
            flat. It is checked for look-ahead each time that it is run.

    Returns:
        A policy for `backtest` or `compare`.

    Example:
        >>> rising = goldenv.vectorized(lambda bars: bars["close"].diff(20) > 0)
        >>> goldenv.backtest(rising).verified
        True
    """
    return Vectorized(function)


def fitted(policy: PolicyLike, until: Time) -> Policy:
    """Declare the last bar that a policy was fitted on, so that later results can be verified.

    Args:
        policy: Anything that `backtest` takes. A Series of targets stays unverified.
        until: The time of the last bar used to fit or choose it. A plain date includes its day.

    Returns:
        The same policy, verified only on bars that begin after `until`.

    Example:
        >>> train, test = goldenv.load_market().split("2015-01-01")
        >>> table = train.bars["close"].diff().groupby(train.index.day).mean() > 0
        >>> policy = goldenv.fitted(lambda view: table[view.time.day], until="2014-12-31")
        >>> goldenv.backtest(policy, test).verified
        True
    """
    return Dated(as_policy(policy), until)


def as_policy(policy: object) -> Policy:
    """Bring anything that is `PolicyLike` to the one interface."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, _Learner):
        raise PolicyError(
            "a learner is not a policy until it is fitted: pass it to goldenv.compare, which fits "
            "it on the bars before each fold"
        )
    if isinstance(policy, str):
        check_choice("baseline", policy, BASELINES)
        return Baseline(policy)
    if isinstance(policy, pd.Series):
        return _Targets(policy)
    if is_forecaster(policy):
        return Baseline(NamedForecaster(name_of(policy), policy))
    if isinstance(policy, Predictor):
        return Model(started(policy) if isinstance(policy, type) else policy)
    if callable(policy):
        return _OnView(policy)
    raise PolicyError(
        f"{policy!r:.60} is not a policy: pass a function of the view, an agent, a baseline's "
        "name, goldenv.vectorized(function) or a Series of targets"
    )


def _as_targets(values: Floats, name: str) -> Floats:
    if values.shape[1] != 1:
        raise PolicyError(f"policy {name} returned {values.shape[1]} columns, not one")
    return _flat_while_warming(values[:, 0])


def _flat_while_warming(targets: Floats) -> Floats:
    """NaNs before the first target mean that it lacks history. Any others are errors."""
    first_target = np.argmax(~np.isnan(targets))
    return np.append(np.zeros(first_target), targets[first_target:]) if first_target else targets
