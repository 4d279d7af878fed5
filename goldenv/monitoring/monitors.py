"""`monitor`: whether an agent, or any other model, still faces the market that it knew."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from goldenv.backtesting.backtest import record
from goldenv.backtesting.metrics import sharpe_ratio
from goldenv.engine.steps import bar_volatility
from goldenv.errors import DataError, SettingError
from goldenv.features.selection import feature_table
from goldenv.market import clock
from goldenv.market.loading import as_market
from goldenv.market.market import Market
from goldenv.monitoring.clockwork import clock_columns, clock_features
from goldenv.monitoring.drift import MIN_RECENT, WINDOWS, Span, find_drift
from goldenv.monitoring.trends import Trend, find_trends

FAR = 2.75
"""Results this many standard errors from validation's are far better or far worse."""


@dataclass(frozen=True)
class Performance:
    """Yearly Sharpe ratios after costs."""

    validation: float
    recent: float
    standard_errors: float

    @property
    def flag(self) -> str | None:
        if abs(self.standard_errors) < FAR:
            return None
        return "far better" if self.standard_errors > 0 else "far worse"


@dataclass(frozen=True, eq=False)
class Health:
    """What `monitor` found."""

    bars: int
    spans: list[Span]
    trends: list[Trend]
    scores: pd.DataFrame = field(repr=False)
    """At each bar, each series' worst test over its threshold: above 1 is an alarm."""
    performance: Performance | None = None
    similar: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)

    @property
    def drift(self) -> bool:
        return bool(self.spans or (self.performance and self.performance.flag))

    @property
    def advice(self) -> str:
        return "retrain" if self.drift else "keep"

    @property
    def reason(self) -> str:
        reasons = []
        if self.spans:
            span = self.spans[-1]
            names = list(span.moved)
            moved = ", ".join(map(str, names[:3])) + (
                f" and {len(names) - 3} more" if names[3:] else ""
            )
            until = (
                "and still does"
                if span.ongoing
                else f"to {_show(span.end)}, and has since recovered"
            )
            reasons.append(
                f"the behaviour of {moved} differed from the reference from {_show(span.start)} "
                f"{until}"
            )
        if (results := self.performance) and results.flag:
            warning = ", so check the data for a leak" if results.standard_errors > 0 else ""
            reasons.append(
                f"results are {results.flag} than in validation "
                f"(Sharpe ratio {results.recent:.2f} against {results.validation:.2f}){warning}"
            )
        if self.bars < MIN_RECENT:
            return f"too early to tell: {self.bars} new bars, and the first test needs {MIN_RECENT}"
        return (
            "; ".join(reasons)
            or f"nothing in {self.bars:,} new bars differs from the reference by more than chance"
        )

    def to_dict(self) -> dict[str, Any]:
        results = self.performance
        return {
            "drift": self.drift,
            "advice": self.advice,
            "reason": self.reason,
            "bars": self.bars,
            "spans": [asdict(span) for span in self.spans],
            "trends": [asdict(trend) for trend in self.trends],
            "performance": results and asdict(results) | {"flag": results.flag},
            "similar": self.similar.to_dict("records"),
        }

    def __str__(self) -> str:
        return f"{self.advice}: {self.reason}."


def monitor(reference: Any, recent: Any) -> Health:
    """Compare new bars with an agent's training, or any new values with reference values.

    Pass an agent and a market. Or pass two arrays, Series or DataFrames that hold any policy's or
    forecaster's inputs, outputs or errors: those from a period that you trust, then the new ones.
    """
    if hasattr(reference, "reference_market"):
        return _monitor_agent(reference, as_market(recent))
    old, new = _frame(reference, "reference"), _frame(recent, "recent")
    if old.shape[1] == new.shape[1] == 1:
        new.columns = old.columns
    if set(old) != set(new):
        raise SettingError(
            f"the reference has the columns {list(old)}, but the new values have {list(new)}"
        )
    old, new = _without_clock(old, new)
    drift = find_drift(old, new)
    return Health(len(new), drift.spans, find_trends(old, new), drift.scores)


