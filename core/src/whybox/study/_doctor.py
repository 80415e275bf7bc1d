"""What is wrong with an installation or a project, and how to mend it.

It must work when OpenCV cannot be imported, so whatever needs that is imported late.
"""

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

from whybox.errors import Message, Remedy, WhyboxError, describe
from whybox.installing import _nvidia, pip_line
from whybox.installing._opencv import crash_error, opencv_error, replacement, several_packages
from whybox.registry import Kind, installed
from whybox.text import counted

if TYPE_CHECKING:
    from whybox.store._project import Project
    from whybox.study._moved_files import FileState

_LIBRARIES = {"numpy": "numpy", "onnxruntime": "onnxruntime", "shapely": "shapely"}
_OPTIONAL = {"torch": "torch", "torchvision": "torch torchvision"}


@dataclass(frozen=True)
class Finding:
    """One line of the doctor's report."""

    level: Literal["ok", "note", "problem"]
    text: str


def diagnose(
    project: str | os.PathLike[str] | None = None, search: Sequence[str] = (), *, write: bool = True
) -> list[Finding]:
    """Check the installation, or a project.

    Args:
        project: The project's folder. With one, only the problems of the installation are listed.
        search: Further folders in which to look for moved files.
        write: Whether the project learns where its moved files are.
    """
    findings = [Finding("ok", f"whybox {importlib_metadata.version('whybox')} on Python {platform.python_version()}")]
    # A project's files need no torch, which takes seconds to import.
    findings += _opencv_findings()
    findings += _library_findings({} if project else _OPTIONAL)
    if _problems(findings):
        return findings
    findings += _decoder_findings()
    findings += _plugin_findings()
    if project:
        return [*_problems(findings), *_project_findings(project, search, write)]
    if importlib.util.find_spec("torch"):
        findings.append(_device_finding())
    return [*findings, _yoru_finding()]


def _problems(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "problem"]


def _opencv_findings() -> Iterator[Finding]:
    error = crash_error() or opencv_error()
    if error:
        yield Finding("problem", error.message)
    else:
        yield Finding("ok", f"cv2 {importlib.import_module('cv2').__version__}")
    if several := several_packages():
        yield Finding("note", several if error else f"{several} To keep one, {replacement()}.")


def _library_findings(optional: Mapping[str, str]) -> Iterator[Finding]:
    present = {name: package for name, package in optional.items() if importlib.util.find_spec(name)}
    for name, package in {**_LIBRARIES, **present}.items():
        try:
            module = importlib.import_module(name)
            version = module.__version__  # what is left of a removed package can still be imported
        except Exception as error:
            command = pip_line("install", "--force-reinstall", *package.split())
            yield Finding("problem", f"{name} cannot be imported ({describe(error)}). Try: {command}")
            continue
        yield Finding("ok", f"{name} {version}")


def _device_finding() -> Finding:
    torch = importlib.import_module("torch")
    card = _nvidia.first_card()
    if card is None and torch.cuda.is_available():
        return Finding("ok", f"torch can use the {torch.cuda.get_device_name()}")
    if card is None and torch.backends.mps.is_available():
        return Finding("ok", "torch can use Apple's GPU")
    if card is None:
        return Finding("ok", "torch uses the CPU, since no NVIDIA driver with a GPU was found")
    if _nvidia.is_hidden():
        return Finding("note", f"The variable CUDA_VISIBLE_DEVICES hides the {card.name}, so torch uses the CPU.")
    why = _nvidia.why_unused(torch)
    if why is None:
        return Finding("ok", f"torch can use the {card.name}")
    if _nvidia.is_too_old(card):
        return Finding("note", f"The {card.name} is too old for torch. Use the CPU.")
    return Finding("problem", f"This machine has the GPU {card.name}, but {why}. {_nvidia.remedy(card)}")


def _decoder_findings() -> Iterator[Finding]:
    from whybox.media._interlacing import decodes_interlaced, fault_in_words

    if not decodes_interlaced():
        yield Finding("problem", f"{fault_in_words()} To replace it, {replacement()}.")


def _plugin_findings() -> Iterator[Finding]:
    registry = installed()
    for kind in typing.get_args(Kind):
        yield from (Finding("problem", clash) for clash in registry.clashes(kind))
    for plugin in registry.plugins.values():
        if plugin.error:
            remedy = f"Install {plugin.package or 'it'} again, or uninstall it."
            yield Finding("problem", f"The plugin {plugin.name} failed to load ({plugin.error}). {remedy}")
        else:
            yield Finding("ok", f"plugin {plugin.name} ({plugin.package} {plugin.version})")


