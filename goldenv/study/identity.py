"""Identifying bars, candidates and fits by everything that their results depend on."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np

from goldenv import __version__
from goldenv.backtesting.policy import Policy
from goldenv.backtesting.result import Backtest
from goldenv.features.selection import feature_matrix
from goldenv.learners.learner import Learner
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.user_code.describing import description_of

COMPARED_DECISIONS = 250


def digest(parts: Iterable[object]) -> str:
    """A hash of arrays and JSON values."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(part.tobytes())
        else:
            total.update(json.dumps(part, sort_keys=True).encode())
    return total.hexdigest()


def data_digest(market: Market) -> str:
    """Identifies a market: its bars, their history and the related series."""
    whole = market.whole
    parts: list[object] = [len(whole) - len(market), whole.times]
    for name, column in whole.joined.items():
        parts += [name, column.to_numpy()]
    return digest(parts)


def learner_id(learner: Learner) -> str:
    """Identifies a learner, whatever its name and whichever bars it is given."""
    return digest([description_of(learner.ingredients()), settings_id(learner.settings)])


def policy_id(policy: Policy, result: Backtest) -> str:
    """Identifies a ready-made policy. Its first decisions show what its code does not."""
    decisions = result.targets.to_numpy()[:COMPARED_DECISIONS]
    return digest([description_of(policy.ingredients()), settings_id(result.settings), decisions])


def fit_id(learner: str, settings: Settings, past: Market) -> str:
    """Identifies the fits of the learner with this id on these bars, apart from their seeds."""
    parts: list[object] = [__version__, learner, data_digest(past)]
    if any(feature.source is not None for feature in settings.features):
        # A feature may read a file of the user's, so it counts by what it computes too.
        parts.append(feature_matrix(past.whole, settings.features))
    return digest(parts)


def settings_id(settings: Settings) -> str:
    """Identifies settings, with the code of their reward and features."""
    code = [settings.reward, *(feature.source for feature in settings.features)]
    return digest([settings.to_plain(), description_of(code)])
