"""`monitor`: whether an agent, or any other model, still faces the market that it knew."""

from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from goldenv.backtesting.policy import Policy
from goldenv.errors import DataError, SettingError
from goldenv.market.loading import MarketLike, as_market
from goldenv.monitoring.clockwork import without_clock
from goldenv.monitoring.drift import find_drift
from goldenv.monitoring.health import Health
from goldenv.monitoring.trends import find_trends

if TYPE_CHECKING:
    from goldenv.agents import Agent


def monitor(reference: "Agent | ArrayLike", recent: MarketLike | ArrayLike) -> Health:
    """Look for drift: whether new bars, or any new values, still behave like the old.

    Args:
        reference: An agent. Or an array, Series or DataFrame of any model's inputs, outputs or
            errors, from a period that you trust.
        recent: For an agent, prices that run past its training. Otherwise the new values.

    Returns:
        The advice to keep or retrain, and what moved and when.

    Example:
        >>> errors = np.random.default_rng(0).normal(size=1200)
        >>> goldenv.monitor(errors[:1000], 3 * errors[1000:]).advice
        'retrain'
    """
    if isinstance(reference, Policy):
        from goldenv.monitoring.agent_health import agent_health  # torch is slow to import

        return agent_health(reference, as_market(cast(MarketLike, recent)))
    old = _frame(reference, "reference")
    new = _frame(recent, "recent")
    if old.shape[1] == new.shape[1] == 1:
        new.columns = old.columns
    if set(old) != set(new):
        raise SettingError(
            f"the reference has the columns {list(old)}, but the new values have {list(new)}"
        )
    old, new = without_clock(old, new)
    alarms = find_drift(old, new)
    return Health(len(new), alarms.spans, find_trends(old, new), alarms.scores)


def _frame(values: object, name: str) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(values).astype(float).dropna()
    except (TypeError, ValueError):
        raise DataError(
            f"{name} must be an agent or a table of numbers, not {values!r:.60}"
        ) from None
    if np.isinf(frame.to_numpy()).any():
        raise DataError(f"{name} holds an infinite value")
    return frame.set_axis(["value"], axis=1) if list(frame) == [0] else frame
