"""`report`: from a project to one page with the five answers."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox.questions import _report_files as files
from whybox.questions._contract import Answer, Support
from whybox.questions._methods import methods_of
from whybox.questions._page import Supported, page
from whybox.questions._rewording import reworded
from whybox.questions._status import QuestionStatus, Status, failure_text, five_questions, model_of
from whybox.registry import Registry
from whybox.store._project import Project


@dataclass(frozen=True)
class Report:
    """What a report says.

    Attributes:
        path: The HTML file.
        replaced: Whether an earlier file was there.
        kept: Where that file is now, unless it was the same as the new one.
        status: The five questions with their answers.
        methods: The text for the methods of a paper.
        references: Those that this text cites.
        warnings: What a reader must know.
        facts: Further keys of `to_json`, such as the `verdicts` of the first question.
    """

    path: Path
    replaced: bool
    kept: Path | None
    status: Status
    methods: str
    references: list[str]
    warnings: list[str]
    facts: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        """The answers, the methods and the warnings, as JSON values."""
        return {
            **self.facts,
            "kind": "whybox_report",
            "version": 1,
            "path": str(self.path),
            "kept": self.kept and str(self.kept),
            **self.status.to_json(),
            "methods": self.methods,
            "references": self.references,
            "warnings": self.warnings,
        }


def report(
    project: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    registry: Registry | None = None,
    progress: Progress = silent,
    wording: Callable[[str], str] | None = None,
    **options: Any,
) -> Report:
    """Write one HTML page that answers the five questions from a project's stored results, as `whybox report` does.

    Args:
        project: The folder of a project, or of the run that is to answer the first question.
        out: The file to write. By default `report.html` in the project. An earlier file is kept in its `reports`.
        force: Also replace a file that whybox did not write, or that was changed.
        registry: The plugins. By default, those that are installed.
        progress: Called as events, maps and frames are read.
        wording: For a front end without commands. It is given each sentence of the answers, which may be a `Message`,
            and gives what the page says in its place.
        options: For the first question: `run`, `compare`, `all_events`, `unit`, `units`, `relevant` and `seed`, as in
            `whybox_study.report`.

    Returns:
        The file's `path`, with the `status` of the questions, the `methods` and the `warnings`.

    Raises:
        WhyboxError: `invalid_config` for a wrong option, and `output_failed` if the file cannot be written.
    """
    root = full_path(project)
    if root.parent.name == "runs" and (root / "manifest.json").is_file():
        options = {**options, "run": options.get("run") or root.name}
        root = root.parent.parent
    path = root / files.NAME if out is None else full_path(out)
    return write(
        root, path, force=force, registry=registry, progress=progress, options=options, failures={}, wording=wording
    )


def write(
    root: Path,
    path: Path,
    *,
    force: bool,
    registry: Registry | None,
    progress: Progress,
    options: Mapping[str, Any],
    failures: Mapping[str, Sequence[str]],
    wording: Callable[[str], str] | None = None,
) -> Report:
    """`failures` has, by question, a sentence for each step of `validate` that has failed."""
    name = Project.open(root).name
    replaced = files.may_replace(path, force)
    status = five_questions(root, registry=registry, **options)
    fingerprint = (five_questions(root, registry=registry) if options else status).fingerprint

    questions = []
    supported: list[Supported] = []
    facts: dict[str, Any] = {}
    warnings: list[str] = []
    for question in status.questions:
        failed = list(failures.get(question.key, ()))
        pairs = [(answer, _support(answer, root, progress, failed)) for answer in question.answers]
        of_earlier = [_support(answer, root, progress, failed) for answer in question.earlier]
        for support in (*(support for _, support in pairs), *of_earlier):
            facts = {**support.facts, **facts}
            warnings += support.warnings
        questions.append(question.failing(failed))
        supported.append(pairs)
    status = replace(status, questions=questions)

    methods = methods_of(status.detectors, supported)
    names = [detector.name for detector in status.detectors]
    shown = reworded(status, supported, wording) if wording else (status, supported)
    kept = files.write_report(root, path, page(name, *shown, methods), fingerprint, names)
    warnings = list(dict.fromkeys([*warnings, *_failures(questions)]))
    return Report(path, replaced, kept, status, " ".join(methods.paragraphs), methods.references, warnings, facts)


def _support(answer: Answer, root: Path, progress: Progress, failures: list[str]) -> Support:
    """A failure to draw one answer's figures does not cost the others."""
    try:
        return answer.support(progress)
    except WhyboxError as error:
        if error.code == "cancelled":
            raise
        failures.append(failure_text(f"The figures and methods for {model_of(answer)} are missing.", error, root))
        return Support()


def _failures(questions: Sequence[QuestionStatus]) -> list[str]:
    return [question.notes[0] for question in questions if question.state == "failed"]
