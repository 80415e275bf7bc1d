"""What an evaluation points to in single images: its errors, their changes between models, and suspect labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from fastapi import Depends, Query, Response

from whybox import WhyboxError
from whybox.study.kept import Kept
from whybox_evaluation import Evaluation, Mistake, Suspect
from whybox_workbench.evaluation.evaluations import KeptEvaluation, model_figures, opened
from whybox_workbench.evaluation.folders import labels_in
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.map_views import MapId, keep
from whybox_workbench.replies import Router, jpeg
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/evaluate/evaluations/{result_id}")

Which = Literal["errors", "false", "misses", "mended", "added", "suspects"]
_MOST_SUSPECTS = 1000
_TYPES = {"false_positive": "False detection", "miss": "Miss"}
_KINDS = {
    "localisation": "badly placed",
    "classification": "wrong class",
    "duplicate": "found twice",
    "background": "on no label",
    "both": "wrong class and place",
    "missed": "not found",
}
_SUSPICIONS = {"overlooked": "Label missing?", "swapped": "Wrong class?", "badly_placed": "Badly placed?"}


class FindingTile(TypedDict):
    number: int
    image: str
    title: str
    detail: str


class FindingTiles(TypedDict):
    total: int
    tiles: list[FindingTile]


class FindingBox(TypedDict):
    corners: list[list[float]]
    text: str
    is_label: bool
    is_meant: bool
    """Whether the finding is about it. The others are the image's further labels."""


class FindingView(FindingTile):
    sentence: str
    boxes: list[FindingBox]
    in_pixels: bool
    """Otherwise the corners are fractions of the image."""
    in_editor: str | None
    """The image's name in its folder."""
    can_explain: bool


class ErrorEvents(TypedDict):
    events: int
    left_out: list[str]


@dataclass(frozen=True)
class _Listing:
    kept: Kept
    evaluation: Evaluation
    findings: Sequence[Mistake | Suspect]
    model: int
    """The place of the model whose findings they are."""

    def at(self, number: int) -> Mistake | Suspect:
        if not 0 <= number < len(self.findings):
            raise WhyboxError("missing_data", f"This list has no entry {number + 1}.")
        return self.findings[number]

    def path(self, number: int) -> Path:
        return self.evaluation.scoring.dataset.image_files("A picture")[self.at(number).image_index]


def _listing(session: Current, kept: KeptEvaluation, which: Which, against: int = 1) -> _Listing:
    """`against` is the place of the compared model, for the errors that are mended and added."""
    evaluation = opened(kept)
    if which == "suspects":
        suspects = session.cache.get((which, kept.folder), lambda: evaluation.suspect_labels(_MOST_SUSPECTS))
        return _Listing(kept, evaluation, suspects, 0)
    if which in ("mended", "added"):
        if not 1 <= against <= len(evaluation.error_changes):
            raise WhyboxError("missing_data", "This evaluation does not compare that model.")
        changes = list(evaluation.error_changes.values())[against - 1]
        if which == "mended":
            return _Listing(kept, evaluation, changes.mended, against)
        return _Listing(kept, evaluation, changes.added, 0)
    types = {"errors": _TYPES, "false": ["false_positive"], "misses": ["miss"]}[which]
    return _Listing(kept, evaluation, [error for error in evaluation.errors if error.type in types], 0)


Listing = Annotated[_Listing, Depends(_listing)]


def _tile(number: int, finding: Mistake | Suspect) -> FindingTile:
    if isinstance(finding, Suspect):
        title = _SUSPICIONS[finding.kind]
        detail = finding.label_class or finding.predicted_class
    else:
        title = _TYPES[finding.type]
        detail = f"{finding.class_name}, {_KINDS[finding.kind]}"
    return FindingTile(number=number, image=finding.image, title=title, detail=detail)


@router.get("/findings")
def tiles(listing: Listing, most: Annotated[int, Query(ge=0)] = 60) -> FindingTiles:
    shown = [_tile(number, finding) for number, finding in enumerate(listing.findings[:most])]
    return FindingTiles(total=len(listing.findings), tiles=shown)


