"""`train`: from a market to an agent."""

import contextlib
import copy
import functools
import os
import random
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Unpack

import numpy as np
import torch
from pydantic import Field
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from goldenv.agents.agent import Agent
from goldenv.agents.networks import Blueprint
from goldenv.agents.recipes import Algo, Recipe, checked_hyperparameters, recipe_for
from goldenv.agents.snapshot import Training, reference_of
from goldenv.agents.validation import MOST_BARS, Checkpoints, choose
from goldenv.agents.vec_env import GoldVecEnv
from goldenv.errors import SettingError, import_extra
from goldenv.market import quality
from goldenv.market.loading import MarketLike, as_market
from goldenv.options import TradingOptions
from goldenv.progress import progress as progress_bar
from goldenv.settings import Settings
from goldenv.user_code import memory
from goldenv.validation import Count, Flag, Number, Whole, checked

MIN_BARS = 100
EPISODE_LENGTH = 256
_ONE_AT_A_TIME = threading.RLock()


@checked
def train(
    market: MarketLike | None = None,
    algo: Algo = "ppo",
    seed: Whole = 0,
    *,
    steps: Count | None = None,
    validation: Annotated[Number, Field(ge=0.05, le=0.5)] = 0.2,
    fallback: Flag = True,
    episode_length: int | None = None,
    hyperparameters: dict[str, Any] | None = None,
    policy: Any = None,
    callbacks: BaseCallback | Sequence[BaseCallback] = (),
    device: str = "cpu",
    tensorboard: str | os.PathLike[str] | None = None,
    progress: bool = True,
    allow_jumps: Flag = False,
    **options: Unpack[TradingOptions],
) -> Agent:
    """Train on time-ordered episodes, and pick a checkpoint on the last `validation` of the bars.

    `algo` is a name or a stable-baselines3 class, and `policy` a policy class. `hyperparameters`
    replace the recipe's: any argument of the algorithm, `envs` or `weight_decay`. With `fallback`,
    the agent holds gold unless validation shows that the network has timing skill. Other options
    are the environment's.
    """
    market, (name, recipe) = as_market(market), recipe_for(algo)
    settings = settings_for(algo, options)
    steps = recipe.steps if steps is None else steps
    market.require(MIN_BARS, "training")
    if not allow_jumps:
        quality.refuse_jumps(market)
    names = settings.observer(market).names  # computed here, so that both spans inherit them
    cut = len(market) - min(round(validation * len(market)), MOST_BARS)
    spans = market.span(0, cut), market.span(cut - 1, len(market))
    arguments: dict[str, Any] = {"device": device, "seed": seed} | checked_hyperparameters(
        recipe, hyperparameters
    )
    if tensorboard is not None:
        import_extra("tensorboard", "tensorboard")
        arguments["tensorboard_log"] = str(tensorboard)
    with _isolated(), memory.afresh(settings.reward):
        length = episode_length or min(EPISODE_LENGTH, cut // 2)
        count = arguments.pop("envs", recipe.envs)
        make_envs = functools.partial(
            GoldVecEnv, spans[0], count, episode_length=length, **vars(settings)
        )
        with memory.stand_in(settings.reward) as reward:
            size = _reward_size(make_envs(reward=reward))
        model = _model(recipe, _UnitRewards(make_envs(), size), policy, arguments)
        with progress_bar(f"Training {name}, seed {seed}", steps, progress) as advance:
            checkpoints = Checkpoints(steps, advance)
            own = [callbacks] if isinstance(callbacks, BaseCallback) else callbacks
            model.learn(steps, [checkpoints, *own], tb_log_name=f"{name}_seed_{seed}")
        model.logger.close()
        checkpoints.locals.clear()  # a cycle that would keep every job's copy of the market alive
        times = market.index[0], market.index[cut], market.index[-1]
        training = Training(
            market.name, *times, market.bar_size, market.history.index[0], market.related_lag
        )
        agent = Agent(
            name, settings, names, _blueprint(model), (), training, fallback, reference_of(market)
        )
        return replace(agent, members=(choose(agent, seed, checkpoints, spans),))


def settings_for(algo: Algo, options: Mapping[str, Any]) -> Settings:
    """The environment's settings, with the kind of action that the algorithm needs."""
    name, recipe = recipe_for(algo)
    settings = Settings.of(
        ({"positions": "continuous"} if recipe.continuous else {}) | dict(options)
    )
    if recipe.continuous not in (None, settings.actions.continuous):
        needed = '"continuous"' if recipe.continuous else "a list of numbers"
        raise SettingError(f"{name} needs positions to be {needed}")
    return settings


def _model(recipe: Recipe, envs: VecEnv, policy: Any, overrides: dict[str, Any]) -> BaseAlgorithm:
    arguments = copy.deepcopy(recipe.arguments) | overrides
    decay = {
        "optimizer_kwargs": {"weight_decay": arguments.pop("weight_decay", recipe.weight_decay)}
    }
    network = decay if policy else copy.deepcopy(recipe.network) | decay
    arguments["policy_kwargs"] = network | arguments.get("policy_kwargs", {})
    if recipe.exploration:
        arguments.setdefault(
            "action_noise", NormalActionNoise(np.zeros(1), np.full(1, recipe.exploration))
        )
    try:
        model = recipe.algorithm(policy or recipe.policy, envs, **arguments)
    except (TypeError, AssertionError, RuntimeError) as error:
        raise SettingError(f"{recipe.algorithm.__name__} refused its settings: {error}") from error
    if "tensorboard_log" not in arguments and not arguments.get("verbose"):
        model.set_logger(Logger(None, []))  # the default one leaves a folder behind
    return model


def _blueprint(model: BaseAlgorithm) -> Blueprint:
    arguments = {k: v for k, v in model.policy_kwargs.items() if not k.startswith("optimizer")}
    return Blueprint(type(model.policy), arguments | ({"use_sde": True} if model.use_sde else {}))


def _reward_size(envs: GoldVecEnv) -> float:
    """The standard deviation of rewards under random actions."""
    envs.seed(0)
    envs.reset()
    actions = envs.envs.action_space
    actions.seed(0)
    rewards = [envs.step(actions.sample())[1] for _ in range(max(32, 8192 // envs.num_envs))]
    return float(np.std(rewards)) or 1.0


class _UnitRewards(VecEnvWrapper):
    """Divides rewards by their size under random actions, so one recipe suits every bar size."""

    def __init__(self, envs: GoldVecEnv, size: float) -> None:
        super().__init__(envs)
        self._size = size

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.venv.step_wait()
        return observations, rewards / self._size, ended, infos


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """Lend stable-baselines3 the global generators, which it seeds, and one thread.

    One thread is the fastest for networks this small, and gives the same sums on any machine load.
    """
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()  # noqa: NPY002
        torch.set_num_threads(1)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
            torch.set_num_threads(threads)
