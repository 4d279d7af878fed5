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

BAD_INPUT, CRASH, INTERRUPTED = 2, 70, 130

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
    """Run a command, and return its exit status."""
    given = sys.argv[1:] if arguments is None else arguments
    if given == ["--version"]:
        print("goldenv", __version__)
        return 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"warning: {message}", file=sys.stderr
            )
            return int(app(given or ["--help"], prog_name="goldenv", standalone_mode=False) or 0)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (GoldenvError, OSError, typer.TyperException) as error:
        message = getattr(error, "format_message", error.__str__)()
        print("error:", *message.split(), file=sys.stderr)
        return BAD_INPUT
    except SystemExit:  # its status could pass for success, or for "retrain"
        print("error: your code called sys.exit before the command had finished", file=sys.stderr)
        return BAD_INPUT
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception:  # not 1, which `monitor` uses to say "retrain"
        traceback.print_exc()
        return CRASH
