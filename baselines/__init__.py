"""Classical forecasters and benchmark policies. They take plain series and know no markets."""

from goldenv.baselines.arma import AR, ARMA
from goldenv.baselines.averages import Drift, Mean, MovingAverage, Naive, WeightedMovingAverage
from goldenv.baselines.ensemble import Ensemble
from goldenv.baselines.fingerprints import FingerprintClassifier, fingerprint
from goldenv.baselines.foreign import ForecasterLike
from goldenv.baselines.lstm import LSTM
from goldenv.baselines.rolling import roll, rolling_forecast
from goldenv.baselines.smoothing import SES, Holt, HoltWinters
from goldenv.baselines.var import VAR
from goldenv.baselines.volatility import EWMA, GARCH

__all__ = [
    "AR",
    "ARMA",
    "EWMA",
    "GARCH",
    "LSTM",
    "SES",
    "VAR",
    "Drift",
    "Ensemble",
    "FingerprintClassifier",
    "ForecasterLike",
    "Holt",
    "HoltWinters",
    "Mean",
    "MovingAverage",
    "Naive",
    "WeightedMovingAverage",
    "fingerprint",
    "roll",
    "rolling_forecast",
]
