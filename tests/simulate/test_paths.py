"""Markets without an edge."""

import pandas as pd
import pytest

from goldenv import simulate


def test_simulated_markets_are_seeded_and_have_their_character(gold):
    def clustering(market):
        return pd.Series(abs(market.returns)).autocorr()

    makers = [simulate.clustered, simulate.regimes, lambda *a: simulate.block_bootstrap(gold, *a)]
    for maker in makers:
        assert maker(5000, 1).bars.equals(maker(5000, 1).bars)
        assert not maker(5000, 1).bars.equals(maker(5000, 2).bars)
        assert clustering(maker(5000, 1)) > 0.08
    walk = simulate.random_walk(20_000, volatility=0.02)
    assert abs(clustering(walk)) < 0.03
    assert walk.returns.std() == pytest.approx(0.02, rel=0.03)
