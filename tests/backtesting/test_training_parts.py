"""Stable-baselines3's wrappers, and rewards that keep state."""

import gymnasium
import numpy as np
import pytest
from helpers import ID, random_bars
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import goldenv
from goldenv.agents import GoldVecEnv
from goldenv.errors import PolicyError

MARKET = goldenv.load_market(random_bars(300, 0))
WRAPPERS = {
    "VecNormalize": VecNormalize,
    "VecFrameStack": lambda envs: VecFrameStack(envs, 3),
    "Vec": lambda envs: VecNormalize(VecFrameStack(envs, 2)),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_model_sees_what_its_wrappers_would_show_it(name, tmp_path):
    envs = WRAPPERS[name](GoldVecEnv(MARKET, 1, features="returns"))
    model = PPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
    model.save(tmp_path / "model")
    envs.training = False
    observation = envs.reset()
    expected = []
    for _ in range(len(MARKET) - 1):
        action = model.predict(observation, deterministic=True)[0]
        expected.append(action.item() - 1)
        observation = envs.step(action)[0]
    assert len(set(expected)) > 1
    for policy in (model, PPO.load(tmp_path / "model", envs)):
        result = goldenv.backtest(goldenv.fitted(policy, "2014"), MARKET, features="returns")
        assert result.targets.tolist()[:-1] == expected
        assert result.verified
    with pytest.raises(PolicyError, match=name):
        goldenv.backtest(PPO.load(tmp_path / "model"), MARKET, features="returns")


def test_a_reward_of_numbers_is_called_once_for_each_step():
    seen = []

    def reward(step):
        seen.append(step.equity)
        return max(step.log_return, 0) if len(seen) > 3 else step.log_return

    envs = gymnasium.make_vec(ID, 4, market=MARKET, reward=reward)
    envs.reset(seed=0)
    equities = [envs.step(np.array([0, 1, 2, 2]))[4]["equity"] for _ in range(3)]
    assert seen == np.concatenate(equities).tolist()


def test_a_study_shows_a_reward_real_steps_only_and_repeats_itself():
    steps = 0

    def reward(step):
        nonlocal steps
        steps += np.size(step.equity)
        return step.log_return / steps

    small = {"envs": 4, "n_steps": 16, "batch_size": 64}
    options = {"steps": 128, "seeds": 1, "folds": 1, "jobs": 1, "hyperparameters": small}
    runs = []
    for _ in range(2):
        study = goldenv.compare(MARKET, algos=["ppo"], reward=reward, **options)
        runs.append((study.setup["id"], study.results["ppo"].equity.tolist(), steps))
    assert runs[0] == runs[1]
    assert steps == 128
