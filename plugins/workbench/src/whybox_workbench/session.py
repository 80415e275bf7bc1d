"""What the routes share: the project's folder, and whatever is slow to open twice."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from whybox import Detection, Model, Project, Registry, Run, Standing, WhyboxError
from whybox.arrays import Image
from whybox.files import full_path
from whybox.media import Frame, Media, open_still
from whybox.store.records import ModelRecord, SourceRecord, load_recorded_model
from whybox_workbench.changes import Changes
from whybox_workbench.jobs import Jobs, Lane
from whybox_workbench.recent import Recent, file_key

_T = TypeVar("_T")


class Session:
    """Nothing is written until something is added, so a mistyped folder is not made."""

    def __init__(self, folder: str | os.PathLike[str], registry: Registry | None = None) -> None:
        self.root = full_path(folder)
        if self.root.is_file():
            raise WhyboxError("invalid_config", f"{folder} is a file. Give a project's folder, or a new one.")
        self.registry = registry or Registry.discover()
        self.changes = Changes(self.root, self._listed_files)
        self.jobs = Jobs(self.changes.announce)
        self.maps: Recent[Any] = Recent(12)
        self.cache: Recent[Any] = Recent(2000)
        """Small things that took long: thumbnails, a frame's detections, jobs that are started once."""
        self._project: Recent[Project] = Recent(1)
        self._models: Recent[Model] = Recent(6)
        self._runs: Recent[Run] = Recent(16)
        self._media: Recent[tuple[threading.Lock, Media]] = Recent(4)
        self._frames: Recent[Frame] = Recent(12)
        self._closing = False
        self.project()

    def has(self, plugin: str) -> bool:
        """Whether the plugin is installed, and has loaded."""
        return plugin in self.registry.plugins and not self.registry.plugins[plugin].error

    def project(self) -> Project:
        """The project as it is on disk now, to read only. It is empty while the folder is no project yet."""
        project_file = self.root / "project.json"

        def read() -> Project:
            return Project.open(self.root) if project_file.exists() else Project(self.root)

        key = file_key(project_file), file_key(self.root / "events.csv")
        return self._project.get(key, read)

    def _listed_files(self) -> list[str]:
        project = self.project()
        tables = [table for source in project.sources.values() for table in source.tables]
        return [*(record.path for record in (*project.sources.values(), *project.models.values())), *tables]

    def source(self, source_id: str) -> SourceRecord:
        return _listed(self.project().sources, source_id)

    def model_record(self, model_id: str) -> ModelRecord:
        return _listed(self.project().models, model_id)

    def model(self, model_id: str, lane: Lane | None = None) -> Model:
        """A model of the project. An explanation locks its model, so a lane that explains has a copy of its own."""
        record = self.model_record(model_id)
        key = lane, model_key(record), file_key(Path(record.path))
        return self._models.get(key, lambda: load_recorded_model(record, registry=self.registry))

    def run(self, run_id: str) -> Run:
        folder = self.root / "runs" / Path(run_id).name
        key = file_key(folder / "manifest.json"), file_key(folder / "results.csv")
        return self._runs.get(key, lambda: Run.open(self.root, run_id))

    def standing(self, run_id: str) -> Standing:
        """A run beside the project as it is on disk now."""
        return Standing(self.run(run_id), self.project())

    def frame(self, source_id: str, index: int) -> Frame:
        """A frame of one of the project's sources, read with its flips and levels."""
        source = self.source(source_id)
        key = file_key(Path(source.path)), source.quick_id, source.pixel_settings
        return self._read(key, lambda: self.project().open_source(source), index)

    def detections(self, model_id: str, frame: Frame) -> list[Detection]:
        """What a model finds in a frame. It is asked once."""
        key = model_key(self.model_record(model_id)), frame.sha1
        found: list[Detection] = self.cache.get(key, lambda: self.model(model_id).detect(frame.pixels))
        return found

    def image(self, path: Path) -> Image:
        """The pixels of an image file, which need not be in the project."""
        return self._read(file_key(path), lambda: open_still(path, whole_folder=True), 0).pixels

    def _read(self, key: Hashable, opener: Callable[[], Media], index: int) -> Frame:
        def read() -> Frame:
            lock, media = self._media.get(key, lambda: (threading.Lock(), opener()))
            with lock:
                return media.read(index, self._stop_if_closing)

        return self._frames.get((key, index), read)

    def _stop_if_closing(self, done: int, total: int) -> None:
        if self._closing:  # the way to a late frame may take minutes
            raise WhyboxError("cancelled", "The workbench is closing.")

    def close(self) -> None:
        self._closing = True
        self.jobs.close()
        for lock, media in self._media.values():
            with lock:
                media.close()


def model_key(record: ModelRecord) -> str:
    """Text that changes with whatever decides a model's detections."""
    return record.model_dump_json(include={"sha256", "adapter", "options"})


def _listed(records: dict[str, _T], record_id: str) -> _T:
    if record_id not in records:
        raise WhyboxError("missing_data", f"The project does not list {record_id}. Reload the page.")
    return records[record_id]


async def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


Current = Annotated[Session, Depends(_session)]
"""Annotates the parameter in which a route gets the session."""
