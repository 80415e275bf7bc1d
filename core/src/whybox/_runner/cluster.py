"""The executor on Dask distributed: worker processes of this machine, or those of a scheduler."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any, cast

import dask.config
import dask.system
import distributed
import psutil

from whybox._runner.run_log import capturing_log
from whybox._runner.tls import Security
from whybox._runner.worker import Answer, Task, Worker
from whybox.errors import WhyboxError, describe
from whybox.progress import say, warn
from whybox.registry import chatter_to_stderr
from whybox.request import Request
from whybox.store import _provenance as provenance
from whybox.store._project import ModelRecord, load_recorded_model
from whybox.text import counted

log = logging.getLogger("whybox")

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


@dataclass(frozen=True)
class Job:
    """What a worker needs to know of a run. Two with the same `token` are the same job."""

    record: ModelRecord = field(compare=False)
    device: str = field(compare=False)
    method: str = field(compare=False)
    settings: dict[str, Any] = field(compare=False)
    token: str = field(default_factory=secrets.token_hex)


# These run on the workers. A model is loaded once, and is used by one thread at a time.

model_lock = threading.Lock()


def dask_setup(worker: object) -> None:
    """Dask calls this in a local worker. Ctrl-C reaches every process of a terminal, and is the runner's to answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@functools.lru_cache(maxsize=2)
def _worker(job: Job) -> Worker:
    model = load_recorded_model(job.record, adapter=job.record.adapter, device=job.device)
    request = Request.create(model.registry, job.method, job.settings).for_model(model)
    return Worker(model, job.record, request, name=distributed.get_worker().address)


def _work(job: Job, setup: dict[str, Any] | None, task: Task | None) -> tuple[Any, list[tuple[int, str]]]:
    """A task's answer or, without a task, the worker's description; and what was logged."""
    lines: list[tuple[int, str]] = []
    name = distributed.get_worker().address

    def keep(level: int, text: str) -> None:
        # A warning goes without the worker's name, so that it is said once however many workers give it.
        lines.append((level, text if level == logging.WARNING else f"{name}: {text}"))

    with model_lock, chatter_to_stderr(), capturing_log(keep):
        try:
            worker = _worker(job)
        except WhyboxError as error:
            raise WhyboxError(error.code, error.message.after(f"The worker {name} cannot open the model.")) from None
        if task is None:
            return worker.describe(), lines
        if changes := provenance.differences(setup, worker.setup):
            raise WhyboxError(
                "identity_check_failed",
                f"The worker {name} would compute other numbers than the rest: {'; '.join(changes)}. "
                "Give all workers the same software and kind of device.",
            )
        return worker.answer(task), lines


class Connection:
    """Workers that take any function. The scheduler keeps each task, so another takes over from one that dies."""

    def __init__(self, client: Any, local: Any) -> None:
        self._client = client
        self._local = local

    def workers(self) -> int:
        with reporting_failures():
            return max(1, len(self._client.nthreads()))

    def submit(self, work: Callable[[], Any]) -> Any:
        # As one function, the arguments are pickled whole; Dask would take them apart in search of futures.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GiB"}):
            return self._client.submit(work, key=f"whybox-{secrets.token_hex(16)}")

    def result(self, future: Any) -> Any:
        """A scheduler may get new workers at any time. Ours are replaced, unless one dies while it starts."""
        while True:
            try:
                return future.result(timeout=1)
            except distributed.TimeoutError:
                if future.done():
                    return future.result()
            if self._local and all(nanny.status.name in ("closed", "failed") for nanny in self._local.workers.values()):
                raise WhyboxError("internal_error", "All workers have stopped. Try fewer, which need less memory.")


@contextlib.contextmanager
def reporting_failures() -> Iterator[None]:
    try:
        yield
    except WhyboxError:
        raise
    except (Exception, CancelledError) as error:
        raise WhyboxError(
            "internal_error",
            f"The Dask cluster failed ({describe(error)}). Check that its scheduler is running, and that "
            "it and the workers have the same whybox and Dask as this machine.",
        ) from error


