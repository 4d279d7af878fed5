import functools
import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import goldenv
from goldenv import agents, simulate
from goldenv.errors import DataError, SettingError
from goldenv.features import forecasts
from goldenv.study.plan import Plan
from goldenv.study.workers import workers

MARKET = simulate.known_market("trend", 1000).market
SMALL = {"seeds": 2, "folds": 2, "steps": 16_000, "fallback": False}
LEARNERS = {
    "own": goldenv.learner(lambda train, seed: lambda view: (seed + len(train) % 7) / 10),
    "ridge": goldenv.supervised(Ridge()),
    "swept": goldenv.sweep(lambda size: lambda view: size, size=[-1, 0.5]),
}


@pytest.fixture(scope="module")
def study():
    return goldenv.compare(MARKET, {"mine": lambda view: 0.5}, jobs=1, **SMALL)


@pytest.fixture
def trainings(monkeypatch):
    """The markets that agents are trained on in this process."""
    seen, train = [], agents.train
    monkeypatch.setattr(
        "goldenv.agents.learner.train",
        lambda market, *a, **k: seen.append(market) or train(market, *a, **k),
    )
    return seen


def test_every_policy_trades_the_same_unseen_bars(study):
    assert study.table.loc[["ppo", "mine", "arma"], "kind"].tolist() == [
        "agent",
        "custom",
        "baseline",
    ]
    assert study.table["sharpe"].is_monotonic_decreasing
    assert study.returns.index.equals(MARKET.index[401:])
    assert study.returns.notna().all(axis=None)
    assert (study.folds["train_to"] < study.folds["test_from"]).all()
    assert (list(study.agents["ppo"].seeds), study.trials) == ([0, 1], 4)
    assert study.agents["ppo"].reliance.index[0].startswith(("trend", "return"))


def test_the_position_is_carried_across_folds(study):
    result = study.results["ppo"]
    assert result.positions.tolist()[1:] == result.targets.tolist()[:-1]
    assert (
        result.trades["units"].cumsum().abs().max() * MARKET.close.min() < 1.2 * result.equity.max()
    )


def test_later_bars_change_no_earlier_decision(study):
    bars = MARKET.bars
    bars.iloc[600:] *= np.linspace(1, 0.3, 400)[:, None]
    changed = goldenv.compare(bars, jobs=1, **SMALL)
    for name, result in changed.results.items():
        assert result.targets[:200].equals(study.results[name].targets[:200]), name


def test_folds():
    assert Plan(folds=2).split(MARKET) == [(0, 400, 400, 700), (0, 700, 700, 1000)]
    assert Plan(folds=2, rolling=True, gap=10).split(MARKET) == [
        (0, 390, 400, 700),
        (300, 690, 700, 1000),
    ]


def test_forecasts_are_computed_once(monkeypatch):
    calls, outlook = [], forecasts.NamedForecaster.outlook
    monkeypatch.setattr(
        forecasts.NamedForecaster, "outlook", lambda *a: calls.append(a[0].name) or outlook(*a)
    )
    goldenv.compare(simulate.random_walk(500), jobs=1, **SMALL)
    assert sorted(calls) == sorted(forecasts.DEFAULT_FORECASTERS)


def test_results_do_not_depend_on_the_number_of_workers(study):
    assert goldenv.compare(MARKET, jobs=2, **SMALL).returns["ppo"].equals(study.returns["ppo"])


def test_other_processes_run_the_tasks_and_pass_on_their_errors():
    with workers(2, None) as run:
        assert os.getpid() not in dict(run([os.getpid] * 2)).values()
        with pytest.raises(ZeroDivisionError):
            list(run([lambda: 1 / 0] * 2))


def test_a_reward_that_remembers_gives_the_same_run_on_any_number_of_cores():
    calls = [0]

    def fading(step):
        calls[0] += 1
        return step.log_return - abs(step.position) * 1e-3 / calls[0]

    here, there = (goldenv.compare(MARKET, jobs=jobs, reward=fading, **SMALL) for jobs in (1, 2))
    assert here.returns["ppo"].equals(there.returns["ppo"])


