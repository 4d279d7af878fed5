import copy

import gymnasium
import numpy as np
import pytest
from helpers import ID, make, market_of, random_bars
from sb3_contrib import MaskablePPO

import goldenv
from goldenv import Costs
from goldenv.agents import GoldVecEnv
from goldenv.errors import SettingError

BARS = random_bars(150, 0)
MARKET = goldenv.load_market(BARS)
FALL = market_of([100, 100, 80, 80, 80, 80, 80, 80, 80])


def masks_after(actions, market=FALL, **options):
    env = make(market, **{"costs": Costs()} | options)
    env.reset()
    for action in actions:
        env.step(action)
    return env.action_masks().tolist()


@pytest.mark.parametrize(
    ("actions", "options", "expected"),
    [
        ([2], {}, [True, True, True]),
        ([2, 2], {}, [True, True, False]),
        ([2, 2, 1], {}, [True, True, True]),
        ([2, 2], {"cooldown": 0}, [True, True, True]),
        ([2, 2, 2], {"cooldown": 2}, [True, True, False]),
        ([2, 2, 2, 2], {"cooldown": 2}, [True, True, True]),
        ([2, 2], {"delay": 1}, [True, True, False]),
        ([2, 1], {"delay": 1}, [True, True, True]),
        ([2, 2], {"delay": 1, "cooldown": 1}, [True, True, True]),
        ([2, 2], {"delay": 1, "cooldown": 2}, [True, True, False]),
        ([1, 1], {"positions": (0.5, 1)}, [True, True]),
    ],
)
def test_a_barred_side_is_masked_until_an_order_could_enter_it(actions, options, expected):
    assert masks_after(actions, stop_loss=0.1, **options) == expected


def test_a_size_below_one_lot_is_masked_unless_it_is_already_held():
    options = {"costs": Costs(lot_size=1), "cash": 210, "positions": (0, 0.5, 1), "band": 0.2}
    rise = market_of([100, 100, 115])
    assert masks_after([0], rise, **options) == [True, True, True]
    assert masks_after([0, 0], rise, **options) == [True, False, True]
    assert masks_after([1, 1], rise, **options) == [True, True, True]


def test_a_mask_does_not_depend_on_the_next_open():
    options = {"costs": Costs(lot_size=1), "cash": 150, "positions": (-1, 0, 1)}
    for next_open in (100, 140):
        market = market_of([100, 130, 100, 100], open=[100, 100, next_open, 100])
        assert masks_after([0], market, band=0, **options) == [False, True, False]


@pytest.mark.parametrize("options", [{}, {"cooldown": 3}, {"delay": 2, "cooldown": 4}])
def test_a_masked_order_is_one_that_would_change_nothing(options):
    env = make(MARKET, stop_loss=0.01, **options)
    envs = gymnasium.make_vec(ID, 2, market=MARKET, stop_loss=0.01, **options)
    env.reset()
    envs.reset()
    masked = 0
    for action in np.random.default_rng(0).choice(3, 60, p=[0.1, 0.1, 0.8]):
        masks = env.action_masks()
        assert envs.action_masks().tolist() == [masks.tolist()] * 2
        for forbidden in np.flatnonzero(~masks):
            trial = copy.deepcopy(env)
            equities = [trial.step(forbidden)[4]["equity"] for _ in range(env.settings.delay + 1)]
            assert len(set(equities)) == 1
            masked += 1
        env.step(action)
        envs.step([action] * 2)
    assert masked > 5


def test_continuous_actions_have_no_masks():
    with pytest.raises(SettingError, match="list of numbers"):
        masks_after([], positions="continuous")


@pytest.mark.parametrize("many", [False, True])
def test_maskable_ppo_trains_and_is_backtested_with_masks(many):
    options = {"stop_loss": 0.005, "features": "returns"}
    envs = (
        GoldVecEnv(MARKET, 4, **options) if many else gymnasium.make(ID, market=MARKET, **options)
    )
    model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
    result = goldenv.backtest(model, MARKET, **options)
    env = make(MARKET, **options)
    observation, _ = env.reset()
    changed = 0
    for equity in result.equity[1:]:
        action, _ = model.predict(observation, deterministic=True, action_masks=env.action_masks())
        changed += action != model.predict(observation, deterministic=True)[0]
        observation, *_, info = env.step(action)
        assert info["equity"] == equity
    assert changed
