"""What the released files in this folder were made from."""

import numpy as np
import pandas as pd

import goldenv

# Whole cents from whole numbers, so that every machine has exactly these prices.
_steps = np.random.RandomState(0).randint(-900, 901, (2, 500))
_steps[0, 1:] += _steps[0, :-1] // 3
_close, _silver = (100_000 + _steps.cumsum(axis=1)) / 100
_opens = np.append(_close[0], _close[:-1])
_bars = pd.DataFrame(
    {
        "open": _opens,
        "high": np.maximum(_opens, _close) + 2,
        "low": np.minimum(_opens, _close) - 2,
        "close": _close,
        "silver": _silver,
    },
    pd.bdate_range("2020-01-06", periods=500),
)
TRAIN, TEST = goldenv.load_market(_bars, related=["silver"]).split(0.7)


def change(bars):
    return 100 * bars["close"].pct_change(3)


def above_average(view):
    return 1.0 if view.close[-1] > view.close[-20:].mean() else 0.0


STOPS = {"stop_loss": 0.01, "trailing_stop": 0.02, "take_profit": 0.03}
AGENTS = {
    **{algo: {"algo": algo} for algo in ("ppo", "a2c", "dqn", "sac", "td3", "recurrent_ppo")},
    "continuous": {"positions": "continuous", "max_leverage": 2},
    "stops": STOPS | {"window": 2, "cooldown": 2, "volatility_target": 0.1},
    "own_feature": {"features": ["trends", "calendar", "range", change], "positions": (0, 0.5, 1)},
    "unrestrained": {"fallback": False, "skilled": [False]},
    "holding": {"skilled": [False]},
    "holding_with_stops": STOPS | {"skilled": [False]},
    "holding_sac": STOPS | {"algo": "sac", "max_leverage": 2, "skilled": [False]},
    "holding_recurrent": STOPS | {"algo": "recurrent_ppo", "skilled": [False, True]},
    "mixed": {"skilled": [True, True, False]},
    "mixed_dqn": STOPS | {"algo": "dqn", "skilled": [True, False, True]},
    "mixed_continuous": STOPS | {"positions": "continuous", "skilled": [True, False]},
}
STUDY = {"seeds": 2, "folds": 2, "steps": 16_000, "cash": 20_000, "jobs": 1}
