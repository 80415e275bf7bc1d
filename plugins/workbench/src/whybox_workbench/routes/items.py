"""Listing, naming and removing whatever is in the project, and undoing that."""

from __future__ import annotations

from typing import TypedDict

from pydantic import BaseModel

import whybox
from whybox import Item, Removal
from whybox.progress import listening
from whybox_workbench.replies import Router
from whybox_workbench.session import Current

router = Router(prefix="/api")


class ItemRow(TypedDict):
    kind: str
    id: str
    name: str
    detail: str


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


@router.get("/items")
def items(session: Current, kind: str | None = None) -> list[ItemRow]:
    if not (session.root / "project.json").exists():
        return []
    return [_row(item) for item in whybox.list_items(session.root, kind)]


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
