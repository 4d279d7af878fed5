"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

SHARED = Path(os.environ.get("GOLDENV_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Linux only. Unlike getrusage, VmHWM does not count the process that started this one.
_REPORT = """
seconds = time.perf_counter() - began
import pathlib, re
own = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
print(seconds, own / 1e6)
"""


def best_seconds(*jobs, rounds=5):
    """The fastest of several runs of each job. Jobs take turns, so a slow spell hits them all."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def measure(script, cwd=None):
    """The seconds that a script takes after its line `WORK`, and its peak memory in GB."""
    timed = script.replace("WORK", "import time; began = time.perf_counter()") + _REPORT
    printed = subprocess.run([sys.executable, "-c", timed], cwd=cwd, capture_output=True, text=True)
    if printed.returncode:
        raise RuntimeError(printed.stderr)
    return tuple(map(float, printed.stdout.split()[-2:]))


def command_script(command):
    """A script for `measure` that runs a command line, with its imports."""
    return f"WORK\nfrom goldenv.cli import main\nassert main({command.split()}) < 2"


def minute_bars(count, seed=0):
    """Weekday minute bars with fat tails, in cents, as a broker would export them."""
    generator = np.random.default_rng(seed)
    times = pd.date_range("2004-01-05", periods=count * 7 // 5 + 10_080, freq="min", name="time")
    close = 1200 * np.exp(2e-4 * generator.standard_t(4, count).cumsum())
    opens, reach = np.append(close[0], close[:-1]), generator.exponential(0.1, (2, count))
    columns = {
        "open": opens,
        "high": np.maximum(opens, close) + reach[0],
        "low": np.minimum(opens, close) - reach[1],
        "close": close,
        "volume": generator.integers(1, 500, count),
    }
    return pd.DataFrame(columns, times[times.day_of_week < 5][:count]).round(2)


def table(header, rows):
    """Print a Markdown table."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
