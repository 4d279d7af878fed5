"""How well each forecaster predicted a market, out of sample."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.errors import SettingError
from goldenv.features.forecasts import FORECASTERS
from goldenv.features.selection import FeatureChoice, choose
from goldenv.market.loading import MarketLike, as_market
from goldenv.market.market import Market
from goldenv.market.refits import FIRST_FIT
from goldenv.study.risk_accuracy import volatility_accuracy, volatility_reading
from goldenv.study.screening import Screen, diebold_mariano, screen
from goldenv.validation import Count, checked

QUICK_MODELS = tuple(name for name in FORECASTERS if name != "lstm")
MIN_SCORED = 20
_QUANTILE = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class ForecastReport:
    """How each forecaster did out of sample, as `forecast` returns it."""

    market: Market
    """The bars that were forecast."""
    horizon: int
    """How many bars ahead."""
    screen: Screen
    """Whether the returns, and their size, are correlated with their own past."""
    table: pd.DataFrame
    """One row for each model, best first. Errors are of log prices, so 0.01 is about 1%."""
    prices: pd.DataFrame
    """At each bar, each model's forecast of the price `horizon` bars later."""
    reading: str
    """What the table shows, in a sentence."""
    volatility: pd.DataFrame
    """One row for each forecast of volatility, best first: its QLIKE loss, tests against the
    trailing and a constant volatility, and its next forecast."""
    volatility_reading: str
    """What that table shows, in a sentence."""


@checked
def forecast(
    market: MarketLike | None = None, horizon: Count = 1, models: FeatureChoice = QUICK_MODELS
) -> ForecastReport:
    """Score forecasters on rolling forecasts, and give their next ones.

    Args:
        market: A market, or anything that `load_market` reads. The default is London gold.
        horizon: How many bars ahead.
        models: Forecasters, by name or as objects. The default is all but `lstm`.

    Returns:
        Each model's errors, and a test against the naive forecast; and the same for volatility.

    Example:
        >>> report = goldenv.forecast(goldenv.simulate.random_walk(500), models=["ses"])
        >>> sorted(report.table.index)
        ['naive', 'ses']
    """
    market = as_market(market)
    forecasters = []
    for feature in choose(["naive", models]):
        if not feature.forecaster:
            choices = ", ".join(FORECASTERS)
            raise SettingError(f"{feature.name} is not a forecaster: choose from {choices}")
        forecasters.append(feature.forecaster)
    unfitted = max(0, len(market) - (len(market.whole) - FIRST_FIT))
    market.require(unfitted + MIN_SCORED + 2 * horizon, "forecasting")
    outlooks = {model.name: model.outlook(market, horizon, errors=True) for model in forecasters}

    close = market.close
    actual = np.append(np.log(close[horizon:] / close[:-horizon]), np.full(horizon, np.nan))
    scored = np.isfinite(sum((outlook.returns for outlook in outlooks.values()), actual))
    if scored.sum() < MIN_SCORED:
        market.require(len(market) + MIN_SCORED - scored.sum(), "forecasting with these models")
    rows = {}
    for name, outlook in outlooks.items():
        half_widths = _QUANTILE * np.asarray(outlook.error_sizes)
        covered = abs(actual - outlook.returns) <= half_widths
        next_price = close[-1] * np.exp(outlook.returns[-1])
        rows[name] = errors_of(outlook.returns[scored], actual[scored], horizon) | {
            "coverage": covered[scored].mean(),
            "next_price": next_price,
            "next_low": next_price * np.exp(-half_widths[-1]),
            "next_high": next_price * np.exp(half_widths[-1]),
            "failed_fits": outlook.failures,
        }
    table = _ranked(rows)
    prices = {name: close * np.exp(outlook.returns) for name, outlook in outlooks.items()}
    volatility = volatility_accuracy(market, horizon)
    return ForecastReport(
        market=market,
        horizon=horizon,
        screen=screen(market.returns[1:]),
        table=table,
        prices=pd.DataFrame(prices, market.index),
        reading=_reading(table),
        volatility=volatility,
        volatility_reading=volatility_reading(volatility),
    )


def one_step_accuracy(market: Market, predictions: dict[str, Floats]) -> pd.DataFrame:
    """The accuracy of each model's predicted log returns, given for each bar."""
    actual = market.returns[1:]
    return _ranked({name: errors_of(ahead[:-1], actual) for name, ahead in predictions.items()})


def errors_of(predicted: Floats, actual: Floats, horizon: int = 1) -> dict[str, Any]:
    """The size of a model's errors, how often it called the side, and a test against naive."""
    errors = actual - predicted
    called = (abs(predicted) > 1e-12) & (actual != 0)
    right = predicted[called] * actual[called] > 0
    mostly_calls = called.sum() > np.count_nonzero(actual) / 2  # else it mostly agrees with naive
    statistic, p_value = diebold_mariano(errors, actual, horizon)
    return {
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": abs(errors).mean(),
        "relative_rmse": np.sqrt((errors @ errors) / (actual @ actual)) if actual.any() else np.nan,
        "direction": right.mean() if mostly_calls else np.nan,
        "dm_statistic": statistic,
        "dm_p_value": p_value,
    }


def _ranked(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    return (
        pd.DataFrame.from_dict(rows, "index")
        .rename_axis("model")
        .sort_values("rmse", kind="stable")
    )


def _reading(table: pd.DataFrame) -> str:
    tried = max(1, len(table) - 1)
    better = table[(table["dm_statistic"] < 0) & (table["dm_p_value"] * tried < 0.05)]
    if better.empty:
        return f"No model beats naive by more than luck could, allowing for the {tried} tried."
    return (
        f"Better than naive, allowing for the {tried} tried: {', '.join(better.index)}. "
        f"The best has {1 - better['relative_rmse'].iloc[0]:.1%} less error; "
        "goldenv run shows whether that pays its costs."
    )
