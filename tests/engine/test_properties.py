"""The ledger against a plain reference, and its three callers against each other."""

import gymnasium
import numpy as np
from helpers import ID, make, market_of, random_bars, trade
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from reference_ledger import Reference

import goldenv
from goldenv import Costs
from goldenv.engine.rewards import REWARDS

POSITIONS = (-2, -1, 0, 0.5, 1, 2)
SEEDS = st.integers(0, 10_000)
COLUMNS = st.sampled_from(
    [
        ["close"],
        ["open", "close"],
        ["high", "low", "close"],
        ["open", "high", "low", "close", "spread"],
    ]
)
OPTIONS = st.fixed_dictionaries(
    {
        "cash": st.just(1e8),
        "costs": st.sampled_from(["etf", "cfd", "futures", Costs(), Costs(8, 3, 2, 0.1, 0.2)]),
    },
    optional={
        "cash_rate": st.just(0.04),
        "delay": st.integers(0, 3),
        "band": st.sampled_from([0.01, 0.3]),
        "max_leverage": st.sampled_from([2, 5]),
        "close_out": st.sampled_from([0, 0.9]),
        "stop_loss": st.sampled_from([0.02, 0.9]),
        "trailing_stop": st.sampled_from([0.03, 0.7]),
        "take_profit": st.sampled_from([0.04, 1.5]),
        "stop_unit": st.just("volatility"),
        "cooldown": st.integers(0, 4),
        "daily_volume": st.just(1e6),
        "volatility_target": st.just(0.3),
        "reward": st.sampled_from(list(REWARDS)),
    },
)


def scenario(seed, columns):
    """Bars, some wild enough to ruin an account, and actions that are held for a while."""
    bars = random_bars(60, seed, volatility=[0.01, 0.03, 0.15][seed % 3])[columns]
    actions = np.random.default_rng(seed).integers(len(POSITIONS), size=20).repeat(3)
    return goldenv.load_market(bars), actions


@settings(max_examples=300)
@given(SEEDS, COLUMNS, OPTIONS)
def test_the_ledger_agrees_with_the_reference(seed, columns, options):
    market, actions = scenario(seed, columns)
    targets = np.take(POSITIONS, actions)
    result = trade(market, targets, **options)
    reference = Reference(result.settings)
    assert result.equity.tolist() == approx(reference.run(market.bars, targets), rel=1e-8)
    fills = result.trades[["units", "price", "cost"]].to_numpy()
    assert fills == approx(np.reshape(reference.fills, (-1, 3)), rel=1e-6, abs=1e-6)


@given(SEEDS, COLUMNS, OPTIONS)
def test_environment_vector_environment_and_backtest_agree(seed, columns, options):
    market, actions = scenario(seed, columns)
    options |= {"positions": POSITIONS, "features": ["returns"]}
    env, envs = make(market, **options), gymnasium.make_vec(ID, 2, market=market, **options)
    seen, equities, rewards = [env.reset(seed=0)[0]], [options["cash"]], []
    envs.reset(seed=0)
    for action in actions:
        observation, reward, terminated, truncated, info = env.step(action)
        many = envs.step([action, action])
        assert observation in env.observation_space
        assert np.array_equal(many[0][1], observation)
        assert [part[1] for part in many[1:4]] == [reward, terminated, truncated]
        seen.append(observation)
        equities.append(info["equity"])
        rewards.append(reward)
        if terminated or truncated:
            break
    shown = []

    def policy(view):
        shown.append(view.observation)
        return POSITIONS[actions[len(view.close) - 1]]

    assert goldenv.backtest(policy, market, **options).equity.tolist()[: len(equities)] == equities
    assert np.array_equal(shown, seen[: len(shown)])
    if "reward" not in options and not terminated:
        assert sum(rewards) == approx(np.log(equities[-1] / equities[0]))


@given(SEEDS, st.floats(0.5, 500), st.floats(0.1, 20))
def test_trading_against_ones_own_push_never_earns_money(seed, half_life, push):
    rng = np.random.default_rng(seed)
    options = {"daily_volume": 1e4, "impact": 0, "push": push, "push_half_life": half_life}
    targets = [*rng.uniform(-1, 1, 37), 0]
    assert trade(market_of([100] * 40), targets, **options).equity.iloc[-1] <= 10_000
    # Nor when prices and volatility change between the fills, and so the push for each ounce.
    moving = goldenv.load_market(random_bars(40, seed, volatility=0.05))
    assert (trade(moving, targets, **options).trades["cost"].cumsum() >= 0).all()
