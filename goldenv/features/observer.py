"""What an observation holds: a window of features, then the position and other account state."""

import numpy as np
from gymnasium import spaces

from goldenv.engine.state import LIMIT
from goldenv.features.selection import LARGEST, feature_table
from goldenv.market.market import Market
from goldenv.settings import Settings


class Observer:
    """The observations of `market.bars`, ready for compiled code to copy."""

    def __init__(self, market: Market, settings: Settings) -> None:
        table = feature_table(market, settings.features)
        columns, window = list(table.dtype.names or ()), settings.window
        self.feature_names = columns
        earliest = market.start + 1 - window
        flat = table[max(earliest, 0) :].view(np.float32) if columns else np.empty(0, np.float32)
        if earliest < 0:
            flat = np.append(np.zeros(-earliest * len(columns), np.float32), flat)
        shape, strides = (len(market), window * len(columns)), (4 * len(columns), 4)
        self.features = np.lib.stride_tricks.as_strided(flat, shape, strides, writeable=False)
        """Row `t` is the last `window` rows of features, oldest first. Rows overlap in memory."""
        states, waits = settings.state_columns, range(1, settings.delay + 1)
        self.states = np.array([*states, *(-wait for wait in waits)], dtype=np.int64)
        """The `State` of each column after the position; `-k` is the order due in `k` bars."""
        self.names = (
            *(
                f"{name}[-{lag}]" if lag else name
                for lag in reversed(range(window))
                for name in columns
            ),
            "position",
            *(state.name.lower() for state in states),
            *(f"pending_{wait}" for wait in waits),
        )


def observation_space(names: tuple[str, ...], settings: Settings) -> spaces.Box:
    functions = tuple(f.name for f in settings.features if f.source is not None and not f.forecast)
    bounds = np.array(
        [LARGEST if name.startswith(functions) else LIMIT for name in names], np.float32
    )
    return spaces.Box(-bounds, bounds, dtype=np.float32)
