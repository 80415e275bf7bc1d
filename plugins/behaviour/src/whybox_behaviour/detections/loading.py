"""The detections of a project's videos."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, TypeAlias

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox.hashes import content_hash
from whybox.progress import Progress, say, silent
from whybox.store.records import SourceRecord
from whybox.store.tables import as_name
from whybox.study.kept import MadeFrom
from whybox.study.lookup import SourceNames, as_list, folded, project_model, sources_to_draw_from
from whybox.study.table_scores import log_of, range_note
from whybox.text import some_of
from whybox_behaviour.detections import cache, clock, cut_tables
from whybox_behaviour.detections.model import Detector
from whybox_behaviour.detections.recording import ROW, Detections, Recording
from whybox_behaviour.detections.tables import REALTIME, Found, from_tables, tables_of

PathLike: TypeAlias = str | os.PathLike[str]
_DEFAULT_CONF = 0.25


def load_detections(
    project: PathLike,
    *,
    video: PathLike | Iterable[PathLike] = (),
    model: whybox.Model | PathLike | None = None,
    frames: tuple[int, int | None] = (0, None),
    fps: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Detections:
    """Read the table of each video of a project, or detect on a video that has none.

    Detections are stored in the project as they are made. A second call, also after an interruption, uses them.

    Args:
        project: The project's folder.
        video: Only this video, or these.
        model: A model from `load_model`, a weights file, or an id in the project. If it is given, no table is used.
        frames: Only the frames from the first number up to, but not including, the second. None is the end.
        fps: The true frame rate of all videos, if their own times are wrong or absent.
        workers: Detect in so many processes of this machine. It needs Dask.
        scheduler: Detect on the workers of the Dask scheduler with this address.
        progress: Is called with what is being counted, how many are done, and of how many.
        options: Those of `load_model`, such as `conf`. With any of them, no table is used.
    """
    _check(frames, fps)
    opened = whybox.Project.open(project)
    videos = _videos(opened, as_list(video))
    afresh = model is not None or bool(options)
    with_table = {it.source_id for it in videos if tables_of(it) and not afresh}
    detector = project_model(opened, model, options) if len(with_table) < len(videos) else None
    if not detector and not with_table:
        remedy = Remedy("Add YORU's tables or the weights with `whybox add`, or give a {--model}.")
        raise WhyboxError("missing_data", f"{opened.root} has neither detection tables nor a model.", remedy)
    if detector and not isinstance(model, whybox.Model):
        say(repr(detector))
    class_names, conf = _classes_and_conf(opened, detector)

    reader = _Reader(opened, class_names, frames, fps, progress)
    reader.noted.sources(videos, among=None if as_list(video) else "video", tables=not afresh)
    if detector:
        reader.noted.model(detector)
    names = _names(videos)
    with Detector(detector, workers, scheduler, progress) if detector else contextlib.nullcontext() as detecting:
        for done, each in enumerate(videos, 1):
            reader.read(each, names[each.source_id], each.source_id in with_table, detecting)
            progress("videos", done, len(videos))
    return reader.detections(detector, conf, mixed=bool(detector and with_table))


def _check(frames: tuple[int, int | None], fps: float | None) -> None:
    start, stop = frames
    if start < 0 or (stop is not None and stop <= start):
        remedy = Remedy("Give {--frames} as A:B with 0 ≤ A < B.")
        raise WhyboxError("invalid_config", f"There are no frames from {start} up to {stop}.", remedy)
    if fps is not None and not 0 < fps < math.inf:
        raise WhyboxError("invalid_config", f"{fps} is no frame rate.", Remedy("Give an {--fps} over 0."))


def _videos(project: whybox.Project, named: Sequence[str]) -> list[SourceRecord]:
    lookup = SourceNames(project, "video")
    sources = [lookup.one(name) for name in named] or sources_to_draw_from(project)
    videos = {source.source_id: source for source in sources if source.kind == "video"}
    if not videos:
        remedy = Remedy("Add them with `whybox add`.", action="add_files")
        raise WhyboxError("missing_data", f"{project.root} has no videos.", remedy)
    return sorted(videos.values(), key=lambda source: (_in_natural_order(source.name), source.source_id))


def _in_natural_order(name: str) -> str:
    """fly2 comes before fly10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), folded(name))


def _names(videos: Sequence[SourceRecord]) -> dict[str, str]:
    stems = {video.source_id: as_name(PureWindowsPath(video.path).stem) for video in videos}
    uses = Counter(map(folded, stems.values()))
    return {key: stem if uses[folded(stem)] == 1 else f"{stem} ({key})" for key, stem in stems.items()}


def _classes_and_conf(project: whybox.Project, model: whybox.Model | None) -> tuple[dict[int, str], float]:
    """For tables alone, they are those recorded for the project's one model, which need not be loaded for that."""
    if model:
        return model.class_names, model.adapter.options.conf
    records = list(project.models.values())
    if len({record.sha256 for record in records}) != 1:
        return {}, _DEFAULT_CONF
    return dict(enumerate(records[0].class_names or ())), records[0].load_options().get("conf", _DEFAULT_CONF)


