"""Volatility forecasters run over a market, for sizing, for features and to be scored."""

import logging

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines.volatility import (
    EWMA,
    GARCH,
    RolledVariances,
    VolatilityForecaster,
    roll_variances,
)
from goldenv.market.market import Market
from goldenv.market.refits import FIRST_FIT, WINDOW, refit_rows
from goldenv.market.volatility import least_volatility, yearly_volatility, years_per_bar
from goldenv.progress import progress

VOLATILITY_MODELS: dict[str, VolatilityForecaster] = {"ewma": EWMA(), "garch": GARCH()}


def variance_outlook(market: Market, model: str, horizon: int = 1) -> RolledVariances:
    """At each bar, the predicted variance of the log return over the horizon."""
    whole = market.whole
    refits = refit_rows(whole)
    fitting_rows = np.append(FIRST_FIT - 1, refits[refits >= FIRST_FIT])
    fitting_rows = fitting_rows[fitting_rows < len(whole)]
    with progress(f"Fitting {model}", len(fitting_rows)) as advance:
        variances, failures = roll_variances(
            VOLATILITY_MODELS[model],
            whole.returns[1:],  # the first bar has no return
            window=WINDOW,
            refit_rows=fitting_rows - 1,
            horizon=horizon,
            on_fit=advance,
        )
    if failures:
        logging.getLogger("goldenv").warning(
            "%s: %d of %d fits failed and fell back; the last with %r",
            model,
            len(failures),
            len(fitting_rows),
            failures[-1],
        )
    return RolledVariances(np.append(np.nan, variances)[-len(market) :], failures)


def next_volatility(market: Market, model: str) -> Floats:
    """The predicted volatility of the next bar; NaN until the first fit."""

    def predict(whole: Market) -> Floats:
        return np.sqrt(variance_outlook(whole, model).variances)

    return market.cached(("next_volatility", model), predict)


def sizing_volatility(market: Market, model: str) -> Floats:
    """The yearly volatility that `volatility_target` divides by: trailing, until a first fit."""
    trailing = yearly_volatility(market)
    if model == "trailing":
        return trailing
    trusted = np.maximum(next_volatility(market, model), least_volatility(market))
    return np.where(np.isnan(trusted), trailing, trusted / np.sqrt(years_per_bar(market)))
