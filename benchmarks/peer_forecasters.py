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

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, windows = json.load(sys.stdin)
    windows, results = np.array(windows), {}
    for library, forecast in PEERS[name].items():
        forecast(windows[0])
        best, spent = float("inf"), 0
        while spent < 2:
            start = time.perf_counter()
            forecasts = [float(forecast(window)) for window in windows]
            best, spent = (
                min(best, time.perf_counter() - start),
                spent + time.perf_counter() - start,
            )
        results[library] = best, forecasts
    json.dump(results, sys.stdout)
