"""Whole commands, as users run them, and how training scales from one core to two."""

import subprocess
import sys
import tempfile

from joblib.externals.loky import get_reusable_executor
from timing import SHARED, best_seconds, command_script, measure, table

import goldenv
from goldenv.agents.learner import AgentLearner
from goldenv.features.selection import choose, feature_matrix
from goldenv.study.plan import Plan
from goldenv.study.shelf import Shelf
from goldenv.study.walk_forward import WalkForward
from goldenv.study.workers import workers

HOURLY = SHARED / "long" / "xauusd_h1_mt5.csv"


def command_seconds(command, folder):
    """From start to exit, the interpreter's own start included."""
    line = [sys.executable, "-m", "goldenv", *command.split()]
    return best_seconds(lambda: subprocess.run(line, cwd=folder, capture_output=True, check=True))[
        0
    ]


def training(market, cores):
    """A default study's training, with the start of its other processes."""

    def job():
        plan = Plan()
        folds = plan.split(market)
        learner = AgentLearner("ppo", "ppo", plan.training_options, {})
        with workers(cores, None) as pool:
            WalkForward(market, folds, plan, pool, Shelf(None, market, folds, {})).fit([learner])
        get_reusable_executor().shutdown()  # so that each round starts its processes

    return job


def rows(folder):
    yield "`goldenv --help`", f"{command_seconds('--help', folder):.2f} s"
    runs = {"`goldenv run`": "run", "the same on hourly bars": f"run --data {HOURLY}"}
    for name in list(runs)[: 1 + HOURLY.exists()]:
        yield name, "{:.0f} s, {:.2f} GB".format(*measure(command_script(runs[name]), folder))

    market = goldenv.load_market()
    market.bars.to_csv(f"{folder}/daily.csv")
    agent = goldenv.agents.train(market.between(end="2015"), fallback=False, progress=False)
    agent.save(f"{folder}/a.agent")
    seconds = command_seconds("signal a.agent --data daily.csv", folder)
    yield "`goldenv signal` on the bundled series", f"{seconds:.1f} s"

    features = choose("default")
    [seconds] = best_seconds(lambda: feature_matrix(goldenv.load_market(), features))
    yield "reading it and building its default features", f"{seconds:.2f} s"

    feature_matrix(market, features)
    one, two = best_seconds(training(market, 1), training(market, 2), rounds=2)
    yield "its 20 agents on one core, then two", f"{one:.1f} s, {two:.1f} s: {one / two:.2f}x"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table(("Work", "Measured"), rows(scratch))
