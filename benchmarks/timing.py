"""What the benchmarks share."""

import os
import time
from pathlib import Path

SHARED = Path(os.environ.get("GOLDENV_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_seconds(*jobs, rounds=5):
    """The fastest of several runs of each job. Jobs take turns, so a slow spell hits them all."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def table(header, rows):
    """Print a Markdown table."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
