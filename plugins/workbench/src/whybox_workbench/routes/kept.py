"""The results that a project keeps, whatever their kind: listing them, and their files."""

from __future__ import annotations

from typing import TypedDict, TypeVar

from fastapi import Response
from pydantic import BaseModel, ValidationError

from whybox import Project, WhyboxError
from whybox.study.kept import FOLDER, Kept, kept_result, kept_results
from whybox_workbench.replies import Router, document_within, download
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/kept")

_Shape = TypeVar("_Shape", bound=BaseModel)


class KeptModelName(TypedDict):
    id: str | None
    name: str


class KeptRow(TypedDict):
    id: str
    item: str
    """Its id for naming and removing."""
    name: str
    title: str
    created: str
    models: list[KeptModelName]
    out_of_date: list[str]
    page: str | None
    """The name of its HTML file, if it has one."""


def kept_row(project: Project, kept: Kept) -> KeptRow:
    item = f"{FOLDER}/{kept.result_id}"
    page = f"{kept.kind}.html"
    models = [KeptModelName(id=model.id_in(project), name=model.name_in(project)) for model in kept.models]
    return KeptRow(
        id=kept.result_id,
        item=item,
        name=project.given_names.get(item, kept.title),
        title=kept.title,
        created=kept.created.isoformat(),
        models=models,
        out_of_date=kept.out_of_date(project),
        page=page if (kept.folder / page).is_file() else None,
    )


def opened(session: Session, result_id: str, kind: str, shape: type[_Shape]) -> _Shape:
    """The part of a result's JSON that has this `shape`. Its `warnings` keep their remedies."""
    kept = kept_result(session.root, result_id)
    if kept.kind != kind:
        raise WhyboxError("missing_data", f"{result_id} is no result of {kind}.")
    document = kept.document()
    try:
        return shape.model_validate(document).model_copy(update={"warnings": document["warnings"]})
    except ValidationError:
        raise WhyboxError("invalid_config", f"The result in {kept.folder} is damaged. Remove it.") from None


@router.get("")
def listed(session: Current, kind: str) -> list[KeptRow]:
    project = session.project()
    return [kept_row(project, kept) for kept in kept_results(project, kind)]


@router.get("/{result_id}/download")
def all_files(session: Current, result_id: str) -> Response:
    return download(kept_result(session.root, result_id).folder, result_id)


@router.get("/{result_id}/files/{name}")
def one_file(session: Current, result_id: str, name: str) -> Response:
    return document_within(kept_result(session.root, result_id).folder, name)
