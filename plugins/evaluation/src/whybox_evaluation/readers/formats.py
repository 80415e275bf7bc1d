"""Tells from its start which program wrote a file of labels."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from whybox.errors import reading

_HEAD = 1 << 20


def format_of(path: Path) -> Literal["COCO", "CVAT", "Label Studio"] | None:
    """Of a file with the labels of many images. None for any other, such as one of predictions."""
    head, is_whole = _head(path, _HEAD)
    if head.startswith(b"<"):
        return "CVAT" if re.search(rb"<annotations[\s>]", head[:4096]) else None
    if head.startswith(b"["):
        is_task = b'"data"' in head and b'"annotations"' in head
        return "Label Studio" if is_task or b'"original_width"' in head else None
    lists = [re.search(rb'"%b"\s*:\s*\[' % key, head) for key in (b"images", b"annotations")]
    is_scored = b'"score"' in head and b'"attributes"' not in head
    return "COCO" if (all(lists) if is_whole else any(lists)) and not is_scored else None


def is_labelme(path: Path) -> bool:
    head, _ = _head(path, 1 << 16)
    return b'"shapes"' in head or b'"imageData"' in head


def _head(path: Path, size: int) -> tuple[bytes, bool]:
    """The start of a file, in which ASCII can be found whatever the encoding, and whether that is all of it."""
    with reading(path), path.open("rb") as file:
        head = file.read(size)
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n"), len(head) < size
