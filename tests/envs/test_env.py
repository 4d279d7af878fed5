import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from helpers import ID, make, market_of, random_bars

import goldenv
from goldenv import Costs
from goldenv.errors import PolicyError

MARKET = goldenv.load_market(random_bars(400, 0))
RICH = {"stop_loss": 0.02, "daily_volume": 1e5, "window": 3, "delay": 1, "episode_length": 50}


@pytest.mark.parametrize("options", [{}, {"positions": "continuous"}, RICH])
def test_both_checkers_pass_without_a_warning(options):
    from stable_baselines3.common.env_checker import check_env as check_sb3_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(MARKET, **options))
        check_sb3_env(make(MARKET, **options))


def test_plain_ppo_trains_on_the_default_environment_and_backtests():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", gymnasium.make(ID), n_steps=64, seed=0).learn(64)
    result = goldenv.backtest(model, MARKET)
    env = make(MARKET)
    observation, _ = env.reset()
    for equity in result.equity[1:]:
        observation, *_, info = env.step(model.predict(observation, deterministic=True)[0])
        assert info["equity"] == equity
    assert not result.verified
    with pytest.raises(PolicyError, match="settings that it was trained with"):
        goldenv.backtest(model, MARKET, features=["trends"])


@pytest.mark.parametrize("action", [7, -1, 0.5, np.nan, None, "long", np.array([1, 2])])
def test_a_bad_action_is_named_and_changes_nothing(action):
    env, untouched = make(MARKET), make(MARKET)
    envs = gymnasium.make_vec(ID, 2, market=MARKET)
    for each in (env, untouched, envs):
        each.reset(seed=0)
    with pytest.raises(ValueError, match="is not in Discrete") as error:
        env.step(action)
    with pytest.raises(ValueError, match="action"):
        envs.step([2, action])
    assert repr(action) in str(error.value)
    assert (
        env.step(2)[4]["equity"]
        == untouched.step(2)[4]["equity"]
        == envs.step([2, 2])[4]["equity"][0]
    )


def test_stepping_outside_an_episode_is_refused():
    env = make(MARKET, episode_length=1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    assert env.step(0)[3]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_continuous_actions_scale_to_the_leverage_limit():
    env = make(MARKET, positions="continuous", max_leverage=4)
    env.reset()
    assert [env.step(np.float32([a]))[4]["position"] for a in (0.5, -3)] == [2, -4]


def test_windows_are_seeded_and_cover_the_market():
    env = make(MARKET.span(0, 13), episode_length=10)

    def starts(seed):
        env.reset(seed=seed)
        return [(env.reset(), env.time)[1] for _ in range(40)]

    assert starts(1) == starts(1) != starts(2)
    assert set(starts(1)) == set(MARKET.index[:3])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(
    "reward", ["log_return", lambda s: s.equity**0.5, lambda s: max(s.position, 0)]
)
def test_the_native_vector_environment_matches_a_loop_over_single_ones(mode, reward):
    options = {"market": MARKET, "reward": reward, "episode_length": 4}
    native = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **options)
    looped = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **options)
    np.testing.assert_equal(native.reset(seed=5), looped.reset(seed=5))
    for actions in np.random.default_rng(0).integers(3, size=(15, 3)):
        ours, theirs = native.step(actions), looped.step(actions)
        for info in (ours[4], theirs[4]):
            info["final_obs"] = list(info.get("final_obs", []))
        np.testing.assert_equal(ours, theirs)


def test_the_stable_baselines_adapter_matches_its_own_loop():
    from stable_baselines3.common.vec_env import DummyVecEnv

    ours = goldenv.agents.GoldVecEnv(MARKET, 3, episode_length=4)
    theirs = DummyVecEnv([lambda: make(MARKET, episode_length=4)] * 3)
    ours.seed(1)
    theirs.seed(1)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(3, size=(9, 3)):
        (*own, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(own, expected)
        if own[2].all():
            assert [info.pop("episode")["l"] for info in infos] == [4, 4, 4]
            np.testing.assert_equal(infos, expected_infos)
    assert not ours.has_attr("unheard_of")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_by_itself(clone):
    env = make(MARKET, **RICH)
    env.reset(seed=0)
    env.step(2)
    twin = clone(env)
    np.testing.assert_equal([twin.step(0), twin.step(1)], [env.step(0), env.step(1)])


def test_a_window_holds_the_last_rows():
    single, window = make(MARKET.split(0.5)[1]), make(MARKET.split(0.5)[1], window=2)
    first, _ = single.reset()
    assert window.reset()[0][: len(first) - 1].any()
    np.testing.assert_equal(window.step(2)[0], np.append(first[:-1], single.step(2)[0]))
    assert window.observation_names[0] == "return_1[-1]"


def test_rendering(tmp_path):
    env = make(MARKET, render_mode="ansi")
    env.reset()
    env.step(2)
    assert env.render().startswith(f"2015-01-06  price {MARKET.close[1]:,.2f}  position +1.00")
    filmed = gymnasium.make(ID, market=MARKET, render_mode="rgb_array", episode_length=3)
    filmed = gymnasium.wrappers.RecordVideo(filmed, str(tmp_path / "videos"))
    filmed.reset(seed=0)
    for _ in range(3):
        filmed.step(2)
    filmed.close()
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 1000


def test_importing_is_light_and_changes_nothing_global():
    script = """
import os, random, sys, warnings
import gymnasium, numpy as np
def state():
    generators = random.getstate(), np.random.get_state()[1].tolist()
    return list(warnings.filters), dict(os.environ), generators
before = state()
import goldenv
assert state() == before
assert "pandas" not in sys.modules
gymnasium.make("goldenv/GoldTrading-v0").reset()
goldenv.baselines.LSTM()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_falling_below_one_lot_is_not_silent():
    env = make(market_of([100] * 5), costs=Costs(lot_size=10, commission_bps=1), cash=1000)
    env.reset()
    assert [env.step(action)[-1]["position"] for action in (2, 1, 2)] == [1, 0, 0]
    with pytest.warns(UserWarning, match="below one lot"):
        env.step(2)


def test_a_list_of_seeds_may_leave_some_out():
    envs = gymnasium.make_vec(ID, 3, episode_length=5)
    assert np.array_equal(envs.reset(seed=[7, None, 9])[0][::2], envs.reset(seed=7)[0][::2])
    with pytest.raises(ValueError, match="needs 3 entries"):
        envs.reset(seed=[1])
