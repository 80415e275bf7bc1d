"""The record of which labels began as a model's boxes."""

from __future__ import annotations

from pathlib import Path

import msgspec

from whybox.text import read_user_text
from whybox_evaluation.readers import first_few, unreadable
from whybox_evaluation.readers.yolo import lines_of, read_content

RECORD = "model-labelled.json"
BIAS = (
    "Labels taken from a model's boxes agree with that model, so they raise its AP and hide what it missed. "
    "For a figure to report, draw the boxes yourself."
)
Origins = dict[str, dict[str, str]]
"""The model of each such line, by its label file's path within the folder."""


def read_origins(folder: Path) -> Origins:
    path = folder / RECORD
    try:
        return msgspec.json.decode(read_user_text(path), type=Origins) if path.is_file() else {}
    except (msgspec.DecodeError, RecursionError) as error:
        raise unreadable(path, None, f"not a record of labels and models ({error}). Restore it, or remove it") from None


def encoded(origins: Origins) -> bytes:
    return msgspec.json.format(msgspec.json.encode({name: lines for name, lines in origins.items() if lines}))


def origin_warnings(folder: Path, files: set[str]) -> list[str]:
    """Of the labels in some of a folder's files that are still a model's."""
    models = []
    for name, lines in read_origins(folder).items():
        if name in files:
            for text in lines_of(read_content(str(folder / name)), name):
                line = " ".join(text.split())
                if line in lines:
                    models.append(lines[line])
    if not models:
        return []
    count = "1 label is" if len(models) == 1 else f"{len(models)} labels are"
    return [f"{count} model-labelled, by {first_few(sorted(set(models)))}. {BIAS}"]
