"""Ablations, learners and lab books from the command line."""

import json
import shutil
import subprocess
import sys

from goldenv import simulate

CODE = """
import goldenv
from sklearn.linear_model import Ridge
from torch.nn import ELU

ridge = Ridge()

def gain(step):
    return step.log_return

def change(bars):
    return bars["close"].diff()

def fit(train, seed):
    return "buy_and_hold"

def momentum(back):
    return goldenv.vectorized(lambda bars: bars["close"].diff(back) > 0)
"""
SETTINGS = """
data = "prices.csv"
seeds = 1
folds = 2
steps = 4000
fallback = false

[algos]
plain = {}
own = { reward = "my.py:gain", features = ["my.py:change"] }

[policies]
fitted = { learner = "my.py:fit" }
ridge = { supervised = "my.py:ridge", horizon = 2 }
swept = { sweep = "my.py:momentum", back = [5, 20] }
"""


def test_a_file_of_experiments_runs_and_its_folder_can_move(tmp_path):
    def run(arguments):
        command = [sys.executable, "-m", "goldenv", "run", "--jobs", "1", *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    simulate.random_walk(600).bars.to_csv(tmp_path / "prices.csv")
    (tmp_path / "my.py").write_text(CODE)
    (tmp_path / "study.toml").write_text(SETTINGS)
    network = "algos.own.hyperparameters.policy_kwargs.activation_fn=my.py:ELU"
    shown = run(f"--config study.toml --out book --set {network}")
    assert "What swept chose" in shown
    for path in tmp_path.glob("book/**/*.*"):
        assert str(tmp_path).encode() not in path.read_bytes(), path

    first = json.loads((tmp_path / "book" / "results.json").read_text())
    assert set(first["verdicts"]) == {"plain", "own", "fitted", "ridge", "swept"}
    moved = shutil.move(tmp_path / "book", tmp_path / "old" / "book")
    fits = {path: path.stat().st_mtime_ns for path in moved.glob("agents/*")}
    again = json.loads(run("--config old/book/settings.toml --out old/book --json"))
    assert (again["table"], again["trials"]) == (first["table"], first["trials"])
    assert {path: path.stat().st_mtime_ns for path in moved.glob("agents/*")} == fits
