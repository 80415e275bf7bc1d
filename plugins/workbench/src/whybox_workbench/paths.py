"""Paths as people paste them."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from whybox import WhyboxError
from whybox.files import full_path

_WRAPPING = " \t\r\n\u202a\u202c"
"""With the invisible marks that Windows' Properties dialog puts around a path."""


def pasted_path(text: str, base: Path) -> Path:
    """An absolute path, without the quotes of Windows' "Copy as path". A relative one starts at `base`."""
    text = text.strip(_WRAPPING)
    if len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”"):
        text = text[1:-1]
    if text.startswith("file:///"):
        text = url2pathname(urlsplit(text).path)
    if not text or "\0" in text:
        raise WhyboxError("invalid_config", "Give the path of a file or a folder.")
    return full_path(text if Path(text).parts[:1] == ("~",) else base / text)
