"""A page's `goldenv ...` lines run in order, on simulated files with the names that it uses."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer
from helpers import random_bars
from manual.pages import PAGES, blocks, page_name

from goldenv.cli import app, main

SMALL = {
    "run": ["--seeds", "1", "--folds", "2", "--steps", "2000", "--jobs", "1"],
    "train": ["--steps", "2000"],
}
DAILY = random_bars(1000, seed=0).set_axis(pd.bdate_range(end="2023-12-29", periods=1000))
HOURLY = random_bars(700, seed=1, volatility=0.002, freq="h")
FILES = {
    "prices.csv": DAILY,
    "XAUUSD_H1.csv": HOURLY,
    "xauusd.csv": HOURLY,
    "dxy.csv": random_bars(700, seed=2, volatility=0.001, freq="h"),
}


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("goldenv ")]


def values(arguments, *options):
    """What follows each of these options."""
    return [arguments[place + 1] for place, word in enumerate(arguments) if word in options]


def needs_a_network(arguments):
    return arguments[0] == "fetch" or "--cluster" in arguments


def write_files():
    """The prices, and the blocks that begin with their file's name in a comment."""
    for name, bars in FILES.items():
        bars.rename_axis("time").to_csv(name)
    code = [block for page in PAGES for block in blocks(page, "(?:python|toml)")]
    for name in ("my.py", "study.toml"):
        parts = [block for block in code if block.startswith(f"# {name}\n")]
        Path(name).write_text("\n".join(parts), "utf-8")


def check_answer(arguments, status, answer):
    """Compare a command's JSON with what its line asked for."""
    command = arguments[0]
    if command == "inspect":
        assert answer["bars"] == len(FILES[arguments[1]])
    elif command == "forecast":
        assert {row["model"] for row in answer["models"]} == {
            "naive",
            *values(arguments, "--model"),
        }
    elif command == "train":
        assert [answer["file"]] == values(arguments, "--out")
    elif command == "signal":
        [equity] = values(arguments, "--equity")
        worth = answer["ounces"] * DAILY["close"].iloc[-1]
        assert worth == pytest.approx(answer["exposure"] * float(equity), rel=1e-3)
    elif command == "monitor":
        assert answer["advice"] == ["keep", "retrain"][status]
    else:
        policies = [Path(each.split(":")[-1]).stem for each in values(arguments, "--policy")]
        candidates = {*policies, *values(arguments, "--algo")} - {"none"}
        assert answer["verdicts"]
        assert candidates <= set(answer["verdicts"])
        assert Path(answer["folder"], "report.html").exists()


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=page_name)
def test_a_pages_commands_do_what_they_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_files()
    for arguments in commands(page):
        command, *options = arguments
        if needs_a_network(arguments):
            parser = typer.main.get_command(app).commands[command]
            assert parser.make_context(command, options).args == []
            continue
        status = main([*arguments, *SMALL.get(command, []), "--json"])
        printed = capsys.readouterr()
        assert status in ((0, 1) if command == "monitor" else (0,)), (arguments, printed.err)
        check_answer(arguments, status, json.loads(printed.out))
        for written in values(arguments, "--out", "--html", "--plot"):
            assert Path(written).exists()
