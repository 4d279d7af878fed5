"""`train`: from a market to an agent."""

import contextlib
import copy
import inspect
import math
import os
import random
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Unpack, get_type_hints

import numpy as np
import torch
from pydantic import Field
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv

from goldenv.agents.agent import Agent
from goldenv.agents.belief import Belief, believe
from goldenv.agents.logs import RewardLog, log_curve, open_log
from goldenv.agents.networks import Blueprint
from goldenv.agents.practice import practice_envs
from goldenv.agents.recipes import Algo, Recipe, checked_hyperparameters, recipe_for
from goldenv.agents.snapshot import Training, reference_of
from goldenv.agents.validation import MOST_BARS, Checkpoints, choose
from goldenv.agents.vec_env import VecEnvAdapter
from goldenv.errors import SettingError, import_extra
from goldenv.market import quality
from goldenv.market.loading import MarketLike, as_market
from goldenv.options import TradingOptions
from goldenv.progress import progress as progress_bar
from goldenv.settings import Settings
from goldenv.user_code import memory
from goldenv.validation import Count, Flag, Number, Whole, checked, validated

MIN_BARS = 100
EPISODE_LENGTH = 256
MOST_PRACTICE_BARS = 100_000
"""Rewards without luck teach the same on any bars, so more would only take memory."""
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
    episode_length: Count | None = None,
    hyperparameters: dict[str, Any] | None = None,
    policy: type[BasePolicy] | None = None,
    callbacks: BaseCallback | Sequence[BaseCallback] = (),
    device: str = "cpu",
    tensorboard: str | os.PathLike[str] | None = None,
    progress: bool = True,
    allow_jumps: Flag = False,
    **options: Unpack[TradingOptions],
) -> Agent:
    """Train one agent on time-ordered episodes.

    Args:
        market: A market, or anything that `load_market` reads. The default is London gold.
        algo: `ppo`, `a2c`, `dqn`, `sac`, `td3`, `recurrent_ppo`, `maskable_ppo`, or a
            stable-baselines3 class.
        seed: The same seed gives the same agent on the same kind of processor.
        steps: How long to train. By default, the algorithm's recipe says.
        validation: The share of the bars, at their end, on which a checkpoint is chosen.
        fallback: Lean toward holding gold, and depart from it only as far as the evidence goes.
            False trains the unrestrained network, on the raw rewards.
        episode_length: The steps in a training window.
        hyperparameters: Any argument of the algorithm, `envs` or `weight_decay`.
        policy: Your own stable-baselines3 policy class.
        callbacks: As in stable-baselines3.
        device: As in stable-baselines3. The CPU is the fastest for networks this small.
        tensorboard: A folder for logs of the rewards, the losses and the validation curve.
        progress: Show progress on standard error.
        allow_jumps: Accept a lasting jump in the prices that looks like a split.
        **options: Costs, features, the reward and the other `TradingOptions`.

    Returns:
        An agent to backtest, save or ask for a signal.

    Example:
        >>> train, test = goldenv.simulate.random_walk(600).split(0.8)
        >>> agent = goldenv.agents.train(train, steps=10_000)
        >>> goldenv.backtest(agent, test).verified
        True
    """
    market = as_market(market)
    name, recipe = recipe_for(algo, fallback)
    settings = settings_for(algo, fallback, options)
    arguments: dict[str, Any] = {"device": device, "seed": seed} | checked_hyperparameters(
        recipe, hyperparameters
    )
    if tensorboard is not None:
        import_extra("tensorboard", "tensorboard")
    market.require(MIN_BARS, "training")
    if not allow_jumps:
        quality.refuse_jumps(market)
    names = settings.observer(market).names  # computed here, so that both spans inherit them
    cut = len(market) - min(round(validation * len(market)), MOST_BARS)
    earlier = market.span(0, cut)
    later = market.span(cut - 1, len(market))
    steps = steps or recipe.steps

    with _isolated(), memory.afresh(settings.reward), contextlib.ExitStack() as cleanup:
        belief = believe(market, settings) if fallback else None
        envs = practice_envs(
            count=arguments.pop("envs", recipe.envs),
            market=earlier.tail(MOST_PRACTICE_BARS) if fallback else earlier,
            length=episode_length or min(EPISODE_LENGTH, cut // 2),
            settings=settings,
            belief=belief,
        )
        adapter = VecEnvAdapter(envs)
        model = _model(_exploring(recipe, belief), adapter, policy, arguments)
        watchers = [callbacks] if isinstance(callbacks, BaseCallback) else list(callbacks)
        logging: dict[str, Any] = {"tb_log_name": f"{name}_seed_{seed}"}
        if tensorboard is not None:
            model.set_logger(open_log(tensorboard, logging["tb_log_name"], model.verbose > 0))
            watchers.append(RewardLog(adapter, steps))
            logging["log_interval"] = None  # RewardLog says when
        cleanup.callback(_close_log, model)
        with progress_bar(f"Training {name}, seed {seed}", steps, progress) as advance:
            checkpoints = Checkpoints(steps, advance)
            model.learn(steps, [checkpoints, *watchers], **logging)
        checkpoints.locals.clear()  # a cycle that would keep every task's copy of the market alive
        agent = Agent(
            algo=name,
            settings=settings,
            observation_names=names,
            blueprint=_blueprint(model),
            members=(),
            training=Training.of(market, cut),
            belief=belief,
            reference=reference_of(market),
        )
        member = choose(agent, seed, checkpoints.kept, earlier, later)
        if tensorboard is not None:
            log_curve(model.logger, member.curve)
        return replace(agent, members=(member,))


def check_training_options(options: Mapping[str, Any]) -> None:
    """Refuse any value that `train` would refuse, without training."""
    hints = get_type_hints(inspect.unwrap(train), include_extras=True)
    for name, value in options.items():
        validated(name, value, hints[name])


def settings_for(algo: Algo, fallback: bool, options: Mapping[str, Any]) -> Settings:
    """The environment's settings, with the actions and features that the algorithm needs."""
    name, recipe = recipe_for(algo, fallback)
    settings = Settings.of({"positions": recipe.positions, **options})
    if recipe.continuous not in (None, settings.actions.continuous):
        needed = '"continuous"' if recipe.continuous else "a list of numbers"
        raise SettingError(f"{name} needs positions to be {needed}")
    if fallback:
        return Settings.of(vars(settings) | {"features": [*settings.features, "risk"]})
    return settings


def _exploring(recipe: Recipe, belief: Belief | None) -> Recipe:
    """The recipe, with as much noise in its actions as the belief calls for."""
    if belief is None or recipe.continuous is False:
        return recipe
    if issubclass(recipe.algorithm, OnPolicyAlgorithm):
        noise = {"log_std_init": math.log(belief.exploration)}
        return replace(recipe, network=recipe.network | noise)
    return replace(recipe, exploration=belief.exploration) if recipe.exploration else recipe


def _model(
    recipe: Recipe, envs: VecEnv, policy: type[BasePolicy] | None, overrides: dict[str, Any]
) -> BaseAlgorithm:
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


def _close_log(model: BaseAlgorithm) -> None:
    if hasattr(model, "logger"):  # one that failed to start may have none
        model.logger.close()


def _blueprint(model: BaseAlgorithm) -> Blueprint:
    arguments = {k: v for k, v in model.policy_kwargs.items() if not k.startswith("optimizer")}
    return Blueprint(type(model.policy), arguments | ({"use_sde": True} if model.use_sde else {}))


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