def test_a_run_resumes_from_its_finished_jobs(study, tmp_path, trainings):
    goldenv.compare(MARKET, out=tmp_path, jobs=1, **SMALL)
    first, second, *_ = sorted(tmp_path.glob("agents/*"))
    first.unlink()
    second.write_bytes(second.read_bytes()[:100])
    resumed = goldenv.compare(MARKET, out=tmp_path, jobs=1, **SMALL)
    assert len(trainings) == 4 + 2
    assert resumed.returns["ppo"].equals(study.returns["ppo"])


def test_tuning_sees_no_test_bars_and_counts_as_trials(trainings):
    tuned = goldenv.compare(MARKET, jobs=1, **SMALL | {"tune": 5, "folds": 1, "seeds": 1})
    assert [market.history.index[-1] for market in trainings] == [MARKET.index[399]] * 6
    assert tuned.trials == 6
    assert len(tuned.agents["ppo"].tuned) == 1


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(study, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, common = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    scheduler = ["scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0"]
    worker = [
        "worker",
        address,
        "--nthreads",
        "1",
        "--no-nanny",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    processes = []
    for place, arguments in enumerate((scheduler, worker, worker)):
        (tmp_path / str(place)).mkdir()
        command = [sys.executable, "-m", "dask", *arguments, *common]
        processes.append(
            subprocess.Popen(command, cwd=tmp_path / str(place), stderr=subprocess.DEVNULL)
        )
    killed = []

    def kill_a_busy_worker():
        from distributed import Client

        with Client(address, timeout=60, set_as_default=False) as client:
            deadline = time.monotonic() + 90
            while not killed and time.monotonic() < deadline:
                busy = list(client.processing().values())
                if len(busy) == 2 and all(busy):
                    processes[1].kill()
                    killed.append(True)
                time.sleep(0.05)

    killer = threading.Thread(target=kill_a_busy_worker)
    try:
        from distributed import Client

        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        killer.start()
        remote = goldenv.compare(MARKET, LEARNERS, cluster=address, **SMALL)
        killer.join()
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert killed
    assert remote.returns["ppo"].equals(study.returns["ppo"])
    local = goldenv.compare(MARKET, LEARNERS, jobs=1, **SMALL | {"algos": []})
    assert remote.returns[list(LEARNERS)].equals(local.returns[list(LEARNERS)])


def test_bad_studies_are_refused_before_training():
    with pytest.raises(DataError, match="at least 250 bars"):
        goldenv.compare(MARKET.span(0, 200))
    with pytest.raises(SettingError, match="named 'momentum'"):
        goldenv.compare(MARKET, {"momentum": lambda view: 0})
    with pytest.raises(SettingError, match="seeds"):
        goldenv.compare(MARKET, seeds=0)


def test_a_change_in_a_rewards_rare_branch_makes_another_run():
    def identity(penalty):
        table = {"penalty": penalty}
        rewards = (
            lambda step: step.log_return - table["penalty"] * (step.equity < 5000),
            functools.partial(lambda step, size: size * (step.equity == 1), size=penalty),
        )
        return [goldenv.compare(MARKET, algos=[], reward=r).setup["id"] for r in rewards]

    assert identity(0) == identity(0)
    assert not set(identity(0)) & set(identity(5))


def test_the_unrestrained_network_has_a_row_but_is_no_candidate(study):
    default = goldenv.compare(MARKET, jobs=1, **SMALL | {"fallback": True})
    assert default.table.loc["ppo_unrestrained", "kind"] == "unrestrained"
    assert default.returns["ppo_unrestrained"].tolist() == study.returns["ppo"].tolist()
    assert list(default.verdicts) == ["ppo"]
    assert "ppo_unrestrained" not in study.results


def test_a_study_shows_what_its_agent_responds_to():
    known = simulate.known_market("weekday", 6000, seed=1)
    costs = goldenv.Costs(commission_bps=known.cost_bps)
    options = {"seeds": 1, "folds": 1, "train_fraction": 0.8, "steps": 100_000, "jobs": 1}
    found = goldenv.compare(known.market, costs=costs, **options)
    assert "it found an edge, chiefly in weekday" in str(found.verdicts["ppo"])
    responses = found.agents["ppo"].responses.query("input == 'weekday'")
    by_day = responses.groupby("value")["target"].mean().to_numpy()
    assert by_day[0] < -0.5 < 0.5 < by_day[3]
