import random

import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.vec_env import VecMonitor
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import goldenv
from goldenv import agents, backtest, simulate
from goldenv.agents.networks import MEMORY, opinions
from goldenv.agents.recipes import RECIPES
from goldenv.errors import AgentError, GoldenvWarning, SettingError

TRAIN, TEST = simulate.known_market("trend", 900).market.split(2 / 3)
QUICK = {"steps": 20_000, "fallback": False}


def weights(agent):
    return np.concatenate([array.ravel() for array in agent.members[0].weights.values()])


def test_a_seed_repeats_exactly_and_global_state_is_untouched():
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = state()
    first, again, other = (weights(agents.train(TRAIN, seed=seed, **QUICK)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert state() == before


def test_validation_bars_never_reach_the_weights():
    bars = TRAIN.bars
    bars.iloc[480:] *= np.linspace(1, 3, 120)[:, None]
    first, second = (agents.train(market, **QUICK) for market in (TRAIN, goldenv.load_market(bars)))
    curves = [pd.DataFrame(agent.members[0].curve) for agent in (first, second)]
    assert curves[0]["training"].equals(curves[1]["training"])
    assert not curves[0]["validation"].equals(curves[1]["validation"])


@pytest.mark.parametrize(
    "options", [{}, {"positions": "continuous"}, {"stop_loss": 0.02, "window": 2, "delay": 1}]
)
def test_a_backtest_does_what_the_network_does_in_the_environment(options):
    import gymnasium

    agent = agents.train(TRAIN, **QUICK, **options)
    env = gymnasium.make("goldenv/GoldTrading-v0", market=TEST, **options)
    [network] = agent.networks()
    observation, _ = env.reset()
    result = backtest(agent, TEST, **options)
    for equity in result.equity[1:]:
        observation, *_, info = env.step(network.predict(observation, deterministic=True)[0])
        assert info["equity"] == pytest.approx(equity)
    assert result.targets.nunique() > 1


def test_a_recurrent_network_reads_its_memory_as_its_own_predict_does():
    agent = agents.train(TRAIN, "recurrent_ppo", positions="continuous", **QUICK)
    [network], state = agent.networks(), None
    rows = (
        np.random.default_rng(0).normal(size=(1, MEMORY, len(agent.observation_names))).astype("f4")
    )
    for row in rows[0]:
        action, state = network.predict(row, state, deterministic=True)
    assert opinions(network, rows)[0] == pytest.approx(action, abs=1e-6)


def test_an_ensemble_averages_its_seeds():
    seeds = [agents.train(TRAIN, seed=seed, positions="continuous", **QUICK) for seed in (0, 1)]
    first_targets = [
        backtest(agent, TEST).targets.iloc[0] for agent in (*seeds, agents.ensemble(seeds))
    ]
    assert first_targets[2] == pytest.approx(np.mean(first_targets[:2]))
    with pytest.raises(AgentError, match="one algorithm"):
        agents.ensemble([seeds[0], agents.train(TRAIN, "a2c", **QUICK)])


def test_users_bring_algorithms_settings_callbacks_and_tensorboard(tmp_path):
    class Mine(A2C):
        pass

    stopper = StopTrainingOnMaxEpisodes(1)
    settings = {"gamma": 0.5, "envs": 4, "policy_kwargs": {"net_arch": [3]}}
    agent = agents.train(
        TRAIN, Mine, hyperparameters=settings, callbacks=[stopper], tensorboard=tmp_path
    )
    assert (agent.algo, stopper.model.gamma, stopper.model.n_envs) == ("mine", 0.5, 4)
    assert agent.members[0].weights["action_net.weight"].shape == (1, 3)
    assert list(tmp_path.glob("mine_seed_0*/events*"))


def curves(folder):
    log = EventAccumulator(str(folder)).Reload()
    return {tag: {e.step: e.value for e in log.Scalars(tag)} for tag in log.Tags()["scalars"]}


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "maskable_ppo"])
def test_a_short_training_logs_rewards_and_curves_and_learns_the_same(algo, tmp_path):
    agent = agents.train(TRAIN, algo, steps=6000, tensorboard=tmp_path)
    logged = curves(tmp_path / f"{algo}_seed_0_1")
    envs = RECIPES[algo].envs
    assert logged["rollout/ep_len_mean"] == {s: s / envs for s in logged["rollout/ep_rew_mean"]}
    step, reward = min(logged["rollout/ep_rew_mean"].items())
    assert logged["rollout/step_rew_mean"][step] * step / envs == pytest.approx(reward, abs=1e-4)
    for span in ("training", "validation"):
        expected = {point["steps"]: point[span] for point in agent.members[0].curve}
        assert logged[f"sharpe/{span}"] == pytest.approx(expected)
    assert np.array_equal(weights(agent), weights(agents.train(TRAIN, algo, steps=6000)))