@router.get("/findings/{number}")
def one(session: Current, listing: Listing, number: int) -> FindingView:
    finding = listing.at(number)
    scoring = listing.evaluation.scoring
    boxes = _boxes(finding)
    for row in (scoring.matcher.truth.image == finding.image_index).nonzero()[0].tolist():
        label = scoring.labels.facts(row)
        if not any(box["is_label"] and box["corners"] == label["corners"] for box in boxes):
            boxes.insert(
                0, FindingBox(corners=label["corners"], text=label["class_name"], is_label=True, is_meant=False)
            )
    return FindingView(
        **_tile(number, finding),
        sentence=_sentence(finding),
        boxes=boxes,
        in_pixels=scoring.dataset.in_pixels,
        in_editor=_in_editor(session, listing.kept, scoring.dataset.paths[finding.image_index]),
        can_explain=isinstance(finding, Mistake) and _model_id(session, listing.kept, listing.model) is not None,
    )


def _boxes(finding: Mistake | Suspect) -> list[FindingBox]:
    sides: list[tuple[list[list[float]] | None, str | None]]
    if isinstance(finding, Suspect):
        sides = [(finding.label_corners, finding.label_class), (finding.predicted_corners, finding.predicted_class)]
    else:
        sides = [(finding.corners, finding.class_name), (finding.other_corners, finding.other_class)]
        if finding.type != "miss":
            sides.reverse()
    (label, label_class), (detection, detected_class) = sides
    boxes = []
    if label:
        boxes.append(FindingBox(corners=label, text=str(label_class), is_label=True, is_meant=True))
    if detection:
        text = f"{detected_class} {finding.score:.2f}"
        boxes.append(FindingBox(corners=detection, text=text, is_label=False, is_meant=True))
    return boxes


def _sentence(finding: Mistake | Suspect) -> str:
    # Rounded down, so that a near miss is never shown as 0.50.
    overlap = f"an overlap (IoU) of {math.floor(round((finding.iou or 0) * 100, 6)) / 100:.2f}"
    if isinstance(finding, Suspect):
        found = f"The detector finds {finding.predicted_class} here, with a score of {finding.score:.2f}."
        if finding.label_class is None:
            return f"{found} No label fits it."
        return f"{found} It has {overlap} with the label {finding.label_class}."
    if finding.type != "miss":
        near = f"It has {overlap} with a label of {finding.other_class}."
        return f"Its score is {finding.score:.2f}. {near if finding.other_class else 'No label is near it.'}"
    if finding.other_class is None:
        return "No detection covers a tenth of this label."
    detection = f"A detection of {finding.other_class} with a score of {finding.score:.2f}"
    return f"{detection} covers {finding.covered:.0%} of this label, with {overlap}."


def _in_editor(session: Session, kept: Kept, path: Path | None) -> str | None:
    try:
        folder = labels_in(session.root / kept.settings["folder"]).image_folder
    except WhyboxError:
        return None
    return path.relative_to(folder).as_posix() if path and path.is_relative_to(folder) else None


def _model_id(session: Session, kept: Kept, place: int) -> str | None:
    return model_figures(session.project(), kept)[place]["id"]


def _needed_model_id(session: Session, kept: Kept, place: int) -> str:
    model_id = _model_id(session, kept, place)
    if model_id is None:
        raise WhyboxError("missing_data", "An error is explained by the model that made it, which the project lacks.")
    return model_id


@router.get("/findings/{number}/thumbnail")
def thumbnail(listing: Listing, number: int) -> Response:
    return Response(listing.evaluation.picture(listing.at(number)), media_type="image/jpeg")


@router.get("/findings/{number}/image")
def image(session: Current, listing: Listing, number: int) -> Response:
    return jpeg(session.image(listing.path(number)))


@router.post("/findings/{number}/explanation")
def explain(session: Current, listing: Listing, number: int) -> JobState[MapId]:
    error = listing.at(number)
    if not isinstance(error, Mistake):
        raise WhyboxError("invalid_config", "Only an error can be explained.")
    model_id = _needed_model_id(session, listing.kept, listing.model)

    def work(job: Job) -> MapId:
        model = session.model(model_id, "clicks")
        return keep(session, listing.evaluation.explain(error, model, progress=job.progress))

    return session.jobs.start("Explaining", work, "clicks")


@router.post("/events")
def events(session: Current, kept: KeptEvaluation) -> JobState[ErrorEvents]:
    model_id = _needed_model_id(session, kept, 0)

    def work(job: Job) -> ErrorEvents:
        added = opened(kept).explain_errors(session.root, session.model(model_id, "tasks"), progress=job.progress)
        return ErrorEvents(events=len(added.events), left_out=added.left_out)

    return session.jobs.start("Adding the errors as events", work, subject=kept.result_id)
