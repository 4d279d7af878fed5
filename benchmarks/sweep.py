"""A whole study of 435 moving-average crossovers on hourly gold, against vectorbt's scores alone.

Each figure is processor time on one core, in a process of its own, with compiling left out.
"""

import json
import multiprocessing
import os
import re
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import SHARED, minute_bars, table

import goldenv

HERE = Path(__file__).parent
PEER_PYTHON = os.environ.get("PEER_PYTHON", HERE.parent / ".venv-peers" / "bin" / "python")
GOLD = SHARED / "long" / "xauusd_h1_mt5.csv"
ROUNDS = 2
LENGTHS = range(10, 310, 10)
MORE_LENGTHS = range(10, 290, 3)
"""These make ten times the crossovers."""


def crossover(fast, slow):
    def rule(bars):
        return bars["close"].rolling(fast).mean() > bars["close"].rolling(slow).mean()

    return goldenv.vectorized(rule) if fast < slow else None


def study(market, lengths):
    policies = {"cross": goldenv.sweep(crossover, fast=lengths, slow=lengths)}
    return goldenv.compare(market, policies, algos=[], jobs=1)


def ours(lengths, bars=None):
    """The study on gold, or else on so many made-up bars."""
    study(goldenv.load_market(minute_bars(2000)), LENGTHS[:3])
    market = goldenv.load_market(minute_bars(bars) if bars else GOLD)
    began = time.process_time()
    rules = len(study(market, lengths).sweeps["cross"].scores)
    seconds = time.process_time() - began
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {"rules": rules, "seconds": seconds, "gigabytes": int(kilobytes) / 1e6}


def apart(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(ours, *arguments).result()


def theirs(close):
    request = json.dumps({"close": close.tolist(), "lengths": list(LENGTHS)})
    command = [PEER_PYTHON, HERE / "peer_sweep.py"]
    return json.loads(subprocess.check_output(command, input=request, text=True))


def row(name, bars, cost):
    return (
        name,
        f"{bars:,}",
        f"{cost['rules']:,}",
        f"{cost['seconds']:.2f}",
        f"{cost['gigabytes']:.2f}",
    )


def rows():
    close = goldenv.load_market(GOLD).close
    bars = len(close)
    rounds = [(theirs(close), apart(LENGTHS)) for _ in range(ROUNDS)]
    for name, costs in zip(("vectorbt", "goldenv"), zip(*rounds, strict=True), strict=True):
        yield row(f"{name}, gold", bars, min(costs, key=lambda cost: cost["seconds"]))
    yield row("goldenv, gold", bars, apart(MORE_LENGTHS))
    yield row("goldenv, made-up bars", bars, apart(LENGTHS, bars))
    yield row("goldenv, made-up bars", 10 * bars, apart(LENGTHS, 10 * bars))


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    table(("Work", "Bars", "Rules", "Seconds", "Peak GB"), rows())
