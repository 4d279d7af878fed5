"""Progress on standard error: a bar in a terminal, and occasional lines anywhere else."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Protocol

QUIET_SECONDS = 1.5
"""Work that ends sooner says nothing."""
BAR_SECONDS = 0.1
LINE_SECONDS = 5.0


class Advance(Protocol):
    """Counts `amount` more tasks as done."""

    def __call__(self, amount: int = 1) -> None: ...


@contextlib.contextmanager
def progress(description: str, total: int, shown: bool = True) -> Iterator[Advance]:
    """Yields a function to call as each task, or each given number of them, is done."""
    done = 0
    due = time.monotonic() + QUIET_SECONDS
    draw_bar: Callable[[int], None] | None = None

    def advance(amount: int = 1) -> None:
        nonlocal done, due, draw_bar
        done = min(total, done + amount)
        if not shown or time.monotonic() < due:
            return
        if draw_bar is None and sys.stderr.isatty():
            draw_bar = stack.enter_context(_bar(description, total))
        if draw_bar is None:
            print(f"{description}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            due = time.monotonic() + LINE_SECONDS
        else:
            draw_bar(done)
            due = time.monotonic() + BAR_SECONDS

    with contextlib.ExitStack() as stack:
        yield advance


@contextlib.contextmanager
def _bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(escape(description), total=total)
    with bar:
        yield lambda done: bar.update(task, completed=done)