class Cluster:
    """The executor of a run."""

    def __init__(self, connection: Connection, job: Job) -> None:
        self._connection = connection
        self._job = job
        self._setup: dict[str, Any] | None = None

    def describe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        with reporting_failures():
            (config, manifest), _ = self._connection.result(self._submit(None))
        self._setup = manifest["setup"]
        return config, manifest

    def workers(self) -> int:
        return self._connection.workers()

    def backlog(self) -> int:
        return 3 * self.workers()

    def submit(self, task: Task) -> Callable[[], Answer]:
        with reporting_failures():
            return functools.partial(self._wait, task.event.event_id, self._submit(task))

    def _submit(self, task: Task | None) -> Any:
        return self._connection.submit(functools.partial(_work, self._job, self._setup, task))

    def _wait(self, event_id: str, future: Any) -> Answer:
        with reporting_failures():
            try:
                answer, lines = self._connection.result(future)
            except distributed.KilledWorker:
                cause = "Every worker that tried this event stopped. They may need more memory, or more time."
                return Answer().fail(event_id, WhyboxError("internal_error", cause))
        for level, text in lines:
            if level == logging.WARNING:
                warn(text)
            else:
                log.log(level, "%s", text)
        return cast(Answer, answer)


@contextlib.contextmanager
def cluster(job: Job, workers: int | None, scheduler: str | None) -> Iterator[Cluster]:
    with connected(workers, scheduler) as connection:
        yield Cluster(connection, job)


@contextlib.contextmanager
def connected(workers: int | None, scheduler: str | None) -> Iterator[Connection]:
    """Connect to a `scheduler`, which is left running, or start `workers` processes for the time of the block."""
    with contextlib.ExitStack() as stack:
        try:
            local = None if scheduler else stack.enter_context(_local_cluster(workers or 1))
            client = distributed.Client(scheduler or local, set_as_default=False)
        except (OSError, RuntimeError, ValueError, TypeError) as error:
            if scheduler:
                cause = f"Cannot reach the Dask scheduler {scheduler}"
                advice = "Check the address, and that it is running."
            else:
                cause = "The workers did not start"
                advice = "A script must start them under if __name__ == '__main__'."
            raise WhyboxError("missing_data", f"{cause} ({describe(error)}). {advice}") from error
        stack.callback(client.close)
        if scheduler and not client.nthreads():
            say(f"Waiting for the first worker to join {scheduler}.")
        yield Connection(client, local)


@contextlib.contextmanager
def _local_cluster(workers: int) -> Iterator[Any]:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(asked) if asked.isdecimal() else min(dask.system.CPU_COUNT, psutil.cpu_count(logical=False) or 4096)
    threads = max(1, cores // workers)
    say(f"Starting {workers} workers with {counted(threads, 'thread')} each.")
    config = {
        "distributed.nanny.pre-spawn-environ": {},
        "distributed.worker.multiprocessing-method": "spawn",
        "distributed.deploy.lost-worker-timeout": "1 day",  # or a replacement that is slow to start is given up
        "distributed.worker.profile.enabled": False,
        # Dask opens a web port even without a dashboard. With no routes, it answers nothing.
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
    }
    with contextlib.ExitStack() as stack:
        before = {name: os.environ.get(name) for name in (*_THREAD_VARIABLES, "PYTHONHASHSEED")}
        stack.callback(_restore_environment, before)
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="whybox-", ignore_cleanup_errors=True))
        stack.enter_context(dask.config.set({**config, "temporary-directory": scratch}))
        yield stack.enter_context(
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                # A worker runs any code that it is sent, and other users of this machine can reach the loopback.
                security=Security.temporary(),
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                preload=[__name__],
                silence_logs=logging.CRITICAL,
            )
        )


def _restore_environment(before: dict[str, str | None]) -> None:
    """A worker, and one that replaces it, inherits its variables from this process."""
    for name, value in before.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
