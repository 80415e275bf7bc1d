"""A report's advice in the words of a front end."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from whybox.questions._contract import Answer, Support
from whybox.questions._page import Supported
from whybox.questions._status import Status
from whybox.reports import Advice, Part


def reworded(
    status: Status, supported: Sequence[Supported], wording: Callable[[str], str]
) -> tuple[Status, Sequence[Supported]]:
    """Copies for the page, in which `wording` has had each sentence that may carry a remedy."""

    def each(sentences: Iterable[str]) -> list[str]:
        return list(map(wording, sentences))

    def of_answer(answer: Answer) -> Answer:
        return replace(answer, sentences=each(answer.sentences), limits=each(answer.limits))

    def of_part(part: Part) -> Part:
        if isinstance(part, Advice):
            return Advice(wording(part.text))
        return wording(part) if isinstance(part, str) else part

    def of_support(support: Support) -> Support:
        return replace(support, details=list(map(of_part, support.details)), warnings=each(support.warnings))

    questions = [replace(it, notes=each(it.notes), answers=list(map(of_answer, it.answers))) for it in status.questions]
    pairs = [[(of_answer(answer), of_support(support)) for answer, support in its] for its in supported]
    return replace(status, questions=questions), pairs
