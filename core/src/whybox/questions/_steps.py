"""The steps of `validate`: what the plugins plan, how long that takes, and what fails."""

from __future__ import annotations

import contextlib
import contextvars
import logging
import time
from collections.abc import Iterator, Mapping, Sequence

from whybox._runner.time_left import duration
from whybox.errors import Message, WhyboxError
from whybox.progress import Progress, listening, say
from whybox.questions._contract import Answerer, Inputs, Step
from whybox.questions._questions import QUESTIONS
from whybox.questions._status import failure_text
from whybox.study.lookup import sources_to_draw_from
from whybox.text import counted

_SECONDS_OF_ANY_STEP = 3
"""For reading, statistics and figures."""
_TO_GO_ON = "start it again in the same way, and it goes on."


class Work:
    """The `steps` that are needed, each with its question. `failures` has sentences for each question."""

    def __init__(self, inputs: Inputs, answerers: Mapping[str, Answerer]) -> None:
        self._inputs = inputs
        self.failures: dict[str, list[str]] = {question.key: [] for question in QUESTIONS}
        self.steps: list[tuple[str, Step]] = []
        for number, question in enumerate(QUESTIONS, 1):
            if question.key in answerers:
                with self._noting_failure([question.key], f"The test for question {number} could not start."):
                    self.steps += [(question.key, step) for step in answerers[question.key].steps(inputs)]

    def run(self, progress: Progress) -> None:
        if not self.steps:
            say("There is no test left to do.")
            return
        per_frame = self._seconds_per_frame()
        expected = [_SECONDS_OF_ANY_STEP + step.frames * per_frame for _, step in self.steps]
        size = counted(len(self.steps), "step")
        say(f"This takes {size} and about {duration(sum(expected))}. If you stop it, {_TO_GO_ON}")
        for place, (key, step) in enumerate(self.steps):
            left = f" About {duration(sum(expected[place:]))} left in all." if place else ""
            say(f"Step {place + 1} of {len(self.steps)}: {step.title}.{left}")
            with self._noting_failure([key, *step.also_for], f"The step “{step.title}” failed."), _own_way_to_resume():
                step.run(progress)

    @contextlib.contextmanager
    def _noting_failure(self, keys: Sequence[str], opening: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, WhyboxError) and error.code == "cancelled":
                raise
            logging.getLogger("whybox").debug(opening, exc_info=True)
            text = failure_text(opening, error, self._inputs.project.root)
            say(text)
            for key in keys:
                self.failures[key].append(text)

    def _seconds_per_frame(self) -> float:
        """The mean over the models, on the first frame. The first pass is slower than the rest, and is not counted."""
        project = self._inputs.project
        times = []
        with contextlib.suppress(WhyboxError):  # the steps say what is wrong
            with project.open_source(sources_to_draw_from(project)[0]) as media:
                frame = media.read(0).pixels
            for model in self._inputs.models:
                model.detect(frame)
                start = time.perf_counter()
                model.detect(frame)
                model.detect(frame)
                times.append((time.perf_counter() - start) / 2)
        return sum(times) / max(len(times), 1)


def _own_way_to_resume() -> contextlib.AbstractContextManager[None]:
    """A run that is stopped names an option that `validate` neither has nor needs."""
    outside = contextvars.copy_context()

    def pass_on(sentence: str) -> None:
        message = Message(sentence)
        if message.remedy and message.remedy.action == "resume_run":
            sentence = f"{message.cause} To do the rest, {_TO_GO_ON}"
        outside.copy().run(say, sentence)

    return listening(pass_on)
