"""Stepping an agent by hand must give what a backtest gives, whatever its network."""

import json
import runpy

import numpy as np
import pytest
import torch
from helpers import ROOT, make
from sb3_contrib import MaskablePPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import goldenv
from goldenv import agents, backtest, simulate
from goldenv.agents.practice import PracticeEnvs
from goldenv.backtesting.policies import as_policy
from goldenv.errors import AgentError

TRAIN, TEST = simulate.known_market("trend", 300).market.split(2 / 3)
QUICK = {"steps": 8000, "features": ["returns", "trends"], "progress": False}
RELEASED = ROOT / "tests" / "released"


class Convolution(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        window, columns = observation_space.shape
        super().__init__(observation_space, 4 * (window - 1))
        self.filters = torch.nn.Conv1d(columns, 4, 2)

    def forward(self, observations):
        return self.filters(observations.transpose(1, 2)).flatten(1)


ROWS = {"window": 3, "flatten": False}
CONVOLVED = ROWS | {"hyperparameters": {"policy_kwargs": {"features_extractor_class": Convolution}}}
MASKED = {"algo": "maskable_ppo", "stop_loss": 0.003}


def stepped(agent, env, masked=False):
    observation, info = env.reset()
    equities = [info["equity"]]
    state = None
    for _ in range(len(env.market) - 1):
        masks = env.action_masks() if masked else None
        action, state = agent.predict(observation, state, action_masks=masks)
        assert action in env.action_space
        observation, *_, info = env.step(action)
        equities.append(info["equity"])
    return equities


@pytest.fixture(scope="module")
def agent():
    return agents.train(TRAIN, **QUICK)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fallback": False},
        {"algo": "dqn", "window": 2},
        {"algo": "sac", "max_leverage": 2},
        {"algo": "recurrent_ppo"},
        {"algo": "recurrent_ppo", "fallback": False, **ROWS},
        {"delay": 1, "daily_volume": 1e4},  # terms that the backtest does not take over
        ROWS,
        CONVOLVED,
        CONVOLVED | {"fallback": False},
        MASKED,
        MASKED | CONVOLVED | {"algo": MaskablePPO, "fallback": False},
    ],
)
def test_a_saved_ensemble_steps_backtests_and_signals_alike(options, tmp_path):
    seeds = [agents.train(TRAIN, seed=seed, **QUICK, **options) for seed in (0, 1)]
    agents.ensemble(seeds).save(tmp_path / "agent")
    agent = agents.load(tmp_path / "agent", {"Convolution": Convolution})
    result = backtest(agent, TEST, cost_multiple=2)
    env = agent.make_env(TEST, cost_multiple=2)
    equities = stepped(agent, env, masked=agent.algo == "maskable_ppo")
    assert equities == pytest.approx(result.equity.tolist())
    assert result.equity.nunique() > 1
    own_terms = backtest(agent, TEST, **vars(agent.settings))
    assert goldenv.signal(agent, TEST).target == own_terms.targets.iloc[-1]


@pytest.mark.parametrize("options", [CONVOLVED, MASKED, MASKED | CONVOLVED])
def test_an_agent_does_what_its_networks_own_predict_does(options):
    agent = agents.train(TRAIN, fallback=False, **QUICK, **options)
    [network] = agent.networks()
    env = make(TEST, **vars(agent.settings))
    observation, _ = env.reset()
    changed = 0
    for equity in backtest(agent, TEST).equity[1:]:
        masks = {"action_masks": env.action_masks()} if "algo" in options else {}
        action, _ = network.predict(observation, deterministic=True, **masks)
        changed += action != network.predict(observation, deterministic=True)[0]
        observation, *_, info = env.step(action)
        assert info["equity"] == pytest.approx(equity)
    assert bool(changed) == ("algo" in options)


def test_a_network_is_backtested_on_the_rows_that_it_practised_on():
    agent = agents.train(TRAIN, positions=(-1, 0, 1), **QUICK, **CONVOLVED)
    [network] = agent.networks()
    envs = PracticeEnvs(1, TEST, len(TEST) - 1, agent.settings, agent.belief)
    assert envs.observation_names[-3:] == ("edge", "lean", "position")
    observations, _ = envs.reset()
    for target in backtest(agent, TEST).targets[:-1]:
        actions, _ = network.predict(observations, deterministic=True)
        assert actions.item() - 1 == target
        observations = envs.step(actions)[0]


def test_released_agents_earn_what_they_did():
    inputs = runpy.run_path(str(RELEASED / "released_inputs.py"))
    expected = json.loads((RELEASED / "agents.json").read_text())
    for name in inputs["AGENTS"]:
        agent = agents.load(RELEASED / "agents" / f"{name}.agent", {"change": inputs["change"]})
        equities = stepped(agent, agent.make_env(inputs["TEST"]))
        assert equities[-1] == pytest.approx(expected[name]["equity"], rel=1e-5), name


def test_a_recurrent_agent_remembers_bars_in_its_state_until_an_episode_starts():
    agent = agents.train(TRAIN, "recurrent_ppo", fallback=False, positions="continuous", **QUICK)
    market = goldenv.load_market(TEST.bars)  # with no history, which a backtest would show it
    env = make(market, **vars(agent.settings))
    assert stepped(agent, env) == pytest.approx(backtest(agent, market).equity.tolist())
    batch = np.ones((2, *env.observation_space.shape))
    first, state = agent.predict(batch)
    second, _ = agent.predict(batch, state, episode_start=[True, False])
    assert (first == second).ravel().tolist() == [True, False]


def test_a_batch_gives_each_observations_action(agent):
    envs = agents.GoldVecEnv(TEST, 5, episode_length=10, **vars(agent.settings))
    observations = envs.reset()
    actions, state = agent.predict(observations)
    assert state is None
    assert np.array_equal(actions, [agent.predict(row)[0] for row in observations])


def test_evaluate_policy_sums_the_backtests_log_returns(agent):
    equity = backtest(agent, TEST).equity
    reward, _ = evaluate_policy(agent, agent.make_env(TEST), n_eval_episodes=1, warn=False)
    assert reward == pytest.approx(np.log(equity.iloc[-1] / equity.iloc[0]), abs=1e-6)
    assert as_policy(agent) is agent


@pytest.mark.parametrize("algo", ["ppo", "sac", "recurrent_ppo", "maskable_ppo"])
def test_sampled_actions_vary_and_are_allowed(algo):
    agent = agents.train(TRAIN, algo, **QUICK)
    env = agent.make_env(TEST)
    batch = np.tile(env.reset()[0], (100, 1))
    masks = np.tile([1, 0, 0, 1, 0], (100, 1)) if algo == "maskable_ppo" else None
    torch.manual_seed(0)
    actions, _ = agent.predict(batch, deterministic=False, action_masks=masks)
    assert all(action in env.action_space for action in actions)
    assert len(np.unique(actions)) > 1
    assert masks is None or set(actions) == {0, 3}


def test_a_wrong_observation_or_mask_is_refused(agent):
    observation, _ = agent.make_env(TEST).reset()
    for wrong in (observation[:-1], observation[None, None], 1.0):
        with pytest.raises(AgentError, match=r"shape .* agent\.make_env"):
            agent.predict(wrong)
    with pytest.raises(AgentError, match="must be an array"):
        agent.predict((observation, {}))
    with pytest.raises(AgentError, match="finite"):
        agent.predict(observation * np.nan)
    with pytest.raises(AgentError, match="takes no action_masks"):
        agent.predict(observation, action_masks=[True])
