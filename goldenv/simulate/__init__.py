"""Seeded, simulated markets, and edges planted in real ones."""

from goldenv.simulate.known import KnownMarket
from goldenv.simulate.paths import (
    block_bootstrap,
    clustered,
    from_returns,
    random_walk,
    regimes,
)
from goldenv.simulate.planting import plant
from goldenv.simulate.synthetic import known_market

__all__ = [
    "KnownMarket",
    "block_bootstrap",
    "clustered",
    "from_returns",
    "known_market",
    "plant",
    "random_walk",
    "regimes",
]
