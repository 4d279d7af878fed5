"""The baselines that every candidate must beat, by name."""

from collections.abc import Callable, Collection

import numpy as np

from goldenv.arrays import Floats
from goldenv.backtesting.policy import Policy
from goldenv.backtesting.run import Run
from goldenv.baselines import targets
from goldenv.engine.rules import Rules
from goldenv.engine.steps import fill_rates, holding_charges
from goldenv.features.forecasts import DEFAULT_FORECASTERS, FORECASTERS, NamedForecaster
from goldenv.market.market import Market
from goldenv.market.volatility import yearly_volatility

_SIMPLE: dict[str, Callable[[Market], Floats]] = {
    "buy_and_hold": lambda whole: np.ones(len(whole)),
    "flat": lambda whole: np.zeros(len(whole)),
    "random": lambda whole: targets.random_positions(len(whole)),
    "volatility_target": lambda whole: targets.volatility_targeted(yearly_volatility(whole)),
    "momentum": lambda whole: targets.momentum(whole.close),
    "crossover": lambda whole: targets.crossover(whole.close),
}
BASELINES = (*_SIMPLE, *FORECASTERS)
DEFAULT_BASELINES = (*_SIMPLE, *DEFAULT_FORECASTERS)


class Baseline(Policy):
    """A built-in policy, or the following of any forecaster."""

    observes = False

    def __init__(self, source: str | NamedForecaster) -> None:
        self._source = source
        self.name = source if isinstance(source, str) else source.name

    def drive(self, run: Run, end: int) -> None:
        wanted = self._targets(run.market, run.settings)
        actions = run.settings.actions
        if not actions.continuous and actions.menu.min() >= 0:
            wanted = wanted.clip(0)  # no shorting for the agent, so none for its rivals
        run.follow(wanted[run.row : end])

    def _targets(self, market: Market, rules: Rules) -> Floats:
        source = self._source
        if isinstance(source, str):
            if source in _SIMPLE:
                return market.with_history(_SIMPLE[source])
            source = NamedForecaster.named(source)
        long_charge, short_charge = holding_charges(market, rules)
        return targets.follow_forecasts(
            source.next_returns(market),
            cost_rate=fill_rates(market, rules),
            long_charge=long_charge,
            short_charge=short_charge,
        )


def own_name(name: str, taken: Collection[object] = ()) -> str:
    """A name for a user's policy, whose function may well be called `momentum` too."""
    return f"{name}_custom" if name in DEFAULT_BASELINES or name in taken else name
