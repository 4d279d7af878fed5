"""Carrying a run folder of format 1 over, so that the call that made it still resumes it."""

import shutil
from pathlib import Path

from goldenv.comparing import format_1
from goldenv.comparing.book import HISTORY, MANIFEST, OUTPUTS, Book, manifest_of
from goldenv.files import write_atomically
from goldenv.learners.learner import Learner
from goldenv.market.market import Market
from goldenv.settings import Settings
from goldenv.study import shelf
from goldenv.study.plan import Plan

ARCHIVE = f"{HISTORY}/format-1"
"""Keeps all that the folder held, since today's baselines and verdict give other results."""


def archive_format_1(folder: Path, market: Market, settings: Settings, plan: Plan) -> None:
    """If the folder holds this study in format 1, begin a book in it. It is safe to interrupt."""
    if not _is_same_study(folder, market, settings, plan):
        return
    archive = folder / ARCHIVE
    archive.mkdir(parents=True, exist_ok=True)
    for name in (*OUTPUTS, shelf.FOLDER):
        if (folder / name).exists():
            (folder / name).rename(archive / name)
    shutil.copy(folder / MANIFEST, archive)
    Book(folder).claim(market)


def restock(
    folder: Path,
    market: Market,
    settings: Settings,
    plan: Plan,
    agents: dict[str, Learner],
    new_shelf: shelf.Shelf,
) -> None:
    """Put the archive's agents back on the shelf, for each fold whose seeds had all finished.

    The other folds are trained afresh, since one ensemble cannot mix two ways of training.
    """
    archive = folder / ARCHIVE
    if not _is_same_study(archive, market, settings, plan):
        return
    code = format_1.task_code(manifest_of(archive)["training"])
    seeds = range(plan.seed, plan.seed + plan.seeds)
    for name, learner in agents.items():
        for fold in range(plan.folds):
            names = {seed: f"{name}-fold{fold + 1}-seed{seed}-{code}.agent" for seed in seeds}
            files = {seed: archive / shelf.FOLDER / file for seed, file in names.items()}
            if all(file.exists() for file in files.values()):
                for seed, file in files.items():
                    path = new_shelf.path(learner, fold, seed, {})
                    write_atomically(f"{path}.agent", file.read_bytes())


def _is_same_study(folder: Path, market: Market, settings: Settings, plan: Plan) -> bool:
    manifest = manifest_of(folder)
    if manifest.get("format") != 1 or plan.fold_length:
        return False
    return bool(manifest.get("training") == format_1.training_id(market, settings, plan))
