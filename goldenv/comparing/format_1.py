"""How format 1 identified a run, so that a folder from then is recognised. It must not change."""

import contextlib
import functools
import hashlib
import inspect
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from goldenv.arrays import Floats
from goldenv.engine.custom_reward import Transition
from goldenv.features.selection import feature_matrix
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.study.identity import data_digest
from goldenv.study.plan import Plan
from goldenv.user_code import memory

_VERSION = "0.1.0"
_LATER_FEATURES = (
    "channels",
    "regime",
    "risk",
    "bar_shape",
    "bar_trends",
    "dates",
    "related_trends",
)
_LATER_SETTINGS = (
    "volatility_model",
    "flatten",
    "fold_length",
    "policy",
    "callbacks",
    "tensorboard",
)


def training_id(market: Market, settings: Settings, plan: Plan) -> str:
    """The id that format 1 gave the same call, under the defaults of its time."""
    features = tuple(feature for feature in settings.features if feature.key not in _LATER_FEATURES)
    settings = replace(settings, features=features)
    parts: list[Any] = [_VERSION, data_digest(market)]
    for group in (settings.to_plain(), vars(plan)):
        parts.append({name: value for name, value in group.items() if name not in _LATER_SETTINGS})
    schedules = [s for s in plan.hyperparameters.values() if _is_schedule(s)]
    parts += [[float(schedule(left / 20)) for left in range(21)] for schedule in schedules]
    if any(feature.source is not None for feature in settings.features):
        parts.append(feature_matrix(market.whole, settings.features))
    if callable(settings.reward):
        with memory.stand_in(settings.reward) as copy:
            probed = _probe(copy, settings.cash)
        with memory.borrowed(settings.reward):  # as it was before any run changed it
            return _digest([*parts, settings.reward, probed])
    return _digest(parts)


def task_code(training: str) -> str:
    """The end of the name of an agent that was not tuned."""
    return _digest([training, {}])[:8]


def _digest(parts: Iterable[Any]) -> str:
    """A hash of arrays, plain values and code."""
    total = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        total.update(
            part.tobytes() if is_array else json.dumps(part, default=_code, sort_keys=True).encode()
        )
    return total.hexdigest()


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
