"""Gold trading as a Gymnasium environment, with classical baselines and an honest verdict."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from goldenv import agents, baselines
    from goldenv.backtesting.backtest import backtest
    from goldenv.backtesting.policies import fitted, vectorized
    from goldenv.comparing.compare import compare
    from goldenv.engine.costs import Costs
    from goldenv.errors import GoldenvError
    from goldenv.market import simulate
    from goldenv.market.loading import load_market
    from goldenv.market.market import Market
    from goldenv.monitoring.monitors import monitor
    from goldenv.monitoring.signals import signal
    from goldenv.study.accuracy import forecast

__version__ = "0.1.0"
__all__ = [
    "Costs",
    "GoldenvError",
    "Market",
    "agents",
    "backtest",
    "baselines",
    "compare",
    "fitted",
    "forecast",
    "load_market",
    "monitor",
    "signal",
    "simulate",
    "vectorized",
]

# Each name is imported on first use, so that `goldenv --help` need not wait for pandas or torch.
_MODULES = {"agents": "agents", "baselines": "baselines", "simulate": "market.simulate"}
_HOMES = {
    "Costs": "engine.costs",
    "GoldenvError": "errors",
    "Market": "market.market",
    "backtest": "backtesting.backtest",
    "compare": "comparing.compare",
    "fitted": "backtesting.policies",
    "forecast": "study.accuracy",
    "load_market": "market.loading",
    "monitor": "monitoring.monitors",
    "signal": "monitoring.signals",
    "vectorized": "backtesting.policies",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"goldenv.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"goldenv.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'goldenv' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


gymnasium.register(
    "goldenv/GoldTrading-v0",
    entry_point="goldenv.envs.single:GoldTradingEnv",
    vector_entry_point="goldenv.envs.vector:GoldTradingVectorEnv",
)
