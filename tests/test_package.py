import ast
import dataclasses
import graphlib
import multiprocessing
import os
import re
import shutil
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
from goldenv.engine.costs import CostOverrides
from goldenv.settings import Settings
from goldenv.study.plan import Plan

LAYERS = [
    *(
        "market",
        "simulate",
        "baselines",
        "user_code",
        "engine",
        "features",
        "settings",
        "options",
        "drawing",
    ),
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
    assert upward == set()


def test_no_two_modules_import_each_other_even_late():
    modules = {
        name.removesuffix(".py").replace("/", "."): path
        for name, path in sources().items()
        if name.endswith(".py") and not name.endswith("__init__.py")
    }
    imports = {
        module: modules.keys()
        & {
            imported
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
            for imported in (node.module, f"{node.module}.{alias.name}")
        }
        for module, path in modules.items()
    }
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(modules)


def test_a_checkout_without_links_runs_the_readmes_example(tmp_path):
    for folder in ("goldenv", "agents", "baselines"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    for name in ("agents", "baselines"):  # as Git writes them on Windows
        (tmp_path / "goldenv" / name).unlink()
        (tmp_path / "goldenv" / name).write_text(f"../{name}")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    script = "\n".join([*blocks, "print(study.verdicts['mine'], goldenv.baselines.__file__)"])
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "does not beat the baselines" in printed
    assert printed.strip().endswith(str(tmp_path / "baselines" / "__init__.py"))


MISTAKES = [
    'goldenv.bactest("x")',
    "goldenv.backtest(42)",
    'goldenv.backtest("flat", 3.5)',
    'goldenv.backtest("flat", stop_los=0.02)',
    'goldenv.backtest("flat", stop_loss="wide")',
    "goldenv.compare(object())",
    'goldenv.compare(seeds="five")',
    'goldenv.compare().verdicts["ppo"].beats',
    'goldenv.agents.train(steps="many")',
    "goldenv.load_market(3.5)",
    'goldenv.Costs.preset("cfd", spread=3)',
]
SOUND = """
def rule(view: goldenv.View) -> bool:
    return bool(view.close[-1] > view.close[-5:].mean())
class Counter:
    def __call__(self, view: goldenv.View) -> int:
        return 1
market = goldenv.load_market("prices.csv", start="2015").split(0.5)[1]
features = ["default", "calendar"]
result: goldenv.Backtest = goldenv.backtest(rule, market, features=features, positions=[0, 1])
goldenv.backtest(Counter, costs=goldenv.Costs.preset("cfd", spread_bps=3))
goldenv.backtest(lambda view: view.close[-1] > 0, positions="continuous")
goldenv.backtest(goldenv.baselines.SES(), features=["trends", {"mine": goldenv.baselines.AR(1)}])
agent = goldenv.agents.train(market, "dqn", stop_loss=0.02)
study: goldenv.Study = goldenv.compare(market, {"rule": rule, "agent": agent}, algos=["ppo"])
verdict: goldenv.Verdict = study.verdicts["rule"]
target: float = goldenv.signal(agent, market).target
"""


def test_a_users_editor_flags_each_mistake_and_nothing_else(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    (tmp_path / "mine.py").write_text("\n".join(["import goldenv", *MISTAKES, SOUND]))
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "mine.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    flagged = set(map(int, re.findall(r"^mine.py:(\d+): error", checked.stdout, re.MULTILINE)))
    assert flagged == set(range(2, 2 + len(MISTAKES))), checked.stdout


def test_the_typed_options_are_the_settings():
    settings = {field.name for field in dataclasses.fields(Settings)}
    plan = {field.name for field in dataclasses.fields(Plan)}
    assert set(goldenv.TradingOptions.__annotations__) == settings
    assert set(goldenv.StudyOptions.__annotations__) == settings | plan
    assert set(CostOverrides.__annotations__) == set(vars(goldenv.Costs()))
