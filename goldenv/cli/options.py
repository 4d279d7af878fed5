"""The options that several commands share."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from goldenv.cli.output import Output

Values = dict[str, Any]
"""Settings by name, as the user gave them. The library checks their types."""
Command = Callable[..., int | None]
"""Returns its exit status, or None for success."""


def _text(flag: str, metavar: str, description: str) -> object:
    return Annotated[str | None, Option(flag, metavar=metavar, help=description)]


Data = Annotated[
    str | None, Option(metavar="FILE", help="Prices. The default is London gold, 1979 to 2020.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Costs = Annotated[str | None, Option(metavar="NAME", help="etf (the default), cfd or futures.")]
Steps = Annotated[int | None, Option(help="Training steps for each agent.")]
AllowJumps = Annotated[
    bool | None, Option("--allow-jumps", help="Accept a lasting jump that looks like a split.")
]
Config = Annotated[
    str | None, Option(metavar="FILE", help="Settings in TOML. Options override them.")
]
Set = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Any other setting or cost, such as spread_bps=3 or stop_loss=0.02.",
    ),
]
Custom = Annotated[
    list[str] | None,
    Option(metavar="FILE.py:NAME", help="A feature or class of your own that a saved agent needs."),
]
Feature = Annotated[
    list[str] | None,
    Option(
        metavar="NAME|FILE.py:NAME", help="A further feature or forecaster, built in or your own."
    ),
]

READING = {
    "price": _text("--price", "COLUMN", "The column of gold prices."),
    "sheet": _text("--sheet", "NAME", "The sheet of a workbook."),
    "related": Annotated[list[str] | None, Option(metavar="COLUMN|FILE", help="A related series.")],
    "related_lag": Annotated[int | None, Option(help="Bars by which related series lag.")],
    "zone": _text(
        "--zone", "ZONE", "The clock of the prices, such as Europe/Athens, UTC-5 or metatrader."
    ),
    "related_zone": Annotated[
        list[str] | None,
        Option(metavar="ZONE", help="The clock of related files: once for all, or once for each."),
    ],
    "date_order": _text("--date-order", "dmy|mdy|ymd", "The order of day, month and year."),
    "decimal": _text("--decimal", ".|,", "The decimal mark."),
    "timeframe": _text("--timeframe", "SIZE", "Resample to larger bars, such as 4h or 1d."),
    "start": _text("--start", "TIME", "The first bar to use."),
    "end": _text("--end", "TIME", "Use only bars that have finished by then."),
}
"""The options of `load_market`."""


def only_given(values: Values) -> Values:
    """Without the options that were left off the command line."""
    return {name: value for name, value in values.items() if value not in (None, [])}


def with_data_options(command: Command) -> Command:
    """Give a command `--json` and the READING options, as its `output` and `reading` arguments."""

    @functools.wraps(command)
    def run(as_json: bool, **given: object) -> int | None:
        reading = only_given({name: given[name] for name in READING})
        own = {name: value for name, value in given.items() if name not in READING}
        output = Output(as_json)
        with contextlib.redirect_stdout(sys.stderr):  # a policy's prints must not spoil the JSON
            return command(output=output, reading=reading, **own)

    # Typer has no way to share options, and finds them in a function's signature.
    parameters = _own_parameters(command) + _shared_parameters()
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _own_parameters(command: Command) -> list[inspect.Parameter]:
    parameters = inspect.signature(command).parameters.values()
    return [parameter for parameter in parameters if parameter.name not in ("output", "reading")]


def _shared_parameters() -> list[inspect.Parameter]:
    kind = inspect.Parameter.KEYWORD_ONLY
    reading = [
        inspect.Parameter(name, kind, default=None, annotation=hint)
        for name, hint in READING.items()
    ]
    return [*reading, inspect.Parameter("as_json", kind, default=False, annotation=Json)]
