"""One copy of a network's maps, and the running of a program on it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox.threads import each_result
from whybox_engine._cells import area
from whybox_engine._cpu.layout import aligned_zeros
from whybox_engine._cpu.machine_code import compiled, load_or_compile
from whybox_engine._cpu.products import CELLS, WIDEST
from whybox_engine._cpu.program import Program, needs_python
from whybox_engine._cpu.tables import CELLS_AT_ONCE, INSTRUCTION, PASTE, RESTORE, Job, Memory
from whybox_engine._steps import Cellwise, Numbers, Step, Whole

_WORTH_SHARING = 2**16
"""The numbers that an instruction must make, for several threads to do it sooner than one."""
_NO_READS = np.zeros((0, 2), np.int64)


class Stage(NamedTuple):
    """Compiled instructions, and then a step in Python unless it is the last stage."""

    instructions: Array
    step: Step | None


def stages_of(program: Program, steps: Sequence[Step], *, restoring: bool) -> list[Stage]:
    stages = []
    waiting = [np.zeros(0, INSTRUCTION)]
    for step in steps:
        if step in program.instructions:
            waiting.append(program.instructions[step][0 if restoring else 1 :])
        if needs_python(step):
            stages.append(Stage(np.concatenate(waiting, dtype=INSTRUCTION), step))
            del waiting[1:]
    return [*stages, Stage(np.concatenate(waiting, dtype=INSTRUCTION), None)]


class Worker:
    """With more than one of `threads`, they share each large instruction."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._follow = compiled()
        self.maps = aligned_zeros(program.layout.size)
        self.changed = np.zeros((len(program.steps), 4), np.int64)
        self.image: object = None
        self._memories: list[Memory] = []
        self.tensors: dict[Step, Numbers] = {}
        """The results of the steps on whole tensors, for the edit in hand."""

    def load_code(self, like: Job) -> None:
        load_or_compile(np.zeros(0, INSTRUCTION), self._program.code, self._new_memory(), like, (0, 1))

    def run(self, stages: Sequence[Stage], job: Job, threads: int = 1) -> None:
        while len(self._memories) < threads:
            self._memories.append(self._new_memory())
        if len(stages) == threads == 1:
            self._follow(stages[0].instructions, self._program.code, self._memories[0], job, (0, 1))
            return
        pixel = 0
        for edit, rects in enumerate(job.rects):
            one = job._replace(rects=rects[None], pixels=job.pixels[pixel:], results=job.results[edit : edit + 1])
            without_reading = one._replace(reads=_NO_READS)
            pixel += area(rects[0]) * self._program.steps[0].shape[0]
            for instructions, step in stages:
                self._share(instructions, without_reading, threads)
                if step and rects[self._program.numbers[step]].any():
                    self._in_python(step, one)
            self._share(stages[0].instructions[:0], one, 1)

    def _new_memory(self) -> Memory:
        program = self._program
        ys, xs, places, addends = np.zeros((4, CELLS_AT_ONCE), np.int64)
        starts = np.zeros(program.most_terms * CELLS_AT_ONCE, np.int64)
        lengths = np.zeros(program.most_terms, np.int64)
        scratch = aligned_zeros(program.scratch)
        return Memory(
            self.maps, self.changed, scratch, aligned_zeros(CELLS * WIDEST), ys, xs, places, addends, starts, lengths
        )

    def _share(self, instructions: Array, job: Job, threads: int) -> None:
        code = self._program.code
        if threads == 1:
            self._follow(instructions, code, self._memories[0], job, (0, 1))
            return
        for instruction in instructions[:, None]:
            kind, step, channels = instruction[["kind", "step", "channels"]].item()
            is_large = kind not in (RESTORE, PASTE) and area(job.rects[0, step]) * channels >= _WORTH_SHARING
            parts = threads if is_large else 1

            def do(_: int, part: int, instruction: Array = instruction, parts: int = parts) -> None:
                self._follow(instruction, code, self._memories[part], job, (part, parts))

            list(each_result(do, range(parts), parts))

    def _in_python(self, step: Step, job: Job) -> None:
        homes = self._program.layout.homes
        if isinstance(step.operation, Whole):
            result = self.tensors[step] = step.operation.compute(*map(self._whole, step.inputs))
            if step in homes:
                homes[step].view(self.maps)[:] = np.asarray(result)[0].transpose(1, 2, 0)
        elif isinstance(step.operation, Cellwise):
            number = self._program.numbers[step]
            _, height, width = step.shape
            x0, y0, x1, y1 = job.rects[0, number]
            window = np.s_[y0:y1, x0:x1]
            needed = job.masks[job.mask_starts[number] :][: height * width].reshape(height, width)[window]
            if needed.any():
                rows = [homes[each].view(self.maps)[window][needed] for each in step.inputs]
                homes[step].view(self.maps)[window][needed] = np.asarray(step.operation.compute(*rows))

    def _whole(self, step: Step) -> Numbers:
        if step.is_whole:
            return self.tensors[step]
        return self._program.layout.homes[step].view(self.maps).transpose(2, 0, 1)[None]
