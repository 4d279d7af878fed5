"""vectorbt's side of sweep.py. It runs in the peers' own environment."""

import gc
import json
import resource
import sys
import time

import numpy as np
import pandas as pd
import vectorbt


def sharpe_ratios(close, lengths):
    fast, slow = vectorbt.MA.run_combs(close, lengths, r=2, short_names=["fast", "slow"])
    entries = fast.ma_crossed_above(slow)
    exits = fast.ma_crossed_below(slow)
    portfolio = vectorbt.Portfolio.from_signals(close, entries, exits, fees=1e-4, freq="1h")
    return portfolio.sharpe_ratio()


if __name__ == "__main__":
    request = json.load(sys.stdin)
    close = pd.Series(np.array(request["close"]))
    for _ in range(2):  # the first run compiles
        began = time.process_time()
        count = len(sharpe_ratios(close, request["lengths"]))
        seconds = time.process_time() - began
        gc.collect()
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps({"rules": count, "seconds": seconds, "gigabytes": gigabytes}))
