"""Running independent jobs on this machine's cores or on a Dask cluster."""

import contextlib
import functools
import importlib
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
from joblib.externals import loky

from goldenv.errors import SettingError, check_count, import_extra

Jobs = Sequence[Callable[[], Any]]
Runner = Callable[[Jobs], Iterator[tuple[int, Any]]]
"""Runs jobs, and yields each one's index and result as it finishes."""
CONNECT_SECONDS = 10
IDLE_SECONDS = 300
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def workers(
    count: int | None, cluster: str | None, jobs: int
) -> contextlib.AbstractContextManager[Runner]:
    """A runner for up to `jobs` jobs at a time. Its processes start at once, to be ready sooner."""
    if count is not None:
        check_count("jobs", count)
    if cluster is not None and jobs:
        return _cluster(cluster)
    return _cores(min(count or joblib.cpu_count(), jobs))


@contextlib.contextmanager
def _cores(count: int) -> Iterator[Runner]:
    """This process is one of the workers, since another would take seconds to import torch."""
    if count < 2:
        yield functools.partial(_share, None, [])
        return
    pool = loky.ProcessPoolExecutor(count - 1, timeout=IDLE_SECONDS, env=ONE_THREAD)
    try:
        starts = [pool.submit(_start, os.getpid()) for _ in range(count - 1)]
        yield functools.partial(_share, pool, starts)
    finally:
        pool.shutdown(kill_workers=True)


def _share(pool: Any, starts: list[Any], jobs: Jobs) -> Iterator[tuple[int, Any]]:
    """Each process takes the next job when it is free, so a short study waits for none to start."""
    waiting = iter(list(enumerate(jobs)))  # a list's iterator is safe to share between threads
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def feed(start: Any) -> None:
        try:
            start.result()
            for numbered in waiting:
                finished.put(pool.submit(_numbered, *numbered).result())
        except BaseException as error:
            finished.put(error)

    for start in starts:
        threading.Thread(target=feed, args=(start,), daemon=True).start()
    for _ in jobs:
        numbered = next(waiting, None) if finished.empty() else None
        outcome = _numbered(*numbered) if numbered else finished.get()
        if isinstance(outcome, BaseException):
            raise outcome
        yield outcome


def _start(parent: int) -> None:
    def leave_with_parent() -> None:  # after a kill, nobody is left to stop this process
        while os.name == "nt" or os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    importlib.import_module("goldenv.agents")


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Runner]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"no Dask scheduler answers at {address}: {error}") from None

    def run(jobs: Jobs) -> Iterator[tuple[int, Any]]:
        # Each job carries its own data, so any worker can redo the job of one that is lost.
        futures = [client.submit(_numbered, *numbered, pure=False) for numbered in enumerate(jobs)]
        return (future.result() for future in distributed.as_completed(futures, loop=client.loop))

    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (TimeoutError, distributed.exceptions.WorkerStartTimeoutError):
            raise SettingError(f"the Dask scheduler at {address} has no workers") from None
        yield run


def _numbered(index: int, job: Callable[[], Any]) -> tuple[int, Any]:
    return index, job()
