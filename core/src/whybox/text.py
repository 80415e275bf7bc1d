"""Text files that people save themselves, in UTF-8, UTF-16 or one of Excel's code pages; and words for messages."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from whybox.errors import WhyboxError, reading
from whybox.files import check_size

__all__ = [
    "columns_of",
    "counted",
    "decode",
    "encoding_hint",
    "listed",
    "open_user_text",
    "printable",
    "read_user_text",
    "some_of",
]

MAX_USER_TEXT_BYTES = 16 * 2**20
MAX_STREAMED_BYTES = 4 * 2**30
"""Of a file that is not read whole."""
MAX_STREAMED_LINES = 25_000_000
"""A day of ten animals at 25 frames a second has 22 million detections."""

# Each further code page makes short names in the others less sure. benchmarks/encodings.py measures that.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252", "cp1250", "cp1251")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# No byte below "@" is part of a longer letter in UTF-8 or in cp932, so these words are whole.
_WORD_BEYOND_ASCII = re.compile(rb"(?<![@-\xff])[@-\x7f]*[\x80-\xff][@-\xff]*")
_BLOCK_BYTES = 2**18
_SAVE_AS_UTF8 = "Save the file as UTF-8 (in Excel: CSV UTF-8)."


def counted(count: int, noun: str, plural: str = "") -> str:
    """`count` with the singular `noun`, or with its `plural` if that is not made with an s: `1,200 events`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """All `items` in their order, with the `conjunction` before the last: `a, b and c`."""
    if len(items) <= 1:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def some_of(names: Sequence[str]) -> str:
    """The first few `names`: `a, b, c and 4 more`."""
    return listed(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3:,} more"])


def printable(name: str) -> str:
    """`name` on one line, without characters that steer a terminal."""
    return "".join(char if char.isprintable() or char == "\u3000" else ascii(char)[1:-1] for char in name)


def columns_of(text: str) -> int:
    """How wide `text` is in a terminal, where Japanese letters take two columns."""
    if text.isascii():
        return len(text)
    letters = [letter for letter in text if not unicodedata.combining(letter)]
    return sum(2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1 for letter in letters)


def encoding_hint(*names: str) -> str:
    """What to append to a message that says that `names` from a user's file do not match.

    Returns:
        Two sentences with a space before them. Nothing if the names are ASCII, which is never misread.
    """
    if all(name.isascii() for name in names):
        return ""
    return f" The cause may be the text encoding of the file that has the name. {_SAVE_AS_UTF8}"


def read_user_text(path: str | os.PathLike[str]) -> str:
    """The text of the file at `path`, without a BOM and with its line ends as they are.

    Raises:
        WhyboxError: If the file cannot be read, is over 16 MiB, or is no text.
    """
    check_size(Path(path), MAX_USER_TEXT_BYTES)
    with reading(path):
        content = Path(path).read_bytes()
    return decode(content, path)


def decode(content: bytes, origin: str | os.PathLike[str]) -> str:
    """As `read_user_text`, for a file that has been read already.

    Args:
        content: The file's bytes.
        origin: The file's path, which an error names.
    """
    try:
        text = content.decode(_encoding(content, origin))
    except UnicodeError:
        raise _unknown_encoding(origin) from None
    if "\0" in text:
        raise _unknown_encoding(origin)
    return text


@contextlib.contextmanager
def open_user_text(path: Path) -> Iterator[TextIO]:
    """As `read_user_text`, for a long table at `path`. Its first block that is not ASCII gives the encoding."""
    check_size(path, MAX_STREAMED_BYTES, "Split it.")
    with reading(path):
        encoding = _encoding(_first_block_beyond_ascii(path), path)
        try:
            with path.open(encoding=encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise WhyboxError(
                "invalid_config", f"{path} begins as {encoding} text, but does not go on so. {_SAVE_AS_UTF8}"
            ) from None


def check_lines(path: Path, lines: int, limit: int) -> None:
    if lines > limit:
        raise WhyboxError("invalid_config", f"{path} is over the limit of {limit:,} lines. Split it.")


def _first_block_beyond_ascii(path: Path) -> bytes:
    """Empty if there is none. The whole file is read, to refuse one of too many lines."""
    first = b""
    lines = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            if not first and not block.startswith(_UTF16_MARKS):
                block += file.readline(_BLOCK_BYTES)  # so that no word is cut in two
            if not first and not block.isascii():
                first = block
            lines += block.count(b"\n") or block.count(b"\r")
            check_lines(path, lines, MAX_STREAMED_LINES)
    return first


def _encoding(content: bytes, origin: str | os.PathLike[str]) -> str:
    import chardet  # a command that reads no such file starts sooner without it

    sample = content if content.startswith(_UTF16_MARKS) else _words_beyond_ascii(content)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, no_match_encoding=None)
    if found["encoding"] is None:
        raise _unknown_encoding(origin)
    return found["encoding"]


def _words_beyond_ascii(content: bytes) -> bytes:
    """Each once. chardet is made for prose: an English header, or one name on every row, misleads it."""
    words = dict.fromkeys(_WORD_BEYOND_ASCII.findall(content))
    return b"".join(word + b" " for word in words)


def _unknown_encoding(origin: str | os.PathLike[str]) -> WhyboxError:
    return WhyboxError("invalid_config", f"Cannot tell the text encoding of {origin}. {_SAVE_AS_UTF8}")
