"""TensorBoard logs of one training."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, configure

from goldenv.agents.vec_env import VecEnvAdapter
from goldenv.errors import SettingError

MOST_POINTS = 100


def open_log(folder: str | os.PathLike[str], name: str, verbose: bool) -> Logger:
    """A logger in a subfolder of its own, even if other processes are asking for the same name."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        own = _claim(Path(folder), name)
    except OSError as error:
        raise SettingError(f"tensorboard must be a folder that can be written: {error}") from None
    return configure(str(own), ["stdout", "tensorboard"] if verbose else ["tensorboard"])


def _claim(folder: Path, name: str) -> Path:
    numbers = itertools.count(1)
    while True:
        own = folder / f"{name}_{next(numbers)}"
        try:
            own.mkdir()
        except FileExistsError:
            continue
        return own


class RewardLog(BaseCallback):
    """Writes the log at evenly spaced steps, and at the end.

    stable-baselines3 waits for whole episodes or a hundred updates. With hundreds of environments,
    a short training has neither.
    """

    def __init__(self, envs: VecEnvAdapter, steps: int) -> None:
        super().__init__()
        self._envs = envs
        self._every = steps / MOST_POINTS
        self._written = 0
        self._total_reward = 0.0

    def _on_step(self) -> bool:
        self._total_reward += float(self.locals["rewards"].sum())
        return True

    def _on_rollout_end(self) -> None:
        if self.num_timesteps - self._written >= self._every:
            self._write()

    def _on_training_end(self) -> None:
        if self.num_timesteps > self._written:
            self._write()
        else:
            self.logger.dump(self.num_timesteps)  # the last update's losses

    def _write(self) -> None:
        steps = self.num_timesteps - self._written
        self.logger.record("rollout/step_rew_mean", self._total_reward / steps)
        if not self.model.ep_info_buffer:  # none has ended, so these are the episodes under way
            self.logger.record("rollout/ep_rew_mean", self._envs.episode_rewards.mean())
            self.logger.record("rollout/ep_len_mean", self._envs.episode_lengths.mean())
        self.model.dump_logs()
        self._written = self.num_timesteps
        self._total_reward = 0.0


def log_curve(logger: Logger, curve: Sequence[dict[str, float]]) -> None:
    """Write each checkpoint's Sharpe ratios, which are known only after training."""
    for point in curve:
        logger.record("sharpe/training", point["training"])
        logger.record("sharpe/validation", point["validation"])
        logger.dump(int(point["steps"]))
