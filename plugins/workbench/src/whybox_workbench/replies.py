"""What routes answer with: JSON, pictures, files and failures."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, TypedDict

import cv2
from fastapi import HTTPException
from fastapi.responses import FileResponse, JSONResponse, Response

from whybox import WhyboxError
from whybox.arrays import Image
from whybox.errors import Message, Remedy, describe
from whybox_workbench.wording import in_page_words

# The system's own table is not asked: Windows' registry may call a script text/plain, which no browser runs.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".pdf": "application/pdf",
    ".mp4": "video/mp4",
    ".csv": "text/csv",
    ".json": "application/json",
}
_INERT = "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Json(JSONResponse):
    """Every reply in JSON. This is the one place where advice is put in the page's words. NaN becomes null.

    A route that returns one itself may put paths and NumPy's values in it.
    """

    def render(self, content: Any) -> bytes:
        return json.dumps(in_page_words(content), separators=(",", ":")).encode()


class Failure(TypedDict):
    code: str
    message: str


def as_failure(error: BaseException) -> Failure:
    if isinstance(error, WhyboxError):
        return Failure(code=error.code, message=error.message)
    message = Message(f"{describe(error)}.", Remedy("The terminal of `whybox view` has the details."))
    return Failure(code="internal_error", message=message)


def jpeg(pixels: Image) -> Response:
    """A frame for the eye. It is several times quicker to send than a PNG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return Response(cv2.imencode(".jpg", pixels, options)[1].tobytes(), media_type=_MEDIA_TYPES[".jpg"])


def png(pixels: Image) -> Response:
    return Response(cv2.imencode(".png", pixels)[1].tobytes(), media_type=_MEDIA_TYPES[".png"])


def file_within(folder: Path, name: str) -> FileResponse:
    """A file of a known kind that lies in `folder`, also once links are followed."""
    if _is_a_plain_name(name):
        path = Path(os.path.realpath(folder / name))
        inside = path.is_relative_to(folder.resolve())
        if inside and path.suffix in _MEDIA_TYPES and os.path.isfile(path):  # noqa: PTH113 - never raises
            return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])
    raise HTTPException(404, f"There is no file {name}.")


def _is_a_plain_name(name: str) -> bool:
    """It is judged before the disk is touched, as Windows would connect to a network share."""
    if any(char in name for char in "\0:\\"):
        return False
    return all(part not in ("", "..") for part in name.split("/"))


def document_within(folder: Path, name: str) -> FileResponse:
    """As `file_within`, for a file that anyone may have written: a page or an SVG can run and fetch nothing."""
    reply = file_within(folder, name)
    reply.headers["Content-Security-Policy"] = _INERT
    return reply
