"""The peers' side of forecasters.py. It runs in their own environment, without goldenv."""

import json
import sys
import time
import warnings

import numpy as np
from statsforecast import models
from statsmodels.tsa import api as sm


def statsforecast(make):
    return lambda values: make().forecast(values, 1)["mean"][0]


def smoothing(**options):
    return lambda values: sm.ExponentialSmoothing(values, **options).fit().forecast(1)[0]


PEERS = {
    "ARMA(1,1), least squares": {
        "statsforecast": statsforecast(lambda: models.ARIMA((1, 0, 1), method="CSS")),
        "statsmodels": lambda values: sm.ARIMA(values, order=(1, 0, 1)).fit().forecast(1)[0],
    },
    "ARMA(1,1), exact likelihood": {
        "statsforecast": statsforecast(lambda: models.ARIMA((1, 0, 1), method="ML")),
        "statsmodels": lambda values: sm.ARIMA(values, order=(1, 0, 1)).fit().forecast(1)[0],
    },
    "Holt": {"statsforecast": statsforecast(models.Holt), "statsmodels": smoothing(trend="add")},
    "Holt-Winters": {
        "statsforecast": statsforecast(lambda: models.HoltWinters(5)),
        "statsmodels": smoothing(trend="add", seasonal="add", seasonal_periods=5),
    },
    "VAR(2)": {"statsmodels": lambda values: sm.VAR(values).fit(2).forecast(values[-2:], 1)[0, 0]},
    "Simple exponential smoothing": {
        "statsforecast": statsforecast(models.SimpleExponentialSmoothingOptimized),
        "statsmodels": smoothing(),
    },
}


def measure(library, forecast, windows):
    """The quickest of as many rounds as fill two seconds, after one call to warm up."""
    forecast(windows[0])
    rounds = []
    while sum(rounds) < 2:
        start = time.perf_counter()
        forecasts = [float(forecast(window)) for window in windows]
        rounds.append(time.perf_counter() - start)
    return {"library": library, "seconds": min(rounds), "forecasts": forecasts}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    windows = np.array(request["windows"])
    peers = PEERS[request["model"]]
    results = [measure(library, forecast, windows) for library, forecast in peers.items()]
    json.dump(results, sys.stdout)
