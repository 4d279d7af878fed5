from dataclasses import replace

import numpy as np
import pytest
from helpers import market_of, random_bars

import goldenv
from goldenv import Costs
from goldenv.backtesting.backtest import annotated_record, record, replay
from goldenv.backtesting.policy import Policy
from goldenv.errors import LookAheadError
from goldenv.learners.relay import Relay
from goldenv.settings import Settings

MARKET = goldenv.load_market(random_bars(600, seed=1))


class Long(Policy):
    def __init__(self, **options):
        self.own = options

    def options(self):
        return self.own

    def drive(self, run, end):
        run.follow(np.ones(end - run.row))


def test_each_fold_has_its_own_stops_measured_from_the_handover():
    market = market_of([100, 100, 80, 80, 76, 70, 70, 70, 35, 35])
    relay = Relay([Long(), Long(stop_loss=0.1, costs="cfd"), Long()], [3, 7, 10])
    result = record(relay, market, Settings(costs=Costs()))
    assert list(result.trades["reason"]) == ["order", "stop_loss", "order"]
    assert list(result.trades["price"]) == [100, 70, 70]
    assert result.equity.iloc[-1] == pytest.approx(3500)
    assert result.settings.stop_loss is None


def test_a_replay_makes_the_same_changes_of_options():
    policies = [Long(volatility_target=0.05), Long(), Long(trailing_stop=0.02, cooldown=3)]
    relay = Relay(policies, [200, 400, 600])
    result = record(relay, MARKET, Settings())
    sized = goldenv.backtest("buy_and_hold", MARKET, volatility_target=0.05)
    assert result.equity[:201].equals(sized.equity[:201])
    assert replay(result).equity.equals(result.equity)
    worse = replace(result.settings, cost_multiple=4, delay=1)
    assert replay(result, settings=worse).equity.equals(record(relay, MARKET, worse).equity)


def test_a_relay_judges_each_policy_on_its_own_fold():
    def verified(last_row):
        dated = goldenv.fitted(lambda view: 1, until=MARKET.index[last_row])
        return annotated_record(Relay([Long(), dated], [300, 600]), MARKET, Settings(), "").verified

    assert verified(299)
    assert not verified(300)

    peeker = goldenv.vectorized(lambda bars: bars["close"].diff(-1) / 1000)
    relay = Relay([Long(), peeker], [300, 600])
    relay.recheck(MARKET, np.array([5, 299]), Settings())
    with pytest.raises(LookAheadError):
        relay.recheck(MARKET, np.array([5, 300]), Settings())
