"""Progress on standard error: a bar in a terminal, and occasional lines anywhere else."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

QUIET_SECONDS = 1.5
"""Work that ends sooner says nothing."""
LINE_SECONDS = 5.0


@contextlib.contextmanager
def progress(description: str, total: int, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Yields a function to call as each unit of work, or each given number of them, is done."""
    done, due = 0, time.monotonic() + QUIET_SECONDS
    bar: Any = None

    def advance(amount: int = 1) -> None:
        nonlocal done, due, bar
        done = min(total, done + amount)
        if not shown or time.monotonic() < due:
            return
        bar = bar or _start_bar(description, total, stack)
        if bar:
            bar.update(0, completed=done)
        else:
            print(f"{description}: {done:,} of {total:,}", file=sys.stderr, flush=True)
        due = time.monotonic() + (0.1 if bar else LINE_SECONDS)

    with contextlib.ExitStack() as stack:
        yield advance


def _start_bar(description: str, total: int, stack: contextlib.ExitStack) -> Any:
    if not sys.stderr.isatty():
        return None
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(escape(description), total=total)
    return stack.enter_context(bar)
