"""Forecasters run over a market: what they are given, when they refit, and what they predict."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from goldenv import baselines, trailing
from goldenv.arrays import Floats
from goldenv.baselines import ForecasterLike
from goldenv.baselines.forecaster import Forecaster
from goldenv.baselines.foreign import Foreign, as_forecaster
from goldenv.baselines.rolling import Rolled
from goldenv.errors import GoldenvError
from goldenv.market.market import Market
from goldenv.market.refits import FIRST_FIT, WINDOW, refit_rows
from goldenv.progress import progress
from goldenv.user_code.blame import failure

LONGEST_WAIT = 520
"""The most bars that can pass between refits."""

DEFAULT_FORECASTERS: dict[str, Callable[[], Forecaster]] = {
    "naive": baselines.Naive,
    "mean": baselines.Mean,
    "moving_average": baselines.MovingAverage,
    "weighted_moving_average": baselines.WeightedMovingAverage,
    "ses": baselines.SES,
    "holt": baselines.Holt,
    "holt_winters": baselines.HoltWinters,
    "arma": lambda: baselines.ARMA(1, 1),
    "var": lambda: baselines.VAR(2),
}
FORECASTERS = DEFAULT_FORECASTERS | {
    "drift": baselines.Drift,
    "damped_holt": lambda: baselines.Holt(damped=True),
    "ar": lambda: baselines.AR(5),
    "ensemble": lambda: baselines.Ensemble(
        [baselines.Mean(), baselines.ARMA(1, 1), baselines.VAR(2)], weights="errors"
    ),
    "lstm": baselines.LSTM,
}


@dataclass(frozen=True)
class Outlook:
    """Predicted log returns over a horizon, one a bar; NaN until the first fit."""

    returns: Floats
    error_sizes: Floats | None
    failures: int


@dataclass(frozen=True)
class NamedForecaster:
    """A forecaster with a name, and a key under which a market keeps its predictions."""

    name: str
    model: ForecasterLike
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def named(cls, name: str) -> "NamedForecaster":
        return cls(name, FORECASTERS[name](), name)

    def next_returns(self, market: Market) -> Floats:
        """The predicted log return of the next bar; 0 until there is enough history."""
        key = ("forecast", self.key)
        return market.cached(key, lambda whole: np.nan_to_num(self.outlook(whole).returns))

    def outlook(self, market: Market, horizon: int = 1, errors: bool = False) -> Outlook:
        """Roll the model through the market's history, and keep its predictions at these bars."""
        whole = market.whole
        model = as_forecaster(self.model)
        if isinstance(model, baselines.Ensemble) and not model.on_returns:
            model = model.for_levels()
        rolled = self._roll(model, whole, horizon, errors)
        rolled.log_failures(self.name)
        if model.on_returns:
            returns = rolled.paths.sum(axis=1)
        else:
            returns = rolled.paths[:, -1] - np.log(whole.close)

        def at_the_bars(values: Floats) -> Floats:
            return np.append(np.nan, values)[-len(market) :]  # the first bar has no return

        sizes = None if rolled.error_sizes is None else at_the_bars(rolled.error_sizes)
        return Outlook(at_the_bars(returns), sizes, len(rolled.failures))

    def _roll(self, model: Forecaster, whole: Market, horizon: int, errors: bool) -> Rolled:
        values = pd.DataFrame(_inputs(whole, model), whole.index)
        skipped = int(model.on_returns)  # the first bar has no return
        first_fit = max(FIRST_FIT, model.min_values + skipped) - 1
        refits = refit_rows(whole)
        fitting_row = first_fit

        def on_fit(row: int) -> None:
            nonlocal fitting_row
            fitting_row = row + skipped
            advance()

        try:
            with progress(f"Fitting {self.name}", len(refits) + 1) as advance:
                rolled = baselines.roll(
                    model,
                    values.iloc[skipped:],
                    window=max(WINDOW, model.min_values),
                    horizon=horizon,
                    refit_rows=np.append(first_fit, refits[refits > first_fit]) - skipped,
                    errors=("sum" if model.on_returns else "step") if errors else None,
                    on_fit=on_fit,
                )
            if len(rolled.failures) == rolled.fits > 0 and isinstance(model, Foreign):
                raise rolled.failures[-1]  # a user's model that never fits is broken, not unlucky
        except GoldenvError:
            raise
        except Exception as error:
            raise failure(f"forecaster {self.name}", error, whole.times[fitting_row]) from error
        return rolled


def related_moves(market: Market) -> Floats:
    """Each related series' change over its trailing size; NaN before it has any.

    Changes, not returns, because rates and spreads may be zero or negative.
    """
    moves = market.related.diff().to_numpy(copy=True)
    for column in moves.T:
        known = ~np.isnan(column)
        column[known] = trailing.ratio(column[known], trailing.mean(column[known] ** 2, 250) ** 0.5)
    return np.asarray(moves)


def _inputs(market: Market, model: Forecaster) -> Floats:
    target = market.returns if model.on_returns else np.log(market.close)
    if not model.multivariate:
        return target
    others = related_moves(market) if market.related.shape[1] else abs(market.returns)
    return np.column_stack((target, others))
