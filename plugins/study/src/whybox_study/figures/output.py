"""The folder of a run's figures. A file that somebody has edited is never replaced unasked."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError, reading
from whybox.files import new_folder, write_atomically

RECORD = "figures.json"


class Output:
    """`figures.json` has the hash of each file that whybox wrote here."""

    def __init__(self, folder: Path, force: bool) -> None:
        self.folder, self._force = folder, force
        self.files: list[Path] = []
        self._hashes: dict[str, str] = {}
        with reading(folder), contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            self._hashes = {RECORD: _sha256(folder / RECORD), **json.loads((folder / RECORD).read_bytes())["sha256"]}
        self._check(RECORD)

    def _check(self, name: str) -> None:
        path = self.folder / name
        with reading(path):
            if not self._force and path.exists() and _sha256(path) != self._hashes.get(name):
                raise WhyboxError(
                    "output_failed",
                    f"{path} was edited, or not written by whybox figure. Move it, give another --out, or add --force.",
                )

    @contextlib.contextmanager
    def making(self, name: str) -> Iterator[Path]:
        """The path of a file that the block writes."""
        self._check(name)
        path = self.folder / name
        with new_folder(path.parent):
            yield path
        with reading(path):
            self._hashes[name] = _sha256(path)
        self.files.append(path)

    def write(self, name: str, content: bytes) -> None:
        with self.making(name) as path:
            write_atomically({path: content})

    def close(self, document: Mapping[str, Any]) -> None:
        if self.files:
            self._hashes.pop(RECORD, None)
            text = json.dumps({**document, "sha256": self._hashes}, indent=2)
            write_atomically({self.folder / RECORD: text.encode()})


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
