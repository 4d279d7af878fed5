"""Observations with `flatten=False`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import ID, make, random_bars
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_sb3_env
from stable_baselines3.common.vec_env import VecFrameStack

import goldenv
from goldenv.agents import GoldVecEnv
from goldenv.errors import PolicyError

MARKET = goldenv.load_market(random_bars(120, 0))
ROWS = {"features": "returns", "window": 4, "flatten": False, "stop_loss": 0.02, "delay": 1}


@pytest.mark.parametrize("options", [ROWS, {"flatten": False}, ROWS | {"window": 1}])
def test_both_checkers_pass(options):
    check_env(make(MARKET, **options))
    with pytest.warns(UserWarning, match="unconventional shape"):  # said of any but an image
        check_sb3_env(make(MARKET, **options))


def test_each_row_is_an_earlier_bars_features_and_then_the_present_account():
    env = make(MARKET, **ROWS)
    plain = make(MARKET, **ROWS | {"window": 1, "flatten": True})
    assert env.observation_names == plain.observation_names
    features = env.observation_names.index("position")
    env.reset()
    seen = [plain.reset()[0]]
    for step in range(20):
        observation = env.step(step % 3)[0]
        seen.append(plain.step(step % 3)[0])
        if step >= 2:
            expected = np.array(seen[-4:])
            expected[:, features:] = seen[-1][features:]
            assert np.array_equal(observation, expected)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_environment_matches_single_ones(mode):
    options = {"market": MARKET, "episode_length": 3, **ROWS}
    fast = gymnasium.make_vec(ID, 2, autoreset_mode=mode, **options)
    slow = gymnasium.make_vec(ID, 2, "sync", {"autoreset_mode": mode}, **options)
    assert fast.observation_space == slow.observation_space
    assert np.array_equal(fast.reset(seed=0)[0], slow.reset(seed=0)[0])
    for _ in range(8):
        observations, *_, info = fast.step([0, 2])
        expected, *_, expected_info = slow.step([0, 2])
        assert np.array_equal(observations, expected)
        assert np.array_equal([*info.get("final_obs", [])], [*expected_info.get("final_obs", [])])


@pytest.mark.parametrize("stacking", [None, "first", "last"])
def test_a_plain_model_is_backtested_on_what_it_trained_on(stacking):
    envs = GoldVecEnv(MARKET, 1, **ROWS)
    envs = VecFrameStack(envs, 2, stacking) if stacking else envs
    model = PPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
    observation = envs.reset()
    for target in goldenv.backtest(model, MARKET, **ROWS).targets[:-1]:
        action, _ = model.predict(observation, deterministic=True)
        assert action.item() - 1 == target
        observation = envs.step(action)[0]
    with pytest.raises(PolicyError, match="flatten"):
        goldenv.backtest(model, MARKET, **ROWS | {"flatten": True})
