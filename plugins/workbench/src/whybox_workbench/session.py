"""What the routes share: the project's folder, and whatever is slow to open twice."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Request

from whybox import Model, Project, Registry, Run, Standing, WhyboxError
from whybox.files import full_path
from whybox.media import Frame, Media, open_media
from whybox.store.records import ModelRecord, SourceRecord, load_recorded_model
from whybox_workbench.jobs import Jobs, Lane

_T = TypeVar("_T")


class Recent(Generic[_T]):
    """The last few things that were made. Each is made once, however many threads ask, and holds up no other."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[_T]]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            making, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with making:
            if not made:
                made.append(make())
            return made[0]

    def values(self) -> list[_T]:
        with self._lock:
            return [thing for _, made in self._slots.values() for thing in made]


def stamp(*paths: Path) -> tuple[Any, ...]:
    """A key that changes when one of the files does, as a command in a terminal may make it."""
    stats = [path.stat() if os.path.exists(path) else None for path in paths]  # noqa: PTH110 - never raises
    return (*paths, *(stat and (stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats))


class Session:
    """Nothing is written until something is added, so a mistyped folder is not made."""

    def __init__(self, folder: str | os.PathLike[str], registry: Registry | None = None) -> None:
        self.root = full_path(folder)
        if self.root.is_file():
            raise WhyboxError("invalid_config", f"{folder} is a file. Give a project's folder, or a new one.")
        self.registry = registry or Registry.discover()
        self.jobs = Jobs()
        self.maps: Recent[Any] = Recent(12)
        self.trifles: Recent[Any] = Recent(2000)
        """Small things that took long: thumbnails, a frame's detections, jobs that are started once."""
        self._project: Recent[Project] = Recent(1)
        self._models: Recent[Model] = Recent(6)
        self._runs: Recent[Run] = Recent(16)
        self._media: Recent[tuple[threading.Lock, Media]] = Recent(4)
        self._frames: Recent[Frame] = Recent(12)
        self._closing = False
        self.project()

    def has(self, plugin: str) -> bool:
        return plugin in self.registry.plugins and not self.registry.plugins[plugin].error

    def project(self) -> Project:
        """The project as it is on disk now, to read only. It is empty while the folder is no project yet."""
        files = self.root / "project.json", self.root / "events.csv"
        return self._project.get(stamp(*files), lambda: (Project.open if files[0].exists() else Project)(self.root))

    def source(self, source_id: str) -> SourceRecord:
        return _listed(self.project().sources, source_id)

    def model_record(self, model_id: str) -> ModelRecord:
        return _listed(self.project().models, model_id)

    def model(self, model_id: str, lane: Lane | None = None) -> Model:
        """A model of the project. An explanation locks its model, so a lane that explains has a copy of its own."""
        record = self.model_record(model_id)
        key = lane, record.model_dump_json(include={"sha256", "adapter", "options"}), stamp(Path(record.path))
        return self._models.get(key, lambda: load_recorded_model(record, registry=self.registry))

    def run(self, run_id: str) -> Run:
        folder = self.root / "runs" / Path(run_id).name
        return self._runs.get(
            stamp(folder / "manifest.json", folder / "results.csv"), lambda: Run.open(self.root, run_id)
        )

    def standing(self, run_id: str) -> Standing:
        """A run beside the project as it is on disk now."""
        return Standing(self.run(run_id), self.project())

    def frame(self, source: str | Path, index: int) -> Frame:
        """A frame of a source, given by its id and read with its flips, or of the file at a `Path`."""
        record = None if isinstance(source, Path) else self.source(source)
        key = stamp(Path(record.path if record else source)), record and (record.quick_id, record.v_flip, record.h_flip)

        def opened() -> tuple[threading.Lock, Media]:
            return threading.Lock(), self.project().open_source(record) if record else open_media(source)

        def read() -> Frame:
            lock, media = self._media.get(key, opened)
            with lock:
                return media.read(index, self._heed_closing)

        return self._frames.get((key, index), read)

    def _heed_closing(self, done: int, total: int) -> None:
        if self._closing:  # the way to a late frame may take minutes
            raise WhyboxError("cancelled", "The workbench is closing.")

    def close(self) -> None:
        self._closing = True
        self.jobs.close()
        for lock, media in self._media.values():
            with lock:
                media.close()


def _listed(records: dict[str, _T], record_id: str) -> _T:
    if record_id not in records:
        raise WhyboxError("missing_data", f"The project does not list {record_id}. Reload the page.")
    return records[record_id]


async def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


Current = Annotated[Session, Depends(_session)]
"""Annotates the parameter in which a route gets the session."""
