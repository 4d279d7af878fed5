"""Files that release 0.1.0 wrote must open whole, and do what they did then."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from released_inputs import AGENTS, STUDY, TEST, TRAIN, above_average, change

import goldenv
from goldenv import agents

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "agents.json").read_text())


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_gives_the_same_targets_and_survives_another_save(name, tmp_path):
    released = agents.load(HERE / "agents" / f"{name}.agent", {"change": change})
    released.save(tmp_path / "again")
    for agent in (released, agents.load(tmp_path / "again", {"change": change})):
        result = goldenv.backtest(agent, TEST)
        assert result.targets.tolist() == approx(EXPECTED[name]["targets"], abs=1e-4)
        assert result.equity.iloc[-1] == approx(EXPECTED[name]["equity"], rel=1e-5)
        assert goldenv.signal(agent, TEST).target == approx(EXPECTED[name]["signal"], abs=1e-4)
        assert agent.reference_market().bars.equals(TRAIN.bars)
        assert goldenv.monitor(agent, TEST).bars == len(TEST) - 1


@pytest.mark.parametrize("finished", [True, False])
def test_a_run_folder_resumes_without_training_again(finished, tmp_path, monkeypatch):
    folder = shutil.copytree(HERE / "run", tmp_path / "run")
    for name in () if finished else ("results.json", "returns.csv", "settings.toml"):
        (folder / name).unlink()
    monkeypatch.setattr("stable_baselines3.PPO.learn", lambda *_, **__: pytest.fail("trained"))
    study = goldenv.compare(TRAIN, [above_average], out=folder, **STUDY)
    released = pd.read_csv(HERE / "run" / "returns.csv", index_col="time")
    for name in ("ppo", "above_average", "buy_and_hold"):
        assert study.returns[name].tolist() == approx(released[name].tolist())
    assert study.save() == folder
