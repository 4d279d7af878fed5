"""A setting means what it says, or is refused by name."""

import numpy as np
import pytest

import goldenv
from goldenv.cli.settings import gather
from goldenv.errors import SettingError


@pytest.mark.parametrize("name", ["hyperparameter.seed", "agent.steps", "costs.seed", ".seed"])
def test_an_unknown_prefix_is_refused(name):
    with pytest.raises(SettingError, match=f"unknown setting '{name}'"):
        gather(None, [f"{name}=3"], None)


def test_known_prefixes_reach_their_tables():
    assignments = ["hyperparameters.seed=3", "hyperparameters.gamma=0.9", "costs.spread_bps=2"]
    assert gather(None, assignments, None) == {
        "hyperparameters": {"seed": 3, "gamma": 0.9},
        "costs": {"preset": "etf", "spread_bps": 2},
    }


@pytest.mark.parametrize("value", [True, np.True_, False])
@pytest.mark.parametrize("name", ["volatility_target", "stop_loss", "cash", "delay", "window"])
def test_a_bool_is_not_a_number(name, value):
    with pytest.raises(SettingError, match=name):
        goldenv.backtest("flat", goldenv.simulate.random_walk(50), **{name: value})
