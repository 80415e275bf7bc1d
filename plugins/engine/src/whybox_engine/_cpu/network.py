"""The network on a CPU: it shares edits, or whole frames, out among the workers."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from types import ModuleType

import numba
import numpy as np

from whybox.arrays import Array
from whybox.threads import each_result
from whybox_engine._attention import with_attention
from whybox_engine._cells import area
from whybox_engine._cpu.layout import LINE
from whybox_engine._cpu.program import Program
from whybox_engine._cpu.tables import Job
from whybox_engine._cpu.worker import Stage, Worker, stages_of
from whybox_engine._graph import Graph, behind
from whybox_engine._lazy import Lazy
from whybox_engine._network import Network, Pixels, Read, Result
from whybox_engine._plan import Plan, grid_of
from whybox_engine._steps import Convolution, Numbers, Step

_MEMORY = 2**28
"""The floats in all workers' maps. If too few workers fit, there is one, whose threads share each step."""
_ENOUGH_WORKERS = 4
_MOST_EDITS = 32
_MOST_WORK = 2**33
"""Of a batch, in multiplications. That is a tenth of a second, and Ctrl-C is answered between batches."""
_MOST_READ = 2**22


class CpuNetwork(Network):
    """`torch` is that module, if the steps or the callers use it. It then also says how many threads there may be."""

    def __init__(self, graph: Graph, torch: ModuleType | None = None) -> None:
        super().__init__(with_attention(graph))
        self._torch = torch
        self._program = program = Program(self.graph)
        steps = program.steps
        self._stages = stages_of(program, steps, restoring=True)
        self._stages_for: dict[tuple[Step, frozenset[Step]], list[Stage]] = {}
        self._all_cells = np.array([(0, 0, *grid_of(step)[::-1]) for step in steps], np.int64)
        self._all_needed = np.ones(area(self._all_cells).max(), bool)
        self._work_of_a_cell = np.array([_multiplications(step) for step in steps])
        self._kept = Worker(program)
        self._workers: dict[int, Worker] = {}
        self._kept.load_code(self._whole_job(np.zeros(0)))  # in this thread, which Ctrl-C can stop

    def _team(self) -> tuple[int, int]:
        """How many workers there are, and how many threads each has."""
        threads = self._torch.get_num_threads() if self._torch else _allowed_threads()
        workers = min(threads, _MEMORY // self._program.layout.size)
        return (workers, 1) if 2 * workers > threads or workers >= _ENOUGH_WORKERS else (1, threads)

    def _worker(self, number: int, image: object) -> Worker:
        """To be called in the worker's own thread. `image` stands for the one that it is to work on."""
        if number not in self._workers:
            self._workers[number] = Worker(self._program)
        worker = self._workers[number]
        if worker.image is not image:
            worker.image = image
            worker.changed[:] = self._all_cells
        return worker

    def _whole_job(self, image: Numbers) -> Job:
        mask_starts = np.zeros(len(self._all_cells), np.int64)
        nothing = np.zeros((0, 2), np.int64), np.zeros((1, 0), np.float32)
        return Job(self._kept.maps, self._all_cells[None], self._all_needed, mask_starts, _flat(image), *nothing)

    def _fill(self, image: Numbers) -> list[Numbers]:
        self._kept.run(self._stages, self._whole_job(image), self._team()[1])
        self._kept.tensors.clear()
        return [self._program.layout.homes[step].view(self._kept.maps) for step in self.graph.outputs]

    def _batches(self, plan: Plan, pixels: Pixels, read: Read[Result]) -> Generator[tuple[Array, Result], None, None]:
        steps = self._program.steps
        nothing = np.zeros((len(plan.rects[steps[0]]), 4), np.int64)
        rects = np.stack([plan.rects.get(step, nothing) for step in steps], axis=1)
        cells = area(rects)
        rects[cells == 0] = 0
        masks, mask_starts = _masks(plan, steps)
        reads = self._reads(plan)
        workers, threads = self._team()

        def work(number: int, edits: Array) -> tuple[Array, Result]:
            patches = _flat(pixels(number, edits, rects[edits, 0]))
            results = np.empty((len(edits), plan.read), np.float32)
            job = Job(self._kept.maps, rects[edits], masks, mask_starts, patches, reads, results)
            self._worker(number, self.maps).run(self._stages, job, threads)
            return edits, read(self._by_output(results, plan))

        batches = _in_batches(plan.edits, cells @ self._work_of_a_cell, _MOST_READ // max(1, plan.read), workers)
        yield from each_result(work, batches, workers, self._torch)

    def _reads(self, plan: Plan) -> Array:
        """The place and the channels of each wanted cell."""
        reads = []
        for step, need in zip(self.graph.outputs, plan.wanted, strict=True):
            home = self._program.layout.homes[step]
            ys, xs = np.nonzero(need.mask)
            reads.append(
                np.stack(np.broadcast_arrays(home.place + ys * home.row + xs * step.shape[0], step.shape[0]), 1)
            )
        return np.ascontiguousarray(np.concatenate(reads), np.int64)

    def _by_output(self, results: Array, plan: Plan) -> list[Array]:
        shapes = [
            (np.count_nonzero(need.mask), step.shape[0])
            for need, step in zip(plan.wanted, self.graph.outputs, strict=True)
        ]
        parts = np.split(results, np.cumsum([cells * channels for cells, channels in shapes])[:-1], axis=1)
        return [part.reshape(len(results), *shape) for part, shape in zip(parts, shapes, strict=True)]

    def each_pass(
        self, count: int, image: Callable[[int], Numbers], finish: Callable[[Sequence[Array]], Result]
    ) -> list[Result]:
        """An output is computed when it is first read. A level without a candidate thus needs no boxes."""
        workers, threads = self._team()

        def work(number: int, place: int) -> Result:
            worker = self._worker(number, object())
            job = self._whole_job(image(place))
            done: set[Step] = set()

            def output(which: int) -> Array:
                step = self.graph.outputs[which]
                worker.run(self._stages_after(frozenset(done), step), job, threads)
                done.add(step)
                return self._program.layout.homes[step].view(worker.maps).copy()

            return finish(Lazy(len(self.graph.outputs), output))

        return list(each_result(work, range(count), workers, self._torch))

    def _stages_after(self, done: frozenset[Step], output: Step) -> list[Stage]:
        """What is left to do for one output, when some have been computed."""
        if (output, done) not in self._stages_for:
            made = set(behind(list(done), self._program.steps))
            left = [step for step in behind([output], self._program.steps) if step not in made]
            self._stages_for[output, done] = stages_of(self._program, left, restoring=False)
        return self._stages_for[output, done]


def _allowed_threads() -> int:
    """A run's workers set the variable, to share the cores."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    return (int(given) if given.isdecimal() else 0) or int(vars(numba.config)["NUMBA_DEFAULT_NUM_THREADS"])


def _multiplications(step: Step) -> int:
    """For one of its cells, roughly."""
    if isinstance(step.operation, Convolution):
        return int(math.prod(step.operation.weight.shape))
    return 32 * math.prod(step.shape[:1])


def _flat(pixels: Numbers) -> Array:
    """With a spare vector at the end."""
    values = np.asarray(pixels)
    flat = np.empty(values.size + LINE, np.float32)
    flat[: values.size].reshape(values.shape)[:] = values
    return flat


def _masks(plan: Plan, steps: Sequence[Step]) -> tuple[Array, Array]:
    """The masks of all needs in one array, and where each step's begins."""
    needs = list(dict.fromkeys(plan.needs.values()))
    starts = dict(zip(needs, np.cumsum([0, *(need.mask.size for need in needs)]).tolist(), strict=False))
    by_step = [starts[plan.needs[step]] if step in plan.needs else 0 for step in steps]
    return np.concatenate([need.mask.ravel() for need in needs]), np.array(by_step, np.int64)


def _in_batches(edits: Array, work: Array, most: int, workers: int) -> Iterator[Array]:
    """In their own order, in which neighbours follow each other."""
    while len(edits):
        share = len(edits) // (2 * workers) if workers > 1 else len(edits)  # the workers are to end together
        fit = int(work[edits[:_MOST_EDITS]].cumsum().searchsorted(_MOST_WORK))
        size = max(1, min(most, fit, max(share, 2)))
        yield edits[:size]
        edits = edits[size:]
