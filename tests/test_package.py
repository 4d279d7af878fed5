import ast
import multiprocessing
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
import pytest
from helpers import ID, ROOT

import goldenv
from goldenv import simulate

LAYERS = [
    *("market", "baselines", "user_code", "engine", "features", "settings", "options", "drawing"),
    *("envs", "backtesting", "learners", "agents", "study", "monitoring", "report", "comparing"),
    "cli",
]


def sources():
    """Each source file, by its path in the wheel."""
    homes = {"goldenv": "", "agents": "goldenv/", "baselines": "goldenv/"}
    return {
        prefix + path.relative_to(ROOT).as_posix(): path
        for folder, prefix in homes.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that it shows what either leaves out."""
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_every_file_and_no_bare_package(wheel):
    packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == set(sources())
    assert {"goldenv/py.typed", "goldenv/market/data/london_gold.csv.gz"} < packed


def test_it_runs_where_no_cache_can_be_written(wheel, tmp_path):
    wheel.extractall(tmp_path)
    for package in list(tmp_path.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()  # a file in the way stops even root
    script = "import goldenv; print(goldenv.__file__, goldenv.load_market().volatility[-1])"
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | homeless,
        capture_output=True,
        text=True,
    )
    assert done.stderr.startswith("goldenv: compiling")
    home, volatility = done.stdout.rsplit(maxsplit=1)
    assert home.startswith(str(tmp_path))
    assert float(volatility) == pytest.approx(goldenv.load_market().volatility[-1])


def test_it_works_in_spawned_processes():
    market = simulate.random_walk(300)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(goldenv.backtest, "arma", market).result()
    assert there.equity.equals(goldenv.backtest("arma", market).equity)

    env = gymnasium.make(ID, market=market)
    envs = gymnasium.vector.AsyncVectorEnv([lambda: env], context="spawn")
    envs.reset(seed=0), env.reset(seed=0)
    assert np.array_equal(envs.step([2])[0][0], env.step(2)[0])
    envs.close()


def test_imports_point_down_the_layers():
    def layer(name):
        part = [*name.split("."), ""][1]
        return LAYERS.index(part) if part in LAYERS else -1

    upward = {
        (name, imported)
        for name, path in sources().items()
        if name.endswith(".py") and not name.startswith("goldenv/__")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("goldenv")
        for imported in (f"{node.module}.{alias.name}" for alias in node.names)
        if layer(imported) > layer(name.replace("/", "."))
    }
    assert upward == {("goldenv/study/outcome.py", "goldenv.comparing.saving.save_study")}
