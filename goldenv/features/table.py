"""The features as a DataFrame, for estimators and for users."""

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.engine.rules import Rules
from goldenv.features.observer import Observer
from goldenv.features.selection import Feature, FeatureChoice, choose
from goldenv.market.loading import MarketLike, as_market
from goldenv.market.market import Market
from goldenv.validation import Count, checked


@checked
def feature_table(
    market: MarketLike | None = None, features: FeatureChoice | None = "default", window: Count = 1
) -> pd.DataFrame:
    """Work out the features of each bar, as agents and `supervised` estimators are given them.

    Args:
        market: A market, or anything that `load_market` reads. The default is London gold.
        features: Names, functions of the bars and forecasters, as in `TradingOptions`.
        window: The bars of features in each row. Earlier ones have names such as `risk[-1]`.

    Returns:
        A new DataFrame, indexed like the bars. Each row depends on that bar and earlier ones only.

    Example:
        >>> table = goldenv.feature_table(features=["risk"], window=2)
        >>> len(table), list(table)
        (10750, ['risk[-1]', 'risk'])
    """
    chosen = choose("default" if features is None else features)
    return table_rows(as_market(market), chosen, window, slice(None))


def table_rows(
    market: Market, features: tuple[Feature, ...], window: int, rows: Array | slice
) -> pd.DataFrame:
    """Some rows of `feature_table`."""
    observer = Observer(market, features, window, Rules())
    # In float32, a model's own rounding would be large enough to change decisions.
    values = observer.sight.features[rows].astype(np.float64)
    names = observer.names[: values.shape[1]]
    return pd.DataFrame(values, market.index[rows], list(names), copy=False)
