"""What `monitor` found, and its advice."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from goldenv.market import clock
from goldenv.monitoring.drift import MIN_RECENT, Span
from goldenv.monitoring.trends import Trend

NAMED_SERIES = 3
SHARPE_NOISE = 1.25
"""An edge comes in runs, which makes a Sharpe ratio this much noisier than the textbook's.
benchmarks/thresholds.py measures 1.31 for a rule that follows a real trend, and 1.0 on noise."""
FAR = 2.75
"""Results this many standard errors from validation's are far better or far worse.
benchmarks/thresholds.py finds the least that flags at most 1% of stable markets: 2.70."""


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
    """How many new bars or values were tested."""
    spans: list[Span]
    """The stretches in which something drifted."""
    trends: list[Trend]
    """The series that are heading out of their usual range."""
    scores: pd.DataFrame = field(repr=False)
    """At each bar, each series' worst test over its threshold: above 1 is an alarm."""
    performance: Performance | None = None
    """An agent's results since training, against those in validation."""
    similar: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """The past periods most like the present, with an agent's results in them."""

    @property
    def drift(self) -> bool:
        """Whether anything has changed by more than chance."""
        return bool(self.spans or (self.performance and self.performance.flag))

    @property
    def advice(self) -> str:
        """`keep` or `retrain`."""
        return "retrain" if self.drift else "keep"

    @property
    def reason(self) -> str:
        """The grounds for the advice, in words."""
        if self.bars < MIN_RECENT:
            return f"too early to tell: {self.bars} new bars, and the first test needs {MIN_RECENT}"
        reasons = []
        if self.spans:
            reasons.append(_describe_span(self.spans[-1]))
        if self.performance and self.performance.flag:
            reasons.append(_describe_results(self.performance))
        if not reasons:
            return (
                f"nothing in {self.bars:,} new bars differs from the reference by more than chance"
            )
        return "; ".join(reasons)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the scores, as plain values."""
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


def _describe_span(span: Span) -> str:
    names = [str(name) for name in span.moved]
    moved = ", ".join(names[:NAMED_SERIES])
    if len(names) > NAMED_SERIES:
        moved += f" and {len(names) - NAMED_SERIES} more"
    until = (
        "and still does" if span.ongoing else f"to {show_place(span.end)}, and has since recovered"
    )
    start = show_place(span.start)
    return f"the behaviour of {moved} differed from the reference from {start} {until}"


def _describe_results(results: Performance) -> str:
    warning = ", so check the data for a leak" if results.standard_errors > 0 else ""
    return (
        f"results are {results.flag} than in validation "
        f"(Sharpe ratio {results.recent:.2f} against {results.validation:.2f}){warning}"
    )


def show_place(time: object) -> str:
    """A time or, for undated values, a row."""
    return clock.show(time) if isinstance(time, pd.Timestamp) else f"row {time}"
