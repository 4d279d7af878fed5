"""`supervised`: an estimator that is fitted to the features, and trades its forecasts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.backtesting.policy import Caveat, Policy
from goldenv.backtesting.run import Run
from goldenv.engine.steps import fill_rates, holding_charges
from goldenv.errors import DataError, SettingError
from goldenv.features.selection import FeatureChoice, choose
from goldenv.features.table import table_rows
from goldenv.learners import estimators
from goldenv.learners.estimates import Estimate, fit_estimate
from goldenv.learners.estimators import Estimator
from goldenv.learners.following import Gains, follow_gains, patience_for
from goldenv.learners.labels import label_unit, labels_of
from goldenv.learners.learner import Fitter
from goldenv.market import clock
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.blame import name_of
from goldenv.validation import Count, checked

FEWEST_LABELS = 20
BATCH = 65_536
"""The rows that are predicted at a time, which bounds the memory used."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Follower(Policy):
    """Trades the mean forecast of fitted estimators: one for each seed."""

    name: str
    estimates: tuple[Estimate, ...]
    horizon: int
    settings: Settings
    trained_until: pd.Timestamp
    carried: Caveat | None
    """The caveat on what its estimator brought with it."""

    def forecasts(self, market: Market, start: int, end: int) -> Floats:
        """The return that it expects over the horizon, at rows `start` to `end - 1`."""
        batches = []
        for first in range(start, end, BATCH):
            rows = slice(first, min(first + BATCH, end))
            table = table_rows(market, self.settings.features, self.settings.window, rows)
            batches.append(np.mean([each.expected(table) for each in self.estimates], axis=0))
        return np.asarray(np.concatenate(batches) * label_unit(market, self.horizon)[start:end])

    def drive(self, run: Run, end: int) -> None:
        if run.row >= end:
            return
        # Its forecasts of the last few bars say whether an inherited position still has support.
        patience = patience_for(self.horizon)
        market = run.market.extended(patience)
        added = len(market) - len(run.market)
        first = run.row + added
        rows = slice(max(0, first - patience), end + added)
        expected = self.forecasts(market, rows.start, rows.stop)
        long_charge, short_charge = holding_charges(market, run.settings)
        gains = Gains(
            long=expected - self.horizon * long_charge[rows],
            short=-expected - self.horizon * short_charge[rows],
        )
        costs = fill_rates(market, run.settings)[rows]
        sides = follow_gains(gains, costs, self.horizon, first - rows.start, _side_held(run))
        run.follow(_targets(sides, run.settings))

    def options(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in ("features", "window", "positions")}

    def caveat(self, market: Market) -> Caveat | None:
        if market.index[0] >= self.trained_until:
            return self.carried
        last = clock.show(self.trained_until)
        reason = f"it was fitted on bars up to {last}: score it on later ones"
        return Caveat(reason, maybe_in_sample=True)


class Supervised(Fitter[Follower]):
    """An estimator with its options. Make one with `supervised`."""

    def __init__(self, estimator: Estimator, horizon: int, shown: Mapping[str, Any]) -> None:
        self.name = name_of(estimator)
        self.settings = Settings.of(shown)
        self._blank = estimators.unfitted(estimator)
        self._horizon = horizon
        self._shown = shown
        self.seeded = bool(estimators.unseeded_parts(self._blank))

    def bound(self, name: str, trading: Mapping[str, Any]) -> Self:
        return super().bound(name, {**trading, **self._shown})

    def ingredients(self) -> object:
        return [self._blank, self._horizon]  # its features and window are in `settings`

    def caveat(self) -> Caveat | None:
        return estimators.caveat_of_estimator(self._blank)

    def fit(self, past: Market, seed: int, tuned: Mapping[str, float]) -> Follower:
        settings = self.settings
        labels = labels_of(past, settings, self._horizon)
        if len(labels.rows) < FEWEST_LABELS:
            raise DataError(
                f"{self.name} needs {FEWEST_LABELS} labelled bars, but at horizon={self._horizon} "
                f"its {len(past):,} training bars give {len(labels.rows)}"
            )
        table = table_rows(past, settings.features, settings.window, labels.rows)
        if table.columns.empty:
            raise SettingError(f"{self.name} has no features to learn from: name some in features")
        carried = self.caveat()  # before the fit, which may leave something in the user's globals
        return Follower(
            name=self.name,
            estimates=(fit_estimate(self._blank, seed, table, labels),),
            horizon=self._horizon,
            settings=settings,
            trained_until=past.index[-1],
            carried=carried,
        )

    def adopt(self, policy: Follower) -> Follower:
        # The study's own feature objects find their columns already computed.
        return replace(policy, name=self.name, settings=self.settings)

    def combine(self, seeds: Sequence[Follower]) -> Follower:
        return replace(seeds[0], estimates=tuple(each for seed in seeds for each in seed.estimates))


@checked
def supervised(
    estimator: Estimator,
    horizon: Count = 1,
    features: FeatureChoice | None = None,
    window: Count | None = None,
) -> Supervised:
    """Make a learner of a regressor or a classifier, which `compare` fits afresh for each fold.

    It learns the return of the next `horizon` bars, in volatilities, from `feature_table`. Labels
    that reach into the fold are purged. It trades when its forecast is worth the cost of a fill.

    Args:
        estimator: A scikit-learn estimator or pipeline, or any object with `fit` and `predict`.
            Copies are fitted, and their unset `random_state`s come from the study's seeds.
        horizon: The bars over which each label is earned, from fill to fill.
        features: Its own features, in place of the study's.
        window: Its own window, in place of the study's.

    Returns:
        A learner for the `policies` of `compare`.

    Example:
        >>> from sklearn.linear_model import Ridge
        >>> ridge = goldenv.supervised(Ridge(alpha=1000), horizon=5)
        >>> market = goldenv.simulate.random_walk(600)
        >>> goldenv.compare(market, {"ridge": ridge}, algos=[]).results["ridge"].verified
        True
    """
    estimators.check_estimator(estimator)
    shown: dict[str, Any] = {}
    if features is not None:
        shown["features"] = choose(features)
    if window is not None:
        shown["window"] = window
    return Supervised(estimator, horizon, shown)


def _side_held(run: Run) -> int:
    """That of the last decision, which a delay may not yet have filled."""
    last = run.log.orders["target"][run.row - 1] if run.row else 0.0
    if not last and not run.settings.delay:
        last = run.account["position"]  # a run may begin with a position that it never decided
    return int(np.sign(last))


def _targets(sides: Floats, settings: Settings) -> Floats:
    """For each side, the allowed position nearest to a full one; flat if it has none."""
    actions = settings.actions
    if actions.continuous:
        return sides
    targets = np.zeros(len(sides))
    for side in (-1, 1):
        allowed = actions.menu[actions.menu * side > 0]
        if len(allowed):
            targets[sides == side] = allowed[abs(allowed - side).argmin()]
    return targets
