"""Showing a stable-baselines3 model its observations as its training wrappers did."""

from collections.abc import Callable
from typing import Any

import numpy as np

from goldenv.arrays import Array
from goldenv.errors import PolicyError
from goldenv.user_code.blame import name_of

Change = Callable[[Array], Array]
Shape = tuple[int, ...]


def preparation(model: Any, shape: Shape) -> tuple[Change, Shape]:
    """What `VecNormalize` and `VecFrameStack` do to one run's observations, and their new shape.

    They are known by their attributes, so that other policies need not wait for torch to import.
    """
    changes: list[Change] = []
    sizes = list(shape)
    is_normalised = False
    wrapper = model.get_env() if hasattr(model, "get_env") else None
    while wrapper is not None:
        own = vars(wrapper)  # a wrapper answers for the attributes of those inside it too
        if "norm_obs" in own:
            changes.insert(0, wrapper.normalize_obs)
            is_normalised = True
        elif "stacked_obs" in own:
            stack = wrapper.stacked_obs
            changes.insert(0, _stacker(stack.n_stack, stack.repeat_axis))
            sizes[stack.repeat_axis] *= stack.n_stack
        wrapper = own.get("venv")
    _check_nothing_is_lost(model, tuple(sizes), is_normalised)

    def prepare(observation: Array) -> Array:
        for change in changes:
            observation = change(observation)
        return observation

    return prepare, tuple(sizes)


def _check_nothing_is_lost(model: Any, given: Shape, is_normalised: bool) -> None:
    """A saved model loses its wrappers."""
    # An on-policy model keeps this observation only under VecNormalize; others always keep it.
    kept_original = getattr(model, "_last_original_obs", None) is not None
    if kept_original and hasattr(model, "gae_lambda") and not is_normalised:
        raise PolicyError(
            f"{name_of(model)} was trained under VecNormalize, whose statistics it does not hold: "
            "load it with env=VecNormalize.load(path, envs)"
        )
    shape = getattr(getattr(model, "observation_space", None), "shape", None)
    if shape and len(shape) == len(given) and shape[-1] > given[-1] and shape[-1] % given[-1] == 0:
        raise PolicyError(
            f"{name_of(model)} expects observations of shape {shape}, not {given}: pass the "
            "features and window that it was trained with or, if it was trained under "
            "VecFrameStack, load it with that env"
        )


def _stacker(count: int, axis: int) -> Change:
    """The last `count` observations, oldest first, with zeros before the first."""
    frames: list[Array] = []

    def stack(observation: Array) -> Array:
        earlier = frames or [np.zeros_like(observation)] * count
        frames[:] = [*earlier[1:], observation]
        return np.concatenate(frames, axis)

    return stack