def test_trainings_that_share_a_folder_log_apart(tmp_path):
    for length in (3, 5):
        agents.train(TRAIN, steps=1, episode_length=length, tensorboard=tmp_path)
    lengths = [curves(folder)["rollout/ep_len_mean"] for folder in sorted(tmp_path.iterdir())]
    assert lengths == [{4096: 3}, {4096: 5}]


def test_the_vec_env_reports_episodes_as_a_monitor_does_in_infos_of_their_own():
    plain = agents.GoldVecEnv(TRAIN, 3, episode_length=4)
    monitored = VecMonitor(agents.GoldVecEnv(TRAIN, 3, episode_length=4))
    for envs in (plain, monitored):
        envs.seed(0)
        envs.reset()
    for step in range(1, 9):
        infos = plain.step(np.arange(3))[3]
        assert len(set(map(id, infos))) == 3
        for info, expected in zip(infos, monitored.step(np.arange(3))[3], strict=True):
            assert ("episode" in info) == (step % 4 == 0)
            if info:
                assert info["episode"]["l"] == 4
                assert info["episode"]["r"] == pytest.approx(expected["episode"]["r"], abs=1e-7)


def test_misuse_does_not_pass_as_an_ordinary_result():
    agent = agents.train(TRAIN, **QUICK)
    assert backtest(agent, TEST).verified
    with pytest.warns(GoldenvWarning, match="not out of sample"):
        assert not backtest(agent, TRAIN).verified
    with pytest.raises(AgentError, match=r"bars of 1 day.*7 days"):
        backtest(agent, TEST.resample("1w"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algo": "magic"}, "unknown algo"),
        ({"algo": "sac", "positions": (0, 1)}, "sac needs positions"),
        ({"algo": "dqn", "positions": "continuous"}, "dqn needs positions"),
        ({"hyperparameters": {"gama": 1}}, "gama"),
        ({"steps": 0}, "steps"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(SettingError, match=message):
        agents.train(TRAIN, **options)


def test_a_policy_that_stops_keep_flat_is_told_why():
    falling = simulate.random_walk(500, drift=-0.001)
    assert "kept it flat" in backtest("buy_and_hold", falling, stop_loss=0.03).notes[0]


@pytest.mark.parametrize(
    "other", [{"costs": "cfd"}, {"hyperparameters": {"policy_kwargs": {"net_arch": [4]}}}]
)
def test_unlike_agents_make_no_ensemble(other):
    with pytest.raises(ValueError, match="an ensemble needs"):
        agents.ensemble([agents.train(TRAIN, steps=1), agents.train(TRAIN, steps=1, **other)])


def test_an_ensemble_needs_the_same_related_series_but_not_the_same_function_objects():
    def trained(related):
        market = goldenv.load_market(TRAIN.bars, related=[TRAIN.bars["close"].rename(related)])
        network = {"activation_fn": lambda: torch.nn.LeakyReLU(0.2)}
        return agents.train(market, steps=1, hyperparameters={"policy_kwargs": network})

    assert len(agents.ensemble([trained("silver"), trained("silver")]).members) == 2
    with pytest.raises(ValueError, match="an ensemble needs"):
        agents.ensemble([trained("silver"), trained("oil")])
