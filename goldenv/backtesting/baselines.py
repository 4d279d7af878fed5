"""The benchmark policies, by name."""

from collections.abc import Callable, Collection

import numpy as np

from goldenv.arrays import Floats
from goldenv.baselines import targets as rules_of_thumb
from goldenv.engine.rules import Rules
from goldenv.engine.steps import fill_rates, yearly_volatility
from goldenv.features.forecasts import DEFAULT_FORECASTERS, FORECASTERS, NamedForecaster
from goldenv.market.market import Market

_SIMPLE: dict[str, Callable[[Market], Floats]] = {
    "buy_and_hold": lambda market: np.ones(len(market.close)),
    "flat": lambda market: np.zeros(len(market.close)),
    "random": lambda market: rules_of_thumb.random_positions(len(market.close)),
    "volatility_target": lambda market: rules_of_thumb.volatility_targeted(
        yearly_volatility(market)
    ),
    "momentum": lambda market: rules_of_thumb.momentum(market.close),
    "crossover": lambda market: rules_of_thumb.crossover(market.close),
}
BASELINES = (*_SIMPLE, *FORECASTERS)
DEFAULT_BASELINES = (*_SIMPLE, *DEFAULT_FORECASTERS)


def own_name(name: str, taken: Collection[object] = ()) -> str:
    """A name for a user's policy, whose function may well be called `momentum` too."""
    return f"{name}_custom" if name in DEFAULT_BASELINES or name in taken else name


def baseline_targets(benchmark: str | NamedForecaster, market: Market, rules: Rules) -> Floats:
    """A benchmark's target at each of `market.bars`."""
    if isinstance(benchmark, str) and benchmark in _SIMPLE:
        return _SIMPLE[benchmark](market)[market.start :]
    forecast = NamedForecaster.named(benchmark) if isinstance(benchmark, str) else benchmark
    expected, costs = forecast.next_returns(market), fill_rates(market, rules)
    return rules_of_thumb.follow_forecasts(expected[market.start :], costs[market.start :])
