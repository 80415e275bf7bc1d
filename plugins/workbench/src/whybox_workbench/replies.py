"""What routes answer with: JSON, pictures, files and failures."""

from __future__ import annotations

import codecs
import dataclasses
import io
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

import cv2
from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel

from whybox import WhyboxError
from whybox.arrays import Image
from whybox.errors import Message, Remedy, describe, reading
from whybox.store.tables import table_bytes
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
MAX_DOWNLOAD_BYTES = 512 * 2**20
"""A download is put together in memory."""
_INERT = "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Router(APIRouter):
    """A route's return annotation is the type of its reply, from which the page's types are written.

    FastAPI gets no response model, which would turn a `Message` into a plain string before `Json` words it.
    """

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["response_model"] = None
        super().add_api_route(path, endpoint, **options)


class Json(JSONResponse):
    """Every reply in JSON. This is the one place where advice is put in the page's words. NaN becomes null."""

    def render(self, content: Any) -> bytes:
        return json.dumps(in_page_words(content), separators=(",", ":"), default=_fields).encode()


def _fields(record: Any) -> Any:
    if isinstance(record, BaseModel):
        return in_page_words({name: getattr(record, name) for name in type(record).model_fields})
    return in_page_words({field.name: getattr(record, field.name) for field in dataclasses.fields(record)})


class AlreadyThere(WhyboxError):
    """Something would be overwritten. The page puts the `question`, and on a yes posts again with `replace`."""

    def __init__(self, question: str) -> None:
        super().__init__("output_failed", question)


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


def download(content: bytes | Path | Mapping[str, bytes | Path], name: str) -> Response:
    """What the browser saves as `name`. A folder, or several files by their names, become a zip file."""
    if isinstance(content, Path) and content.is_dir():
        content = files_in(content)
    _check_size(content.values() if isinstance(content, Mapping) else [content])
    if isinstance(content, Mapping):
        content = _zipped(content)
        name = f"{name.removesuffix('.zip')}.zip"
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"}
    return Response(_bytes_of(content), media_type="application/octet-stream", headers=headers)


def download_table(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], name: str) -> Response:
    """A CSV file, with the mark by which Excel knows that it is UTF-8."""
    return download(codecs.BOM_UTF8 + table_bytes(columns, rows, header=True), name)


def _check_size(contents: Iterable[bytes | Path]) -> None:
    paths = [content for content in contents if isinstance(content, Path)]
    total = 0
    for path in paths:
        with reading(path):
            total += path.stat().st_size
    if total > MAX_DOWNLOAD_BYTES:
        cause = f"That is over the limit of {MAX_DOWNLOAD_BYTES >> 20} MiB for a download."
        raise WhyboxError("invalid_config", f"{cause} Copy it from {os.path.commonpath(paths)}.")


def files_in(folder: Path) -> dict[str, Path]:
    """By their names there. Without links, which may lead anywhere, and without locks and half-written files."""
    if folder.is_symlink():
        raise WhyboxError("invalid_config", f"{folder} is a link to another place. Copy its files from there.")
    with reading(folder):
        files = [path for path in sorted(folder.rglob("[!.]*")) if path.is_file() and not path.is_symlink()]
    return {path.relative_to(folder).as_posix(): path for path in files}


def _zipped(files: Mapping[str, bytes | Path]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, _bytes_of(content))
    return packed.getvalue()


def _bytes_of(content: bytes | Path) -> bytes:
    if isinstance(content, bytes):
        return content
    with reading(content):
        return content.read_bytes()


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
