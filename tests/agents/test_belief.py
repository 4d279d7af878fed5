import numpy as np
import pytest
from helpers import random_bars
from pytest import approx

import goldenv
from goldenv import Costs, agents, backtest, simulate
from goldenv.agents import dense
from goldenv.errors import AgentError

CLUSTERED = simulate.clustered(4000, seed=3)
TRAIN, TEST = CLUSTERED.split(0.6)


def trained_on(kind, **options):
    known = simulate.known_market(kind, 8000, seed=7)
    train, test = known.market.split(5 / 8)
    costs = Costs(commission_bps=known.cost_bps)
    agent = agents.train(train, costs=costs, **options)
    return agent, known, backtest(agent, test, costs=costs).targets


@pytest.mark.parametrize(
    ("kind", "least", "inputs"),
    [
        ("trend", 0.85, ("trend", "forecast")),
        ("reversion", 0.85, ("trend", "return", "forecast")),
        ("weekday", 0.8, "weekday"),
        ("lead", 0.8, "related"),
        ("regime", 0.5, ("regime", "trend")),
        ("shock", 0.5, "trend"),
    ],
)
def test_the_default_agent_earns_a_planted_edge_and_names_it(kind, least, inputs):
    agent, known, targets = trained_on(kind)
    assert known.share(targets) > least
    assert agent.relied_on[0].startswith(inputs)
    assert agent.relied_on[0] in repr(agent)


def test_on_noise_it_holds_gold_and_pays_little():
    agent, known, targets = trained_on("noise")
    assert agent.relied_on == []
    assert 0.5 < targets.mean() < 0.9
    assert known.score(targets) / 0.01 * 252**0.5 > -0.05


@pytest.fixture(scope="module")
def sized():
    return backtest(agents.train(TRAIN), TEST)


def test_with_no_edge_it_holds_less_when_gold_is_wild(sized):
    assert np.corrcoef(sized.targets, TEST.volatility)[0, 1] < -0.6
    assert sized.targets.std() > 0.05


@pytest.mark.parametrize(
    "other", [{"seed": 1}, {"reward": "mean_variance", "risk_aversion": 5}, {"features": "returns"}]
)
def test_seeds_rewards_and_features_each_make_another_agent(sized, other):
    targets = backtest(agents.train(TRAIN, **other), TEST).targets
    assert not targets.equals(sized.targets)
    if "reward" in other:
        assert targets.mean() < sized.targets.mean() - 0.1


@pytest.mark.parametrize(
    "reward", ["profit", "volatility_scaled", lambda step: 7 * step.log_return]
)
def test_luck_is_taken_out_of_a_reward_in_any_unit(reward):
    _, known, targets = trained_on("weekday", reward=reward, steps=100_000)
    assert known.share(targets) > 0.8


def test_it_keeps_to_the_positions_that_it_is_given():
    _, known, targets = trained_on("weekday", positions=(-1, 0, 1), steps=100_000)
    assert set(targets) <= {-1, 0, 1}
    assert known.share(targets) > 0.8


def test_it_learns_to_buy_again_after_a_stop():
    result = backtest(agents.train(TRAIN, stop_loss=0.03), TEST)
    assert (result.trades["reason"] == "stop_loss").sum() > 3
    assert (result.positions > 0).mean() > 0.85


@pytest.mark.parametrize("algo", ["ppo", "dqn", "sac", "td3"])
@pytest.mark.parametrize("options", [{}, {"stop_loss": 0.02, "window": 2, "delay": 1}])
def test_the_compiled_loop_decides_as_torch_does(algo, options, monkeypatch):
    seeds = [agents.train(TRAIN, algo, seed, steps=6000, **options) for seed in (0, 1)]
    compiled = backtest(agents.ensemble(seeds), TEST.span(0, 200), **options).targets
    monkeypatch.setattr(dense, "as_dense", lambda networks: None)
    by_torch = backtest(agents.ensemble(seeds), TEST.span(0, 200), **options).targets
    assert compiled.tolist() == approx(by_torch.tolist())


def test_later_bars_change_no_earlier_decision():
    agent = agents.train(TRAIN, steps=30_000)
    bars = CLUSTERED.bars
    bars.iloc[len(TRAIN) + 100 :] *= 1.1
    changed = goldenv.load_market(bars).tail(len(TEST))
    assert backtest(agent, changed).targets[:100].equals(backtest(agent, TEST).targets[:100])


def test_an_agent_whose_edge_is_in_the_volume_refuses_a_file_without_it():
    bars = random_bars(2000, 0)
    drift = 0.01 * np.sign(bars["volume"] - 500).shift(fill_value=0)
    bars = bars[["close"]].mul(np.exp(drift.cumsum()), axis=0).assign(volume=bars["volume"])
    agent = agents.train(bars[:1500], steps=1)
    assert agent.relied_on[0] == "bar_volume"
    with pytest.raises(AgentError, match="needs a volume column"):
        backtest(agent, bars[1500:][["close"]])
