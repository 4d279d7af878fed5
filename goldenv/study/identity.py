"""Identifying a run by everything that its results depend on."""

import contextlib
import functools
import hashlib
import inspect
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from goldenv.arrays import Floats
from goldenv.engine.custom_reward import Transition
from goldenv.features.selection import feature_matrix
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.study.plan import Plan
from goldenv.user_code import memory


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
    whole = market.whole
    parts: list[object] = [len(whole) - len(market), whole.times]
    for name, column in whole.joined.items():
        parts += [name, column.to_numpy()]
    return digest(parts)


def training_digest(
    market: Market, settings: Settings, plan: Plan, version: str, plain: object
) -> str:
    """The identity of a study's training. `plain` describes its settings as JSON values.

    Users' code counts by what it computes, so a change in anything that it calls shows too.
    """
    parts: list[Any] = [version, data_digest(market), plain, vars(plan)]
    schedules = [s for s in plan.hyperparameters.values() if _is_schedule(s)]
    parts += [[float(schedule(left / 20)) for left in range(21)] for schedule in schedules]
    if any(feature.source is not None for feature in settings.features):
        parts.append(feature_matrix(market.whole, settings.features))
    if callable(settings.reward):
        with memory.stand_in(settings.reward) as copy:
            probed = _probe(copy, settings.cash)
        with memory.borrowed(settings.reward):  # as it was before any run changed it
            return digest([*parts, settings.reward, probed])
    return digest(parts)


def task_code(training_id: str, tuned: Mapping[str, float]) -> str:
    """The end of the name under which a finished task is kept."""
    return digest([training_id, tuned])[:8]


def _probe(reward: Any, cash: float) -> Floats:
    """A reward's values on steps of every size, so that its rare branches show too."""
    generator = np.random.default_rng(0)
    values = np.full(2000, np.nan)
    for index in range(len(values)):
        volatility = 10 ** generator.uniform(-4, -1)
        equity = cash * generator.lognormal()
        position = float(generator.integers(-4, 5) / 2)
        move = float(generator.normal(0, volatility))
        step = Transition(
            log_return=position * move,
            equity=equity * np.exp(position * move),
            previous_equity=equity,
            position=position,
            market_return=move,
            volatility=volatility,
        )
        with contextlib.suppress(Exception), np.errstate(all="ignore"):  # training will say where
            values[index] = reward(step)
    return values


def _is_schedule(value: Any) -> bool:
    """stable-baselines3 takes a function of the share of training that is left."""
    return (
        callable(value)
        and not isinstance(value, type)
        and bool(inspect.signature(value).parameters)
    )


def _code(thing: Any) -> Any:
    """What stands for a class, a function or another object."""
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if not (inspect.isclass(thing) or inspect.isroutine(thing)):
        return [_code(type(thing)), vars(thing) if hasattr(thing, "__dict__") else repr(thing)]
    captured = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    if inspect.isfunction(thing):
        captured += [thing.__globals__.get(name) for name in thing.__code__.co_names]
    numbers = [value for value in captured if isinstance(value, int | float | str)]
    try:
        return [inspect.getsource(thing), numbers]
    except (OSError, TypeError):
        return [thing.__qualname__, numbers]
