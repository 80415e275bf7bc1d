"""Evaluating models, and the evaluations that the project keeps."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from fastapi import Depends, Response
from pydantic import BaseModel

import whybox
import whybox_evaluation
from whybox import Project, WhyboxError
from whybox.progress import Progress
from whybox.study.kept import FOLDER, Kept, kept_result, kept_results
from whybox_evaluation import Evaluation
from whybox_workbench.evaluation.folders import listed_folder
from whybox_workbench.evaluation.remembering import remembering_model
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.parts import PageParts, page_parts
from whybox_workbench.recent import Recent
from whybox_workbench.replies import Router, document_within, download
from whybox_workbench.routes.kept import KeptRow, kept_row
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/evaluate")

KindOfAp = Literal["all-point", "voc11", "coco"]
_KIND = "evaluation"
_SECTIONS = {
    "accuracy": ("answer", "accuracy", "threshold", "methods"),
    "models": ("models",),
    "groups": ("groups",),
    "errors": ("errors",),
}
_evaluations: Recent[Evaluation] = Recent(4)
_parts: Recent[PageParts] = Recent(12)


class NewEvaluation(BaseModel):
    folder: str
    models: list[str]
    """The first is compared with the others. Without any, the predictions are the `_yolo.txt` files in the folder."""
    ap: KindOfAp = "all-point"


class ModelFigures(TypedDict):
    name: str
    id: str | None
    """In the project. None for saved predictions, and for a model that the project does not have."""
    threshold: float | None
    map: float | None
    map_interval: list[float] | None
    ap50: float | None
    ap50_interval: list[float] | None


class EvaluationRow(KeptRow):
    folder: str
    again: str | None
    """The folder to open for evaluating again. None if a command gave options that the form lacks."""
    ap: KindOfAp
    groups: list[str]
    has_model: bool
    figures: list[ModelFigures]
    """The evaluated model comes first."""


class OtherEvaluation(TypedDict):
    """One that is damaged, or that an earlier whybox saved without a record of what it was made from."""

    item: str
    name: str
    detail: str
    has_page: bool


@job_kind("evaluation")
def _evaluate(session: Session, job: Job, *, folder: str, models: list[str], ap: str) -> str:
    path = listed_folder(session, folder).path
    if not (session.root / "project.json").is_file():
        whybox.init_project(session.root)
    names = _short_names(session.project(), models)
    loaded = [remembering_model(session, model) for model in models]
    result = whybox_evaluation.evaluate(
        path,
        model=loaded[0] if loaded else None,
        name=names[0] if names else "saved predictions",
        compare=dict(zip(names[1:], loaded[1:], strict=True)),
        ap=ap,
        skip_unlabelled=True,
        project=session.root,
        progress=_naming_models(job, names),
    )
    if not result.kept:
        raise WhyboxError("output_failed", result.warnings[-1])
    return result.kept.result_id


def _naming_models(job: Job, names: list[str]) -> Progress:
    """The images are counted once for each model, in their order."""
    turns = (f"Detecting with {name} (model {place} of {len(names)})" for place, name in enumerate(names, 1))
    staged = job.in_stages({"draws": "Computing the intervals"})

    def progress(what: str, done: int, total: int) -> None:
        if (what, done) == ("images", 1):
            job.stage = next(turns, "")
        staged(what, done, total)

    return progress


def _short_names(project: Project, models: list[str]) -> list[str]:
    """As on the command line, a file's name loses its ending if the models can still be told apart."""
    shown = [project.shown_name(model) for model in models]
    files = [project.models[model].name if model in project.models else "" for model in models]
    short = [Path(name).stem if name == file else name for name, file in zip(shown, files, strict=True)]
    return short if len(set(short)) == len(short) else shown


@router.post("/evaluations")
def start(session: Current, asked: NewEvaluation) -> JobState[str]:
    """The job's result is the evaluation's id."""
    folder = listed_folder(session, asked.folder)
    models = [session.model_record(model).model_id for model in dict.fromkeys(asked.models)]
    return _evaluate(folder=folder.key, models=models, ap=asked.ap).queue(session, "Evaluating")


@router.get("/evaluations")
def listed(session: Current) -> list[EvaluationRow]:
    project = session.project()
    return [
        EvaluationRow(
            **kept_row(project, kept),
            folder=kept.settings["folder"],
            again=kept.settings.get("again"),
            ap=kept.settings["ap"],
            groups=kept.settings["groups"],
            has_model=kept.settings["has_model"],
            figures=model_figures(project, kept),
        )
        for kept in kept_results(project, _KIND)
    ]


def model_figures(project: Project, kept: Kept) -> list[ModelFigures]:
    models = iter(kept.models)
    rows = []
    for stored in kept.settings["figures"]:
        model = next(models) if stored["has_model"] else None
        rows.append(
            ModelFigures(
                name=stored["name"],
                id=model.id_in(project) if model else None,
                threshold=model.settings.get("conf_thresh") if model else None,
                map=stored["map"]["value"],
                map_interval=stored["map"]["interval"],
                ap50=stored["ap50"]["value"],
                ap50_interval=stored["ap50"]["interval"],
            )
        )
    return rows


def _kept(session: Current, result_id: str) -> Kept:
    return kept_result(session.root, result_id)


KeptEvaluation = Annotated[Kept, Depends(_kept)]


def opened(kept: Kept) -> Evaluation:
    """With the warnings that it had when it was made. Whether it is out of date changes, and is in its row."""

    def read() -> Evaluation:
        evaluation = whybox_evaluation.open_evaluation(kept)
        evaluation.warnings = kept.document()["warnings"]
        return evaluation

    return _evaluations.get(kept.folder, read)


@router.get("/evaluations/{result_id}/parts")
def parts(kept: KeptEvaluation, view: Literal["accuracy", "models", "groups", "errors"]) -> PageParts:
    def draw() -> PageParts:
        return page_parts(part for section in _SECTIONS[view] for part in opened(kept).parts(section))

    return _parts.get((kept.folder, view), draw)


@router.get("/evaluations/{result_id}/download")
def all_files(kept: KeptEvaluation) -> Response:
    """What `whybox evaluate --out` writes. The page says so if the evaluation is out of date."""
    with tempfile.TemporaryDirectory() as folder:
        return download(whybox_evaluation.open_evaluation(kept).save(folder).parent, kept.result_id)


@router.get("/others")
def others(session: Current) -> list[OtherEvaluation]:
    if not (session.root / "project.json").is_file():
        return []
    sound = {f"{FOLDER}/{kept.result_id}" for kept in kept_results(session.root, _KIND)}
    return [
        OtherEvaluation(
            item=item.id, name=item.name, detail=item.detail, has_page=(session.root / item.id / "index.html").is_file()
        )
        for item in whybox.list_items(session.root, _KIND)
        if item.id not in sound
    ]


def _other_folder(session: Current, item: str) -> Path:
    if item not in [other["item"] for other in others(session)]:
        raise WhyboxError("missing_data", f"The project has no evaluation {item}. It may have been removed.")
    return session.root / item


OtherFolder = Annotated[Path, Depends(_other_folder)]


@router.get("/others/page")
def other_page(folder: OtherFolder) -> Response:
    return document_within(folder, "index.html")


@router.get("/others/download")
def other_files(folder: OtherFolder) -> Response:
    return download(folder, folder.name)
