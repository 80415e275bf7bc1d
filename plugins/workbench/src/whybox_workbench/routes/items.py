"""Listing, naming and removing whatever is in the project, and undoing that."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from fastapi.responses import Response
from pydantic import BaseModel

import whybox
from whybox import Item, Removal, WhyboxError
from whybox.progress import listening
from whybox_workbench.replies import Router, download, files_in
from whybox_workbench.session import Current, Session

router = Router(prefix="/api")

_SET_UP = ("video", "image", "model", "table", "event")


class ItemRow(TypedDict):
    kind: str
    id: str
    name: str
    detail: str


class StoredItem(ItemRow):
    has_files: bool


class RemovalQuestion(TypedDict):
    title: str
    sentences: list[str]
    going: list[ItemRow]
    """What is removed, where that is more than one item. Events are only counted, in the sentences."""


class Undone(TypedDict):
    summary: str
    warnings: list[str]


class NewItemName(BaseModel):
    id: str
    name: str


class ItemIds(BaseModel):
    ids: list[str]


class RemovalId(BaseModel):
    id: str


def _row(item: Item) -> ItemRow:
    return ItemRow(kind=item.kind, id=item.id, name=item.name, detail=item.detail)


def _all_items(session: Session, kind: str | None = None) -> list[Item]:
    return whybox.list_items(session.root, kind) if (session.root / "project.json").exists() else []


@router.get("/items")
def items(session: Current, kind: str | None = None) -> list[ItemRow]:
    return [_row(item) for item in _all_items(session, kind)]


@router.get("/items/stored")
def stored(session: Current) -> list[StoredItem]:
    """The runs, and all that the plugins have stored."""
    found = [item for item in _all_items(session) if item.kind not in _SET_UP]
    return [StoredItem(**_row(item), has_files=bool(item.paths)) for item in found]


@router.get("/items/download")
def download_item(session: Current, id: str) -> Response:
    """An item's one file, or else a zip file of all."""
    item = next((item for item in _all_items(session) if item.id == id and item.paths), None)
    if item is None:
        raise WhyboxError("missing_data", f"The project has no files of {id}.")
    paths = [session.root / path for path in item.paths]
    files: dict[str, Path] = {}
    for path in paths:
        if path.is_dir():
            files |= {f"{path.name}/{name}": file for name, file in files_in(path).items()}
        elif path.is_file() and not path.is_symlink():
            files[path.name] = path
    if list(files.values()) == paths[:1]:
        return download(paths[0], paths[0].name)
    return download(files, paths[0].stem)


@router.post("/items/rename")
def rename(session: Current, asked: NewItemName) -> ItemRow:
    return _row(whybox.rename(session.root, asked.id, asked.name))


@router.post("/items/plan")
def plan(session: Current, asked: ItemIds) -> RemovalQuestion:
    """It changes nothing, but an address could not hold the ids of thousands of events."""
    planned = whybox.plan_removal(session.root, asked.ids)
    going = [*planned.asked, *planned.going_too] if len(planned.asked) > 1 else planned.going_too
    rows = [_row(item) for item in going if item.kind != "event"]
    return RemovalQuestion(title=planned.title, sentences=planned.sentences(), going=rows)


@router.post("/items/remove")
def remove(session: Current, asked: ItemIds) -> Removal:
    return whybox.remove(session.root, asked.ids)


@router.get("/removals")
def removals(session: Current) -> list[Removal]:
    if not (session.root / "project.json").exists():
        return []
    return whybox.list_removals(session.root)


@router.post("/removals/undo")
def undo(session: Current, asked: RemovalId) -> Undone:
    warnings: list[str] = []
    with listening(warnings.append):
        removal = whybox.undo_removal(session.root, asked.id)
    return Undone(summary=removal.summary, warnings=warnings)
