"""The files of reports. None is lost when a new one is written."""

from __future__ import annotations

import datetime
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from whybox._items import Item
from whybox.errors import WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.store._project import Project
from whybox.store.output import MOVE_OR_FORCE

NAME = "report.html"
_EARLIER = "reports"
_SEAL = re.compile(rb"<!-- whybox report ([0-9a-f]{64}) -->\n")
_ANSWERS = re.compile(rb"<!-- version 2, answers ([0-9a-f]{16}), models ([\w%. -]*) -->\n")
_LONGEST_LINE = 2**16


@dataclass(frozen=True)
class StoredReport:
    """A report in a project.

    Attributes:
        path: The HTML file.
        written: When it was written, with the time zone.
        fingerprint: It is current while this equals that of `five_questions`. A report of whybox 0.1 has None.
        models: The names of the models that it has answers for.
    """

    path: Path
    written: datetime.datetime
    fingerprint: str | None
    models: list[str]


def list_reports(project: str | os.PathLike[str]) -> list[StoredReport]:
    """The reports of a project, the newest first.

    Args:
        project: The project's folder.
    """
    root = full_path(project)
    paths = [path for path in (root / NAME, *sorted((root / _EARLIER).glob("[!.]*.html"))) if path.is_file()]
    return sorted(map(_stored, paths), key=lambda report: report.written, reverse=True)


def report_items(project: Project) -> Iterator[Item]:
    for report in list_reports(project.root):
        detail = f"{report.written:%Y-%m-%d %H:%M}"
        yield Item.stored(project, "report", report.path, detail=detail, uses=[*project.sources, *project.models])


def _stored(path: Path) -> StoredReport:
    with reading(path), path.open("rb") as file:
        file.readline(100)
        answers = _ANSWERS.fullmatch(file.readline(_LONGEST_LINE))
        written = datetime.datetime.fromtimestamp(path.stat().st_mtime).astimezone()
    if not answers:
        return StoredReport(path, written, None, [])
    return StoredReport(path, written, answers[1].decode(), [unquote(name) for name in answers[2].decode().split()])


def may_replace(path: Path, force: bool) -> bool:
    """Whether there is a file to replace. Without `force`, one that is not an untouched report is refused."""
    with reading(path):
        if not path.exists():
            return False
        if path.is_dir():
            raise WhyboxError("invalid_config", f"{path} is a folder. Name a file, such as report.html.")
        with path.open("rb") as file:
            seal = _SEAL.fullmatch(file.readline(100))
            if force or (seal and hashlib.sha256(file.read()).hexdigest().encode() == seal[1]):
                return True
    raise WhyboxError("output_failed", f"{path} was changed, or not written by whybox report.", MOVE_OR_FORCE)


def write_report(root: Path, path: Path, html: str, fingerprint: str, models: Sequence[str]) -> Path | None:
    """Gives the place where the earlier file is now kept, if there was one and it said something else.

    A report begins with the hash of its rest, which shows later that nobody has edited it.
    """
    names = " ".join(quote(name, safe="", errors="backslashreplace").replace("~", "%7E") for name in models)
    body = f"<!-- version 2, answers {fingerprint}, models {names} -->\n{html}".encode("utf-8", "backslashreplace")
    content = f"<!-- whybox report {hashlib.sha256(body).hexdigest()} -->\n".encode() + body
    with reading(path):
        earlier = path.read_bytes() if path.is_file() else None
    if earlier == content:
        return None
    kept = None if earlier is None else _keep(root, path, earlier)
    with new_folder(path.parent):
        write_atomically({path: content})
    return kept


def _keep(root: Path, path: Path, content: bytes) -> Path:
    written = _stored(path).written
    name = f"report_{written:%Y-%m-%d_%H%M%S}_{hashlib.sha256(content).hexdigest():.4}.html"
    kept = root / _EARLIER / name
    with new_folder(kept.parent):
        write_atomically({kept: content})
        os.utime(kept, (written.timestamp(), written.timestamp()))
    _move_given_name(root, path, kept)
    return kept


def _move_given_name(root: Path, path: Path, kept: Path) -> None:
    """A name that the user gave to a report stays with that report."""
    item_id = path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
    if name := Project.open(root).given_names.get(item_id):
        with Project.editing(root) as project:
            project.set_name(item_id, "")
            project.set_name(kept.relative_to(root).as_posix(), name)
