"""Made the files in this folder, with release 0.1.0 installed. The tests only read them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from released_inputs import AGENTS, STUDY, TEST, TRAIN, above_average

import goldenv
from goldenv import agents


def agent_for(options):
    """`skilled` has an entry for each seed, so that every outcome of validation is kept."""
    options = {"steps": 20_000, "skilled": [True]} | options
    flags = options.pop("skilled")
    joined = agents.ensemble([agents.train(TRAIN, seed=s, **options) for s in range(len(flags))])
    pairs = zip(joined.members, flags, strict=True)
    return replace(joined, members=tuple(replace(m, skilled=flag) for m, flag in pairs))


if __name__ == "__main__":
    assert goldenv.__version__ == "0.1.0"
    here = Path(__file__).parent
    expected = {}
    for name, options in AGENTS.items():
        agent = agent_for(options)
        agent.save(here / "agents" / f"{name}.agent")
        result = goldenv.backtest(agent, TEST)
        expected[name] = {
            "targets": result.targets.round(7).tolist(),
            "equity": result.equity.iloc[-1],
            "signal": goldenv.signal(agent, TEST).target,
        }
    (here / "agents.json").write_text(json.dumps(expected))

    shutil.rmtree(here / "run", ignore_errors=True)
    goldenv.compare(TRAIN, [above_average], out=here / "run", **STUDY).save()
    (here / "run" / "report.html").unlink()  # five megabytes, and never read back
