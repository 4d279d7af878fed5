"""An agent's file: safetensors arrays with a JSON header. Loading one runs no code from it."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor

from goldenv import __version__
from goldenv.agents import migration
from goldenv.agents.belief import Belief
from goldenv.agents.networks import Blueprint
from goldenv.agents.recipes import RECIPES
from goldenv.agents.snapshot import Member, Snapshot, Training
from goldenv.arrays import Array
from goldenv.errors import AgentError, GoldenvError
from goldenv.files import write_atomically
from goldenv.learners.edge import Edge
from goldenv.settings import Settings

FORMAT = 2
_CLASSES: dict[str, type] = {
    "FlattenExtractor": FlattenExtractor,
    **{name: getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__},
    **{
        (policy := recipe.algorithm.policy_aliases[recipe.policy]).__name__: policy
        for recipe in RECIPES.values()
    },
}
"""The only classes that a file can name. The caller must supply any other."""


def write(agent: Snapshot, path: str | os.PathLike[str]) -> None:
    arrays = {f"reference/{name}": array for name, array in agent.reference.items()}
    for index, member in enumerate(agent.members):
        arrays |= {f"{index}/{name}": array for name, array in member.weights.items()}
    belief = None
    if agent.belief is not None:
        parts = vars(agent.belief) | vars(agent.belief.edge)
        arrays |= {f"belief/{name}": v for name, v in parts.items() if isinstance(v, np.ndarray)}
        belief = {name: value for name, value in parts.items() if isinstance(value, int | float)}
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    header = {
        "format": FORMAT,
        "goldenv": __version__,
        "algo": agent.algo,
        "belief": belief,
        "settings": agent.settings.to_plain(),
        "observation_names": agent.observation_names,
        "training": asdict(agent.training),
        "policy": {"class": agent.blueprint.policy_class, "arguments": agent.blueprint.arguments},
        "members": [{k: v for k, v in vars(m).items() if k != "weights"} for m in agent.members],
    }
    text = json.dumps(header, default=_plain)
    metadata = {"goldenv": text, "sha256": _checksum(text, arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def read(path: str | os.PathLike[str], custom: Mapping[str, Any]) -> Snapshot:
    """Read an agent. `custom` gives the user's own features and network classes, by name."""
    if not Path(path).is_file():
        raise AgentError(f"there is no agent file at {path}")
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata, names = file.metadata(), file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        header = json.loads(metadata["goldenv"])
        if header["format"] > FORMAT:
            raise AgentError(
                f"{path} has format {header['format']}, from a newer goldenv: upgrade to read it"
            )
        if metadata["sha256"] != _checksum(metadata["goldenv"], arrays):
            raise AgentError(f"{path} is damaged: its checksum does not match")
        if header["format"] == 1:
            migration.from_format_1(header, arrays)
        return _agent(header, arrays, _Supplied(path, custom))
    except GoldenvError:
        raise
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise AgentError(f"{path} is damaged, or is not a goldenv agent ({error!s:.80})") from None


class _Supplied(dict[str, Any]):
    def __init__(self, path: object, custom: Mapping[str, Any]) -> None:
        super().__init__(custom)
        self._path = path

    def __missing__(self, name: str) -> Any:
        raise AgentError(
            f"{self._path} needs your own {name!r}, since code is never stored: "
            f"pass custom={{{name!r}: ...}} (--custom FILE.py:{name})"
        )


def _agent(header: dict[str, Any], arrays: dict[str, Array], custom: _Supplied) -> Snapshot:
    def group(prefix: object) -> dict[str, Array]:
        start = f"{prefix}/"
        return {key.removeprefix(start): arrays[key] for key in arrays if key.startswith(start)}

    def resolve(entry: dict[str, Any]) -> Any:
        if "builtin_class" in entry:
            return _CLASSES[entry["builtin_class"]]
        return custom[entry["custom_class"]] if "custom_class" in entry else entry

    policy = json.loads(json.dumps(header["policy"]), object_hook=resolve)
    members = enumerate(header["members"])
    agent = Snapshot(
        algo=header["algo"],
        settings=Settings.from_plain(header["settings"], custom),
        observation_names=tuple(header["observation_names"]),
        blueprint=Blueprint(policy["class"], policy["arguments"]),
        members=tuple(Member(weights=group(index), **member) for index, member in members),
        training=_training(header["training"]),
        belief=header["belief"] and _belief(header["belief"] | group("belief")),
        reference=group("reference"),
    )
    agent.networks()  # so that weights that do not fit fail here
    return agent


def _training(plain: dict[str, Any]) -> Training:
    times = ("first", "validation", "last", "history_start")
    parsed = {name: pd.Timestamp(plain[name]) for name in times}
    return Training(**plain | parsed | {"bar_size": pd.Timedelta(plain["bar_size"])})


def _belief(parts: dict[str, Any]) -> Belief:
    edge = Edge(**{field.name: parts.pop(field.name) for field in fields(Edge)})
    return Belief(edge=edge, **parts)


def _plain(value: object) -> object:
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, type):
        raise AgentError(
            f"policy_kwargs can be saved only as numbers, text and classes, not {value!r:.60}"
        )
    return {
        "builtin_class" if _CLASSES.get(value.__name__) is value else "custom_class": value.__name__
    }


def _checksum(header: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(arrays):
        digest.update(
            f"{name}{arrays[name].shape}{arrays[name].dtype}".encode() + arrays[name].tobytes()
        )
    return digest.hexdigest()
