"""The answer to "does it beat the baselines, out of sample, after costs?"."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from goldenv.arrays import Floats
from goldenv.backtesting.backtest import replay
from goldenv.backtesting.policy import Policy
from goldenv.backtesting.result import Backtest
from goldenv.errors import LookAheadError
from goldenv.study import statistics
from goldenv.study.audit import lead
from goldenv.study.audit.doubts import doubts_about
from goldenv.study.statistics import LEVEL, POWER, LeadTest, SharpeBootstrap

MIN_BARS = 100
TOO_WIDE = 1.0
"""An interval that reaches this far either side of the lead can tell nothing of use."""
TOO_GOOD = 1.5
"""A Sharpe ratio that is surely above this is more often a leak than a discovery."""
PEEKS = "peeks"
FITTING = "fitting"


@dataclass(frozen=True)
class Verdict:
    """Whether one candidate beat every baseline, and why. `str(verdict)` says it in words."""

    name: str
    beats_baselines: bool
    p_value: float
    """Against "some baseline is at least as good", corrected for the number of candidates.
    After an audit, the least favourable of its tests."""
    sharpe: float
    best_baseline: str
    lead: float
    """Its Sharpe ratio less the best baseline's."""
    lead_interval: tuple[float, float]
    """The leads that the test behind `p_value` cannot reject. It is above zero only for a win."""
    deflated_sharpe: float
    """The probability that its Sharpe ratio is more than the luckiest trial would give."""
    too_short: bool
    verified: bool
    """Whether look-ahead is ruled out."""
    answer: str
    evidence: str
    notes: list[str]
    failed_test: str | None = None
    """The test of the audit that denied a win, if one did."""
    detectable_lead: float | None = None
    """The true lead that this test would find 80% of the time, on a record like this one,
    for an edge unrelated to the baselines. None if the record is too short for any lead to win."""

    def __str__(self) -> str:
        return " ".join([self.answer, self.evidence, *self.notes])


@dataclass(frozen=True)
class Finding:
    """What the statistics and the audit made of one candidate."""

    test: LeadTest
    failed_test: str | None = None
    denial: str = ""
    audited_sharpe: float | None = None
    """Its Sharpe ratio on the prices that denied it."""

    def rejected(self) -> "Finding":
        """The same, for a record whose figures are no evidence of a lead."""
        return replace(self, test=self.test._replace(p_value=1.0, low=min(self.test.low, 0.0)))


