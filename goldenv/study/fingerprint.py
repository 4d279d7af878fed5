"""Identifying a run by everything that its results depend on."""

import hashlib
import inspect
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from goldenv import __version__
from goldenv.market.market import Market
from goldenv.study.plan import Plan
from goldenv.trading.features import feature_table
from goldenv.trading.settings import Settings
from goldenv.trading.vector import GoldTradingVectorEnv


def digest(parts: Iterable[Any]) -> str:
    """A hash of arrays, plain values and code."""
    total = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        total.update(
            part.tobytes() if is_array else json.dumps(part, default=_code, sort_keys=True).encode()
        )
    return total.hexdigest()


def data_digest(market: Market) -> str:
    frames = (market.history, market.related)
    columns = (
        part for frame in frames for name in frame for part in (name, frame[name].to_numpy())
    )
    return digest([market.start, market.times, *columns])


def training_digest(market: Market, settings: Settings, plan: Plan) -> str:
    """Users' code counts by what it computes, so a change in anything that it calls shows too."""
    parts: list[Any] = [__version__, data_digest(market), settings.to_plain(), vars(plan)]
    schedules = [s for s in plan.hyperparameters.values() if _is_schedule(s)]
    parts += [[float(schedule(left / 20)) for left in range(21)] for schedule in schedules]
    if any(feature.source is not None for feature in settings.features):
        parts.append(feature_table(market, settings.features))
    if callable(settings.reward):
        envs = GoldTradingVectorEnv(256, market, min(4, len(market) - 1), **vars(settings))
        envs.reset(seed=0)
        envs.action_space.seed(0)
        parts += [settings.reward, *(envs.step(envs.action_space.sample())[1] for _ in range(20))]
    return digest(parts)


def _is_schedule(value: Any) -> bool:
    """stable-baselines3 takes a function of the share of training that is left."""
    return (
        callable(value)
        and not isinstance(value, type)
        and bool(inspect.signature(value).parameters)
    )


def _code(thing: Any) -> Any:
    """What stands for a class, a function or another object."""
    if not (inspect.isclass(thing) or inspect.isroutine(thing)):
        return [_code(type(thing)), vars(thing) if hasattr(thing, "__dict__") else repr(thing)]
    captured = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    numbers = [value for value in captured if isinstance(value, int | float | str)]
    try:
        return [inspect.getsource(thing), numbers]
    except (OSError, TypeError):
        return [thing.__qualname__, numbers]
