import json
import pickle
import subprocess
import sys

import pandas as pd
import pytest
import safetensors.numpy
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor

import goldenv
from goldenv import agents, backtest, simulate
from goldenv.agents import storage
from goldenv.agents.recipes import RECIPES
from goldenv.errors import AgentError

MARKET = simulate.known_market("trend", 700).market
TRAIN, TEST = MARKET.split(6 / 7)
QUICK = {"steps": 12_000, "fallback": False}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "gold.agent"
    agents.train(TRAIN, **QUICK).save(path)
    return path


def test_every_algorithm_gives_the_same_targets_in_a_new_process_and_as_a_signal(tmp_path):
    expected = {}
    for algo in RECIPES:
        agent = agents.train(TRAIN, algo, **QUICK)
        agent.save(tmp_path / algo)
        result = backtest(agent, TEST)
        expected[algo] = result.targets.tolist()
        for row in (0, 41, 77):
            shorter = MARKET.span(0, len(TRAIN) + row + 1)
            assert goldenv.signal(agent, shorter).target == expected[algo][row]
            assert (
                goldenv.signal(agent, shorter, result.positions.iloc[row]).target
                == expected[algo][row]
            )
    script = """
import goldenv, json, os
test = goldenv.simulate.known_market("trend", 700).market.split(6 / 7)[1]
results = {name: goldenv.backtest(goldenv.agents.load(name), test) for name in os.listdir()}
print(json.dumps({name: result.targets.tolist() for name, result in results.items()}))
"""
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
        == expected
    )


def test_settings_survive(tmp_path):
    rate = pd.Series([0.01, 0.02], MARKET.index[[0, 300]], name="bills")
    options = {"costs": "cfd", "cash_rate": rate, "trailing_stop": 0.05, "positions": (0, 0.5, 1)}
    agent = agents.train(TRAIN, **QUICK, **options)
    agent.save(tmp_path / "a")
    loaded = agents.load(tmp_path / "a")
    assert loaded.settings.to_plain() == agent.settings.to_plain()
    assert (loaded.training, loaded.members[0].curve) == (agent.training, agent.members[0].curve)


def test_the_users_own_code_is_asked_for_by_name(tmp_path):
    class Doubling(FlattenExtractor):
        def forward(self, observations):
            return 2 * observations

    def change(bars):
        return 100 * bars["close"].pct_change()

    network = {
        "policy_kwargs": {"features_extractor_class": Doubling, "activation_fn": torch.nn.ELU}
    }
    agent = agents.train(TRAIN, features=["trends", change], hyperparameters=network, **QUICK)
    agent.save(tmp_path / "a")
    for given, missing in (({"change": change}, "Doubling"), ({"Doubling": Doubling}, "change")):
        with pytest.raises(AgentError, match=f"needs your own '{missing}'"):
            agents.load(tmp_path / "a", given)
    loaded = agents.load(tmp_path / "a", {"change": change, "Doubling": Doubling})
    assert backtest(loaded, TEST).targets.equals(backtest(agent, TEST).targets)


def test_damaged_and_foreign_files_are_refused(saved, tmp_path):
    whole = saved.read_bytes()
    flipped = whole[:-1] + bytes([whole[-1] ^ 1])
    edited = whole.replace(b'\\"band\\": 0.1', b'\\"band\\": 0.2')
    for content in (
        b"",
        whole[:-9],
        flipped,
        edited,
        pickle.dumps(print),
        safetensors.numpy.save({}),
    ):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(AgentError, match="damaged"):
            agents.load(tmp_path / "a")


def test_a_newer_format_says_so(saved, monkeypatch):
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(AgentError, match="newer goldenv"):
        agents.load(saved)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before, agent = saved.read_bytes(), agents.load(saved)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space.*gold.agent"):
        agent.save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_an_agent_cannot_bring_its_own_broker():
    lenient = {"cost_multiple": 0, "delay": 0, "daily_volume": 1e9, "close_out": 0.1}
    agent = agents.train(TRAIN, **QUICK, **lenient, stop_loss=0.05)
    used = backtest(agent, MARKET.span(len(TRAIN), len(MARKET))).settings
    assert (used.cost_multiple, used.daily_volume, used.close_out) == (1, None, 0.5)
    assert used.stop_loss == 0.05


def test_an_agent_refuses_related_series_with_another_lag(tmp_path):
    def market(lag):
        return goldenv.load_market(MARKET.bars, related=[MARKET], related_lag=lag)

    agents.train(market(3).span(0, 300), **QUICK).save(tmp_path / "a")
    agent = agents.load(tmp_path / "a")
    assert backtest(agent, market(3).span(300, 350)).verified
    with pytest.raises(AgentError, match=r"--related-lag\) to 3"):
        backtest(agent, market(None).span(300, 350))
