"""A YORU project's `config.yaml`, which may have been written on another system or in another place."""

from __future__ import annotations

import os
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from whybox.errors import WhyboxError, describe
from whybox.files import check_size, full_path
from whybox.store._json_types import MAX_PATH_LENGTH
from whybox.store.documents import parse_nested
from whybox.text import read_user_text

__all__ = ["YoruConfig", "read_yoru_config"]

MAX_CONFIG_BYTES = 2**18
"""A config with a thousand classes has 30 kB, and YAML is slow to parse."""

_NO_PATH_LETTER = re.compile(r"[\0-\x1f\x85\u2028\u2029\ud800-\udfff]")
_SIGNS = {"path", "train", "yaml_path", "project_dir", "names", "evaluate_data_dir"}
_TRUE = ("true", "yes", "on", "1")


@dataclass(frozen=True)
class YoruConfig:
    """`values` has every key, and each scalar as the text that the file has. `task` is `detect` or `obb`."""

    path: Path
    task: str
    class_names: dict[int, str]
    values: Mapping[str, Any]

    def locate(self, key: str) -> Path | None:
        """Where the file or folder that a key such as `evaluate_data_dir` names is now; None if nowhere.

        What lay in the project's folder is looked for beside the config first, as a copy has its own.
        """
        written = self._path(key)
        if written is None:
            return None
        config = self._path("yaml_path")
        roots = filter(None, (config and config.parent, self._path("project_dir"), self._path("path")))
        inside = [written.relative_to(root).parts for root in roots if written.is_relative_to(root)]
        places = [self.path.parent.joinpath(*parts) for parts in inside]
        places.append(self.path.parent / written.as_posix())
        if not inside:
            places += [self.path.parent.joinpath(*written.parts[start:]) for start in range(1, len(written.parts) - 1)]
        return next((place.resolve() for place in places if os.path.exists(place)), None)  # noqa: PTH110 - never raises

    def trained_weights(self) -> list[Path]:
        """The `best` checkpoints in the project. The key `weights` may name the ones that training began with."""
        found = [path for depth in range(5) for path in self.path.parent.glob("*/" * depth + "*best.pt")]
        named = self.locate("weights")
        if named and named.stem.endswith(("best", "last")):
            found = found or [named]
        return sorted(path for path in found if not path.name.startswith("."))

    def _path(self, key: str) -> PureWindowsPath | None:
        """As a Windows path, which takes both kinds of slash."""
        text = self.values.get(key, "")
        if not isinstance(text, str) or len(text) > MAX_PATH_LENGTH or _NO_PATH_LETTER.search(text):
            shown = reprlib.repr(text)[:80]
            raise _wrong(self.path, f"{key} is {shown}, which is no path. Put a Windows path in single quotes")
        return None if text.strip() in ("", "null", "~") else PureWindowsPath(text.strip())


def read_yoru_config(path: str | os.PathLike[str]) -> YoruConfig:
    """Read a `config.yaml`, or that of a folder."""
    import yaml

    path = full_path(path)
    path = path / "config.yaml" if path.is_dir() else path
    check_size(path, MAX_CONFIG_BYTES)
    try:
        # This loader builds only text, lists and dicts: no tag runs, and a class called `no` or `01` keeps its name.
        values = parse_nested(lambda text: yaml.load(text, yaml.BaseLoader), read_user_text(path))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1} is not valid YAML ({getattr(error, 'problem', '')})" if mark else describe(error)
        raise _wrong(path, f"{cause}. Indent with spaces, and put Windows paths in single quotes") from None
    if not isinstance(values, dict) or not _SIGNS & set(values):
        raise _wrong(path, "it has none of YORU's keys, such as path and names. Give a YORU project's config.yaml")
    obb = values.get("obb")
    task = values.get("task") or ("obb" if isinstance(obb, str) and obb.lower() in _TRUE else "detect")
    if not isinstance(task, str) or task.strip().lower() not in ("detect", "obb"):
        raise _wrong(path, "its task is neither detect nor obb. Correct it")
    return YoruConfig(path, task.strip().lower(), _class_names(path, values), values)


def _class_names(path: Path, values: Mapping[str, Any]) -> dict[int, str]:
    names = values.get("names") or []
    listed = {str(place): name for place, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(listed, dict) or not all(
        re.fullmatch(r"\d{1,9}", key) and isinstance(name, str) and name.strip() for key, name in listed.items()
    ):
        raise _wrong(path, "names is not a list of names. Write it as names: [first, second]")
    if (count := values.get("nc")) and count not in (str(len(listed)), f"{len(listed)}.0"):
        raise _wrong(path, f"nc does not agree with its {len(listed)} names. Correct one of them")
    return {int(key): name.strip() for key, name in listed.items()}


def _wrong(path: Path, text: str) -> WhyboxError:
    return WhyboxError("invalid_config", f"{path}: {text}.")
