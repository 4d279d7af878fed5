"""Running independent tasks on this machine's cores or on a Dask cluster."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
import psutil

from goldenv.errors import SettingError, import_extra
from goldenv.user_code import memory
from goldenv.validation import Count, checked

Tasks = Sequence[Callable[[], Any]]
Finished = Iterator[tuple[int, Any]]
Workers = Callable[[Tasks], Finished]
"""Runs tasks, and yields each one's index and result as it finishes."""
CONNECT_SECONDS = 10


@checked
@contextlib.contextmanager
def workers(jobs: Count | None, cluster: str | None, user_code: object = None) -> Iterator[Workers]:
    """Workers on a `cluster`, or on `jobs` cores, or else on all of them.

    Other processes are sent `user_code` as it was before any run changed its state.
    """
    cores = jobs or joblib.cpu_count()
    if cluster is None and cores < 2:
        yield _here
        return
    with _cores(cores) if cluster is None else _cluster(cluster) as elsewhere:

        def send(tasks: Tasks) -> Finished:
            with memory.borrowed(user_code):
                yield from elsewhere(tasks)

        yield send


@contextlib.contextmanager
def _cores(count: int) -> Iterator[Workers]:
    def run(tasks: Tasks) -> Finished:
        if len(tasks) < 2:  # starting a process would take longer than it saves
            return _here(tasks)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(
                min(count, len(tasks)),
                return_as="generator_unordered",
                batch_size=1,
                initializer=_leave_with,
                initargs=(os.getpid(),),
            )
        finished: Finished = parallel(joblib.delayed(_numbered)(*pair) for pair in enumerate(tasks))
        return finished

    yield run


def _here(tasks: Tasks) -> Finished:
    return (_numbered(index, task) for index, task in enumerate(tasks))


def _leave_with(parent: int) -> None:
    """After a kill, nobody is left to stop a worker, so it watches for that itself."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                with contextlib.suppress(psutil.TimeoutExpired):
                    process.wait(timeout=1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"no Dask scheduler answers at {address}: {error}") from None

    def run(tasks: Tasks) -> Finished:
        # Each task carries its own data, so any worker can redo the task of one that is lost.
        futures = [client.submit(_numbered, *pair, pure=False) for pair in enumerate(tasks)]
        return (future.result() for future in distributed.as_completed(futures, loop=client.loop))

    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (TimeoutError, distributed.exceptions.WorkerStartTimeoutError):
            raise SettingError(f"the Dask scheduler at {address} has no workers") from None
        yield run


def _numbered(index: int, task: Callable[[], Any]) -> tuple[int, Any]:
    return index, task()
