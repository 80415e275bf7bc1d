"""Runs batches side by side. For many small operations that beats giving all cores to each one."""

from __future__ import annotations

import contextlib
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

MAX_WORKERS = 4
"""More would mostly wait for the interpreter."""


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


def each_result(work: Callable[[int, _Job], _Result], jobs: Iterable[_Job], workers: int) -> Iterator[_Result]:
    """`work(worker, job)` for each job, in order. Two jobs never have the same worker number at once."""
    jobs = list(jobs)
    if workers == 1 or len(jobs) < 2:
        yield from (work(0, job) for job in jobs)
        return
    threads, free = torch.get_num_threads(), queue.SimpleQueue[int]()
    for worker in range(workers):
        free.put(worker)

    def start() -> None:
        torch.get_num_threads()  # a thread's first call takes over the process's number
        torch.set_num_threads(max(1, threads // workers))

    def run(job: _Job) -> _Result:
        worker = free.get()
        try:
            return work(worker, job)
        finally:
            free.put(worker)

    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, threads)
        pool = ThreadPoolExecutor(workers, initializer=start)
        stack.callback(pool.shutdown, cancel_futures=True)
        yield from pool.map(run, jobs)
