"""Runs batches side by side. For many small operations that beats giving all cores to each one."""

from __future__ import annotations

import collections
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import torch

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

MAX_WORKERS = 4
"""More would mostly wait for the interpreter."""


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


@functools.cache
def _pool(workers: int, threads: int, process: int) -> tuple[ThreadPoolExecutor, threading.local]:
    """It lasts, as oneDNN remembers its kernels thread by thread. A forked `process` needs its own."""
    own = threading.local()
    numbers = itertools.count()
    ready = threading.Barrier(workers)

    def start(_: int) -> None:
        own.number = next(numbers)
        torch.get_num_threads()  # a thread's first call takes over the process's number
        torch.set_num_threads(max(1, threads // workers))
        ready.wait()

    pool = ThreadPoolExecutor(workers, "whybox")
    try:
        list(pool.map(start, range(workers)))
    finally:
        ready.abort()
        torch.set_num_threads(threads)  # which is also what later threads start with
    return pool, own


def each_result(work: Callable[[int, _Job], _Result], jobs: Iterable[_Job], workers: int) -> Iterator[_Result]:
    """`work(worker, job)` for each job, in order. Two jobs never have the same worker number at once."""
    if workers == 1:
        yield from (work(0, job) for job in jobs)
        return
    pool, own = _pool(workers, torch.get_num_threads(), os.getpid())
    futures: collections.deque[Future[_Result]] = collections.deque()
    try:
        futures.extend(pool.submit(lambda job: work(own.number, job), job) for job in jobs)
        while futures:
            result = futures[0].result()
            futures.popleft()
            yield result
    finally:  # nothing may still be running when the kept maps next change
        wait([future for future in futures if not future.cancel()])
