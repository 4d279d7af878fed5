"""Seeded, simulated markets. Each bar opens at the last close, on weekdays from 2000 on."""

from goldenv.simulate.known import KnownMarket, known_market
from goldenv.simulate.paths import (
    block_bootstrap,
    clustered,
    from_returns,
    random_walk,
    regimes,
)

__all__ = [
    "KnownMarket",
    "block_bootstrap",
    "clustered",
    "from_returns",
    "known_market",
    "random_walk",
    "regimes",
]
