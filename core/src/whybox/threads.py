"""Runs jobs side by side. For many small operations that beats giving all cores to each one."""

from __future__ import annotations

import collections
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from types import ModuleType
from typing import TypeVar

__all__ = ["each_result"]

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@functools.cache
def _pool(
    workers: int, torch: ModuleType | None, threads: int, process: int
) -> tuple[ThreadPoolExecutor, threading.local]:
    """It lasts, as oneDNN remembers its kernels thread by thread. A forked `process` needs its own."""
    own = threading.local()
    numbers = itertools.count()
    ready = threading.Barrier(workers)

    def start(_: int) -> None:
        own.number = next(numbers)
        if torch:
            torch.get_num_threads()  # a thread's first call takes over the process's number
            torch.set_num_threads(max(1, threads // workers))
        ready.wait()

    pool = ThreadPoolExecutor(workers, "whybox")
    try:
        list(pool.map(start, range(workers)))
    finally:
        ready.abort()
        if torch:
            torch.set_num_threads(threads)  # which is also what later threads start with
    return pool, own


def each_result(
    work: Callable[[int, _Job], _Result], jobs: Iterable[_Job], workers: int, torch: ModuleType | None = None
) -> Iterator[_Result]:
    """`work(worker, job)` for each job, in order. Two jobs never have the same worker number at once.

    If the work uses `torch`, give that module. Its threads are then shared out among the workers.
    """
    if workers == 1:
        yield from (work(0, job) for job in jobs)
        return
    pool, own = _pool(workers, torch, torch.get_num_threads() if torch else 0, os.getpid())
    futures: collections.deque[Future[_Result]] = collections.deque()
    try:
        futures.extend(pool.submit(lambda job: work(own.number, job), job) for job in jobs)
        while futures:
            result = futures[0].result()
            futures.popleft()
            yield result
    finally:  # nothing may still be running when the caller goes on
        wait([future for future in futures if not future.cancel()])
