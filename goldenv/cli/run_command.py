"""`goldenv run`."""

from typing import Annotated, Any

from typer import Option

from goldenv.cli import options
from goldenv.cli.output import Output


def run(
    output: Output,
    reading: dict[str, Any],
    data: options.Data = None,
    policy: Annotated[
        list[str] | None,
        Option(metavar="FILE.py:NAME|AGENT", help="A policy of your own to judge. Repeatable."),
    ] = None,
    algo: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="ppo (the default), a2c, dqn, sac, td3, recurrent_ppo, or none. Repeatable.",
        ),
    ] = None,
    seeds: Annotated[int | None, Option(help="Agents in each ensemble. The default is 5.")] = None,
    steps: options.Steps = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="Where results go. The default is a new folder in runs/."),
    ] = None,
    costs: options.Costs = None,
    folds: Annotated[int | None, Option(help="Unseen spans to trade. The default is 4.")] = None,
    tune: Annotated[int | None, Option(help="Optuna trials in each fold.")] = None,
    allow_jumps: options.AllowJumps = None,
    feature: options.Feature = None,
    custom: options.Custom = None,
    assignments: options.Set = None,
    config: options.Config = None,
    jobs: Annotated[int | None, Option(help="Cores to train on. The default is all.")] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to train on.")
    ] = None,
) -> None:
    """Train agents and compare them with the baselines."""
    from goldenv.cli import settings
    from goldenv.comparing.compare import compare
    from goldenv.market import quality
    from goldenv.report import tables

    given = {
        "data": data,
        "policies": policy,
        "algos": algo,
        "seeds": seeds,
        "steps": steps,
        "out": out,
    }
    given |= {
        "costs": costs,
        "folds": folds,
        "tune": tune,
        "allow_jumps": allow_jumps,
        "custom": custom,
        "jobs": jobs,
        "cluster": cluster,
    }
    chosen = settings.gather(config, assignments, feature, **given, **reading)
    if chosen.get("algos") in (["none"], "none"):
        chosen["algos"] = []
    market, arguments = settings.prepare(output, chosen)
    if spikes := quality.describe_spikes(market):
        output.note(spikes)
    policies = settings.load_policies(
        arguments.pop("policies", []), arguments.pop("custom", None), arguments.get("algos", "ppo")
    )
    arguments.setdefault("out", "runs/{id}")
    study = compare(market, policies, **arguments)
    study.setup["settings"] |= {
        k: v for k, v in chosen.items() if k not in ("out", "jobs", "cluster", "costs")
    }
    folder = study.save()
    output.document(study.to_dict() | {"folder": folder})
    output.text(f"{study.heading}. Return, volatility and turnover are yearly.")
    output.table(tables.ranking(study, intervals=False), study.verdicts)
    output.text(*(tables.seeds(name, record) for name, record in study.agents.items()))
    output.text(
        "Sharpe ratios under worse conditions, the cost of a fill that would take the whole "
        "return, and the chance that the Sharpe ratio is truly above zero, allowing for the trials:"
    )
    output.table(tables.fragility(study), study.verdicts)
    output.text(f"Report: {folder / 'report.html'}")
    for verdict in study.verdicts.values():
        output.text("", str(verdict))
