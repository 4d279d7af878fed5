"""`goldenv run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from goldenv.cli import options
from goldenv.cli.output import Output

if TYPE_CHECKING:
    from goldenv.comparing.study import Study

NOT_REPEATED = ("out", "jobs", "cluster", "costs", "tensorboard")
"""Left out of the saved settings: where the run took place, and costs, which it saves in full."""


def run(
    output: Output,
    reading: options.Values,
    data: options.Data = None,
    policy: Annotated[
        list[str] | None,
        Option(metavar="FILE.py:NAME|AGENT", help="A policy or learner of your own. Repeatable."),
    ] = None,
    algo: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="ppo (the default), a2c, dqn, sac, td3, recurrent_ppo, maskable_ppo, or none. "
            "Repeatable.",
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
    fold_length: Annotated[
        str | None,
        Option(
            metavar="SPAN", help="Folds on fixed dates, such as 5y, which new bars do not move."
        ),
    ] = None,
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
    from goldenv.cli import candidates, loading, paths, settings
    from goldenv.comparing.experiment import Experiment

    given = {
        "data": data,
        "policies": policy,
        "algos": algo,
        "seeds": seeds,
        "steps": steps,
        "out": out,
        "costs": costs,
        "folds": folds,
        "fold_length": fold_length,
        "tune": tune,
        "allow_jumps": allow_jumps,
        "custom": custom,
        "jobs": jobs,
        "cluster": cluster,
    }
    chosen = settings.gather(config, assignments, feature, **given, **reading)
    if chosen.get("algos") in (["none"], "none"):
        chosen["algos"] = []
    market, arguments = loading.prepare(output, chosen)
    loading.note_spikes(output, market)
    policies = candidates.load_candidates(
        references=arguments.pop("policies", []),
        custom=arguments.pop("custom", None),
        algos=arguments.get("algos", "ppo"),
    )
    place = [
        arguments.pop("out", "runs/{id}"),
        arguments.pop("jobs", None),
        arguments.pop("cluster", None),
    ]
    study = Experiment(market, policies, **arguments).run(*place)
    # Only the command knows the files that the data and the user's code came from.
    repeated = {name: value for name, value in chosen.items() if name not in NOT_REPEATED}
    study.setup["settings"] |= paths.relative(repeated, study.folder or Path())
    folder = study.save()
    _show(output, study, folder)


def _show(output: Output, study: "Study", folder: Path) -> None:
    from goldenv.report import sentences, sweep_charts, tables

    output.document(study.to_dict() | {"folder": folder})
    output.text(f"{study.heading}. Return, volatility and turnover are yearly.")
    output.table(tables.ranking(study, intervals=False), marked=study.verdicts)
    for name, record in study.agents.items():
        output.text(sentences.seeds(name, record))
    for name, summary in study.sweeps.items():
        output.text(f"What {name} chose in each fold:")
        output.table(sweep_charts.choices(summary))
        output.text(sweep_charts.hindsight(summary), sweep_charts.luck(summary))
    if len(study.verdicts) > 1:
        output.text("Each candidate's Sharpe ratio less the first's:")
        output.table(tables.ablation(study))
    output.text(
        "Sharpe ratios under worse conditions, the cost of a fill that would take the whole "
        "return, and the chance that the Sharpe ratio is truly above zero, allowing for the trials:"
    )
    output.table(tables.fragility(study), marked=study.verdicts)
    output.text(f"Report: {folder / 'report.html'}")
    for verdict in study.verdicts.values():
        output.text("", str(verdict))
