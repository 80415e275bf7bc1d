"""Text files that people save themselves: UTF-8, UTF-16, or Excel's Japanese and Western code pages."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TextIO

from whybox.errors import WhyboxError, reading
from whybox.files import check_size

__all__ = ["counted", "find_encoding", "open_user_text", "read_user_text"]

MAX_USER_TEXT_BYTES = 16 * 2**20
MAX_STREAMED_BYTES, MAX_STREAMED_LINES = 4 * 2**30, 25_000_000
"""Of a file that is not read whole. A day of ten animals at 25 frames a second has 22 million detections."""

_ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]
# A few short names are too little for charset-normalizer's statistics: it ranks a quarter of such files wrongly.
# So it says which readings are possible, and a code page counts only if its reading is spelled like its language.
_SPELLED_LIKE = {
    "cp932": re.compile(r"(?!.*[\x80-\x9f\ue000-\uf8ff\uff61-\uff9f]).*?(?<![A-Za-z])[^\0-\x7f](?![A-Za-z])", re.S),
    "cp1252": re.compile(r"(?!.*(?:[^\0-\x7fÀ-ÿœ\xa0°µ±²³«»\u2019“”–…€]|[^\0-\x7f]{3}|[à-ÿ][A-ZÀ-Þ]))", re.S),
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def read_user_text(path: str | os.PathLike[str], *, expect: Collection[str] = ()) -> str:
    """A file's text, without a BOM and with its line ends as they are.

    `expect` holds words that it probably has, such as the model's class names. They decide between encodings.
    """
    check_size(Path(path), MAX_USER_TEXT_BYTES)
    with reading(path):
        content = Path(path).read_bytes()
    return content.decode(find_encoding(content, path, expect)).removeprefix("\ufeff")


def find_encoding(content: bytes, origin: str | os.PathLike[str], expect: Collection[str] = ()) -> str:
    """The encoding of `content`, which is the file `origin` or whole lines of it. A doubt is an error."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    readings = {name: str(match) for match in matches for name in match.could_be_from_charset if "\0" not in str(match)}
    words = [word for word in expect if not word.isascii()]
    known = {name: sum(word in text for word in words) for name, text in readings.items()}
    likely = (
        [name for name, count in known.items() if 0 < count == max(known.values())]
        or [name for name in readings if name not in _SPELLED_LIKE]
        or [name for name, text in readings.items() if _SPELLED_LIKE[name].match(text)]
    )
    if len({readings[name] for name in likely}) == 1:
        return likely[0]
    samples = [found[0] for text in readings.values() if (found := re.search(r"\w{0,9}[^\0-\x7f]+\w{0,9}", text))]
    doubt = f" (it might say {' or '.join(repr(sample[:30]) for sample in samples)})" if samples else ""
    raise WhyboxError(
        "invalid_config",
        f"Cannot tell the text encoding of {origin}{doubt}. Save it as UTF-8 (in Excel: CSV UTF-8).",
    )


def check_lines(path: Path, lines: int, limit: int) -> None:
    if lines > limit:
        raise WhyboxError("invalid_config", f"{path} is over the limit of {limit:,} lines. Split it.")


@contextlib.contextmanager
def open_user_text(path: Path, *, expect: Collection[str] = ()) -> Iterator[TextIO]:
    """As `read_user_text`, for a long table. Its first block that is not ASCII gives the encoding."""
    check_size(path, MAX_STREAMED_BYTES, "Split it.")
    with reading(path):
        sample, lines = b"", 0
        with path.open("rb") as file:
            while block := file.read(2**18):
                if not (sample or block.isascii()):
                    wide = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                    sample = block = block if wide else block + file.readline(2**18)
                lines += block.count(b"\n") or block.count(b"\r")
                check_lines(path, lines, MAX_STREAMED_LINES)
        encoding = find_encoding(sample, path, expect)
        try:
            with path.open(encoding="utf_8_sig" if encoding == "utf_8" else encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise WhyboxError(
                "invalid_config", f"{path} begins as {encoding} text, but does not go on so. Save it as UTF-8."
            ) from None
