"""The videos, the model and the plugins of a run: what they are called, and whether they have changed since."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from whybox.errors import reading
from whybox.hashes import model_sha256, quick_id
from whybox.store._plugin_code import edited_plugins, may_be_edited
from whybox.store._project import NO_FILE, Project
from whybox.store._runs import Run
from whybox.store.records import SourceRecord


def model_name(run: Run, project: Project) -> str:
    """The model's name in the project, with its id and hash."""
    model_id = run.config.get("model_id") or ""
    in_manifest = run.manifest.get("model") or {}
    file = PureWindowsPath(str(in_manifest.get("weights") or "a model")).name
    name = project.shown_name(model_id).removesuffix(f" ({model_id})")
    if name == model_id:  # the project has no record of it
        name = "a model without a file" if file == NO_FILE else file
    details = [model_id] if model_id else []
    if file != NO_FILE and in_manifest.get("sha256") not in (None, "", NO_FILE):
        details.append(f"SHA-256 {in_manifest['sha256']!s:.8}")
    return f"{name} ({', '.join(details)})"


def changed_inputs(run: Run, project: Project) -> dict[str, str]:
    """By id, a sentence for each source, model or plugin that is not as the run had it.

    A file that is not there, as on a drive that is not connected, has not changed.
    """
    changed = {}
    in_manifest = {entry.get("source_id"): entry for entry in run.manifest.get("inputs") or ()}
    for source_id in dict.fromkeys(row["video_id"] for row in run.results if row["status"] == "ok"):
        source = project.sources.get(source_id)
        if source and (change := _source_change(source, in_manifest.get(source_id, {}))):
            changed[source_id] = change
    record = project.models.get(run.config.get("model_id") or "")
    digest = (run.manifest.get("model") or {}).get("sha256")
    if record and record.path != NO_FILE and digest and record.present and _hash(model_sha256, record.path) != digest:
        changed[record.model_id] = f"The file of the model {model_name(run, project)} now contains other weights."
    if (model_id := run.config.get("model_id") or "") in project.removed_ids:
        changed[model_id] = f"The model {model_name(run, project)} has been removed from the project."
    for name in edited_plugins(_plugin_code(run, project)):
        changed[f"plugin {name}"] = f"The code of the plugin {name} has changed since this run."
    return changed


def _source_change(source: SourceRecord, before: Mapping[str, Any]) -> str | None:
    flips = (before.get("v_flip", source.v_flip), before.get("h_flip", source.h_flip))
    if flips != (source.v_flip, source.h_flip):
        return f"The flips of {source.name} ({source.source_id}) have changed since this run."
    if before and before.get("levels") != source.levels:
        return f"The levels of {source.name} ({source.source_id}) have changed since this run."
    digest = before.get("quick_id") or source.quick_id
    if digest and source.present and _hash(quick_id, source.path) != digest:
        return f"The file {source.name} ({source.source_id}) has changed since this run."
    return None


def _plugin_code(run: Run, project: Project) -> dict[str, dict[str, str]]:
    """An earlier whybox recorded no hashes. But what has changed since a later run has changed since its runs too."""
    if "plugin_code" in run.manifest:
        return dict(run.manifest["plugin_code"])
    used = may_be_edited(run.manifest.get("setup", {}).get("software", {}).get("plugins", ()))
    hashes: dict[str, dict[str, str]] = {}
    for other in Run.all(project.root) if used else ():
        for name, modules in other.manifest.get("plugin_code", {}).items():
            if name in used and other.run_id > run.run_id:
                hashes.setdefault(name, modules)
    return hashes


def _hash(hash_of: Callable[[str], str], path: str) -> str:
    with reading(path):
        if Path(path).is_dir():  # its own times do not show a change within
            return hash_of(path)
        stat = Path(path).stat()
    return _remembered_hash(hash_of, path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@functools.lru_cache(maxsize=4096)
def _remembered_hash(hash_of: Callable[[str], str], path: str, _state: tuple[int, ...]) -> str:
    """One report asks several times, and the workbench at every visit."""
    return hash_of(path)