def _without_clock(
    old: pd.DataFrame, new: pd.DataFrame, known: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables without the columns that only tell the time, some of which may be `known`."""
    names = clock_columns(pd.concat([old, new])).union(known)
    kept = [name for name in old if name not in names]
    return old[kept], new[kept]


def _frame(values: Any, name: str) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(values).astype(float).dropna()
    except (TypeError, ValueError):
        raise DataError(
            f"{name} must be an agent or a table of numbers, not {values!r:.60}"
        ) from None
    if np.isinf(frame.to_numpy()).any():
        raise DataError(f"{name} holds an infinite value")
    return frame.set_axis(["value"], axis=1) if list(frame) == [0] else frame


def _monitor_agent(agent: Any, market: Market) -> Health:
    from goldenv.monitoring.history import History  # these import torch
    from goldenv.monitoring.similar import similar_periods

    agent.observer(market)
    past = agent.reference_market()
    market = _joined(past, market)
    start = int(market.index.searchsorted(agent.training.last, "right"))
    if start == len(market):
        raise DataError(
            f"{market.name} has no bars after training ended on {clock.show(agent.training.last)}"
        )
    start = max(1, History(agent, market).first_exact_row(start))
    market.require(start + 1, "monitoring this agent")
    present = market.span(start - 1, len(market))
    old, new = _channels(agent, past), _channels(agent, present)
    old, new = _without_clock(old, new, clock_features(agent.settings.features, market))
    # Refits make forecasts jump from year to year in any market, and the returns that they come
    # from are tested directly.
    silent = [f"forecast_{feature.name}" for feature in agent.settings.features if feature.forecast]
    drift = find_drift(old, new, ["market_return", "agent_return"], [*silent, "bar_volatility"])
    health = Health(
        len(new),
        drift.spans,
        find_trends(old.drop(columns=silent), new),
        drift.scores.drop(columns=[*silent, "bar_volatility"]),
    )
    validation = old["agent_return"][agent.training.validation :].to_numpy()
    performance = _performance(validation, new["agent_return"].to_numpy(), past.bars_per_year)
    return replace(health, performance=performance, similar=similar_periods(agent, [past, present]))


def _joined(past: Market, market: Market) -> Market:
    """A file of recent bars, with the agent's own record of earlier ones where they meet it."""
    first, last = market.history.index[0], past.index[-1]
    meets = past.history.index[0] < first <= last + max(4 * clock.DAY, 2 * past.bar_size)
    if not meets or list(past.history) != list(market.history):
        return market
    earlier = past.history.index < first
    if (
        abs(np.log(market.close[0] / past.close[earlier][-1]))
        > 10 * bar_volatility(past)[earlier][-1]
    ):
        return market  # another instrument or currency
    bars, related = (
        pd.concat([getattr(past, part)[earlier], getattr(market, part)])
        for part in ("history", "related")
    )
    start = int(earlier.sum()) - 1 + market.start
    return Market(bars, related, market.name, start, related_lag=market.related_lag)


def _channels(agent: Any, market: Market) -> pd.DataFrame:
    """The agent's returns, outputs and inputs at each bar but the first."""
    result, rows = record(agent, market, agent.settings), slice(market.start + 1, None)
    columns = {
        "market_return": market.returns[rows],
        "agent_return": result.excess_returns,
        "target": result.targets.to_numpy()[1:],
        "bar_volatility": 100 * bar_volatility(market)[rows],
    }
    features = feature_table(market, agent.settings.features)[rows]
    inputs = {name: features[name] for name in features.dtype.names or () if name not in columns}
    return pd.DataFrame(columns | inputs, market.index[1:], dtype=float)


def _performance(validation: Any, recent: Any, per_year: float) -> Performance | None:
    if min(len(recent), len(validation)) < WINDOWS[0]:
        return None
    before, now = sharpe_ratio(validation, per_year), sharpe_ratio(recent, per_year)
    # An edge comes in runs, which makes a Sharpe ratio about a quarter noisier than the textbook's.
    error = 1.25 * (per_year / len(validation) + per_year / len(recent)) ** 0.5
    return Performance(before, now, (now - before) / error)


def _show(time: Any) -> str:
    return clock.show(time) if isinstance(time, pd.Timestamp) else f"row {time}"
