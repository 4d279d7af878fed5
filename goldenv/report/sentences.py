"""Results in words, shared by the terminal and the pages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldenv.market import clock
from goldenv.monitoring.health import show_place

if TYPE_CHECKING:
    from goldenv.monitoring.drift import Span
    from goldenv.monitoring.health import Health, Performance
    from goldenv.monitoring.trends import Trend
    from goldenv.study.findings import AgentRecord


def bars(count: int) -> str:
    """Such as "1 bar" or "5 bars"."""
    return f"{count} bars" if count > 1 else f"{count} bar"


def seeds(name: str, record: AgentRecord) -> str:
    """How the members of an ensemble did alone."""
    each = ", ".join(f"{sharpe:z.2f}" for sharpe in record.seeds.values())
    return (
        f"{name} is the ensemble of its seeds, whose own Sharpe ratios are {each} "
        f"(median {record.median:z.2f}, interquartile mean {record.interquartile_mean:z.2f})."
    )


def health(found: Health) -> list[str]:
    """What the monitor found, a sentence each."""
    lines = [_span(span) for span in found.spans]
    lines += [_trend(trend) for trend in found.trends]
    if found.performance:
        lines.append(_performance(found.performance))
    return lines


def _span(span: Span) -> str:
    moved = "; ".join(f"{name} ({', '.join(tests)})" for name, tests in span.moved.items())
    state = "still drifting" if span.ongoing else "since recovered"
    when = f"{show_place(span.start)} to {show_place(span.end)}"
    return f"Drift from {when}, first seen {show_place(span.found)}, {state}: {moved}."


def _trend(trend: Trend) -> str:
    direction = "rising" if trend.rising else "falling"
    if not trend.bars_left:
        return f"{trend.name} is {direction}, and has left the training range."
    when = f"in roughly {trend.bars_left:,} bars"
    if trend.time is not None:
        when += f", around {clock.show(trend.time)}"
    return f"{trend.name} is {direction}, and would leave the training range {when}."


def _performance(results: Performance) -> str:
    meaning = results.flag or "a difference that chance can explain"
    return (
        f"The Sharpe ratio is {results.recent:z.2f} since training, "
        f"against {results.validation:z.2f} in validation: {meaning}."
    )
