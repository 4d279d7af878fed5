"""An edit to anything that compiled code builds in takes effect, wherever it is made."""

import os
import subprocess
import sys

FILES = {
    "__init__": "",
    "values": """
import enum
import numpy as np
LIMIT = 1
TABLE = np.array([0, 20])
LAYOUT = np.dtype([("first", "i2")])
class Kind(enum.IntEnum):
    ONE = 300
""",
    "others": "FLOOR = 4000",
    "inner": """
from goldenv.compiled import compiled
from parts import others
from parts.values import LIMIT, TABLE, Kind
@compiled
def total():
    return helper() + TABLE[1] + Kind.ONE.value + others.FLOOR
@compiled
def helper():
    return LIMIT
""",
    "outer": """
from goldenv.compiled import compiled
from parts import inner
@compiled
def answer():
    return inner.total()
""",
    "sizes": """
import numpy as np
from goldenv.compiled import compiled
from parts.values import LAYOUT
@compiled
def width():
    return np.empty(1, LAYOUT).itemsize
""",
}
EDITS = [
    ("values", "LIMIT = 1", "LIMIT = 2"),
    ("values", "20]", "30]"),
    ("values", "300", "400"),
    ("others", "4000", "5000"),
    ("values", "i2", "i4"),
]
# Importing afresh leaves only the cache on disk, and is quicker than a process for each edit.
SCRIPT = f"""
import pathlib, sys

def show():
    for name in [name for name in sys.modules if name.startswith("parts")]:
        del sys.modules[name]
    from parts import outer, sizes
    print(outer.answer(), sizes.width(), len(outer.answer.stats.cache_hits))

show()
show()
for name, old, new in {EDITS}:
    path = pathlib.Path("parts", name + ".py")
    path.write_text(path.read_text().replace(old, new))
    show()
"""


def run(script, folder, **variables):
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True
    )
    return done.stdout.splitlines()


def test_edited_constants_and_layouts_take_effect(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, text in FILES.items():
        (tmp_path / "parts" / f"{name}.py").write_text(text)
    assert run(SCRIPT, tmp_path) == [
        "4321 2 0",
        "4321 2 1",
        "4322 2 0",
        "4332 2 0",
        "4432 2 0",
        "5432 2 0",
        "5432 4 1",
    ]


def test_the_key_is_the_same_in_every_process(tmp_path):
    script = """
import sys, numba.extending, goldenv
goldenv.backtest
for name in sorted(name for name in sys.modules if name.startswith("goldenv.")):
    for value in list(vars(sys.modules[name]).values()):
        if numba.extending.is_jitted(value):
            print(value.py_func.__qualname__)
"""
    keys = run(script, tmp_path, PYTHONHASHSEED="1")
    assert keys
    assert keys == run(script, tmp_path, PYTHONHASHSEED="2")
