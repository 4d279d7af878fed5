"""Rolling refits on 1,000 values of gold, against the faster of statsforecast and statsmodels."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from timing import best_seconds, table

import goldenv
from goldenv import baselines

HERE = Path(__file__).parent
PEER_PYTHON = os.environ.get("PEER_PYTHON", HERE.parent / ".venv-peers" / "bin" / "python")
WINDOW = 1000
EVERY = 100
MARKET = goldenv.load_market()
LEVELS = np.log(MARKET.close)
RETURNS = 100 * MARKET.returns[1:]
CASES = {
    "ARMA(1,1), least squares": (baselines.ARMA(1, 1), RETURNS),
    "ARMA(1,1), exact likelihood": (baselines.ARMA(1, 1, method="mle"), RETURNS),
    "Holt": (baselines.Holt(), LEVELS),
    "Holt-Winters": (baselines.HoltWinters(5), LEVELS),
    "VAR(2)": (baselines.VAR(2), np.column_stack((RETURNS, abs(RETURNS)))),
    "Simple exponential smoothing": (baselines.SES(), LEVELS),
}


def row(name, model, values):
    ends = np.arange(WINDOW - 1, len(values) - 1, EVERY)
    windows = [values[end + 1 - WINDOW : end + 1].tolist() for end in ends]
    command = [PEER_PYTHON, HERE / "peer_forecasters.py"]
    request = json.dumps({"model": name, "windows": windows})
    peers = json.loads(subprocess.check_output(command, input=request, text=True))
    fastest = min(peers, key=lambda peer: peer["seconds"])
    theirs = fastest["seconds"]

    def forecast():  # ours also forecasts every bar between the refits
        return baselines.roll(model, values, WINDOW, refit_rows=ends).paths[ends, 0]

    [ours] = best_seconds(forecast, rounds=10)
    actual = values.reshape(len(values), -1)[ends + 1, 0]
    error = np.linalg.norm(forecast() - actual) / np.linalg.norm(fastest["forecasts"] - actual)
    return (
        name,
        f"{ours / len(ends) * 1e3:.3f}",
        f"{theirs / len(ends) * 1e3:.3f}, {fastest['library']}",
        f"{theirs / ours:.3g}x",
        f"{error:.3f}",
    )


if __name__ == "__main__":
    header = "Model", "goldenv, ms a fit", "Fastest peer", "Ratio", "RMSE over the peer's"
    table(header, (row(name, *case) for name, case in CASES.items()))
