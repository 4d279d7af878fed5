"""The answer to "does it beat the baselines, out of sample, after costs?"."""

from dataclasses import dataclass

import numpy as np

from goldenv.compiled import Floats
from goldenv.study import statistics
from goldenv.study.statistics import LEVEL, SharpeBootstrap
from goldenv.trading.backtesting import Backtest

MIN_BARS = 100
TOO_WIDE = 1.0
"""An interval that reaches this far either side of the lead can tell nothing of use."""
TOO_GOOD = 1.5
"""A Sharpe ratio that is surely above this is more often a leak than a discovery."""


@dataclass(frozen=True)
class Verdict:
    name: str
    beats_baselines: bool
    p_value: float
    """Against "some baseline is at least as good", corrected for the number of candidates."""
    sharpe: float
    best_baseline: str
    lead: float
    """Its Sharpe ratio less the best baseline's."""
    lead_interval: tuple[float, float]
    deflated_sharpe: float
    """The probability that its Sharpe ratio is more than the luckiest trial would give."""
    too_short: bool
    verified: bool
    """Whether look-ahead is ruled out."""
    answer: str
    evidence: str
    notes: list[str]

    def __str__(self) -> str:
        return " ".join([self.answer, self.evidence, *self.notes])


@dataclass(frozen=True)
class Judge:
    results: dict[str, Backtest]
    baselines: list[str]
    bootstrap: SharpeBootstrap
    delayed: SharpeBootstrap | None
    """The same with fills one bar later, where the data has no opens."""
    trials: int
    trial_sharpes: list[float]

    def verdicts(self) -> dict[str, Verdict]:
        names = [name for name in self.results if name not in self.baselines]
        prompt, late = (
            statistics.holm({name: bootstrap.p_value(name, self.baselines) for name in names})
            for bootstrap in (self.bootstrap, self.delayed or self.bootstrap)
        )
        return {name: self._verdict(name, prompt[name], late[name]) for name in names}

    def _verdict(self, name: str, prompt: float, late: float) -> Verdict:
        result, sharpe = self.results[name], self.bootstrap.sharpe
        rival = str(sharpe[self.baselines].idxmax())
        lead, (low, high) = (
            float(sharpe[name] - sharpe[rival]),
            self.bootstrap.interval(name, rival),
        )
        twin = next(
            (
                b
                for b in self.baselines
                if _alike(result.excess_returns, self.results[b].excess_returns)
            ),
            None,
        )
        few = self.bootstrap.bars < MIN_BARS
        p_value = 1.0 if twin or result.ruined else max(prompt, late)
        beats = p_value < LEVEL and not few
        too_short = few or (not beats and not twin and low < 0 < high and high - low > 2 * TOO_WIDE)
        chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        figures = (
            f"Its Sharpe ratio is {sharpe[name]:.2f} against {sharpe[rival]:.2f} "
            f"for the best of them, {rival} "
            f"(difference {lead:+.2f}, 95% interval {low:+.2f} to {high:+.2f}; "
            f"corrected {chance})."
        )
        if beats:
            answer = (
                "beats every baseline out of sample, after costs"
                + ", if it is free of look-ahead" * (not result.verified)
            )
        elif too_short:
            answer = (
                f"is not shown to beat the baselines: {self.bootstrap.bars:,} bars are too short a "
                "record to tell"
            )
        elif prompt < LEVEL <= late:
            answer = (
                "does not beat the baselines: its edge is not there with fills one bar later, "
                "so it may come from averaged or stale prices that nobody can trade"
            )
        elif lead > 0.005 and not twin and not result.ruined:
            answer = "does not beat the baselines: it is ahead, but by no more than luck could give"
        else:
            answer = "does not beat the baselines out of sample, after costs"
        return Verdict(
            name,
            beats,
            p_value,
            float(sharpe[name]),
            rival,
            lead,
            (low, high),
            self._deflated(result),
            too_short,
            result.verified,
            f"{name} {answer}.",
            figures,
            self._notes(name, twin),
        )

    def _notes(self, name: str, twin: str | None) -> list[str]:
        result = self.results[name]
        targets, notes = result.targets.unique(), list(result.notes)
        if len(targets) == 1:
            notes.append(f"It took one action throughout (target {targets[0]:g}).")
        if twin:
            same = np.allclose(result.equity, self.results[twin].equity)
            notes.append(
                f"It equals {twin}." if same else f"It copies {twin}, apart from its size."
            )
        if self.bootstrap.interval(name)[0] > TOO_GOOD:
            notes.append("It looks too good to be true: look for a leak in its data or its code.")
        return notes

    def _deflated(self, result: Backtest) -> float:
        per_year, bars = result.metrics["bars_per_year"], self.bootstrap.bars
        # A few similar trials understate what luck can do, so chance alone sets the least variance.
        variance = max(float(np.var(self.trial_sharpes)) / per_year, 1 / bars)
        threshold = statistics.luck_threshold(self.trials, variance)
        sharpe = result.metrics["sharpe"] / per_year**0.5
        return statistics.deflated_sharpe(
            sharpe, bars, *statistics.shape(result.excess_returns), threshold
        )


def _alike(first: Floats, second: Floats) -> bool:
    sizes = np.linalg.norm(first), np.linalg.norm(second)
    return bool(max(sizes) < 1e-12 or first @ second > 0.999 * sizes[0] * sizes[1] > 0)
