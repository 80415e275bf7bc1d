"""Predicting, calculating APs, and explaining the errors."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

import whybox_evaluation
from whybox import WhyboxError
from whybox.errors import reading, writing
from whybox.files import write_atomically
from whybox_evaluation import Evaluation, Mistake, Predictions
from whybox_workbench.evaluating.folders import Place, labels_in
from whybox_workbench.jobs import Job
from whybox_workbench.map_views import keep
from whybox_workbench.replies import Json, document_within
from whybox_workbench.session import Current, Recent, Session
from whybox_workbench.wording import reworded

router = APIRouter()

_PAGE = 60
_results: Recent[tuple[Evaluation, str | None]] = Recent(6)
"""With the id of the model that predicted."""
_held: Recent[tuple[Hashable, Predictions]] = Recent(6)
"""Predictions in memory, with what they were made from."""


class _Predictions:
    """One model's on one folder. Scoring holds them in memory, and only Predict saves them, in the project."""

    def __init__(self, session: Session, place: Path, model_id: str) -> None:
        self._session, self._place, self._model_id = session, place, model_id
        self.folder = session.root / "evaluation" / "predictions" / _name(place, model_id)
        self._mark = self.folder / ".made-from"
        record, labels = session.model_record(model_id), labels_in(place)
        with reading(place):
            files = {item.image: labels.path(item.image).stat() for item in labels.images()}
        images = {name: (file.st_size, file.st_mtime_ns) for name, file in files.items()}
        self._inputs = _digest(record.model_dump_json(include={"sha256", "adapter", "options"}), images).encode()
        self._key = (self.folder, self._inputs)

    @property
    def ready(self) -> bool:
        """Whether the model need not run again."""
        return self._saved or any(key == self._key for key, _ in _held.values())

    def get(self, job: Job) -> Path | Predictions:
        def make() -> tuple[Hashable, Predictions]:
            model = self._session.model(self._model_id, "tasks")
            return self._key, whybox_evaluation.predict_in_memory(self._place, model, progress=job.progress)

        return self.folder if self._saved else _held.get(self._key, make)[1]

    @property
    def _saved(self) -> bool:
        """Whether the files are of the model's present settings, and of the images that are there now."""
        with reading(self._mark):
            return self._mark.is_file() and self._mark.read_bytes() == self._inputs

    def save(self, job: Job) -> dict[str, int]:
        model = self._session.model(self._model_id, "tasks")
        with writing(self._mark):
            self._mark.unlink(missing_ok=True)
        done = whybox_evaluation.predict(self._place, model, out=self.folder, progress=job.progress)
        write_atomically({self._mark: self._inputs})
        return {"images": done.images, "detections": done.detections}


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _name(place: Path, model_id: str | None) -> str:
    return f"{model_id or 'folder'}-{_digest(str(place))[:8]}"


@router.get("/predictions")
def predicted(session: Current, place: Place, model: str) -> bool:
    return _Predictions(session, place, model).ready


@router.post("/predictions")
def predict(session: Current, place: Place, model: str) -> dict[str, Any]:
    return session.jobs.start("Predicting", _Predictions(session, place, model).save)


@router.post("/results")
def calculate(session: Current, place: Place, ap: str, model: str | None = None) -> dict[str, Any]:
    """Without a model, the predictions are the `_yolo.txt` beside the images."""

    def work(job: Job) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if model:
            predictions = _Predictions(session, place, model).get(job)
            options = {"model": session.model(model, "tasks"), "predictions": predictions, "predicted": True}
        if (session.root / "project.json").is_file():
            options["project"] = session.root
        result = whybox_evaluation.evaluate(place, ap=ap, skip_unlabelled=True, progress=job.progress, **options)
        key = f"{_name(place, model)}.{secrets.token_hex(8)}"
        _results.get(key, lambda: (result, model))
        return {**reworded(result.to_json()), "key": key, "curves": result.curves()}

    return session.jobs.start("Calculating APs", work)


def _kept(key: str) -> tuple[Evaluation, str | None]:
    def gone() -> Any:
        raise WhyboxError("missing_data", "Those results are no longer held. Calculate the APs again.")

    return _results.get(key, gone)


Kept = Annotated[tuple[Evaluation, str | None], Depends(_kept)]


def _error(kept: Kept, number: int) -> Mistake:
    if not 0 <= number < len(kept[0].errors):
        raise WhyboxError("missing_data", f"There is no error {number}. Calculate the APs again.")
    return kept[0].errors[number]


Error = Annotated[Mistake, Depends(_error)]


@router.get("/results/{key}/errors")
def errors(kept: Kept, type: str | None = None, start: int = 0) -> Json:
    chosen = [(number, error) for number, error in enumerate(kept[0].errors) if type in (None, error.type)]
    shown = [{**vars(error), "number": number} for number, error in chosen[start : start + _PAGE]]
    return Json({"total": len(chosen), "errors": shown})


@router.get("/results/{key}/errors/{number}/picture")
def picture(kept: Kept, error: Error) -> Response:
    return Response(kept[0].picture(error), media_type="image/jpeg")


@router.post("/results/{key}/errors/{number}/explanation")
def explain(session: Current, kept: Kept, error: Error) -> dict[str, Any]:
    result, model = kept

    def work(job: Job) -> dict[str, str]:
        detector = session.model(model, "clicks") if model else None
        return keep(session, result.explain(error, detector, progress=job.progress))

    return session.jobs.start("Explaining", work, "clicks")


@router.post("/results/{key}/events")
def events(session: Current, kept: Kept) -> dict[str, Any]:
    return session.jobs.start(
        "Adding the errors as events", lambda job: vars(kept[0].explain_errors(session.root, progress=job.progress))
    )


@router.post("/results/{key}/files")
def save(session: Current, kept: Kept, key: str) -> dict[str, Any]:
    def work(job: Job) -> dict[str, str]:
        page = kept[0].save(session.root / "evaluation" / "results" / key.partition(".")[0], progress=job.progress)
        return {"folder": str(page.parent), "page": f"api/evaluate/reports/{page.parent.name}/{page.name}"}

    return session.jobs.start("Saving the results", work)


@router.get("/reports/{name:path}")
def report(session: Current, name: str) -> Response:
    return document_within(session.root / "evaluation" / "results", name)
