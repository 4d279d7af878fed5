"""Training, saving and loading stable-baselines3 agents."""

from goldenv.agents.agent import Agent, ensemble, load
from goldenv.agents.training import train
from goldenv.agents.vec_env import GoldVecEnv

__all__ = ["Agent", "GoldVecEnv", "ensemble", "load", "train"]
