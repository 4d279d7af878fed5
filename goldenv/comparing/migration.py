"""Carrying a run folder of format 1 over, so that the call that made it still resumes it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from goldenv.comparing.folder import FORMAT, MANIFEST, OUTPUTS, owner_of
from goldenv.files import write_atomically
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.study import identity
from goldenv.study.plan import Plan

ARCHIVE = "format-1"
"""Keeps all that the folder held, since today's baselines and verdict give other results."""
_VERSION = "0.1.0"
_LATER_FEATURES = ("channels", "regime", "risk", "bar_shape", "dates", "related_trends")
_LATER_SETTINGS = ("volatility_model", "flatten")


def upgrade(folder: Path, market: Market, settings: Settings, plan: Plan, training_id: str) -> None:
    """If the folder holds this study in format 1, make it an unfinished one of today's format.

    Each fold whose seeds had all finished keeps its agents. The others are trained afresh, since
    one ensemble cannot mix two ways of training. It is safe to interrupt.
    """
    owner = owner_of(folder)
    if owner.get("format") != 1 or owner.get("training") != _old_id(market, settings, plan):
        return
    archive = folder / ARCHIVE
    archive.mkdir(exist_ok=True)
    for name in OUTPUTS:
        if (folder / name).exists() and not (archive / name).exists():
            (folder / name).rename(archive / name)
    shutil.copy(folder / MANIFEST, archive)

    old_code = identity.task_code(str(owner["training"]), {})
    new_code = identity.task_code(training_id, {})
    for first in archive.glob(f"agents/*-seed{plan.seed}-{old_code}.agent"):
        fold = first.name.rpartition("-seed")[0]
        seeds = sorted(archive.glob(f"agents/{fold}-seed*-{old_code}.agent"))
        if len(seeds) == plan.seeds:
            for file in seeds:
                name = file.name.replace(old_code, new_code)
                write_atomically(folder / "agents" / name, file.read_bytes())
    write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, "training": training_id}))


def _old_id(market: Market, settings: Settings, plan: Plan) -> str:
    """The identity that format 1 gave the same call, under the defaults of its time."""
    features = tuple(feature for feature in settings.features if feature.key not in _LATER_FEATURES)
    settings = replace(settings, features=features)
    plain = settings.to_plain()
    for name in _LATER_SETTINGS:
        del plain[name]
    return identity.training_digest(market, settings, plan, _VERSION, plain)
