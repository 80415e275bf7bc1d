"""`five_questions`: what the installed plugins can say of a project now."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from whybox._code.own_plugins import plugin_offering
from whybox.errors import Message, Remedy, WhyboxError, describe
from whybox.files import full_path
from whybox.hashes import json_sha256
from whybox.questions._contract import Answer, Answerer
from whybox.questions._detectors import Detector
from whybox.questions._questions import QUESTIONS, Question
from whybox.registry import Registry, installed, needs_plugin
from whybox.store._project import Project
from whybox.text import listed

State = Literal["answered", "partly", "out_of_date", "unanswered", "not_installed", "failed"]


@dataclass(frozen=True)
class QuestionStatus:
    """One of the five questions.

    Attributes:
        key: `animal`, `accuracy`, `robustness`, `behaviour` or `errors`.
        number: From 1 to 5.
        question: In words.
        state: `answered`, `partly`, `out_of_date`, `unanswered`, `not_installed` or `failed`.
        answers: The current ones.
        notes: What is missing, out of date or has failed, and what to do about it.
        earlier: The results that are out of date, and have not been replaced.
    """

    key: str
    number: int
    question: str
    state: State
    answers: list[Answer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    earlier: list[Answer] = field(default_factory=list)

    def failing(self, failures: Sequence[str]) -> QuestionStatus:
        """The same question, marked as failed if there are any `failures`, which become its first notes."""
        if not failures:
            return self
        return replace(self, state="failed", notes=[*failures, *(() if self.state == "unanswered" else self.notes)])


@dataclass(frozen=True)
class Status:
    """The five `questions`, and the `detectors` that their current answers are about."""

    questions: list[QuestionStatus]
    detectors: list[Detector]

    @property
    def fingerprint(self) -> str:
        """It changes when an answer does. A report is current while its own is equal to this."""
        answers = [[it.source, it.sentences, it.limits] for question in self.questions for it in question.answers]
        numbers = [[each.text for each in it.numbers] for question in self.questions for it in question.answers]
        return json_sha256([answers, numbers])[:16]

    def to_json(self) -> dict[str, Any]:
        """The questions with their answers, as JSON values."""
        questions = [
            {
                **{name: getattr(question, name) for name in ("key", "number", "question", "state", "notes")},
                "answers": list(map(_answer_json, question.answers)),
            }
            for question in self.questions
        ]
        return {"models": [it.name for it in self.detectors], "fingerprint": self.fingerprint, "questions": questions}


def model_of(answer: Answer) -> str:
    return listed([detector.name for detector in answer.detectors])


def _answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "model": model_of(answer),
        "sentences": list(answer.sentences),
        "complete": answer.complete,
        "concern": answer.concern,
        "numbers": [{**asdict(number), "text": number.text} for number in answer.numbers],
        "limits": list(answer.limits),
        "source": answer.source,
    }


def five_questions(project: str | os.PathLike[str], *, registry: Registry | None = None, **options: Any) -> Status:
    """What a project's stored results say to the five questions. It draws nothing, loads no model and writes no file.

    Args:
        project: The project's folder.
        registry: The plugins. By default, those that are installed.
        options: Those of `report` that choose and summarise the run for the first question.

    Returns:
        The `questions`, each with its `state`, its `answers` and its `notes`.
    """
    opened = Project.open(full_path(project))
    registry = registry or installed()
    answerers: dict[str, Answerer] = registry.all("answerers")
    _check_options(options, answerers)
    found: dict[str, list[Answer]] = {}
    failures: dict[str, list[str]] = {}
    for key, answerer in answerers.items():
        its_options = {name: value for name, value in options.items() if name in answerer.options}
        try:
            found[key] = list(answerer.answers(opened, **its_options))
        except Exception as error:
            if its_options and isinstance(error, WhyboxError):
                raise
            failures[key] = [failure_text("Its results cannot be read.", error, opened.root)]
    found = _with_distinct_names(found)
    current = [answer for it in QUESTIONS for answer in found.get(it.key, ()) if not answer.out_of_date]
    detectors = list(dict.fromkeys(detector for answer in current for detector in answer.detectors))

    statuses = []
    for number, question in enumerate(QUESTIONS, 1):
        status = QuestionStatus(question.key, number, question.text, "unanswered")
        if question.key not in answerers:
            status = replace(status, state="not_installed", notes=[_not_installed(question, registry)])
        elif question.key in found:
            status = _filled(status, found[question.key], detectors, question.remedy)
        statuses.append(status.failing(failures.get(question.key, ())))
    return Status(statuses, detectors)


def failure_text(opening: str, error: Exception, root: Path) -> Message:
    """For the report, which is passed on, and so does not say where the project lies."""
    message = error.message if isinstance(error, WhyboxError) else Message(f"{describe(error)}.")
    cause = message.cause
    if root.parent != root.parent.parent:
        cause = cause.replace(f"{root.parent}{os.sep}", "")
    return Message(cause, message.remedy).after(opening)


def _check_options(options: Mapping[str, Any], answerers: Mapping[str, Answerer]) -> None:
    if unknown := options.keys() - {name for answerer in answerers.values() for name in answerer.options}:
        plugin = plugin_offering("answerers", "animal")
        why = needs_plugin(plugin) if plugin and "animal" not in answerers else "is not known."
        raise WhyboxError("invalid_config", f"The option {min(unknown)} {why}")


def _not_installed(question: Question, registry: Registry) -> str:
    if registry.offers("answerers").get(question.key):
        return " ".join(registry.clashes("answerers"))
    plugin = plugin_offering("answerers", question.key) or ""
    if plugin in registry.plugins:
        return f"No plugin answers this question.{registry.failures()}"
    return f"This question {needs_plugin(plugin)}"


def _with_distinct_names(found: Mapping[str, list[Answer]]) -> dict[str, list[Answer]]:
    """One name for each detector, and one detector for each name. Those of current answers keep theirs."""
    answers = sorted((answer for its in found.values() for answer in its), key=lambda answer: bool(answer.out_of_date))
    uses: Counter[str] = Counter()
    named: dict[Detector, Detector] = {}
    for answer in answers:
        for detector in answer.detectors:
            if detector not in named:
                uses[detector.name] += not answer.out_of_date
                count = uses[detector.name] if not answer.out_of_date else 1
                named[detector] = replace(detector, name=f"{detector.name} ({count})") if count > 1 else detector
    return {
        key: [replace(answer, detectors=[named[it] for it in answer.detectors]) for answer in its]
        for key, its in found.items()
    }


def _filled(status: QuestionStatus, found: list[Answer], detectors: list[Detector], remedy: Remedy) -> QuestionStatus:
    answers = [answer for answer in found if not answer.out_of_date]
    answers.sort(key=lambda answer: (len(answer.detectors), detectors.index(answer.detectors[0])))
    earlier = list(_not_replaced(found, answers))
    notes: list[str] = [
        Message(f"The result for {model_of(it)} is out of date, and is not shown. {_causes(it)}", remedy)
        for it in earlier
    ]
    covered = {answer.detectors[0] for answer in answers if len(answer.detectors) == 1}
    lacking = [detector for detector in detectors if detector.sha256 and detector not in covered]
    state: State
    if answers:
        state = "answered" if all(answer.complete for answer in answers) and not lacking else "partly"
        told = {detector for answer in earlier for detector in answer.detectors}
        if names := [detector.name for detector in lacking if detector not in told]:
            notes.append(Message(f"There is no answer for {listed(names)}.", remedy))
    elif earlier:
        state = "out_of_date"
    else:
        state = "unanswered"
        notes.append(Message("This question was not tested.", remedy))
    return replace(status, state=state, answers=answers, notes=notes, earlier=earlier)


def _not_replaced(found: list[Answer], current: list[Answer]) -> Iterator[Answer]:
    """A result is replaced by one for the same detector, or for new weights under the same name."""
    seen = {model_of(answer) for answer in current}
    for answer in found:
        has_newer = any(set(answer.detectors) == set(other.detectors) for other in current)
        if answer.out_of_date and not has_newer and model_of(answer) not in seen:
            seen.add(model_of(answer))
            yield answer


def _causes(answer: Answer) -> str:
    return " ".join(Message(sentence).cause for sentence in answer.out_of_date[:3])
