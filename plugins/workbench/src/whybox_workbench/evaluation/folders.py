"""The folders of labelled images that belong to the project. No other is read or written."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends

from whybox import WhyboxError
from whybox.files import new_folder, write_atomically
from whybox.text import read_user_text
from whybox_evaluation import LabelFolder
from whybox_workbench.paths import pasted_path
from whybox_workbench.recent import Recent
from whybox_workbench.replies import Json
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api/evaluate")

OWN = "evaluation/data"
"""The project's own folder, which is made when the first frame is grabbed."""
_LIST = "evaluation/folders.txt"
_opened: Recent[LabelFolder] = Recent(16)
_list_lock = threading.Lock()


def _listed(session: Session) -> list[str]:
    """Those within the project are relative to it, so that it can move."""
    path = session.root / _LIST
    lines = read_user_text(path).splitlines() if path.is_file() else []
    return [OWN, *filter(None, lines)]


def _path(session: Current, folder: str) -> Path:
    if folder not in _listed(session):
        raise WhyboxError("missing_data", f"The project does not list the folder {folder}. Open it first.")
    return session.root / folder


FolderPath = Annotated[Path, Depends(_path)]


def labels_in(path: FolderPath) -> LabelFolder:
    return _opened.get(path, lambda: LabelFolder(path))


Labels = Annotated[LabelFolder, Depends(labels_in)]


@router.get("/folders")
def folders(session: Current) -> list[str]:
    return _listed(session)


@router.post("/folders")
def add(session: Current, path: Annotated[str, Body(embed=True)]) -> str:
    folder = pasted_path(path, session.root)
    if folder.is_file() and folder.suffix.lower() not in (".yaml", ".yml"):
        folder = folder.parent
    if not LabelFolder(folder).images():
        raise WhyboxError("missing_data", f"There are no images in {folder}. Choose the folder that holds them.")
    name = folder.relative_to(session.root).as_posix() if folder.is_relative_to(session.root) else str(folder)
    with _list_lock, new_folder((session.root / _LIST).parent):
        names = [listed for listed in dict.fromkeys([*_listed(session), name]) if listed != OWN]
        write_atomically({session.root / _LIST: "".join(f"{name}\n" for name in names).encode()})
    return name


@router.get("/folder")
def content(path: FolderPath, folder: str) -> Json:
    if folder == OWN and not path.exists():
        return Json({"path": path, "images": [], "classes": []})
    labels = labels_in(path)
    return Json({"path": path, "images": [vars(image) for image in labels.images()], "classes": labels.classes()})
