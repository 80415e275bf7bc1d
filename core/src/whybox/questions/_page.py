"""The report's page: the answers in brief, each answer with its figure, the details, and the methods."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.metadata import version
from importlib.resources import files
from typing import TypeAlias

from whybox.errors import Message
from whybox.questions._contract import Answer, Support
from whybox.questions._methods import Methods
from whybox.questions._questions import QUESTIONS
from whybox.questions._status import QuestionStatus, State, Status, model_of
from whybox.questions._words import words_in
from whybox.reports import PAGE_MARK, Table
from whybox.reports._html import html_of
from whybox.study.animals import MIN_ANIMALS
from whybox.text import listed

Supported: TypeAlias = Sequence[tuple[Answer, Support]]

STATES: dict[State, str] = {
    "answered": "",
    "partly": "not fully answered",
    "out_of_date": "out of date",
    "unanswered": "not answered",
    "not_installed": "not answered",
    "failed": "a step failed",
}
_NUMBERS_IN_BRIEF = 2
_HOW_TO_READ = (
    "Each answer is about the named model, on the videos and labels of this project. It may not be true of other "
    "animals or other set-ups. Please read its limits, which are listed with the full answer below.",
    "A detection is a box that the detector draws. Its score, from 0 to 1, says how sure the detector is. A label is "
    "a box that is taken to be true. The other words are explained after question 5.",
    "A 95% interval shows how uncertain a number is: the true value is likely to lie within it. Frames of one video "
    f"are alike, so most intervals count each video or animal once, and need at least {MIN_ANIMALS} of them.",
    "A double orange line marks an answer that shows a problem, and a dotted line one that is still open. A blue "
    "line does not mean “good enough”. That depends on what the study needs.",
)


def page(project: str, status: Status, supported: Sequence[Supported], methods: Methods) -> str:
    names = [detector.name for detector in status.detectors]
    subject = listed(names) if len(names) <= 3 else f"{len(names)} detectors"
    title = f"Validation report: {subject or project}"
    sections = list(zip(status.questions, supported, strict=True))
    answers = "\n".join([*_in_brief(status), *(line for section in sections for line in _question(*section))])
    rest = "\n".join([*_details(sections), *_methods(methods)])
    style = "".join(
        (files(package) / "style.css").read_text(encoding="utf-8") for package in ("whybox.reports", "whybox.questions")
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>
{style}</style>
</head>
<body class="whybox-page report">
{PAGE_MARK}
<h1>{escape(title)}</h1>
<p class="quiet">Project {escape(project)} · {datetime.date.today().isoformat()} · whybox {version("whybox")}</p>
<main>
{answers}
{_words(answers + rest)}
{rest}
</main>
</div>
</body>
</html>
"""


def _text(sentence: str) -> str:
    """A command in a remedy is set as code. The rest may be a user's text, and stays as it is."""
    message = Message(sentence)
    remedy = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(str(message.remedy or "")))
    return f"{escape(message.cause)} {remedy}".strip()


def _paragraphs(sentences: Iterable[str], style: str = "") -> str:
    opening = f'<p class="{style}">' if style else "<p>"
    return "".join(f"{opening}{_text(sentence)}</p>" for sentence in sentences)


def _tone(answer: Answer) -> str:
    if answer.concern:
        return "concern"
    return "plain" if answer.complete else "open"


def _state(question: QuestionStatus) -> str:
    words = STATES[question.state]
    return f' <span class="state {question.state}">{words}</span>' if words else ""


def _in_brief(status: Status) -> Iterator[str]:
    yield '<h2 id="brief">The answers in brief</h2><table class="brief">'
    for question in status.questions:
        link = f'<a href="#{question.key}">{question.number}. {escape(question.question)}</a>'
        yield f'<tr><th class="words" scope="row">{link}{_state(question)}</th><td class="words">'
        for answer in question.answers:
            model = f"<b>{escape(model_of(answer))}:</b> " if len(status.detectors) > 1 else ""
            numbers = [f"{it.label}: {it.text}." for it in answer.numbers[:_NUMBERS_IN_BRIEF]]
            yield f'<div class="{_tone(answer)}"><p>{model}{_text(answer.sentences[0])}</p>'
            yield f"{_paragraphs(numbers, 'quiet')}</div>"
        if question.notes:
            yield f'<div class="open">{_paragraphs(question.notes)}</div>'
        yield "</td></tr>"
    yield "</table>"
    yield _paragraphs(_HOW_TO_READ, "quiet")
    yield '<nav><a href="#words">Words</a> <a href="#details">Details</a> <a href="#methods">Methods</a></nav>'


def _question(question: QuestionStatus, answers: Supported) -> Iterator[str]:
    yield f'<section class="question"><h2 id="{question.key}">{question.number}. {escape(question.question)}'
    yield f"{_state(question)}</h2>"
    if answers:
        yield _paragraphs([QUESTIONS[question.number - 1].test], "quiet test")
    if question.notes:
        yield f'<div class="open box">{_paragraphs(question.notes)}</div>'
    for answer, support in answers:
        first, *others = answer.sentences
        yield f'<div class="{_tone(answer)} box"><p class="model">{escape(model_of(answer))}</p>'
        yield f"{_paragraphs([first], 'headline')}{_paragraphs(others)}</div>"
        yield from map(html_of, support.figures)
        if answer.numbers:
            rows = [[number.label, number.shown, number.interval or "–"] for number in answer.numbers]
            yield html_of(Table([["", "value", "95% interval"], *rows]))
        if limits := list(dict.fromkeys([*answer.limits, *support.warnings])):
            items = "".join(f"<li>{_text(limit)}</li>" for limit in limits)
            yield f'<div class="limits"><h3>Limits of this answer</h3><ul>{items}</ul></div>'
    yield "</section>"


def _words(html: str) -> str:
    used = words_in(re.sub(r"<[^>]*>", " ", html))
    rows = "".join(f"<dt>{escape(word)}</dt><dd>{escape(meaning)}</dd>" for word, meaning in used)
    return f'<h2 id="words">Words in this report</h2><dl>{rows}</dl>'


def _details(sections: Sequence[tuple[QuestionStatus, Supported]]) -> Iterator[str]:
    yield '<section id="details">'
    for question, answers in sections:
        for answer, support in answers:
            if support.details:
                yield f'<div class="details"><h2>Details of question {question.number}: {escape(model_of(answer))}</h2>'
                yield f'<p class="quiet test">From {escape(answer.source)}</p>'
                yield from (html_of(part, heading="h3") for part in support.details)
                yield "</div>"
    yield "</section>"


def _methods(methods: Methods) -> Iterator[str]:
    yield '<section class="methods"><h2 id="methods">Methods</h2>'
    yield _paragraphs(methods.paragraphs or ["There is no current result to describe."])
    if methods.references:
        yield f"<h3>References</h3>{_paragraphs(methods.references, 'reference')}"
    yield "</section>"
