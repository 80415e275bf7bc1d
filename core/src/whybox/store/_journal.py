"""`journal.jsonl`: a line for each finished event, with the hashes of all that was written for it.

`--resume` and the cache trust only what the journal proves, so a kill, a power cut or a spreadsheet's rounding
costs the event that it touched, and never gives a wrong number.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from whybox._identity.audit import EngineRecord
from whybox.errors import Message, WhyboxError
from whybox.files import patiently
from whybox.store._schema import SCHEMA_VERSION
from whybox.store.documents import pack_remedies, plain, unpack_remedies

JOURNAL = "journal.jsonl"
JOURNAL_VERSION = 1

_LONGEST_LINE = 2**20  # a longer one is damage, and is passed over in parts


@dataclass(frozen=True)
class Products:
    """What is written for an explanation. `rows` are lines of `perturbations.csv` without the first three cells."""

    map: bytes
    rows: bytes
    preview: bytes | None

    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in vars(self).items() if content}


@dataclass(frozen=True)
class Entry:
    """An event's row of `results.csv`, and what is known of it besides."""

    row: dict[str, Any]
    engine: EngineRecord = field(default_factory=EngineRecord)
    event_key: str | None = None
    """A hash of the event and of the state of its source's file."""
    drawn: bool = False
    """Whether a preview was asked for."""
    hashes: dict[str, str] = field(default_factory=dict)

    def line(self) -> bytes:
        filled = {name: value for name, value in self.row.items() if value is not None}
        stored = plain({"version": JOURNAL_VERSION, **vars(self), "row": pack_remedies(filled)})
        body = json.dumps(stored).encode("ascii").removeprefix(b"{")
        return _checksum(body) + body + b"\n"


def _checksum(body: bytes) -> bytes:
    """A line's first key, which proves the rest of the line."""
    return b'{"crc32": "%08x", ' % zlib.crc32(body)


def stamped(rows: bytes, run_id: str, event_id: str) -> bytes:
    """Whole lines of `perturbations.csv`: `rows` with their first three cells."""
    stamp = f"{SCHEMA_VERSION},{run_id},{event_id},".encode()
    return b"".join(stamp + line for line in rows.splitlines(keepends=True))


def _unstamped(lines: bytes) -> bytes:
    return b"".join(line.split(b",", 3)[-1] for line in lines.splitlines(keepends=True))


class Journal:
    """Reads a run's journal, which may be cut short, damaged or still growing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def entries(self, start: int = 0) -> Iterator[tuple[int, Entry]]:
        """Each whole entry from the byte `start` on, with its own first byte."""
        for line in self._lines(JOURNAL, start):
            body = line[len(_checksum(b"")) :].rstrip(b"\r\n")
            if line.startswith(_checksum(body)):
                stored = json.loads(b"{" + body)
                version = stored.pop("version")
                if version != JOURNAL_VERSION:
                    raise WhyboxError(
                        "invalid_config",
                        f"{self.folder / JOURNAL} has version {version}, and this whybox reads {JOURNAL_VERSION}. "
                        "Go on with the whybox that wrote it.",
                    )
                yield start, Entry(**stored)
            start += len(line)

    def messages(self) -> dict[str, Message]:
        """The messages that have a remedy, by event. The tables of a run open also if its journal cannot be read."""
        messages = {}
        with contextlib.suppress(WhyboxError, OSError, LookupError, TypeError, ValueError):
            for _, entry in self.entries():
                message = unpack_remedies(entry.row).get("message")
                if isinstance(message, Message):
                    messages[entry.row["event_id"]] = message
        return messages

    def _open(self, name: str) -> BinaryIO:
        return patiently(lambda: (self.folder / name).open("rb"))

    def _lines(self, name: str, start: int = 0) -> Iterator[bytes]:
        with contextlib.suppress(FileNotFoundError), self._open(name) as file:
            file.seek(start)
            yield from iter(lambda: file.readline(_LONGEST_LINE), b"")

    def at(self, start: int) -> Entry:
        """The entry that begins at the byte `start`."""
        for _, entry in self.entries(start):
            return entry
        raise ValueError("its journal has been cut short")

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        """The first byte and the length of each event's rows in `perturbations.csv`."""
        spans = {}
        stamp = b"\0"  # the first three cells of the current event's lines
        event_id = ""
        start = 0
        end = 0
        for line in self._lines("perturbations.csv"):
            if not line.startswith(stamp):
                cells = line.split(b",", 3)
                if len(cells) == 4:
                    stamp = b",".join(cells[:3]) + b","
                    event_id = cells[2].decode(errors="replace")
                    start = end
            end += len(line)
            if line.startswith(stamp):
                spans[event_id] = (start, end - start)
        return spans

    def lines(self, event_id: str) -> bytes:
        """An event's lines of `perturbations.csv`, unchecked."""
        if event_id not in self.spans:
            return b""
        start, length = self.spans[event_id]
        with self._open("perturbations.csv") as file:
            file.seek(start)
            return file.read(length)

    def products(self, entry: Entry) -> Products:
        """The files and rows of an `ok` entry. Raises OSError or ValueError unless they are as they were written."""
        row = entry.row
        preview = row.get("preview_file")
        products = Products(
            map=patiently((self.folder / "maps" / Path(row["map_file"]).name).read_bytes),
            rows=_unstamped(self.lines(row["event_id"])),
            preview=patiently((self.folder / "previews" / Path(preview).name).read_bytes) if preview else None,
        )
        if products.hashes() != entry.hashes:
            raise ValueError("its files have been changed")
        return products
