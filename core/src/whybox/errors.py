"""The one exception that whybox raises, the codes that name its causes, and the remedies that it carries."""

from __future__ import annotations

import contextlib
import errno
import os
import string
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

__all__ = ["ErrorCode", "Message", "Remedy", "WhyboxError", "describe", "reading", "writing"]

ErrorCode = Literal[
    "model_unsupported",
    "model_load_failed",
    "gradients_unavailable",
    "score_unavailable",
    "score_mismatch",
    "target_not_reproduced",
    "frame_mismatch",
    "preprocess_mismatch",
    "identity_check_failed",
    "non_finite",
    "cuda_oom",
    "missing_data",
    "invalid_config",
    "output_failed",
    "cancelled",
    "internal_error",
]
_LONG_PATH = 248  # from which Windows makes no folder


class Remedy:
    """Advice that names a setting or a command. It is kept as data, so that each front end can word it for itself.

    Example:
        ``Remedy("Use {--score} with one of: {offered}.", offered="confidence")``

    Args:
        text: Whole sentences, as the command line says them. `{--name}` is a setting, and `{name}` is one of the
            `values`. Never put a user's text in it: give that as a value.
        action: A name for what the user is asked to do, such as `resume_run`. A front end that does this without
            a command looks up its own sentence by that name.
        values: What `text` refers to.
    """

    def __init__(self, text: str, /, *, action: str | None = None, **values: object) -> None:
        self.text = text
        self.action = action
        self.values = {name: str(value) for name, value in values.items()}

    @property
    def settings(self) -> list[str]:
        """The settings that it names, as keywords such as `batch_size`."""
        return [_keyword(field) for field in _options_in(self.text)]

    def worded(self, setting: Callable[[str], str | None], sentences: Mapping[str, str] | None = None) -> str:
        """The advice in a front end's words.

        Args:
            setting: From a keyword to what the front end calls that setting, or to None if it has no such setting.
            sentences: The front end's own `text` for each `action` that it offers.
        """
        text = (sentences or {}).get(self.action or "", self.text)
        names = {option: setting(_keyword(option)) or option for option in _options_in(text)}
        return text.format_map({**self.values, **names})

    def to_json(self) -> dict[str, Any]:
        """JSON values from which `from_json` makes it again."""
        return {"text": self.text, "action": self.action, "values": self.values}

    @classmethod
    def from_json(cls, stored: Any) -> Remedy | None:
        """The way back from `to_json`. None for anything else, since a stored file may come from anyone."""
        try:
            remedy = cls(stored["text"], action=stored["action"], **stored["values"])
            fields = [(name, spec or conversion) for _, name, spec, conversion in _FORMAT.parse(remedy.text) if name]
            if any(extra or not name.replace("-", "_").isidentifier() for name, extra in fields):
                return None
            str(remedy)
        except (TypeError, LookupError, ValueError):
            return None
        return remedy

    def __str__(self) -> str:
        return self.worded(lambda keyword: None)

    def __repr__(self) -> str:
        return f"<Remedy {str(self)!r}>"


_FORMAT = string.Formatter()


def _options_in(text: str) -> list[str]:
    return [field for _, field, _, _ in _FORMAT.parse(text) if field and field.startswith("--")]


def _keyword(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")


class Message(str):
    """The text of an error, a warning or a note, as the command line says it. Its parts stay at hand.

    Args:
        cause: What happened, in words that suit every front end.
        remedy: What to do, if that names a setting or a command.
    """

    cause: str
    remedy: Remedy | None

    def __new__(cls, cause: str, remedy: Remedy | None = None) -> Message:
        if isinstance(cause, Message) and remedy is None:
            return cause
        message = super().__new__(cls, f"{cause} {remedy}".strip() if remedy else cause)
        message.cause = str(cause)
        message.remedy = remedy
        return message

    def after(self, opening: str) -> Message:
        """The same message with an `opening` in front. An f-string would lose the remedy."""
        return Message(f"{opening} {self.cause}".strip(), self.remedy)


class WhyboxError(Exception):
    """An expected failure. Its `message` gives the cause and the remedy.

    Args:
        code: The kind of failure, as `results.csv` and `--json` name it.
        message: The cause, and any advice that names no setting and no command.
        remedy: Advice that does name one.
    """

    def __init__(self, code: ErrorCode, message: str, remedy: Remedy | None = None) -> None:
        self.code: ErrorCode = code
        self.message = Message(message, remedy)
        self.remedy = self.message.remedy
        super().__init__(code, self.message)

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


def describe(error: BaseException) -> str:
    """Another library's exception in one line, to quote as a cause."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__


@contextlib.contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal to read `path` into `missing_data`."""
    try:
        yield
    except OSError as error:
        cause = _cause(path, error, "Check the path, and that its drive is connected.")
        raise WhyboxError("missing_data", f"Cannot read {cause}") from error


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal to write `path` into `output_failed`."""
    try:
        yield
    except OSError as error:
        cause = _cause(path, error, "Free some space, close any program that has it open, or choose another folder.")
        raise WhyboxError("output_failed", f"Cannot write {cause}") from error


def _cause(path: str | os.PathLike[str], error: OSError, remedy: str) -> str:
    """Windows reports a path that is too long as missing, and a letter that it forbids as an invalid argument."""
    length = max(len(str(name)) for name in (error.filename, error.filename2))  # a renaming has two
    if error.errno in (errno.ENOENT, errno.ENAMETOOLONG) and length >= _LONG_PATH:
        remedy += " The path may be too long: Windows takes 259 characters. Use a folder nearer the top of its drive."
    elif error.errno == errno.EINVAL:
        remedy += ' On Windows, a name cannot have any of < > : " | ? *'
    return f"{path}: {error.strerror or error}. {remedy}"