class _Reader:
    """Gathers the videos one by one."""

    def __init__(
        self,
        project: whybox.Project,
        model_names: Mapping[int, str],
        frames: tuple[int, int | None],
        fps: float | None,
        progress: Progress,
    ) -> None:
        self.noted = MadeFrom(project)
        self._project = project
        self._model_names = model_names
        self._frames = frames
        self._fps = fps
        self._progress = progress
        self._class_names = dict(model_names)
        self._recordings: list[Recording] = []
        self._made_from: dict[str, str] = {}
        self._warnings: list[str] = []
        self._may_be_cut: list[Recording] = []
        self._has_log = False

    def read(self, video: SourceRecord, name: str, has_table: bool, detector: Detector | None) -> None:
        realtime = next((path for path, layout in tables_of(video) if layout == REALTIME and has_table), None)
        log = None if self._fps else log_of(video, realtime)
        self._has_log |= bool(log)
        tables = [path for path, _ in tables_of(video) if has_table]
        self.noted.files("detection tables", [*tables, *map(range_note, tables)])
        self.noted.files("recording logs", [log] if log else [])
        shown = clock.player_times(self._project, video, self._progress)
        times = clock.true_times(video, shown, log, self._fps)
        edges = clock.edges_of(times, self._fps or video.fps)
        player_edges = edges if times is shown or np.isnan(shown).any() else clock.edges_of(shown, video.fps)

        wanted = np.zeros(len(times), bool)
        wanted[slice(*self._frames)] = True
        found = self._found(video, wanted, has_table, detector)
        covered = found.covered & wanted
        rows = found.rows if covered.all() else found.rows[covered[found.rows["frame"]]]
        n_analysed = int((found.analysed & wanted).sum())
        recording = Recording(video.source_id, name, edges, player_edges, covered, n_analysed, rows, found.origin)
        self._recordings.append(recording)
        timing = content_hash(log) if log else self._fps
        self._made_from[video.source_id] = cache.key_of(video.quick_id, found.key, timing, self._frames)
        self._note_classes(found)
        self._warnings += found.warnings
        if found.may_be_cut:
            self._may_be_cut.append(recording)

    def _found(self, video: SourceRecord, wanted: Array, has_table: bool, detector: Detector | None) -> Found:
        if has_table:
            return from_tables(self._project, video, wanted, self._model_names)
        if detector:
            return detector.found(self._project, video, wanted)
        nothing = np.zeros(len(wanted), bool)
        return Found(np.empty(0, ROW), nothing, nothing, "", "")

    def _note_classes(self, found: Found) -> None:
        for class_id, name in found.class_names.items():
            known = self._class_names.setdefault(class_id, name)
            twin = next(key for key, other in self._class_names.items() if other == known)
            if known != name or (twin != class_id and not self._model_names):
                raise WhyboxError(
                    "invalid_config",
                    f"Class {class_id} is {name!r} in {found.origin}, but class {twin} is {known!r} in another table. "
                    "Use tables of one model.",
                )

    def detections(self, model: whybox.Model | None, conf: float, *, mixed: bool) -> Detections:
        recordings, of_cuts = self._without_lost_ends()
        missing = [recording.name for recording in recordings if not recording.n_analysed]
        if len(missing) == len(recordings):
            remedy = Remedy("Check the tables, and any {--frames}.")
            raise WhyboxError("missing_data", "No frame of these videos was analysed.", remedy)
        if not self._class_names:
            remedy = Remedy("Add the weights with `whybox add`.", action="add_files")
            raise WhyboxError("missing_data", "There is no detection in any video, so no class is known.", remedy)
        warnings = list(dict.fromkeys(self._warnings))
        if missing:
            warnings.append(f"No frame was analysed in {some_of(missing)}, so there are no read-outs for them.")
        warnings += of_cuts
        if mixed and model:
            cause = f"Some videos have tables, and {model.name} was run on the others. Their settings may differ."
            warnings.append(Message(cause, Remedy("To treat all alike, give the {--model}.", action="detect_again")))
        lowest = min((float(it.rows["score"].min()) for it in recordings if len(it.rows)), default=conf)
        floor = conf if model and not mixed else min(math.floor(lowest * 100 + 1e-4) / 100, conf if mixed else 1)
        names = _distinct(dict(sorted(self._class_names.items())))
        timing = self._timing()
        root = self._project.root
        return Detections(root, recordings, names, conf, floor, model, timing, self._made_from, warnings, self.noted)

    def _without_lost_ends(self) -> tuple[list[Recording], list[str]]:
        """A detector of one class is meant to find nothing for long. A last frame that the user gives was analysed."""
        if len(self._class_names) < 2:
            return self._recordings, []
        return cut_tables.settled(self._recordings, self._may_be_cut, ends_are_known=self._frames[1] is not None)

    def _timing(self) -> str:
        if self._fps:
            return f"a frame rate of {self._fps:g} per second"
        return "the frames' timestamps" + " and YORU's recording log" * self._has_log


def _distinct(names: Mapping[int, str]) -> dict[int, str]:
    uses = Counter(names.values())
    return {class_id: name if uses[name] == 1 else f"{name} ({class_id})" for class_id, name in names.items()}
