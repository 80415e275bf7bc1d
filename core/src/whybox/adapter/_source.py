"""A look at a model, to choose its adapter, that runs none of the model's code."""

from __future__ import annotations

import contextlib
import io
import itertools
import pickletools
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError, describe, reading
from whybox.files import check_size

MAX_MODEL_BYTES = 4 * 2**30
"""Of a weights file, and of an archive's content. The largest YOLO with its optimiser has about 1 GiB."""

MAX_PICKLE_BYTES = 16 * 2**20
"""The structure of a checkpoint, apart from its tensors. That of the largest YOLO is under 1 MiB."""

MAX_PICKLE_STEPS = 1_000_000
"""Of that structure. YOLO11n has about 52,000."""

LEGACY_PICKLES = 5
"""torch's format before 1.6 has a magic number, a version, system facts, the content and its tensors' keys."""

ZIP_MAGIC = b"PK\x03\x04"


@dataclass(frozen=True)
class ModelSource:
    """A model as the user gave it: the `path` of a file or a folder, or a `live` Python object."""

    path: Path | None = None
    live: Any = None

    def __post_init__(self) -> None:
        if self.path and not self.path.is_dir():
            check_size(self.path, MAX_MODEL_BYTES, "Check that it is the detector's weights.")

    def __str__(self) -> str:
        return str(self.path) if self.path else getattr(self.live, "__name__", type(self.live).__name__)

    @property
    def suffix(self) -> str:
        """The file's extension in lower case, with its dot. Empty for a folder or a live object."""
        return self.path.suffix.lower() if self.path and not self.path.is_dir() else ""

    @cached_property
    def pickled_names(self) -> frozenset[str]:
        """The classes and functions that a torch checkpoint names, as `module.name`."""
        return frozenset(text.replace(" ", ".") for opcode, text in self._texts if opcode == "GLOBAL")

    @cached_property
    def pickled_strings(self) -> frozenset[str]:
        """The strings in a torch checkpoint, such as the keys of its dictionaries."""
        return frozenset(text for opcode, text in self._texts if opcode != "GLOBAL")

    @cached_property
    def _texts(self) -> set[tuple[str, str]]:
        return set(_texts_in(self.pickle) if self.path else ())

    @cached_property
    def pickle(self) -> bytes:
        """The pickle in a torch archive, or the start of a file of pickles. Empty for any other file."""
        assert self.path is not None
        if self.path.is_dir():
            return b""
        with reading(self.path), self.path.open("rb") as file:
            head = file.read(MAX_PICKLE_BYTES + 1)
            if not head.startswith(ZIP_MAGIC):
                return head if head.startswith(b"\x80") else b""
            try:
                with zipfile.ZipFile(file) as archive:
                    unpacked = sum(member.file_size for member in archive.infolist())
                    name = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
                    content = archive.open(name).read(MAX_PICKLE_BYTES + 1) if name else b""
            except MemoryError:
                raise
            except Exception as error:  # zipfile has no one exception for damage
                raise WhyboxError(
                    "model_load_failed",
                    f"{self.path} is damaged or incomplete ({describe(error)}). Copy it again from the original.",
                ) from error
        if len(content) > MAX_PICKLE_BYTES or unpacked > MAX_MODEL_BYTES:
            raise WhyboxError(
                "model_load_failed",
                f"{self.path} unpacks to over {MAX_MODEL_BYTES >> 20:,} MiB, or over {MAX_PICKLE_BYTES >> 20} MiB "
                "besides its tensors, which no detector does. Give the checkpoint as the trainer saved it.",
            )
        return content


def _texts_in(content: bytes) -> Iterator[tuple[str, str]]:
    stream = io.BytesIO(content)
    with contextlib.suppress(ValueError):  # the end of the pickles, or a file that never was one
        for _ in range(LEGACY_PICKLES):
            for opcode, argument, _position in itertools.islice(pickletools.genops(stream), MAX_PICKLE_STEPS):
                if isinstance(argument, str):
                    yield opcode.name, argument
