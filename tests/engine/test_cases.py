"""Worked examples of the trading rules."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers import make, market_of, trade
from pytest import approx

import goldenv
from goldenv import Costs
from goldenv.errors import GoldenvWarning, SettingError


def steps(market, actions, **options):
    env = make(market, **{"costs": Costs()} | options)
    env.reset(seed=0)
    return [env.step(action) for action in actions]


def second_bar(opens, high, low, close, first=2000.0):
    """A bar to decide at, a quiet bar to enter in, and then the given one."""
    columns = {"open": opens, "high": high, "low": low}
    return market_of([first, first, close], **{k: [first, first, v] for k, v in columns.items()})


def test_an_order_fills_at_the_next_open():
    assert trade(market_of([110, 112], open=[100, 112]), [1]).equity.tolist() == approx(
        [10_000] * 2
    )


@pytest.mark.parametrize(
    ("target", "equity"), [(0, 10_000), (0.5, 9_500), (1, 9_000), (-1, 11_000)]
)
def test_a_target_is_a_fraction_of_equity(target, equity):
    assert trade(market_of([100, 90]), [target]).equity.iloc[-1] == approx(equity)


def test_a_losing_trade_earns_no_reward():
    taken = steps(market_of([100, 101, 101]), [2, 1], costs=Costs(commission_bps=100))
    assert [step[4]["equity"] for step in taken] == approx([10_000, 9_899])
    assert sum(step[1] for step in taken) == approx(-0.010151, abs=1e-6)


def test_a_reversal_pays_for_both_legs():
    result = trade(market_of([100, 110, 110]), [1, -1], costs=Costs(commission_bps=10))
    assert result.trades.iloc[1][["units", "cost"]].tolist() == approx([-199.909, 21.99], abs=1e-3)
    assert result.equity.iloc[-1] == approx(10_968.01)


def test_ruin_reports_the_true_equity_and_is_worse_than_any_loss():
    [(_, reward, terminated, truncated, info)] = steps(market_of([100, 250]), [0], cash=1000)
    [(_, survived, dead, _, _)] = steps(market_of([100, 199]), [0], cash=1000)
    assert (info["equity"], info["position"], terminated, truncated) == (-500, 0, True, False)
    assert reward == approx(math.log(1e-4) - 1)
    assert reward < survived
    assert not dead


def test_a_gap_through_ruin_does_not_flip_the_position():
    result = trade(market_of([100, 100, 90, 50], open=[100, 100, 300, 90]), [-1])
    assert result.equity.tolist() == approx([10_000, 10_000, -10_000, -10_000])
    assert result.ruined
    assert "ruined" in result.notes[-1]


def test_interest_accumulates():
    result = trade(market_of([100] * 101), [-1], costs=Costs(short_rate=0.0365))
    assert result.equity.iloc[-1] == approx(9_900)


def test_a_weekend_is_three_days_of_interest():
    market = market_of([100, 100], ["2024-01-05", "2024-01-08"], open=[100, 100])
    assert trade(market, [1], costs=Costs(long_rate=0.0365)).equity.iloc[-1] == approx(9_997)


def test_the_last_bar_truncates():
    assert steps(market_of([100, 101]), [2])[0][2:4] == (False, True)


def test_free_buy_and_hold_is_one_trade(gold):
    result = goldenv.backtest("buy_and_hold", gold, costs=Costs())
    assert len(result.trades) == 1
    assert result.metrics["total_return"] == approx(1562.8 / 226 - 1)


def test_an_unchanged_target_trades_only_outside_the_band():
    assert trade(market_of([100, 103, 110, 110]), [-1]).trades["price"].tolist() == [100, 110]


def test_delay_fills_later():
    assert trade(market_of([100, 105, 110, 121]), [1], delay=2).equity.iloc[-1] == approx(11_000)


@pytest.mark.parametrize(
    ("bar", "options", "price", "reason"),
    [
        ((1900, 1900, 1900, 1900), {"stop_loss": 0.01}, 1900, "stop_loss"),
        ((2000, 2000, 1900, 1990), {"stop_loss": 0.01}, 1980, "stop_loss"),
        ((2000, 2100, 1900, 2100), {"stop_loss": 0.01, "take_profit": 0.01}, 1980, "stop_loss"),
        ((2050, 2100, 1900, 1900), {"stop_loss": 0.01, "take_profit": 0.01}, 2050, "take_profit"),
        ((2000, 2100, 2000, 2000), {"take_profit": 0.02}, 2040, "take_profit"),
    ],
)
def test_stops(bar, options, price, reason):
    result = trade(second_bar(*bar), [1], cash=20_000, **options)
    assert result.trades.iloc[-1][["units", "price", "reason"]].tolist() == [-10, price, reason]
    assert result.equity.iloc[-1] == approx(20_000 + 10 * (price - 2000))


def test_a_trailing_stop_follows_the_best_price():
    result = trade(market_of([100, 120, 115, 107, 130]), [1], trailing_stop=0.1)
    assert result.equity.iloc[-1] == approx(10_700)


@pytest.mark.parametrize(
    ("targets", "cooldown", "held"),
    [([1], None, [0, 0, 0, 0]), ([1, 0, 1], None, [0, 0, 1, 1]), ([1], 2, [0, 0, 0, 1])],
)
def test_reentry_after_a_stop(targets, cooldown, held):
    result = trade(market_of([100, 90, 90, 90, 90]), targets, stop_loss=0.05, cooldown=cooldown)
    assert result.positions.tolist()[1:] == held


def test_close_out_is_judged_on_the_low():
    # 100 oz on 10,000: equity meets half the 5% margin at 190,000 / 97.5.
    result = trade(second_bar(2000, 2000, 1900, 2000), [20], max_leverage=20)
    assert result.trades.iloc[-1][["price", "reason"]].tolist() == [approx(1948.718), "close_out"]
    assert result.equity.iloc[-1] == approx(4871.795)


def test_lots_round_toward_zero():
    result = trade(market_of([2600, 2600, 2600]), [1, -1], costs=Costs(lot_size=1))
    assert result.trades["units"].tolist() == [3, -6]


def test_an_order_below_one_lot_is_never_silent():
    market = market_of([2000, 2010, 2020])
    with pytest.raises(SettingError, match="raise cash to 20,000"):
        make(market, costs="futures", cash=10_000)
    with pytest.warns(GoldenvWarning, match="too small for one lot"):
        trade(market, [1], costs="futures", cash=10_000)
    assert len(trade(market, [1], costs="futures").trades) == 1


def test_the_files_spread_is_paid_when_it_is_wider():
    market = market_of([1000.0] * 3, open=[1000.0] * 3, spread=[0.5, 0.5, 0.01])
    result = trade(market, [1, 0], costs=Costs(spread_bps=1, file_spread=True))
    assert result.trades["cost"].tolist() == approx([2.5, 0.5])


def test_idle_cash_earns_the_cash_rate_and_the_sharpe_ratio_ignores_it():
    market = market_of([100, 101, 99, 100])
    rate = pd.Series([0.0365], pd.DatetimeIndex(["2024-01-02"]))
    result = trade(market, [0], cash_rate=rate)
    assert result.equity.tolist() == approx([10_000, 10_000, 10_001, 10_002.0001])
    assert result.metrics["sharpe"] == 0


@pytest.mark.parametrize("preset", ["etf", "cfd", "futures"])
def test_leverage_is_never_free(preset):
    once, twice = (trade(market_of([100] * 366), [size], costs=preset) for size in (1, 2))
    assert twice.metrics["financing"] - once.metrics["financing"] > 0.025 * once.settings.cash
    assert preset in repr(twice)


def test_a_volatility_target_is_roughly_met():
    market = goldenv.simulate.clustered(3000, volatility=0.02)
    assert trade(market, [1], volatility_target=0.1).metrics["volatility"] == approx(0.1, rel=0.15)


def test_ones_own_orders_push_the_price_and_the_push_decays():
    env = make(market_of([100] * 6), costs=Costs(), daily_volume=1000, push_half_life=1, band=1)
    env.reset()
    pushes = [env.step(2)[0][env.observation_names.index("price_push")] for _ in range(4)]
    assert pushes[0] > 0
    assert pushes[3] == approx(pushes[2] / 2)


GAINS = np.log([1.1, 0.9, 1.2])
SIGMA = 0.16 * np.array([252, 365, 365]) ** -0.5


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("log_return", GAINS),
        ("profit", [1000, -1100, 1980]),
        ("volatility_scaled", GAINS / SIGMA),
        ("mean_variance", GAINS - GAINS**2 / 2),
        ("drawdown_penalised", GAINS - [0, 0.1, 0]),
        ("excess_return", [0, 0, 0]),
        (lambda step: max(step.log_return, 0), GAINS.clip(0)),
    ],
)
def test_rewards(reward, expected):
    taken = steps(market_of([100, 110, 99, 118.8]), [2, 2, 2], reward=reward)
    assert [step[1] for step in taken] == approx(list(expected))


def test_the_differential_sharpe_ratio_follows_moody_and_saffell():
    a, b, expected = 0.0, SIGMA[0] ** 2, []
    for gain in GAINS:
        expected.append((b * (gain - a) - a * (gain**2 - b) / 2) / (b - a**2) ** 1.5)
        a, b = a + 0.01 * (gain - a), b + 0.01 * (gain**2 - b)
    taken = steps(market_of([100, 110, 99, 118.8]), [2, 2, 2], reward="differential_sharpe")
    assert [step[1] for step in taken] == approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"cash": 0},
        {"cash_rate": 5},
        {"costs": "forex"},
        {"delay": -1},
        {"episode_length": 50},
        {"features": ["astrology"]},
        {"max_leverage": 0.5},
        {"positions": (0, 5)},
        {"positions": ()},
        {"reward": "glory"},
        {"stop_loss": 2},
        {"take_profit": math.nan},
        {"daily_volume": -1},
        {"window": 0},
        {"stoploss": 0.1},
    ],
)
def test_an_impossible_setting_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options)).removesuffix("s")):
        make(market_of([100, 101, 102]), **options)


@pytest.mark.parametrize("columns", [(), ("open",), ("open", "high", "low")])
def test_a_stop_is_not_filled_at_its_level_where_the_true_range_is_unknown(columns):
    close = np.array([100.0] * 20 + [90, 90])
    opens = np.append(100, close[:-1])
    known = {"open": opens, "high": opens, "low": close}
    market = market_of(close, **{name: known[name] for name in columns})
    assert trade(market, [1], stop_loss=0.01).equity.iloc[-1] == approx(9000)
