"""The folders of labelled images that belong to the project. No other is read or written."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends

from whybox import WhyboxError
from whybox.files import new_folder, write_atomically
from whybox.text import read_user_text
from whybox_evaluation import LabelFolder
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Json
from whybox_workbench.session import Current, Recent, Session

router = APIRouter()

OWN = "evaluation/data"
"""The project's own folder, which is made when the first frame is grabbed."""
_LIST = "evaluation/folders.txt"
_opened: Recent[LabelFolder] = Recent(16)
_listing = threading.Lock()


def _listed(session: Session) -> list[str]:
    """Those within the project are relative to it, so that it can move."""
    path = session.root / _LIST
    return [OWN, *filter(None, read_user_text(path).splitlines() if path.is_file() else ())]


def _path(session: Current, folder: str) -> Path:
    if folder not in _listed(session):
        raise WhyboxError("missing_data", f"The project does not list the folder {folder}. Open it first.")
    return session.root / folder


Place = Annotated[Path, Depends(_path)]


def labels_in(place: Place) -> LabelFolder:
    return _opened.get(place, lambda: LabelFolder(place))


Labels = Annotated[LabelFolder, Depends(labels_in)]


@router.get("/folders")
def folders(session: Current) -> list[str]:
    return _listed(session)


@router.post("/folders")
def add(session: Current, path: Annotated[str, Body(embed=True)]) -> str:
    place = pasted_path(path, session.root)
    if place.is_file() and place.suffix.lower() not in (".yaml", ".yml"):
        place = place.parent
    if not LabelFolder(place).images():
        raise WhyboxError("missing_data", f"There are no images in {place}. Choose the folder that holds them.")
    name = place.relative_to(session.root).as_posix() if place.is_relative_to(session.root) else str(place)
    with _listing, new_folder((session.root / _LIST).parent):
        names = [*dict.fromkeys([*_listed(session), name])][1:]
        write_atomically({session.root / _LIST: "".join(f"{name}\n" for name in names).encode()})
    return name


@router.get("/folder")
def content(place: Place, folder: str) -> Json:
    about: dict[str, Any] = {"path": place, "images": [], "classes": []}
    if folder != OWN or place.exists():
        labels = labels_in(place)
        about |= {"images": [vars(image) for image in labels.images()], "classes": labels.classes()}
    return Json(about)