@dataclass(frozen=True)
class Judge:
    """Gives each candidate its verdict."""

    results: dict[str, Backtest]
    baselines: list[str]
    candidates: dict[str, Policy]
    ready_made: list[str]
    """The candidates that the study did not fit itself."""
    earlier_candidates: int
    """The others that have been tried in the same folder."""
    bootstrap: SharpeBootstrap
    trials: int
    trial_sharpes: list[float]

    def verdicts(self) -> dict[str, Verdict]:
        names = list(self.candidates)
        p_values = {name: self.bootstrap.p_value(name, self.baselines) for name in names}
        factors = statistics.holm_factors(p_values, self.earlier_candidates)
        return {name: self._verdict(name, factors[name]) for name in names}

    @property
    def _rival(self) -> str:
        return str(self.bootstrap.sharpe[self.baselines].idxmax())

    def _verdict(self, name: str, factor: float) -> Verdict:
        result = self.results[name]
        sharpe = self.bootstrap.sharpe
        twin = self._twin(result)
        few_bars = self.bootstrap.bars < MIN_BARS
        finding = Finding(self.bootstrap.test_lead(name, self.baselines, factor))
        if twin or result.ruined or few_bars:
            finding = finding.rejected()
        if finding.test.passed:
            finding = self._audit(name, finding, factor)

        low, high = self.bootstrap.interval(name, self._rival)
        unclear = low < 0 < high and high - low > 2 * TOO_WIDE
        settled = finding.test.passed or finding.failed_test or twin
        too_short = few_bars or (unclear and not settled)
        ahead = sharpe[name] - sharpe[self._rival]
        if finding.test.passed:
            answer = self._win(name)
        elif finding.failed_test:
            answer = (
                f"does not beat the baselines, failing the test for {finding.failed_test}: "
                f"{finding.denial}"
            )
        elif too_short:
            answer = (
                f"is not shown to beat the baselines: {self.bootstrap.bars:,} bars are too short a "
                "record to tell"
            )
        elif ahead > 0.005 and not twin and not result.ruined:
            answer = "does not beat the baselines: it is ahead, but by no more than luck could give"
        else:
            answer = "does not beat the baselines out of sample, after costs"

        detectable_lead = None if few_bars else self._detectable_lead
        evidence = self._evidence(name, finding)
        if not finding.test.passed and not finding.failed_test:
            evidence += f" {_what_could_show(detectable_lead)}"

        return Verdict(
            name=name,
            beats_baselines=finding.test.passed,
            p_value=finding.test.p_value,
            sharpe=float(sharpe[name]),
            best_baseline=self._rival,
            lead=float(ahead),
            lead_interval=(finding.test.low, finding.test.high),
            deflated_sharpe=self._deflated(result),
            too_short=too_short,
            verified=result.verified and finding.failed_test != PEEKS,
            answer=f"{name} {answer}.",
            evidence=evidence,
            notes=self._notes(name, twin),
            failed_test=finding.failed_test,
            detectable_lead=detectable_lead,
        )

    @cached_property
    def _detectable_lead(self) -> float:
        # A real edge would have the least p-value, which Holm's correction hits in full.
        candidates = len(self.candidates) + self.earlier_candidates
        return self.bootstrap.detectable_lead(self.baselines, factor=candidates)

    def _audit(self, name: str, finding: Finding, factor: float) -> Finding:
        """Ask whether anyone could have traded the bars that earned a win."""
        result = self.results[name]
        if result.maybe_in_sample:
            denial = "it holds a model that may have been fitted on these very bars"
            return Finding(finding.test, FITTING, denial).rejected()
        rows = lead.earning_decisions(result, self.results[self._rival])
        try:
            self.candidates[name].recheck(result.market, rows, result.settings)
        except LookAheadError as error:
            return Finding(finding.test, PEEKS, str(error)).rejected()
        test = finding.test
        for doubt in doubts_about(result):
            returns = {
                other: replay(self.results[other], market=doubt.market).excess_returns
                for other in (name, *self.baselines)
            }
            bootstrap = self.bootstrap.of(returns)
            test = test.and_also(bootstrap.test_lead(name, self.baselines, factor))
            if not test.passed:
                return Finding(test, doubt.test, doubt.denial, float(bootstrap.sharpe[name]))
        return Finding(test)

    def _win(self, name: str) -> str:
        answer = "beats every baseline out of sample, after costs"
        if name in self.ready_made:
            answer += ", provided that it was not fitted or chosen on these bars"
        if not self.results[name].verified:
            answer += ", and if it is free of look-ahead"
        return answer

    def _evidence(self, name: str, finding: Finding) -> str:
        own = self.bootstrap.sharpe[name]
        best = self.bootstrap.sharpe[self._rival]
        test = finding.test
        figures = (
            f"Its Sharpe ratio is {own:z.2f} against {best:z.2f} for the best of them, "
            f"{self._rival}"
        )
        if finding.failed_test in (PEEKS, FITTING) or self.bootstrap.bars < MIN_BARS:
            return f"{figures}."
        chance = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
        # A bound that rounds to zero would hide which side of zero it is on.
        low = f"{test.low:+.2f}" if abs(test.low) > 0.005 else f"{test.low:+.1g}"
        figures += (
            f" (difference {own - best:+z.2f}, {1 - 2 * LEVEL:.0%} interval {low} to "
            f"{test.high:+z.2f}; corrected {chance})."
        )
        if finding.audited_sharpe is not None:
            return (
                f"{figures} In that test its Sharpe ratio is {finding.audited_sharpe:z.2f}, which "
                "the interval allows for."
            )
        if test.passed:
            return (
                f"{figures} {lead.describe_source(self.results[name], self.results[self._rival])}"
            )
        return figures

    def _twin(self, result: Backtest) -> str | None:
        """The baseline that a record copies, whatever its size."""
        for name in self.baselines:
            if _alike(result.excess_returns, self.results[name].excess_returns):
                return name
        return None

    def _notes(self, name: str, twin: str | None) -> list[str]:
        result = self.results[name]
        notes = list(result.notes)
        targets = result.targets.unique()
        if len(targets) == 1:
            notes.append(f"It took one action throughout (target {targets[0]:g}).")
        if twin and np.allclose(result.equity, self.results[twin].equity):
            notes.append(f"It equals {twin}.")
        elif twin:
            notes.append(f"It copies {twin}, apart from its size.")
        if self.earlier_candidates:
            others = (
                "1 other candidate"
                if self.earlier_candidates == 1
                else f"{self.earlier_candidates:,} other candidates"
            )
            notes.append(f"The correction counts {others} tried in this folder.")
        if self.bootstrap.interval(name)[0] > TOO_GOOD:
            notes.append("It looks too good to be true: look for a leak in its data or its code.")
        return notes

    def _deflated(self, result: Backtest) -> float:
        per_year = result.metrics["bars_per_year"]
        bars = self.bootstrap.bars
        # A few similar trials understate what luck can do, so chance alone sets the least variance.
        variance = max(float(np.var(self.trial_sharpes)) / per_year, 1 / bars)
        threshold = statistics.luck_threshold(self.trials, variance)
        sharpe = result.metrics["sharpe"] / per_year**0.5
        skew, kurtosis = statistics.shape(result.excess_returns)
        return statistics.deflated_sharpe(sharpe, bars, skew, kurtosis, threshold)


def _what_could_show(detectable_lead: float | None) -> str:
    if detectable_lead is None:
        return f"No lead can be shown in under {MIN_BARS} bars."
    return (
        f"The smallest lead that this record could have shown {POWER:.0%} of the time is about "
        f"{detectable_lead:.2f} in Sharpe ratio, for an edge unrelated to the baselines."
    )


def _alike(first: Floats, second: Floats) -> bool:
    sizes = np.linalg.norm(first), np.linalg.norm(second)
    return bool(max(sizes) < 1e-12 or first @ second > 0.999 * sizes[0] * sizes[1] > 0)
