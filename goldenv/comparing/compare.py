"""`compare`: walk agents, baselines and the user's policies through the same unseen bars."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias, Unpack

from goldenv.backtesting.policies import PolicyLike
from goldenv.comparing.experiment import Experiment
from goldenv.comparing.study import Study
from goldenv.learners.learner import Learner
from goldenv.market.loading import MarketLike, as_market
from goldenv.study.plan import StudyOptions

Candidate: TypeAlias = PolicyLike | Learner


def compare(
    market: MarketLike | None = None,
    policies: Mapping[str, Candidate] | Sequence[Candidate] | Candidate | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    allow_jumps: bool = False,
    **options: Unpack[StudyOptions],
) -> Study:
    """Judge agents, learners and policies against the baselines, out of sample and after costs.

    Args:
        market: A market, or anything that `load_market` reads. The default is London gold.
        policies: Your own candidates, in a list or by name: anything that `backtest` takes, and
            learners from `learner`, `supervised` and `sweep`.
        out: A folder for the report and the results. It keeps every fit and counts every trial,
            so a later call into it fits only what is new, and is corrected for this one.
        jobs: The cores to train on. The default is all.
        cluster: The address of a Dask scheduler to train on instead.
        allow_jumps: Accept a lasting jump in the prices that looks like a split.
        **options: The algorithms, seeds, folds, costs and other `StudyOptions`.

    Returns:
        The ranking, a verdict for each candidate, and every policy's record.

    Example:
        >>> market = goldenv.simulate.random_walk(1000)
        >>> study = goldenv.compare(market, {"long": lambda view: 1}, algos=[])
        >>> study.verdicts["long"].beats_baselines
        False
    """
    experiment = Experiment(as_market(market), policies, allow_jumps=allow_jumps, **options)
    study = experiment.run(out, jobs, cluster)
    if out is not None:
        study.save()
    return study
