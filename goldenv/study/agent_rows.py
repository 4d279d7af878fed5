"""An algorithm's row in a study, and what lies behind it."""

import numpy as np
import pandas as pd

from goldenv.agents import Agent
from goldenv.backtesting.result import Backtest
from goldenv.features.indicators import DATE_CYCLES
from goldenv.features.selection import feature_matrix
from goldenv.study.findings import AgentRecord
from goldenv.study.statistics import seed_summary
from goldenv.study.walk_forward import Fits

SAMPLED_BARS = 500
NOTICEABLE = 0.075
"""A target that moves by less than this counts as the same decision."""
LEADING_INPUTS = 4
RESPONSE_BINS = 24
FEWEST_IN_A_BIN = 10


def agent_record(fits: Fits[Agent], result: Backtest, seeds: dict[int, float]) -> AgentRecord:
    """What lies behind `result`, the record of these agents' ensemble."""
    curves = [
        {"fold": fold, "seed": member.seed} | point
        for fold, agent in enumerate(fits.combined, 1)
        for member in agent.members
        for point in member.curve
    ]
    reliance = _reliance(fits, result)
    leading = reliance[reliance > 0].index[:LEADING_INPUTS]
    return AgentRecord(
        seeds=seeds,
        **seed_summary(list(seeds.values())),
        findings=[agent.finding for agent in fits.combined],
        dials=[agent.belief.dial if agent.belief else None for agent in fits.combined],
        curves=pd.DataFrame(curves),
        reliance=reliance,
        responses=_responses(result, list(leading)),
        tuned=fits.tuned,
    )


def describe_findings(fits: Fits[Agent]) -> list[str]:
    """What the agents found, as notes for the verdict."""
    agents = [agent for agent in fits.combined if agent.belief is not None]
    if not agents:
        return []
    folds = len(fits.combined)
    found = [agent.relied_on for agent in agents if agent.relied_on]
    if found:
        inputs = ", ".join(dict.fromkeys(names[0] for names in found))
        notes = [f"Before {len(found)} of {folds} folds it found an edge, chiefly in {inputs}."]
    else:
        notes = ["It found no edge worth trading, so it mostly sized a holding of gold."]
    if len(agents) < folds:
        notes.append(f"{folds - len(agents)} of its folds were trained by an earlier release.")
    return notes


def _reliance(fits: Fits[Agent], result: Backtest) -> pd.Series:
    """For each feature, the share of decisions that change when it is shuffled in time."""
    generator = np.random.default_rng(0)
    shares = []
    starts = [0, *fits.fold_ends[:-1]]
    for agent, start, end in zip(fits.combined, starts, fits.fold_ends, strict=True):
        observer = agent.observer(result.market)
        rows = generator.integers(start, end, SAMPLED_BARS)
        features = observer.sight.features[rows]
        accounts = np.zeros((len(rows), 1 + len(observer.sight.states)))
        accounts[:, 0] = result.positions.to_numpy()[rows]
        usual = agent.targets(features, accounts)
        changed = {}
        for column, name in enumerate(observer.feature_names):
            at_every_lag = slice(column, None, len(observer.feature_names))
            shuffled = features.copy()
            shuffled[:, at_every_lag] = generator.permutation(features[:, at_every_lag])
            changed[name] = np.mean(abs(agent.targets(shuffled, accounts) - usual) > NOTICEABLE)
        shares.append(changed)
    return pd.DataFrame(shares).fillna(0).mean().sort_values(ascending=False, kind="stable")


def _responses(result: Backtest, leading: list[str]) -> pd.DataFrame:
    """The mean target along each leading input, while the chief other one is low and high.

    An effect that turns round with another input would otherwise average to nothing.
    """
    matrix = feature_matrix(result.market, result.settings.features)
    rows = []
    for name in leading:
        frame = pd.DataFrame({"value": matrix[name], "target": result.targets.to_numpy()})
        if cycle := DATE_CYCLES.get(name):  # as a calendar counts them
            frame["value"] = (cycle.first + cycle.length * frame["value"]).round()
        frame["when"] = "all bars"
        if other := next((other for other in leading if other != name), None):
            is_high = matrix[other] > np.median(matrix[other])
            frame["when"] = np.where(is_high, f"{other} high", f"{other} low")
        bins = frame["value"]
        if bins.nunique() > 2 * RESPONSE_BINS:
            bins = pd.qcut(bins, RESPONSE_BINS, labels=False, duplicates="drop")
        groups = frame.groupby(["when", bins.rename("bin")])
        means = groups.mean()[groups.size() >= FEWEST_IN_A_BIN].reset_index()
        rows += means.assign(input=name).to_dict("records")
    return pd.DataFrame(rows, columns=["input", "when", "value", "target"])
