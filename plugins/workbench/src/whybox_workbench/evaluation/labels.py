"""One image's labels, and the boxes that a click or a model suggests."""

from __future__ import annotations

from typing import TypedDict

from fastapi import Response
from pydantic import BaseModel

from whybox.arrays import Obb
from whybox_evaluation import Change, ImageLabels, Label, click_to_box
from whybox_workbench.evaluation.folders import Labels
from whybox_workbench.replies import Router, jpeg
from whybox_workbench.session import Current

router = Router(prefix="/api/evaluate")


class LabelChanges(BaseModel):
    changes: list[Change]


class ClassNames(BaseModel):
    names: list[str]
    before: list[str]
    """As the page last saw them."""


class ClickedBox(TypedDict):
    box: Obb | None
    message: str | None
    """Why there is none."""


@router.get("/image")
def picture(session: Current, labels: Labels, image: str) -> Response:
    return jpeg(session.image(labels.path(image)))


@router.get("/labels")
def read(labels: Labels, image: str) -> ImageLabels:
    return labels.read(image)


@router.post("/labels")
def save(labels: Labels, image: str, asked: LabelChanges) -> ImageLabels:
    return labels.save(image, asked.changes)


@router.post("/classes")
def classes(labels: Labels, asked: ClassNames) -> list[str]:
    return labels.save_classes(asked.names, before=asked.before)


@router.get("/click")
def click(session: Current, labels: Labels, image: str, x: float, y: float, rotated: bool) -> ClickedBox:
    clicked = click_to_box(session.image(labels.path(image)), x, y, rotated=rotated)
    return ClickedBox(box=clicked.box, message=clicked.message)


@router.get("/suggestions")
def suggestions(session: Current, labels: Labels, image: str, model: str, rotated: bool) -> list[Label]:
    return labels.suggest(image, session.model(model), rotated=rotated)
