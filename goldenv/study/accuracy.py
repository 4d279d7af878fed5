"""How well each forecaster predicted a market, out of sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.errors import SettingError, check_count
from goldenv.features.forecasts import FIRST_FIT, FORECASTERS
from goldenv.features.selection import choose
from goldenv.market.loading import as_market
from goldenv.market.market import Market
from goldenv.study.screening import Screen, diebold_mariano, screen

QUICK_MODELS = tuple(name for name in FORECASTERS if name != "lstm")
MIN_SCORED = 20
_WIDTH = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class ForecastReport:
    market: Market
    horizon: int
    screen: Screen
    table: pd.DataFrame
    """One row for each model, best first. Errors are of log prices, so 0.01 is about 1%."""
    prices: pd.DataFrame
    """At each bar, each model's forecast of the price `horizon` bars later."""
    reading: str


def forecast(
    market: Any = None, horizon: int = 1, models: Sequence[Any] | Any = QUICK_MODELS
) -> ForecastReport:
    """Score forecasters, given by name or as objects, on rolling forecasts `horizon` bars ahead."""
    check_count("horizon", horizon)
    market, chosen = as_market(market), choose(["naive", models])
    if others := [feature.name for feature in chosen if not feature.forecast]:
        raise SettingError(f"{others[0]} is not a forecaster: choose from {', '.join(FORECASTERS)}")
    market.require(max(0, FIRST_FIT - market.start) + MIN_SCORED + 2 * horizon, "forecasting")
    outlooks = {
        f.name: f.forecast.outlook(market, horizon, errors=True) for f in chosen if f.forecast
    }
    close = market.close
    actual = np.append(np.log(close[horizon:] / close[:-horizon]), np.full(horizon, np.nan))
    scored = np.isfinite(sum((outlook.returns for outlook in outlooks.values()), actual))
    scored[: market.start] = False
    if scored.sum() < MIN_SCORED:
        market.require(len(market) + MIN_SCORED - scored.sum(), "forecasting with these models")
    rows = {}
    for name, outlook in outlooks.items():
        reach = _WIDTH * np.asarray(outlook.error_sizes)
        low, price, high = close[-1] * np.exp(
            outlook.returns[-1] + reach[-1] * np.array([-1, 0, 1])
        )
        rows[name] = errors_of(outlook.returns[scored], actual[scored], horizon) | {
            "coverage": np.mean((abs(actual - outlook.returns) <= reach)[scored]),
            "next_price": price,
            "next_low": low,
            "next_high": high,
            "failed_fits": outlook.failures,
        }
    table = _ranked(rows)
    prices = pd.DataFrame(
        {n: close * np.exp(o.returns) for n, o in outlooks.items()}, market.history.index
    )
    returns = market.returns[market.start + 1 :]
    return ForecastReport(
        market, horizon, screen(returns), table, prices[market.start :], _reading(table)
    )


def one_step_accuracy(market: Market, predictions: dict[str, Floats]) -> pd.DataFrame:
    """The accuracy over `market.bars` of predicted log returns, given for each bar of history."""
    actual = market.returns[market.start + 1 :]
    return _ranked(
        {name: errors_of(rows[market.start : -1], actual) for name, rows in predictions.items()}
    )


def errors_of(predicted: Floats, actual: Floats, horizon: int = 1) -> dict[str, Any]:
    errors, called = actual - predicted, (abs(predicted) > 1e-12) & (actual != 0)
    right = predicted[called] * actual[called] > 0
    enough = called.sum() > np.count_nonzero(actual) / 2  # else it mostly agrees with naive
    statistic, p_value = diebold_mariano(errors, actual, horizon)
    return {
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": abs(errors).mean(),
        "relative_rmse": np.sqrt((errors @ errors) / (actual @ actual)) if actual.any() else np.nan,
        "direction": right.mean() if enough else np.nan,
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
