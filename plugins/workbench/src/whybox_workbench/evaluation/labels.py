"""One image's labels, and the boxes that a click or a model suggests."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body, Response

from whybox_evaluation import Change, click_to_box
from whybox_workbench.evaluation.folders import Labels
from whybox_workbench.replies import Json, jpeg
from whybox_workbench.session import Current

router = APIRouter(prefix="/api/evaluate")


@router.get("/image")
def picture(session: Current, labels: Labels, image: str) -> Response:
    return jpeg(session.image(labels.path(image)))


@router.get("/labels")
def read(labels: Labels, image: str) -> Json:
    return Json(asdict(labels.read(image)))


@router.post("/labels")
def save(labels: Labels, image: str, changes: list[Change]) -> Json:
    return Json(asdict(labels.save(image, changes)))


@router.post("/classes")
def classes(labels: Labels, names: Annotated[list[str], Body()], before: Annotated[list[str], Body()]) -> list[str]:
    return labels.save_classes(names, before=before)


@router.get("/click")
def click(session: Current, labels: Labels, image: str, x: float, y: float, rotated: bool) -> Json:
    return Json(asdict(click_to_box(session.image(labels.path(image)), x, y, rotated=rotated)))


@router.get("/suggestions")
def suggestions(session: Current, labels: Labels, image: str, model: str, rotated: bool) -> Json:
    return Json([asdict(label) for label in labels.suggest(image, session.model(model), rotated=rotated)])
