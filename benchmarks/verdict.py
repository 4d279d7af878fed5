"""How often the verdict says "beats": where nobody could trade the edge, and where one could."""

import sys

import numpy as np
from families import FALSE, REAL
from joblib import Parallel, delayed
from timing import table

import goldenv
from goldenv import Costs
from goldenv.errors import LookAheadError

RUNS = 100
FIRST_SEED = 1000  # the audit was built on seeds below this


def trial(family, seed):
    """Whether the statistics alone would give a win, whether it is given, and the lead."""
    common = {"algos": [], "costs": Costs(), "train_fraction": 0, "allow_jumps": True}
    try:
        verdicts = goldenv.compare(**family(seed), **common, seed=seed).verdicts.values()
    except LookAheadError:
        return True, False, np.nan
    beats = any(verdict.beats_baselines for verdict in verdicts)
    denied = any(verdict.failed_test for verdict in verdicts)
    return beats or denied, beats, max(verdict.lead for verdict in verdicts)


def rows(families, seeds):
    for name, family in families.items():
        trials = Parallel(-1)(delayed(trial)(family, seed) for seed in seeds)
        tempted, beats, leads = np.transpose(trials)
        lead = "refused" if np.isnan(leads).all() else f"{np.nanmedian(leads):+.2f}"
        yield name, lead, f"{tempted.mean():.0%}", f"{beats.mean():.0%}"


if __name__ == "__main__":
    runs, first = map(int, sys.argv[1:] or (RUNS, FIRST_SEED))
    columns = ("Median lead", "Wins before the audit", 'Says "beats"')
    table(("No tradeable edge", *columns), rows(FALSE, range(first, first + runs)))
    table(("A real edge that", *columns), rows(REAL, range(first, first + runs)))
