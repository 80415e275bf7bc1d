"""What is wrong with an installation or a project, and how to mend it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import platform
import typing
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import importlib_metadata

from whybox.errors import WhyboxError, describe
from whybox.registry import Kind, installed
from whybox.text import counted

if TYPE_CHECKING:
    from whybox.study._moved_files import FileState

_LIBRARIES = {"numpy": "numpy", "cv2": "opencv-python", "onnxruntime": "onnxruntime", "shapely": "shapely"}
_OPTIONAL = {"torch": "torch", "torchvision": "torch torchvision"}


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "problem"]
    text: str


def diagnose(
    project: str | os.PathLike[str] | None = None, search: Sequence[str] = (), *, write: bool = True
) -> list[Finding]:
    """With `write`, the project learns where its moved files are. `search` has further folders to look in."""
    findings = [Finding("ok", f"whybox {importlib_metadata.version('whybox')} on Python {platform.python_version()}")]
    # A project's files need no torch, which takes seconds to import.
    findings += _libraries({} if project else _OPTIONAL)
    if all(finding.level != "problem" for finding in findings):
        findings += _plugins()
        if project:
            problems = [finding for finding in findings if finding.level == "problem"]
            return [*problems, *_project(project, search, write)]
        findings.append(_yoru())
    return findings


def _libraries(if_installed: Mapping[str, str]) -> Iterator[Finding]:
    optional = {name: package for name, package in if_installed.items() if importlib.util.find_spec(name)}
    for name, package in {**_LIBRARIES, **optional}.items():
        try:
            module = importlib.import_module(name)
        except Exception as error:
            remedy = "apt install libgl1 libglib2.0-0" if "libGL" in str(error) else f"pip install -U {package}"
            yield Finding("problem", f"{name} cannot be imported ({describe(error)}). Try: {remedy}")
            continue
        gpu = ""
        if name == "torch":
            gpu = f", with {module.cuda.get_device_name()}" if module.cuda.is_available() else ", on the CPU only"
        yield Finding("ok", f"{name} {module.__version__}{gpu}")


def _plugins() -> Iterator[Finding]:
    registry = installed()
    for kind in typing.get_args(Kind):
        yield from (Finding("problem", clash) for clash in registry.clashes(kind))
    for plugin in registry.plugins.values():
        if plugin.error:
            remedy = f"Install {plugin.package or 'it'} again, or uninstall it."
            yield Finding("problem", f"The plugin {plugin.name} failed to load ({plugin.error}). {remedy}")
        else:
            yield Finding("ok", f"plugin {plugin.name} ({plugin.package} {plugin.version})")


def _yoru() -> Finding:
    from whybox.yoru import yoru_version

    try:
        version = yoru_version()
    except Exception as error:
        return Finding("problem", f"YORU is installed, but cannot be imported ({describe(error)}). Reinstall it.")
    if version is None:
        return Finding(
            "note", "YORU (2.0.0 beta 4 or later) is not installed, so detectors are not checked against it."
        )
    return Finding("ok", f"YORU {version}: detectors are checked against it")


def _named(state: FileState) -> str:
    return f"{state.path} ({'a table of ' if state.kind == 'table' else ''}{state.owner})"


def _kinds(states: Iterable[FileState]) -> str:
    return ", ".join(counted(count, kind) for kind, count in Counter(state.kind for state in states).items())


def _files(states: Sequence[FileState], write: bool) -> Iterator[Finding]:
    """Files that have moved together share a line."""
    if unchanged := _kinds(state for state in states if state.status == "ok"):
        yield Finding("ok", f"unchanged: {unchanged}")
    moves: dict[Path, list[FileState]] = {}
    for state in states:
        if state.status == "moved":
            moves.setdefault(Path(str(state.other)).parent, []).append(state)
    told = "project.json now says so" if write else "without --dry-run, project.json is corrected"
    for folder, (first, *more) in moves.items():
        move = f"{_kinds([first, *more])} have moved to {folder}"
        move = move if more else f"{_named(first)} has moved to {first.other}"
        yield Finding("note" if write else "problem", f"{move}; {told}.")
    yield from (_lost(state) for state in states if state.status not in ("ok", "moved"))


def _lost(state: FileState) -> Finding:
    what = _named(state)
    if state.kind == "table":
        fate = "is missing" if state.status == "missing" else "has changed since it was added"
        return Finding("note", f"{what} {fate}. Its events do not need it.")
    if state.status == "changed":
        return Finding("problem", f"{what} has changed since it was added. Restore the original, or add the new file.")
    if state.other:
        namesake = f"{state.other} has its name, but has changed or is another file"
        return Finding("problem", f"{what} is missing. {namesake}. Get the original, and --search its folder.")
    return Finding("problem", f"{what} is missing. Say where to look for it with --search FOLDER.")


def _project(folder: str | os.PathLike[str], search: Sequence[str], write: bool) -> Iterator[Finding]:
    from whybox.preview._text import can_draw
    from whybox.store._project import Project
    from whybox.store._runs import Run
    from whybox.study._moved_files import relink

    try:
        project, states = Project.open(folder), relink(folder, search, dry_run=not write)
    except WhyboxError as error:
        yield Finding("problem", error.message)
        return
    yield Finding("ok", f"project {project.name}, with {counted(len(project.events), 'event')}")
    yield from _files(states, write)
    names = {source.name for source in project.sources.values()}
    names |= {event.detection.class_name for event in project.events.values()}
    if unlettered := [name for name in sorted(names) if not can_draw(name)]:
        remedy = "For Japanese on Linux: apt install fonts-noto-cjk"
        yield Finding("note", f"No font has all the letters of {unlettered[0]}, so pictures show codes. {remedy}")
    for event in project.events.values():
        if event.source_id not in project.sources or event.model_id not in (None, *project.models):
            yield Finding(
                "problem",
                f"{event.event_id} names a source or model that project.json lacks. Remove its row.",
            )
    for run in sorted(path for path in project.root.glob("runs/[!.]*") if path.is_dir()):
        try:
            status = Run(run).manifest.get("status")
        except WhyboxError as error:
            yield Finding("problem", error.message)
            continue
        if status != "completed":
            state = "is still running, or was killed" if status == "running" else f"ended as {status}"
            remedy = f"`whybox run DIR --resume --run {run.name}` finishes it."
            yield Finding("note", f"The run {run.name} {state}. The ok rows of its results.csv are sound. {remedy}")
