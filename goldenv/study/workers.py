"""Running independent jobs on this machine's cores or on a Dask cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib

from goldenv.errors import SettingError, check_count, import_extra

Runner = Callable[[Sequence[Callable[[], Any]]], Iterator[tuple[int, Any]]]
"""Runs jobs, and yields each one's index and result as it finishes."""
CONNECT_SECONDS = 10


@contextlib.contextmanager
def workers(count: int | None, cluster: str | None) -> Iterator[Runner]:
    if count is not None:
        check_count("jobs", count)
    if cluster is None:
        yield lambda jobs: _run_locally(jobs, count or joblib.cpu_count())
        return
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"no Dask scheduler answers at {cluster}: {error}") from None

    def run(jobs: Sequence[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        # Each job carries its own data, so any worker can redo the job of one that is lost.
        futures = [client.submit(_numbered, *numbered, pure=False) for numbered in enumerate(jobs)]
        return (future.result() for future in distributed.as_completed(futures, loop=client.loop))

    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (TimeoutError, distributed.exceptions.WorkerStartTimeoutError):
            raise SettingError(f"the Dask scheduler at {cluster} has no workers") from None
        yield run


def _run_locally(jobs: Sequence[Callable[[], Any]], count: int) -> Iterator[tuple[int, Any]]:
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(
            max(1, min(count, len(jobs))),
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
        )
        yield from parallel(joblib.delayed(_numbered)(*numbered) for numbered in enumerate(jobs))


def _numbered(index: int, job: Callable[[], Any]) -> tuple[int, Any]:
    return index, job()
