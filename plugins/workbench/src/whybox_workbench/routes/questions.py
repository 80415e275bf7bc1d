"""The five questions, as `whybox report` answers them."""

from __future__ import annotations

from typing import Literal, TypedDict

import whybox
from whybox.errors import Message
from whybox.questions import QUESTIONS, Answer
from whybox_workbench.replies import Router
from whybox_workbench.routes.reports import ReportRow, report_rows
from whybox_workbench.session import Current

router = Router(prefix="/api")


class AnswerNumber(TypedDict):
    label: str
    shown: str
    interval: str


class ModelAnswer(TypedDict):
    models: list[str]
    """Their names. Several are compared."""
    model_id: str | None
    source: str
    sentences: list[str]
    numbers: list[AnswerNumber]
    limits: list[str]
    complete: bool
    concern: bool
    needs_scoring: bool
    """Whether bouts and latencies are still to be checked."""
    out_of_date: list[str]


class QuestionRow(TypedDict):
    key: str
    number: int
    question: str
    how: str
    state: Literal["answered", "partly", "out_of_date", "unanswered", "not_installed", "failed"]
    answers: list[ModelAnswer]
    """One that is out of date has no sentences and no numbers."""
    lacking: list[str]
    """The ids of the project's models that have no current answer."""
    problems: list[str]


class FiveQuestions(TypedDict):
    questions: list[QuestionRow]
    newest_report: ReportRow | None


@router.get("/questions")
def questions(session: Current) -> FiveQuestions:
    """Nothing is cached, as labels outside the project can change unnoticed."""
    project = session.project()
    rows = [
        QuestionRow(
            key=question.key,
            number=number,
            question=question.text,
            how=question.test,
            state="unanswered",
            answers=[],
            lacking=list(project.models),
            problems=[],
        )
        for number, question in enumerate(QUESTIONS, 1)
    ]
    if not (session.root / "project.json").is_file():
        return FiveQuestions(questions=rows, newest_report=None)
    status = whybox.five_questions(session.root, registry=session.registry)
    ids = {project.shown_name(model_id): model_id for model_id in project.models}
    for row, found in zip(rows, status.questions, strict=True):
        answered = {ids.get(answer.detectors[0].name) for answer in found.answers if len(answer.detectors) == 1}
        row["state"] = found.state
        row["answers"] = [_model_answer(answer, ids) for answer in (*found.answers, *found.earlier)]
        row["lacking"] = [model_id for model_id in project.models if model_id not in answered]
        row["problems"] = list(found.notes) if found.state == "failed" else []
    return FiveQuestions(questions=rows, newest_report=next(iter(report_rows(session, status.fingerprint)), None))


def _model_answer(answer: Answer, ids: dict[str, str]) -> ModelAnswer:
    is_current = not answer.out_of_date
    numbers = [AnswerNumber(label=it.label, shown=it.shown, interval=it.interval) for it in answer.numbers[:2]]
    remedies = [Message(limit).remedy for limit in answer.limits]
    return ModelAnswer(
        models=[detector.name for detector in answer.detectors],
        model_id=ids.get(answer.detectors[0].name),
        source=answer.source,
        sentences=list(answer.sentences) if is_current else [],
        numbers=numbers if is_current else [],
        limits=list(answer.limits) if is_current else [],
        complete=answer.complete,
        concern=answer.concern,
        needs_scoring=any(remedy and remedy.action == "give_scoring" for remedy in remedies),
        out_of_date=[Message(reason).cause for reason in answer.out_of_date],
    )
