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
from whybox.store._schema import MAX_PATH_LENGTH
from whybox.store.documents import parse_nested
from whybox.text import read_user_text

__all__ = ["YoruConfig", "read_yoru_config"]

MAX_CONFIG_BYTES = 2**18
"""A config with a thousand classes has 30 kB, and YAML is slow to parse."""

_NO_PATH_LETTER = re.compile(r"[\0-\x1f\x85\u2028\u2029\ud800-\udfff]")
_YORU_KEYS = {"path", "train", "val", "yaml_path", "project_dir", "names", "evaluate_data_dir"}
_TRUE = ("true", "yes", "on", "1")


@dataclass(frozen=True)
class YoruConfig:
    """What a YORU project's `config.yaml` says.

    Attributes:
        path: The file.
        task: `detect`, or `obb` for rotated boxes.
        class_names: By class id.
        values: Every key, with each scalar as the text that the file has.
    """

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
        for place in self._possible_places(written):
            if os.path.exists(place):  # noqa: PTH110 - never raises
                return place.resolve()
        return None

    def _possible_places(self, written: PureWindowsPath) -> list[Path]:
        here = self.path.parent
        old_config = self._path("yaml_path")
        old_roots = (old_config.parent if old_config else None, self._path("project_dir"), self._path("path"))
        inside = [written.relative_to(root).parts for root in old_roots if root and written.is_relative_to(root)]
        places = [here.joinpath(*parts) for parts in inside]
        places.append(here / written.as_posix())
        if not inside:
            places += [here.joinpath(*written.parts[start:]) for start in range(1, len(written.parts) - 1)]
        return places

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


def read_yoru_config(path: str | os.PathLike[str], *, any_task: bool = False) -> YoruConfig:
    """Read a YORU project's `config.yaml`, or a dataset's `data.yaml`, which has the same form.

    Args:
        path: The file, or the folder of a `config.yaml`.
        any_task: Also take a `task` that YORU does not have, such as `pose`.
    """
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
    if not isinstance(values, dict) or not _YORU_KEYS & set(values):
        raise _wrong(path, "it has none of YORU's keys, such as path and names. Give a config.yaml or a data.yaml")
    return YoruConfig(path, _task(path, values, any_task), _class_names(path, values), values)


def _task(path: Path, values: Mapping[str, Any], any_task: bool) -> str:
    task = values.get("task")
    if not task:
        obb = values.get("obb")
        return "obb" if isinstance(obb, str) and obb.lower() in _TRUE else "detect"
    if not isinstance(task, str) or not (any_task or task.strip().lower() in ("detect", "obb")):
        raise _wrong(path, "its task is neither detect nor obb. Correct it")
    return task.strip().lower()


def _class_names(path: Path, values: Mapping[str, Any]) -> dict[int, str]:
    names = values.get("names") or []
    listed = {str(place): name for place, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(listed, dict) or not all(_is_class(key, name) for key, name in listed.items()):
        raise _wrong(path, "names is not a list of names. Write it as names: [first, second]")
    # A blank line in classes.txt gives a blank name, which keeps its id and which `nc` may count.
    named = {int(key): name.strip() for key, name in listed.items() if name.strip()}
    count = values.get("nc")
    if count and "names" in values and str(count).removesuffix(".0") not in (str(len(listed)), str(len(named))):
        raise _wrong(path, f"nc does not agree with its {len(named)} names. Correct one of them")
    return named


def _is_class(key: str, name: object) -> bool:
    return bool(re.fullmatch(r"\d{1,9}", key) and isinstance(name, str))


def _wrong(path: Path, text: str) -> WhyboxError:
    return WhyboxError("invalid_config", f"{path}: {text}.")
