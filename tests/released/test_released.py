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


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(HERE / "run", tmp_path / "run")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_finished_run_keeps_its_agents_and_its_files(folder):
    released = pd.read_csv(HERE / "run" / "returns.csv", index_col="time")
    for _ in range(2):
        study = goldenv.compare(TRAIN, [above_average], out=folder, **STUDY)
        for name in ("ppo", "above_average", "buy_and_hold"):
            assert study.returns[name].tolist() == approx(released[name].tolist())
        assert study.save() == folder
        assert contents(folder / "history" / "format-1") == contents(HERE / "run")


def test_an_interrupted_run_resumes_from_its_finished_folds(folder):
    for name in ("results.json", "returns.csv", "settings.toml"):
        (folder / name).unlink()
    next(folder.glob("agents/*fold2-seed1*")).unlink()
    study = goldenv.compare(TRAIN, [above_average], out=folder, **STUDY)
    released = pd.read_csv(HERE / "run" / "returns.csv")["ppo"]
    assert study.returns["ppo"].tolist()[:100] == approx(released.tolist()[:100])
    assert [dial is None for dial in study.agents["ppo"].dials] == [True, False]
    assert "1 of its folds were trained by an earlier release" in str(study.verdicts["ppo"])


def test_another_study_leaves_a_released_folder_alone(folder):
    with pytest.raises(goldenv.SettingError, match="other data, settings or code"):
        goldenv.compare(TRAIN, out=folder, **STUDY, costs="cfd")
    assert contents(folder) == contents(HERE / "run")
