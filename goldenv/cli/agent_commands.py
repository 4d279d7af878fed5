"""`goldenv train`, `signal` and `monitor`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from goldenv.cli import options
from goldenv.cli.output import Output
from goldenv.errors import SettingError
from goldenv.files import write_atomically

if TYPE_CHECKING:
    from goldenv.agents import Agent
    from goldenv.monitoring.signals import Signal

AgentFile = Annotated[str, Argument(metavar="AGENT", help="A file from goldenv train.")]
RecentData = Annotated[str, Option(metavar="FILE", help="Prices up to now.")]
STUDY_ONLY = (
    *("algos", "policies", "seeds", "tune"),
    *("folds", "fold_length", "train_fraction", "rolling", "gap"),
)
KEEP = 0
RETRAIN = 1


def train(
    output: Output,
    reading: options.Values,
    out: Annotated[Path, Option(metavar="AGENT", help="The file to write.")],
    data: options.Data = None,
    algo: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="ppo (the default), a2c, dqn, sac, td3 or recurrent_ppo, maskable_ppo.",
        ),
    ] = None,
    seed: Annotated[int | None, Option(help="The default is 0.")] = None,
    steps: options.Steps = None,
    costs: options.Costs = None,
    allow_jumps: options.AllowJumps = None,
    feature: options.Feature = None,
    assignments: options.Set = None,
    config: options.Config = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the file if it exists.")
    ] = False,
) -> None:
    """Train one agent and save it."""
    from goldenv.cli import loading, settings

    _check_free(out, overwrite)
    given = {
        "data": data,
        "algo": algo,
        "seed": seed,
        "steps": steps,
        "costs": costs,
        "allow_jumps": allow_jumps,
    }
    chosen = settings.gather(config, assignments, feature, **given, **reading)
    market, arguments = loading.prepare(output, chosen)
    if wrong := [name for name in STUDY_ONLY if name in arguments]:
        raise SettingError(f"train makes one agent, so leave out these settings of run: {wrong}")
    loading.note_spikes(output, market)

    from goldenv import agents  # only now, so that bad input is refused without waiting for torch

    agent = agents.train(market, **arguments)
    agent.save(out)
    _show_trained(output, agent, out)


def _check_free(out: Path, overwrite: bool) -> None:
    if out.is_dir():
        raise SettingError(f"{out} exists: choose another name")
    if out.exists() and out.stat().st_size and not overwrite:
        raise SettingError(f"{out} exists: choose another name, or pass --overwrite")


def _show_trained(output: Output, agent: "Agent", out: Path) -> None:
    [member] = agent.members
    output.document(
        {
            "file": out,
            "algo": agent.algo,
            "seed": member.seed,
            "training": asdict(agent.training),
            "finding": agent.finding,
            "validation_sharpe": member.validation_sharpe,
            "curve": member.curve,
        }
    )
    output.text(
        f"Saved {out}: {agent.algo}, seed {member.seed}; {agent.settings.description}.",
        f"In training, {agent.finding}.",
        f"Its Sharpe ratio in validation was {member.validation_sharpe:z.2f}.",
    )


def signal(
    output: Output,
    reading: options.Values,
    agent: AgentFile,
    data: RecentData,
    position: Annotated[float | None, Option(help="The fraction of equity really held.")] = None,
    equity: Annotated[
        float | None, Option(help="Your equity, for the size in ounces and lots.")
    ] = None,
    custom: options.Custom = None,
) -> None:
    """Show the position to hold over the next bar."""
    from goldenv.cli import loading
    from goldenv.monitoring import signals

    market = loading.read_market(output, data, reading)
    loaded = loading.load_agent(agent, custom)
    answer = signals.signal(loaded, market, position, equity)
    _show_signal(output, answer, position_was_given=position is not None)


def _show_signal(output: Output, answer: "Signal", *, position_was_given: bool) -> None:
    from goldenv.market import clock

    output.document(asdict(answer))
    source = "as given" if position_was_given else "on the agent's own path"
    target = f"{answer.target:+.2f}"
    if answer.exposure != answer.target:
        target += f", which is {answer.exposure:+.2f}"
    output.text(
        f"Last bar   {clock.show(answer.time)}, close {answer.close:,.2f}",
        f"Position   {answer.position:+.2f}, {source}",
        f"Target     {target} of equity",
    )
    if answer.ounces is not None:
        lots = f"{answer.lots:+,.3f} lots of {answer.lot_ounces:g} oz"
        output.text(f"Size       {answer.ounces:+,.3f} oz, or {lots}")
    if answer.forecasts:
        output.text("", "Forecasts of the next bar's return:")
    for name, value in answer.forecasts.items():
        output.text(f"  {name:25}{value:+z.3%}")
    output.text(*answer.notes)


def monitor(
    output: Output,
    reading: options.Values,
    agent: AgentFile,
    data: RecentData,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page.")] = None,
    custom: options.Custom = None,
) -> int:
    """Look for drift since training. Exits 0 for "keep" and 1 for "retrain"."""
    from goldenv.cli import loading
    from goldenv.monitoring import monitors
    from goldenv.report import pages, sentences, tables

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"--html takes a name that ends in .html, not {html}")
    market = loading.read_market(output, data, reading)
    loaded = loading.load_agent(agent, custom)
    health = monitors.monitor(loaded, market)
    if html:
        write_atomically(html, pages.health_page(health, f"{loaded!r}. Now {market}"))
    output.document(health.to_dict())
    if not health.similar.empty:
        output.text("The past periods most like the present, with their Sharpe ratios:")
        output.table(tables.similar(health.similar))
    output.text(*sentences.health(health), "", str(health))
    return RETRAIN if health.drift else KEEP
