"""`.removed/`: a folder for each removal, with all that is needed to undo it.

A removal's record is written before anything is taken out, and is deleted only after everything is back. So after
a crash at any moment, each thing is in the project or here, and to undo the removal makes the project whole.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import TypeAdapter

from whybox._items import Item
from whybox.errors import WhyboxError, describe, writing
from whybox.files import new_folder, patiently, write_atomically
from whybox.store._schema import now
from whybox.store.documents import MAX_TEXT_BYTES, json_bytes, parse_nested, read_text

FOLDER = ".removed"
VERSION = 1

_KIND = "whybox_removal"
_PROJECTS_OWN = {FOLDER, ".lock", "project.json", "events.csv"}


@dataclass(frozen=True)
class Removal:
    """A removal that can be undone.

    Args:
        removal_id: Such as `rm-001`. For a video or a model that another program has removed, it is its own id.
        time: When it was removed, in ISO 8601. None if that is not known.
        summary: What was removed, such as `the video a.mp4, with 12 events`.
    """

    removal_id: str
    time: str | None
    summary: str


class RemovalFolder:
    """The folder of one removal: `removal.json`, `items.json`, and under `files/` what was moved there."""

    def __init__(self, root: Path, removal_id: str) -> None:
        self.removal_id = removal_id
        self._root = root
        self._folder = root / FOLDER / removal_id
        self._record = self._folder / "removal.json"
        self._items = self._folder / "items.json"

    @classmethod
    def all(cls, root: Path) -> list[RemovalFolder]:
        """Newest first."""
        names = [path.parent.name for path in root.glob(f"{FOLDER}/*/removal.json")]
        ids = [name for name in names if re.fullmatch(r"rm-[0-9]{1,18}", name)]
        return [cls(root, name) for name in sorted(ids, key=lambda name: -int(name[3:]))]

    def write(self, items: Sequence[Item], summary: str, record_ids: Sequence[str]) -> None:
        """Record what is about to be removed. `record_ids` are those of its videos, images and models."""
        for path in _paths_of(items):
            check_path(self._root, path)
        listed = json.dumps([vars(item) for item in items], ensure_ascii=False).encode("utf-8", "backslashreplace")
        if len(listed) > MAX_TEXT_BYTES:
            raise WhyboxError("invalid_config", "That is too much for one removal. Remove it in several parts.")
        record = {"kind": _KIND, "version": VERSION, "time": now(), "summary": summary, "records": record_ids}
        with new_folder(self._folder):
            write_atomically({self._items: listed, self._record: json_bytes(record)})

    @cached_property
    def _document(self) -> dict[str, Any]:
        document = _read(self._record, dict[str, Any])
        if (document.get("kind"), document.get("version")) != (_KIND, VERSION):
            cause = f"{self._record} is no removal of version {VERSION}."
            raise WhyboxError("invalid_config", f"{cause} Use the whybox that wrote it.")
        return dict(document)

    def removal(self) -> Removal:
        return Removal(self.removal_id, str(self._document.get("time")), str(self._document.get("summary")))

    def record_ids(self) -> list[str]:
        listed = self._document.get("records")
        return [str(name) for name in listed] if isinstance(listed, list) else []

    def items(self) -> list[Item]:
        items: list[Item] = _read(self._items, list[Item])
        for path in _paths_of(items):
            check_path(self._root, path)
            check_path(self._root, path, under=self._folder / "files")
        return items

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Only an item's kind knows what its `content` must be, so damage there shows while it is put back."""
        try:
            yield
        except (ValueError, LookupError, TypeError) as error:
            raise _damaged(self._items, error) from None

    def put_aside(self, items: Sequence[Item]) -> None:
        """Move the items' files here."""
        for in_project, aside in self._places(items):
            _move(in_project, aside)

    def taken_paths(self, items: Sequence[Item]) -> list[Path]:
        """The places in the project that are needed for what is here, and that hold something else by now."""
        return [path for path, aside in self._places(items) if os.path.lexists(path) and os.path.lexists(aside)]

    def bring_back(self, items: Sequence[Item]) -> None:
        """Move the items' files back into the project."""
        for in_project, aside in reversed(list(self._places(items))):
            _move(aside, in_project)

    def _places(self, items: Sequence[Item]) -> Iterator[tuple[Path, Path]]:
        paths = set(_paths_of(items))
        for path in sorted(paths):
            if paths.isdisjoint(parent.as_posix() for parent in Path(path).parents):  # else it moves with its folder
                yield self._root / path, self._folder / "files" / path

    def ids_aside(self, items: Sequence[Item]) -> dict[str, str]:
        """For each item whose id is its path, the path that it has while it is here."""
        return {item.id: f"{FOLDER}/{self.removal_id}/files/{item.id}" for item in items if item.id in item.paths}

    def delete(self) -> None:
        """Forget a removal that has been undone. Apart from its record, only empty folders are deleted."""
        with writing(self._record):
            patiently(lambda: self._record.unlink(missing_ok=True))
        with contextlib.suppress(OSError):
            self._items.unlink()
        folders = [Path(folder) for folder, _, _ in os.walk(self._folder, topdown=False)]
        for folder in (*folders, self._folder.parent):
            with contextlib.suppress(OSError):
                folder.rmdir()


def check_path(root: Path, path: str, *, under: Path | None = None) -> None:
    """Refuse a path that would lead out of the project's folder, or to the project's own files."""
    parsed = PureWindowsPath(path)
    is_plain = parsed.parts and not parsed.anchor and ".." not in parsed.parts
    if is_plain and parsed.parts[0].lower() not in _PROJECTS_OWN:
        folder = Path(os.path.realpath(((under or root) / path).parent))
        if folder.is_relative_to(root):
            return
    raise WhyboxError("invalid_config", f"{path} is not among the results in {root}, so whybox does not move it.")


def _paths_of(items: Sequence[Item]) -> list[str]:
    return [path for item in items for path in item.paths]


def _move(source: Path, target: Path) -> None:
    """One renaming, which either happens or does not. What is not there is passed over."""
    if os.path.lexists(source):
        with new_folder(target.parent), writing(source):
            patiently(lambda: source.rename(target))


def _read(path: Path, expected: Any) -> Any:
    try:
        return TypeAdapter(expected).validate_python(parse_nested(json.loads, read_text(path)))
    except ValueError as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> WhyboxError:
    return WhyboxError("invalid_config", f"{path} is damaged ({describe(error)}). Restore a copy.")
