"""A short recipe for each algorithm, tuned for trading.

Every recipe uses large batches, a short horizon, a small network and weight decay.
benchmarks/learning.py scores them.
"""

import inspect
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from goldenv.errors import SettingError, check_choice

Algo = str | type[BaseAlgorithm]


@dataclass(frozen=True)
class Recipe:
    algorithm: type[BaseAlgorithm]
    steps: int
    envs: int
    arguments: dict[str, Any] = field(default_factory=dict)
    """For the algorithm's constructor."""
    network: dict[str, Any] = field(default_factory=dict)
    """For its policy's constructor: `policy_kwargs`."""
    weight_decay: float = 0.0
    policy: Any = "MlpPolicy"
    continuous: bool | None = None
    """Whether actions must be continuous, or must be discrete; None if either will do."""
    positions: tuple[float, ...] | str = (-1, 0, 1)
    """The default."""
    exploration: float = 0.0
    """The size of the noise added to the actions of a deterministic policy."""


def _fading(rate: float) -> LinearSchedule:
    return LinearSchedule(rate, rate / 20, 1.0)


_SMALL = {"net_arch": [32], "activation_fn": torch.nn.ReLU}
_LINEAR_ACTOR = _SMALL | {"net_arch": {"pi": [], "vf": [32]}}
_SMALL_ACTOR = {"net_arch": {"pi": [16], "vf": [32]}, "activation_fn": torch.nn.Tanh}
_LSTM = {"lstm_hidden_size": 16, "enable_critic_lstm": False}
_ON_POLICY = {"gamma": 0.9, "gae_lambda": 0.7}
_PPO = _ON_POLICY | {"n_steps": 32, "batch_size": 2048, "n_epochs": 2}
_A2C = _ON_POLICY | {"n_steps": 16, "use_rms_prop": False, "normalize_advantage": True}
_OFF_POLICY = {
    "gamma": 0.9,
    "batch_size": 1024,
    "buffer_size": 500_000,
    "learning_starts": 10_000,
    "train_freq": 1,
    "learning_rate": _fading(3e-3),
}
_DQN = _OFF_POLICY | {"target_update_interval": 5_000, "exploration_final_eps": 0.3}

UNRESTRAINED = {
    "ppo": Recipe(
        PPO,
        steps=400_000,
        envs=1024,
        arguments=_PPO | {"n_steps": 16, "n_epochs": 1, "learning_rate": _fading(2e-2)},
        network=_LINEAR_ACTOR,
        weight_decay=0.02,
    ),
    "a2c": Recipe(
        A2C,
        steps=1_000_000,
        envs=256,
        arguments=_A2C | {"learning_rate": _fading(2e-2)},
        network=_LINEAR_ACTOR,
        weight_decay=0.02,
    ),
    "dqn": Recipe(
        DQN,
        steps=400_000,
        envs=64,
        arguments=_DQN,
        network=_SMALL,
        weight_decay=0.01,
        continuous=False,
    ),
    "sac": Recipe(
        SAC,
        steps=250_000,
        envs=64,
        arguments=_OFF_POLICY | {"ent_coef": 0.02, "tau": 0.02},
        network=_SMALL,
        weight_decay=1e-3,
        continuous=True,
        positions="continuous",
    ),
    "td3": Recipe(
        TD3,
        steps=300_000,
        envs=64,
        arguments=_OFF_POLICY | {"tau": 0.02},
        network=_SMALL,
        weight_decay=1e-3,
        continuous=True,
        positions="continuous",
        exploration=0.5,
    ),
    "recurrent_ppo": Recipe(
        RecurrentPPO,
        steps=400_000,
        envs=256,
        arguments=_PPO | {"learning_rate": _fading(1e-2)},
        network=_LINEAR_ACTOR | _LSTM,
        weight_decay=1e-3,
        policy="MlpLstmPolicy",
    ),
}
"""For `fallback=False`. Raw rewards are nearly all noise, so these regularise hard."""
UNRESTRAINED["maskable_ppo"] = replace(UNRESTRAINED["ppo"], algorithm=MaskablePPO, continuous=False)


def _quicker(name: str, steps: int, arguments: dict[str, Any], **changes: Any) -> Recipe:
    recipe = UNRESTRAINED[name]
    usual: dict[str, Any] = {"positions": "continuous", "weight_decay": 1e-3}
    return replace(recipe, steps=steps, arguments=recipe.arguments | arguments, **usual | changes)


_HALVES = (-1, -0.5, 0, 0.5, 1)
_SHORT_RECURRENT = {"n_steps": 16, "learning_rate": _fading(2e-2)}
_SHORT_OFF_POLICY = {"batch_size": 512, "learning_starts": 5_000, "learning_rate": _fading(5e-3)}
RECIPES = {
    "ppo": _quicker(
        "ppo", 200_000, {"n_steps": 8, "batch_size": 1024}, envs=512, network=_SMALL_ACTOR
    ),
    "a2c": _quicker(
        "a2c", 500_000, {"n_steps": 8, "learning_rate": _fading(7e-3)}, network=_SMALL_ACTOR
    ),
    "dqn": _quicker("dqn", 150_000, _SHORT_OFF_POLICY, positions=_HALVES),
    "sac": _quicker("sac", 100_000, _SHORT_OFF_POLICY),
    "td3": _quicker("td3", 100_000, _SHORT_OFF_POLICY),
    "recurrent_ppo": _quicker("recurrent_ppo", 200_000, _SHORT_RECURRENT),
}
"""The defaults. Rewards without luck teach in fewer steps, and can afford a hidden layer."""
RECIPES["maskable_ppo"] = replace(
    RECIPES["ppo"], algorithm=MaskablePPO, continuous=False, positions=_HALVES
)


def recipe_for(algo: Algo, fallback: bool) -> tuple[str, Recipe]:
    """The name and recipe for an algorithm. A subclass takes its parent's recipe."""
    recipes = RECIPES if fallback else UNRESTRAINED
    if isinstance(algo, str):
        name = algo.lower().replace("-", "_")
        name = {"recurrentppo": "recurrent_ppo", "maskableppo": "maskable_ppo"}.get(name, name)
        check_choice("algo", name, recipes)
        return name, recipes[name]
    if not (isinstance(algo, type) and issubclass(algo, BaseAlgorithm)):
        raise SettingError(
            f"algo must be a name or a stable-baselines3 algorithm class, not {algo!r}"
        )
    for name, recipe in recipes.items():
        if issubclass(algo, recipe.algorithm):
            own = name if algo is recipe.algorithm else algo.__name__.lower()
            return own, replace(recipe, algorithm=algo)
    return algo.__name__.lower(), Recipe(algo, steps=100_000, envs=8)


def checked_hyperparameters(recipe: Recipe, hyperparameters: Any) -> dict[str, Any]:
    """Refuse the kinds of value that stable-baselines3 would trip over only in mid-training."""
    given = {} if hyperparameters is None else hyperparameters
    if not (isinstance(given, dict) and isinstance(given.get("policy_kwargs", {}), dict)):
        raise SettingError(f"hyperparameters and policy_kwargs must be dicts, not {given!r:.60}")
    parameters = inspect.signature(recipe.algorithm).parameters
    for name, value in given.items():
        usual = parameters[name].default if name in parameters else None
        if isinstance(value, str) and isinstance(usual, int | float):
            raise SettingError(f"hyperparameter {name} must be a number, not {value!r}")
    return given
