"""When the models that run over a market are fitted again, and on how many bars."""

import numpy as np
import pandas as pd

from goldenv.arrays import Array
from goldenv.market import clock
from goldenv.market.market import Market

WINDOW = 1000
FIRST_FIT = 100


def refit_rows(market: Market) -> Array:
    """The first bars after fixed times, about 250 bars apart.

    The times do not depend on where a file starts, so recent history gives the same fits as the
    whole. They are a year apart for daily bars, and halve as the recent bar size does.
    """

    def due(whole: Market) -> Array:
        days = (whole.times - np.datetime64("1970-01-01")) / clock.DAY
        gaps = pd.Series(np.diff(days)).rolling(21, min_periods=1).median().to_numpy()
        period = 365 * 2 ** np.log2(gaps).round()
        return np.append(False, days[1:] // period != days[:-1] // period)

    return np.flatnonzero(market.cached("refits", due))
