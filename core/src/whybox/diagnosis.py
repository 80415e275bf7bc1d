"""What is wrong with an installation or a project, and how to mend it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import platform
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import importlib_metadata

from whybox.errors import WhyboxError, describe
from whybox.registry import Kind, installed

if TYPE_CHECKING:
    from whybox.study.relinking import FileState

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
    findings += _libraries()
    if all(finding.level != "problem" for finding in findings):
        findings += [*_plugins(), _yoru(), *(_project(project, search, write) if project else ())]
    return findings


def _libraries() -> Iterator[Finding]:
    optional = {name: package for name, package in _OPTIONAL.items() if importlib.util.find_spec(name)}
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


def _file(state: FileState, write: bool) -> Finding:
    what = f"{state.path} ({'a table of ' if state.kind == 'table' else ''}{state.owner})"
    if state.status == "ok":
        return Finding("ok", f"{state.path} is unchanged")
    if state.status == "moved":
        told = "project.json now says so" if write else "without --dry-run, project.json is corrected"
        return Finding("note" if write else "problem", f"{what} has moved to {state.other}; {told}.")
    if state.kind == "table":
        fate = "is missing" if state.status == "missing" else "has changed since it was added"
        return Finding("note", f"{what} {fate}. Its events do not need it.")
    if state.status == "changed":
        return Finding("problem", f"{what} has changed since it was added. Restore the original, or add the new file.")
    namesake = f" {state.other} has its name, but has changed or is another file." if state.other else ""
    return Finding("problem", f"{what} is missing.{namesake} Say where to look for it with --search FOLDER.")


def _project(folder: str | os.PathLike[str], search: Sequence[str], write: bool) -> Iterator[Finding]:
    from whybox.store.project import Project
    from whybox.store.runs import Run
    from whybox.study.relinking import relink

    try:
        project, states = Project.open(folder), relink(folder, search, write=write)
    except WhyboxError as error:
        yield Finding("problem", error.message)
        return
    yield Finding("ok", f"project {project.name}, with {len(project.events)} events")
    yield from (_file(state, write) for state in states)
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
            yield Finding("note", f"The run {run.name} {state}. The ok rows of its results.csv are sound.")
