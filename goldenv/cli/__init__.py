"""The `goldenv` command: options in, tables and progress out.

Commands import what they need when they run, so that `--help` is quick.
"""

import os
import sys
import traceback
import warnings

import typer

from goldenv import __version__
from goldenv.cli import agent_commands, data_commands, run_command
from goldenv.cli.options import with_data_options
from goldenv.errors import GoldenvError

SUCCESS = 0
BAD_INPUT = 2
CRASH = 70
"""Not Python's usual 1, which `monitor` uses to say "retrain"."""
INTERRUPTED = 130

app = typer.Typer(
    help="Train agents on gold, compare them with classical baselines, and get an honest verdict.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    run_command.run,
    data_commands.inspect,
    data_commands.forecast,
    agent_commands.train,
    agent_commands.signal,
    agent_commands.monitor,
):
    app.command()(with_data_options(command))
app.command()(data_commands.fetch)


def main(arguments: list[str] | None = None) -> int:
    """Run a command.

    Args:
        arguments: The words after `goldenv`. The default is the process's own.

    Returns:
        The exit status.
    """
    given = sys.argv[1:] if arguments is None else arguments
    if given == ["--version"]:
        print("goldenv", __version__)
        return SUCCESS
    try:
        return _run(given or ["--help"])
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _discard_further_output()
        return SUCCESS
    except typer.TyperException as error:
        return _refuse(error.format_message())
    except (GoldenvError, OSError) as error:
        return _refuse(str(error))
    except SystemExit:  # its status could pass for success, or for "retrain"
        return _refuse("your code called sys.exit before the command had finished")
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        return CRASH


def _run(arguments: list[str]) -> int:
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        status = app(arguments, prog_name="goldenv", standalone_mode=False)
    return int(status or SUCCESS)


def _show_warning(message: Warning | str, *_place: object, **_details: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _refuse(message: str) -> int:
    one_line = " ".join(message.split())
    print(f"error: {one_line}", file=sys.stderr)
    return BAD_INPUT


def _discard_further_output() -> None:
    """Python flushes its output as it exits, which would break the pipe again."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
