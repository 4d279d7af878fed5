"""Every feature, through Python and the command line, on 500 bars, 60,000 and a million."""

import sys
import tempfile
from pathlib import Path

from timing import command_script, measure, minute_bars, table

SIZES = [int(size) for size in sys.argv[1:]] or [500, 60_000, 1_000_000]
SETUP = """
import gymnasium, goldenv
from goldenv import agents, backtest
market = goldenv.load_market("prices.csv")
small = market.span(0, 300)
backtest(lambda view: view.observation[0] > 0, small), backtest("flat", small)  # load compiled code
def rule(view): return 1.0 if view.close[-1] > view.close[-50:].mean() else 0.0
def whole(bars): return bars["close"] > bars["close"].rolling(50).mean()
def make(): return gymnasium.make("goldenv/GoldTrading-v0", market=market)
"""
PYTHON = {
    "load_market": "WORK\ngoldenv.load_market('prices.csv')",
    "default features": "WORK\nmake()",
    "backtest, a baseline": "WORK\nbacktest('momentum', market)",
    "backtest, a 50-bar rule on the view": "WORK\nbacktest(rule, market)",
    "backtest, vectorized and checked": "WORK\nbacktest(goldenv.vectorized(whole), market)",
    "backtest, an agent": "make(); agent = agents.load('a.agent')\nWORK\nbacktest(agent, market)",
    "compare, a rule": "make(), goldenv.compare\nWORK\ngoldenv.compare(market, [rule], algos=[])",
}
COMMANDS = (
    "inspect prices.csv",
    "forecast --data prices.csv",
    "train --data early.csv --out a.agent --set fallback=false",
    "signal a.agent --data prices.csv",
    "monitor a.agent --data prices.csv",
    "run --data prices.csv --out run",
)


def column(size):
    with tempfile.TemporaryDirectory() as folder:
        bars = minute_bars(size, seed=size)
        bars.to_csv(Path(folder, "prices.csv"))
        bars[: size * 4 // 5].to_csv(Path(folder, "early.csv"))
        scripts = {f"`goldenv {c.split()[0]}`": command_script(c) for c in COMMANDS}
        scripts |= {name: SETUP + work for name, work in PYTHON.items()}
        cells = {
            name: "{:.3g} s, {:.1f} GB".format(*measure(script, folder))
            for name, script in scripts.items()
        }
        return cells | {
            "`report.html`": f"{Path(folder, 'run/report.html').stat().st_size / 1e6:.1f} MB"
        }


if __name__ == "__main__":
    columns = [column(size) for size in SIZES]
    table(
        ("Work", *(f"{size:,} bars" for size in SIZES)),
        ([name, *(c[name] for c in columns)] for name in columns[0]),
    )
