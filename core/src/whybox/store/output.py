"""A folder of tables or figures. A file that somebody has edited or put there is never replaced unasked."""

from __future__ import annotations

import contextlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from whybox.errors import Message, Remedy, WhyboxError, reading, writing
from whybox.files import locked, new_folder, patiently, write_atomically
from whybox.hashes import file_sha256
from whybox.store.documents import parse_nested, read_text

__all__ = ["MOVE_OR_FORCE", "VERSION", "Output"]

VERSION = 1
MOVE_OR_FORCE = Remedy("Move it, choose another {--out}, or add {--force}.", action="move_edited_file")
_WAIT_S = 60


class Output:
    """`NAME.json` has the hash of each file that whybox wrote here. One that still has it is whybox's own.

    New files are made in a hidden folder, and `publish` moves them into place. It first lists their hashes in that
    folder, so that after a kill at any moment the next attempt knows the old files and the new ones as its own.
    `patterns` match all that the command can write. Use it in a `with` block.
    """

    def __init__(self, folder: Path, name: str, patterns: Iterable[str], force: bool) -> None:
        self.folder = folder
        self.record = folder / f"{name}.json"
        self._kind = f"whybox_{name}"
        self._patterns = list(patterns)
        self._force = force
        self._hidden = folder / f".{name}.part"
        self._journal = self._hidden / "hashes.json"
        self.drafts = self._hidden / "new"
        self._new: dict[str, str] = {}
        self._to_remove: list[str] = []
        self._stored = self._read_record()
        self._journal_hashes: dict[str, Any] = {}
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Output:
        with contextlib.ExitStack() as stack:
            stack.enter_context(new_folder(self._hidden))
            stack.callback(self._remove_hidden_folder)
            remedy = Remedy("Wait for it, or choose another {--out}.", action="wait_for_writer")
            busy = Message(f"Another whybox is writing to {self.folder}.", remedy)
            stack.enter_context(locked(self._hidden / "lock", busy, wait_s=_WAIT_S))
            shutil.rmtree(self.drafts, ignore_errors=True)
            stack.callback(shutil.rmtree, self.drafts, ignore_errors=True)
            self._stored = self._read_record()
            self._journal_hashes = _read_object(self._journal)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def _remove_hidden_folder(self) -> None:
        if not self._journal.exists() and not self.drafts.exists():
            shutil.rmtree(self._hidden, ignore_errors=True)

    def _read_record(self) -> dict[str, Any]:
        stored = _read_object(self.record)
        is_own_kind = stored.get("kind") == self._kind
        if is_own_kind and stored.get("version") == VERSION and isinstance(stored.get("sha256"), dict):
            return stored
        if is_own_kind:
            self._refuse(f"{self.record} is damaged, or of another version than {VERSION}")
        else:
            with reading(self.record):
                if self.record.exists():
                    self._refuse(f"{self.record} was changed, or not written by whybox")
        return {"sha256": {}}

    def _refuse(self, why: str) -> None:
        if not self._force:
            raise WhyboxError("output_failed", f"{why}.", MOVE_OR_FORCE)

    def _own_hashes(self, name: str) -> list[str]:
        """The hashes that show a file to be whybox's own: that in the record, and those of a killed attempt."""
        known = [self._stored["sha256"].get(name)]
        unrecorded = self._journal_hashes.get(name)
        if isinstance(unrecorded, list):
            known += unrecorded
        return [digest for digest in known if isinstance(digest, str)]

    def _check_replaceable(self, name: str) -> None:
        path = self.folder / name
        with reading(path):
            if path.is_dir():
                raise WhyboxError(
                    "output_failed",
                    f"{path} is a folder.",
                    Remedy("Move it, or choose another {--out}.", action="move_edited_file"),
                )
            if path.exists() and file_sha256(path) not in (*self._own_hashes(name), self._new[name]):
                self._refuse(f"{path} was changed, or not written by whybox")

    @property
    def files(self) -> list[Path]:
        """Where the new files are, once they are published."""
        return [self.folder / name for name in self._new]

    def add(self, drafts: Iterable[Path]) -> None:
        """These have just been written under `self.drafts`."""
        for draft in drafts:
            name = draft.relative_to(self.drafts).as_posix()
            self._new[name] = file_sha256(draft)
            self._check_replaceable(name)

    @contextlib.contextmanager
    def making(self, name: str) -> Iterator[Path]:
        """The path of a draft that the block writes."""
        draft = self.drafts / name
        with new_folder(draft.parent):
            yield draft
        self.add([draft])

    def write(self, name: str, content: bytes) -> None:
        """Make a draft with this content."""
        with self.making(name) as draft:
            write_atomically({draft: content})

    def earlier(self) -> dict[str, str]:
        """The names and hashes of whybox's own files that are not written again."""
        with reading(self.folder):
            paths = {path for pattern in self._patterns for path in self.folder.glob(pattern) if path.is_file()}
            names = {path.relative_to(self.folder).as_posix() for path in paths} - self._new.keys()
            hashes = {name: file_sha256(self.folder / name) for name in sorted(names) if self._own_hashes(name)}
        return {name: digest for name, digest in hashes.items() if digest in self._own_hashes(name)}

    def out_of_date(self, made_from: Mapping[str, Any]) -> list[str]:
        """Those of the `earlier` files that are not known to be made from the same."""
        recorded = self._stored["sha256"] if self._stored.get("made_from") == made_from else {}
        return [name for name, digest in self.earlier().items() if recorded.get(name) != digest]

    def remove(self, names: Iterable[str]) -> None:
        """`publish` is to remove these of the `earlier` files."""
        self._to_remove += names

    def publish(self, document: Mapping[str, Any]) -> None:
        """Put the new files in place, and write the record."""
        for name in self._new:
            self._check_replaceable(name)
        kept = {name: digest for name, digest in self.earlier().items() if name not in self._to_remove}
        coming = {name: [*self._own_hashes(name), digest] for name, digest in self._new.items()}
        write_atomically({self._journal: json.dumps(self._journal_hashes | coming).encode()})
        for name in self._new:
            self._put_in_place(name)
        with writing(self.folder):
            for name in self._to_remove:
                patiently((self.folder / name).unlink)
        record = json.dumps({**document, "sha256": kept | self._new}, indent=2)
        write_atomically({self.drafts / self.record.name: record.encode()})
        self._put_in_place(self.record.name)
        with writing(self._journal):
            patiently(self._journal.unlink)

    def _put_in_place(self, name: str) -> None:
        path = self.folder / name
        with new_folder(path.parent), writing(path):
            patiently(lambda: (self.drafts / name).replace(path))


def _read_object(path: Path) -> dict[str, Any]:
    """Empty for a file that is absent or damaged. That is safe: then no file counts as whybox's own."""
    with contextlib.suppress(WhyboxError, ValueError):
        stored = parse_nested(json.loads, read_text(path))
        if isinstance(stored, dict):
            return stored
    return {}
