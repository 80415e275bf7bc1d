"""Predicting, calculating APs, and explaining the errors."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

import whybox_evaluation
from whybox import WhyboxError
from whybox_evaluation import Evaluation, Mistake
from whybox_workbench.evaluation.folders import FolderPath
from whybox_workbench.evaluation.predictions import FolderPredictions, folder_name
from whybox_workbench.jobs import Job
from whybox_workbench.map_views import keep
from whybox_workbench.recent import Recent
from whybox_workbench.replies import Json, document_within
from whybox_workbench.session import Current

router = APIRouter(prefix="/api/evaluate")

_PAGE = 60
"""Errors in one reply."""


@dataclass(frozen=True)
class _Scored:
    """An evaluation that the page may ask more about."""

    evaluation: Evaluation
    model_id: str | None
    """Of the model that predicted, if it is one of the project's."""


_results: Recent[_Scored] = Recent(6)


@router.get("/predictions")
def predicted(session: Current, path: FolderPath, model: str) -> bool:
    return FolderPredictions(session, path, model).ready


@router.post("/predictions")
def predict(session: Current, path: FolderPath, model: str) -> Json:
    return session.jobs.start("Predicting", FolderPredictions(session, path, model).save)


@router.post("/results")
def calculate(session: Current, path: FolderPath, ap: str, model: str | None = None) -> Json:
    """Without a model, the predictions are the `_yolo.txt` beside the images."""

    def work(job: Job) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if model:
            predictions = FolderPredictions(session, path, model).get(job)
            options = {"model": session.model(model, "tasks"), "predictions": predictions, "predicted": True}
        if (session.root / "project.json").is_file():
            options["project"] = session.root
        result = whybox_evaluation.evaluate(path, ap=ap, skip_unlabelled=True, progress=job.progress, **options)
        key = f"{folder_name(path, model)}.{secrets.token_hex(8)}"
        _results.get(key, lambda: _Scored(result, model))
        return {**result.to_json(), "key": key, "curves": result.curves()}

    return session.jobs.start("Calculating APs", work)


def _kept(key: str) -> _Scored:
    def gone() -> Any:
        raise WhyboxError("missing_data", "Those results are no longer held. Calculate the APs again.")

    return _results.get(key, gone)


Kept = Annotated[_Scored, Depends(_kept)]


def _error(kept: Kept, number: int) -> Mistake:
    if not 0 <= number < len(kept.evaluation.errors):
        raise WhyboxError("missing_data", f"There is no error {number}. Calculate the APs again.")
    return kept.evaluation.errors[number]


Error = Annotated[Mistake, Depends(_error)]


@router.get("/results/{key}/errors")
def errors(kept: Kept, type: str | None = None, start: int = 0) -> Json:
    chosen = [(number, error) for number, error in enumerate(kept.evaluation.errors) if type in (None, error.type)]
    shown = [{**vars(error), "number": number} for number, error in chosen[start : start + _PAGE]]
    return Json({"total": len(chosen), "errors": shown})


@router.get("/results/{key}/errors/{number}/picture")
def picture(kept: Kept, error: Error) -> Response:
    return Response(kept.evaluation.picture(error), media_type="image/jpeg")


@router.post("/results/{key}/errors/{number}/explanation")
def explain(session: Current, kept: Kept, error: Error) -> Json:
    def work(job: Job) -> dict[str, str]:
        detector = session.model(kept.model_id, "clicks") if kept.model_id else None
        return keep(session, kept.evaluation.explain(error, detector, progress=job.progress))

    return session.jobs.start("Explaining", work, "clicks")


@router.post("/results/{key}/events")
def events(session: Current, kept: Kept) -> Json:
    return session.jobs.start(
        "Adding the errors as events",
        lambda job: vars(kept.evaluation.explain_errors(session.root, progress=job.progress)),
    )


@router.post("/results/{key}/files")
def save(session: Current, kept: Kept, key: str) -> Json:
    def work(job: Job) -> dict[str, str]:
        folder = session.root / "evaluation" / "results" / key.partition(".")[0]
        page = kept.evaluation.save(folder, progress=job.progress)
        return {"folder": str(page.parent), "page": f"api/evaluate/reports/{page.parent.name}/{page.name}"}

    return session.jobs.start("Saving the results", work)


@router.get("/reports/{name:path}")
def report(session: Current, name: str) -> Response:
    return document_within(session.root / "evaluation" / "results", name)
