import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import goldenv
from goldenv import simulate
from goldenv.cli import main

MARKET = simulate.known_market("trend", 1200).market
SMALL = "--data prices.csv --seeds 1 --folds 2 --steps 9000 --jobs 1"
CODE = """
import goldenv

def above(view):
    print("thinking")
    return view.close[-1] > view.close[-20:].mean()

def broken(view):
    return view.price

def change(bars):
    return 100 * bars["close"].pct_change(3)

peek = goldenv.vectorized(lambda bars: bars["close"].shift(-1) > bars["close"])
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MARKET.bars.to_csv("prices.csv")
    Path("my.py").write_text(CODE)


@pytest.fixture
def cli(capsys):
    def run(command, status=0):
        assert main(command.split()) == status
        printed = capsys.readouterr()
        if "--json" in command:
            return json.loads(printed.out)
        return printed.out if status < 2 else printed.err

    return run


def test_run_prints_a_verdict_and_its_settings_repeat_it(cli):
    printed = cli(
        f"run {SMALL} --policy my.py:above --costs cfd --set spread_bps=3 --set stop_loss=0.05"
    )
    assert "costs cfd, spread_bps=3; cash rate 0.00%" in printed
    assert printed.strip().splitlines()[-1].startswith("ppo ")
    [folder] = Path("runs").iterdir()
    assert {"report.html", "results.json", "returns.csv"} < {path.name for path in folder.iterdir()}
    repeated = cli(f"run --config {folder}/settings.toml --out again --jobs 1 --json")
    assert repeated["table"] == json.loads((folder / "results.json").read_text())["table"]


def test_run_resumes_after_a_kill(cli):
    def saved_agents():
        return len(list(Path("killed").glob("agents/*.agent")))

    command = f"run {SMALL} --seeds 4 --steps 60000 --set fallback=false --json --out"
    for interruption in (signal.SIGINT, signal.SIGKILL):
        done = saved_agents()
        process = subprocess.Popen(
            [sys.executable, "-m", "goldenv", *command.split(), "killed"], stderr=subprocess.PIPE
        )
        while saved_agents() == done and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(interruption)
        assert b"Traceback" not in process.communicate()[1]
    assert not Path("killed/results.json").exists()
    assert cli(f"{command} killed")["table"] == cli(f"{command} whole")["table"]


def test_train_signal_monitor_and_run_share_an_agent(cli):
    data = "--data prices.csv --end 2001-06-30"
    train = f"train {data} --steps 20000 --feature my.py:change --out a.agent"
    assert cli(f"{train} --set fallback=false --json")["training"]["last"] == "2001-06-29 00:00:00"
    assert "exists" in cli(train, 2)
    assert "--custom FILE.py:change" in cli("signal a.agent --data prices.csv", 2)
    agent = goldenv.agents.load(
        "a.agent", {"change": lambda bars: 100 * bars["close"].pct_change(3)}
    )
    expected = goldenv.backtest(agent, MARKET.split("2001-06-30")[1]).targets.iloc[-1]
    use = "a.agent --custom my.py:change --data"
    assert cli(f"signal {use} prices.csv --json")["target"] == expected
    assert "lots of 100 oz" in cli(f"signal {use} prices.csv --position -1 --equity 5000")
    assert cli(f"monitor {use} prices.csv --end 2002-06-30 --json")["drift"] is False
    wild = MARKET.bars.copy()
    wild.iloc[1000::2] *= 1.1
    wild.to_csv("wild.csv")
    assert cli(f"monitor {use} wild.csv --html m.html", 1).splitlines()[-1].startswith("retrain: ")
    assert "Retrain:" in Path("m.html").read_text("utf-8")
    assert cli(f"run --algo none --json --policy {use} prices.csv")["verdicts"]["a"]["verified"]


def test_inspect_and_forecast(cli):
    found = cli("inspect prices.csv --timeframe 1w --json")
    assert found["bars"] == 239
    assert found["bar_size"] == "7 days"
    assert found["columns"]["close"] == "close"
    assert "261 bars a year" in cli("inspect prices.csv")
    scores = cli("forecast --data prices.csv --model ses --horizon 2 --plot f.png --json")
    assert {model["model"] for model in scores["models"]} == {"naive", "ses"}
    assert {row["model"] for row in scores["volatility"]} >= {"ewma", "garch", "constant"}
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")
    assert "holt_winters" in cli("forecast --data prices.csv")


def test_a_cash_rate_file_is_in_percent(cli):
    Path("bills.csv").write_text("DATE,DTB3\n1999-01-01,5.00\n")
    table = cli("run --data prices.csv --algo none --set cash_rate=bills.csv --json")["table"]
    [flat] = [row for row in table if row["name"] == "flat"]
    assert flat["annual_return"] == pytest.approx(0.0513, abs=1e-3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect absent.csv", "absent.csv"),
        ("inspect my.py", "no rows with a date and a price"),
        ("run --seeds many", "--seeds"),
        ("run --algo magic", "unknown algo 'magic'"),
        ("run --set spread_bps=-1", "spread_bps"),
        ("run --set colour=red", "unknown setting 'colour'"),
        ("run --config my.py", "not valid TOML"),
        ("run --policy my.py", "FILE.py:NAME"),
        ("run --policy my.py:absent", "it has above, broken"),
        ("run --policy my.py:broken", "my.py, line 9: AttributeError"),
        ("run --policy my.py:peek", "looks ahead"),
        ("run --out my.py", "is a file"),
        ("forecast --plot f.doc", "kind of picture"),
        ("signal my.py --data prices.csv", "not a goldenv agent"),
        ("train", "--out"),
    ],
)
def test_bad_input_is_one_line_and_status_2(cli, command, message):
    lines = [
        line
        for line in cli(command, 2).splitlines()
        if line.startswith("error: ") or "Traceback" in line
    ]
    assert len(lines) == 1
    assert message in lines[0]


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from goldenv.cli import main; main(['run', '--help']); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "--policy" in printed
    assert not {"pandas", "numba", "torch", "scipy"} & set(printed)


def test_a_baseline_can_be_judged_by_name(cli):
    found = cli("run --data prices.csv --algo none --policy momentum --policy drift --json")
    assert set(found["verdicts"]) == {"momentum_custom", "drift"}


def test_a_refusal_after_reading_is_still_one_line(cli):
    MARKET.bars[:30].to_csv("short.csv")
    assert cli("run --data short.csv", 2).count("\n") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--policy odd.py:Needy", "starting policy Needy failed"),
        ("--policy odd.py:leaves", "called sys.exit"),
        ("--set hyperparameters.gamma=abc", "gamma must be a number"),
        ("--set hyperparameters=3", "must be a dict"),
        ("--set hyperparameters.policy_kwargs=3", "must be dicts"),
        ("--set algos=5", "algo must be"),
        ("--set policies=5", "no agent file"),
        ("--set market=3", "--data"),
        ("--set reward={a=1}", "FILE.py:NAME"),
    ],
)
def test_odd_code_and_settings_get_one_line(cli, options, message):
    code = "class Needy:\n def __init__(self, n): ...\ndef leaves(view): raise SystemExit(0)"
    Path("odd.py").write_text(code)
    assert message in cli(f"run {SMALL} {options}", 2)