def _yoru_finding() -> Finding:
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


def _file_in_words(state: FileState) -> str:
    owner = f"a table of {state.owner}" if state.kind == "table" else state.owner
    return f"{state.path} ({owner})"


def _counts_in_words(states: Iterable[FileState]) -> str:
    counts = Counter(state.kind for state in states)
    return ", ".join(counted(count, kind) for kind, count in counts.items())


def _file_findings(states: Sequence[FileState], write: bool) -> Iterator[Finding]:
    """Files that have moved together share a line."""
    if unchanged := [state for state in states if state.status == "ok"]:
        yield Finding("ok", f"unchanged: {_counts_in_words(unchanged)}")
    by_folder: dict[Path, list[FileState]] = {}
    for state in states:
        if state.status == "moved":
            by_folder.setdefault(Path(str(state.other)).parent, []).append(state)
    for folder, moved in by_folder.items():
        yield _moved_finding(moved, folder, write)
    for state in states:
        if state.status in ("changed", "missing"):
            yield _lost_finding(state)


def _moved_finding(moved: Sequence[FileState], folder: Path, write: bool) -> Finding:
    if len(moved) == 1:
        move = f"{_file_in_words(moved[0])} has moved to {moved[0].other}"
    else:
        move = f"{_counts_in_words(moved)} have moved to {folder}"
    if write:
        return Finding("note", f"{move}; project.json now says so.")
    return Finding("problem", Message(f"{move}.", Remedy("Without {--dry-run}, project.json is corrected.")))


def _lost_finding(state: FileState) -> Finding:
    file = _file_in_words(state)
    if state.kind == "table":
        fate = "is missing" if state.status == "missing" else "has changed since it was added"
        return Finding("note", f"{file} {fate}. Its events do not need it.")
    if state.status == "changed":
        return Finding("problem", f"{file} has changed since it was added. Restore the original, or add the new file.")
    if state.other:
        cause = f"{file} is missing. {state.other} has its name, but has changed or is another file."
        return Finding("problem", Message(cause, Remedy("Get the original, and {--search} its folder.")))
    remedy = Remedy("Say where to look for it with {--search} FOLDER.", action="find_moved_files")
    return Finding("problem", Message(f"{file} is missing.", remedy))


def _project_findings(folder: str | os.PathLike[str], search: Sequence[str], write: bool) -> Iterator[Finding]:
    from whybox.store._project import Project
    from whybox.study._moved_files import relink

    try:
        project = Project.open(folder)
        states = relink(folder, search, dry_run=not write)
    except WhyboxError as error:
        yield Finding("problem", error.message)
        return
    yield Finding("ok", f"project {project.name}, with {counted(len(project.events), 'event')}")
    yield from _file_findings(states, write)
    yield from _font_findings(project)
    known = {None, *project.sources, *project.models, *project.removed_ids}
    for event in project.events.values():
        if not known.issuperset((event.source_id, event.model_id)):
            text = f"{event.event_id} names a video, image or model that project.json lacks. Remove its row."
            yield Finding("problem", text)
    yield from _run_findings(project)


def _font_findings(project: Project) -> Iterator[Finding]:
    from whybox.preview._fonts import can_draw

    names = {source.name for source in project.sources.values()}
    names |= {event.detection.class_name for event in project.events.values()}
    if undrawable := [name for name in sorted(names) if not can_draw(name)]:
        advice = "For Japanese on Linux: apt install fonts-noto-cjk"
        yield Finding("note", f"No font has all the letters of {undrawable[0]}, so pictures show codes. {advice}")


def _run_findings(project: Project) -> Iterator[Finding]:
    from whybox.store._runs import Run

    for folder in sorted(path for path in project.root.glob("runs/[!.]*") if path.is_dir()):
        try:
            status = Run(folder).manifest.get("status")
        except WhyboxError as error:
            yield Finding("problem", error.message)
            continue
        if status != "completed":
            state = "is still running, or was killed" if status == "running" else f"ended as {status}"
            cause = f"The run {folder.name} {state}. The rows of its results.csv with the status ok can be used."
            remedy = Remedy("`whybox run DIR --resume --run {run}` finishes it.", action="resume_run", run=folder.name)
            yield Finding("note", Message(cause, remedy))
