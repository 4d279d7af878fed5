"""Steps a second against gym-anytrading, on one core, with the default observation and costs."""

import gymnasium
import numpy as np
import torch
from gym_anytrading.envs import ForexEnv, StocksEnv
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import best_seconds, table

import goldenv
from goldenv.agents.recipes import UNRESTRAINED
from goldenv.agents.vec_env import GoldVecEnv

ID = "goldenv/GoldTrading-v0"
MARKET = goldenv.load_market()
PRICES = MARKET.bars.rename(columns={"close": "Close"})
PEER_ROWS = gymnasium.make(ID).observation_space.shape[0] // 2
EVERYTHING = {
    "costs": "cfd",
    "cash": 1e6,
    "cash_rate": 0.02,
    "max_leverage": 10,
    "stop_loss": 2,
    "trailing_stop": 3,
    "take_profit": 4,
    "stop_unit": "volatility",
    "cooldown": 3,
    "daily_volume": 1e6,
    "volatility_target": 0.15,
}


def peer(kind=StocksEnv):
    """Rows of two columns: as many numbers as our observation."""
    return kind(df=PRICES, window_size=PEER_ROWS, frame_bound=(PEER_ROWS, len(PRICES)))


def walk(env, steps):
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def job():
        env.reset(seed=0)
        for action in actions:
            env.step(action)

    return job


def walk_many(envs, steps):
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, 1024))
    envs.reset(seed=0)

    def job():
        for row in actions:
            envs.step(row)

    return job


def learn(envs, steps):
    recipe = UNRESTRAINED["ppo"]
    settings = recipe.arguments | {"policy_kwargs": dict(recipe.network)}
    model = PPO("MlpPolicy", envs, seed=0, device="cpu", **settings)
    return lambda: model.learn(steps)


class Idle(GoldVecEnv):
    """An environment that does no work, which shows what PPO itself costs."""

    def reset(self):
        super().reset()
        self.step_async(np.zeros(self.num_envs))
        self.answer = super().step_wait()
        return self.answer[0]

    def step_wait(self):
        return self.answer


def row(work, ours, theirs):
    return work, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.3g}x"


def rows():
    envs = gymnasium.make(ID).unwrapped, peer(), peer(ForexEnv)
    ours, *theirs = best_seconds(*(walk(env, 10_000) for env in envs), rounds=20)
    yield row("one unwrapped environment", 10_000 / ours, 10_000 / min(theirs))

    fastest = (StocksEnv, ForexEnv)[np.argmin(theirs)]
    options = {}, {"episode_length": 250}, EVERYTHING
    plain, windows, full, theirs = best_seconds(
        *(walk_many(gymnasium.make_vec(ID, 1024, **option), 2000) for option in options),
        walk_many(gymnasium.vector.SyncVectorEnv([lambda: peer(fastest)] * 1024), 20),
        rounds=10,
    )
    theirs = 20 * 1024 / theirs
    yield row("1,024 environments", 2000 * 1024 / plain, theirs)
    yield row("the same, each on its own window", 2000 * 1024 / windows, theirs)
    yield row(
        f"the same, every ledger option on ({plain / full:.0%} of the speed)",
        2000 * 1024 / full,
        theirs,
    )

    steps = 8 * 16 * 1024
    envs = GoldVecEnv(MARKET, 1024), Idle(MARKET, 1024), DummyVecEnv([lambda: peer(fastest)] * 1024)
    ours, idle, theirs = best_seconds(*(learn(env, steps) for env in envs), rounds=10)
    yield row("PPO with the unrestrained recipe, 1,024 environments", steps / ours, steps / theirs)
    yield row("the same on an environment that does nothing", steps / idle, steps / theirs)


if __name__ == "__main__":
    torch.set_num_threads(1)
    table(("Work", "goldenv, steps/s", "gym-anytrading", "Ratio"), rows())
