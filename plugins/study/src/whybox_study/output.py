"""A folder of tables or figures. A file that somebody has edited or put there is never replaced unasked."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError, reading, writing
from whybox.files import new_folder, write_atomically
from whybox.hashes import file_sha256
from whybox.store.documents import parse_nested, read_text

VERSION = 1


class Output:
    """`NAME.json` has the hash of each file that whybox wrote here. One that still has it is whybox's own."""

    def __init__(self, folder: Path, name: str, force: bool) -> None:
        self.folder, self.record, self._force = folder, folder / f"{name}.json", force
        self.files: list[Path] = []
        self._hashes: dict[str, str] = {}
        stored = None
        with contextlib.suppress(WhyboxError, ValueError):
            stored = parse_nested(json.loads, read_text(self.record))
        if not isinstance(stored, dict) or stored.get("kind") != f"whybox_{name}":
            self.check([self.record])
        elif stored.get("version") == VERSION and isinstance(stored.get("sha256"), dict):
            self._hashes = stored["sha256"]
        else:
            self._refuse(f"{self.record} is damaged, or of another version than {VERSION}")

    def _refuse(self, why: str) -> None:
        if not self._force:
            raise WhyboxError("output_failed", f"{why}. Move it, choose another --out, or add --force.")

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _is_own(self, path: Path) -> bool:
        return self._name(path) in self._hashes and file_sha256(path) == self._hashes[self._name(path)]

    def check(self, paths: Iterable[Path]) -> None:
        with reading(self.folder):
            for path in paths:
                if path.exists() and not self._is_own(path):
                    self._refuse(f"{path} was changed, or not written by whybox")

    def note(self, paths: Iterable[Path]) -> None:
        """These have just been written."""
        for path in paths:
            self._hashes[self._name(path)] = file_sha256(path)
            self.files.append(path)

    @contextlib.contextmanager
    def making(self, name: str) -> Iterator[Path]:
        """The path of a file that the block writes."""
        path = self.folder / name
        self.check([path])
        with new_folder(path.parent):
            yield path
        self.note([path])

    def write(self, name: str, content: bytes) -> None:
        with self.making(name) as path:
            write_atomically({path: content})

    def remove_earlier(self, pattern: str) -> None:
        """Remove whybox's own files that match and were not written again, since they would pass for new."""
        with writing(self.folder):
            for path in filter(self._is_own, set(self.folder.glob(pattern)) - set(self.files)):
                path.unlink()
                del self._hashes[self._name(path)]

    def close(self, document: Mapping[str, Any]) -> None:
        if self.files:
            write_atomically({self.record: json.dumps({**document, "sha256": self._hashes}, indent=2).encode()})
