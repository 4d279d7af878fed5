"""How well each volatility forecaster predicted the size of a market's moves, out of sample."""

import numpy as np
import pandas as pd

from goldenv.arrays import Floats
from goldenv.engine.risk import VOLATILITY_MODELS, variance_outlook
from goldenv.market.market import Market
from goldenv.study.screening import loss_test

BENCHMARKS = ("trailing", "constant")
LEAST_SHARE = 0.01
"""No variance counts as under this share of the constant one: QLIKE is infinite at zero."""


def volatility_accuracy(market: Market, horizon: int) -> pd.DataFrame:
    """One row for each model and benchmark, best first."""
    constant = horizon * market.with_history(_variance_so_far)
    variances = {"trailing": horizon * market.volatility**2, "constant": constant}
    failed_fits = dict.fromkeys(BENCHMARKS, 0)
    for name in VOLATILITY_MODELS:
        outlook = variance_outlook(market, name, horizon)
        variances[name] = outlook.variances
        failed_fits[name] = len(outlook.failures)
    predicted = pd.DataFrame(variances).clip(lower=LEAST_SHARE * constant, axis=0)

    actual = pd.Series(market.returns**2).rolling(horizon).sum().shift(-horizon)
    scored = predicted[(predicted > 0).all(axis=1) & actual.notna()]
    losses = np.log(scored) + scored.rdiv(actual[scored.index], axis=0)
    rows = {}
    for name in predicted:
        row = {"qlike": losses[name].mean()}
        for benchmark in BENCHMARKS:
            gaps = losses[name] - losses[benchmark]
            statistic, p_value = loss_test(gaps.to_numpy(), horizon)
            row[f"dm_statistic_{benchmark}"] = statistic
            row[f"dm_p_value_{benchmark}"] = p_value
        next_variance = predicted[name].iloc[-1]
        row["next_volatility"] = np.sqrt(next_variance)
        row["next_yearly_volatility"] = np.sqrt(next_variance * market.bars_per_year / horizon)
        row["failed_fits"] = failed_fits[name]
        rows[name] = row
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("model")
    return table.sort_values("qlike", kind="stable")


def volatility_reading(table: pd.DataFrame) -> str:
    """What `volatility_accuracy`'s table shows, in a sentence."""
    if table["qlike"].isna().all():
        return "The price has moved too little to score a forecast of its volatility."
    changing = _better_than(table, "constant", ["trailing", *VOLATILITY_MODELS])
    if not changing:
        return "No forecast of volatility beats a constant one by more than luck could."
    found = f"Risk can be forecast: a constant volatility is beaten by {', '.join(changing)}"
    sharper = _better_than(table, "trailing", list(VOLATILITY_MODELS))
    if not sharper:
        return f"{found}, but no model beats the trailing one by more than luck could."
    return (
        f"{found}, and the trailing one by {', '.join(sharper)}; "
        f'volatility_model="{sharper[0]}" makes volatility_target size by it.'
    )


def _better_than(table: pd.DataFrame, benchmark: str, tried: list[str]) -> list[str]:
    """Those that beat a benchmark, allowing for the number tried; best first."""
    ahead = table[f"dm_statistic_{benchmark}"] < 0
    clear = table[f"dm_p_value_{benchmark}"] * len(tried) < 0.05
    return [name for name in table.index[ahead & clear] if name in tried]


def _variance_so_far(whole: Market) -> Floats:
    """The best guess at each bar, if volatility never changed."""
    counts = np.maximum(np.arange(len(whole)), 1)  # the first bar has no return
    return np.asarray(np.cumsum(whole.returns**2) / counts)
