"""Detections from YORU's tables, and which frames a table is of."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox.hashes import content_hash
from whybox.store.records import SourceRecord
from whybox.study.table_scores import log_of, noted_range, read_scores
from whybox.text import counted
from whybox_behaviour.detections import cache
from whybox_behaviour.detections.cut_tables import may_be_cut
from whybox_behaviour.detections.recording import COLUMNS, as_rows, in_order

REALTIME = "yoru-realtime"
_PREFERRED = ("yoru-tracker-tracks", "yoru-analysis", "yoru-tracker", REALTIME)
_FRAMES_TO_SHOW_A_PACE = 20
"""If so many frames with rows are all some frames apart, the others were skipped."""
_SLOWEST_REALTIME = 15
"""Frames from one result to the next. Rows that lie further apart are of separate detections."""


@dataclass
class Found:
    """What a table or a model gives for one video. The fields are those of `Recording`."""

    rows: Array
    covered: Array
    analysed: Array
    origin: str
    key: str
    class_names: dict[int, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    may_be_cut: bool = False
    """Whether the rows begin late or end early, for no known reason."""


def tables_of(video: SourceRecord) -> list[tuple[Path, str]]:
    """Its tables with their layouts. The one to use comes first: with tracks if possible, and the last one added."""
    listed = [(Path(path), entry.get("layout", "yoru-analysis")) for path, entry in reversed(video.tables.items())]
    return sorted((table for table in listed if table[1] in _PREFERRED), key=lambda table: _PREFERRED.index(table[1]))


def from_tables(project: whybox.Project, video: SourceRecord, wanted: Array, model_names: Mapping[int, str]) -> Found:
    """`wanted` is a mask of the frames that are to be measured."""
    (path, layout), *others = tables_of(video)
    table = _Table(project, video, path, layout, model_names)
    beneath = next((it for it in others if (layout, it[1]) == ("yoru-tracker-tracks", "yoru-tracker")), None)
    if beneath:
        others.remove(beneath)
        detections = _Table(project, video, *beneath, model_names).found(wanted)
        found = table.found(wanted, detections.analysed)
        found.key = cache.key_of(found.key, detections.key)
    else:
        found = table.found(wanted)
    found.warnings += [f"{video.name} has several tables. {path} is used, and {other} is not." for other, _ in others]
    return found


class _Table:
    """One table, which is parsed once for each content."""

    def __init__(
        self, project: whybox.Project, video: SourceRecord, path: Path, layout: str, model_names: Mapping[int, str]
    ) -> None:
        def parse() -> dict[str, Array]:
            table = read_scores(project, video, path, model_names)
            small = ("layout", "stamped_late", "lists_empty_frames", "rejected", "first_rejected", "class_names")
            facts = {name: getattr(table, name) for name in small}
            facts["notes"] = table.notes
            facts["last_frame"] = int(table.frame.max(initial=-1))
            rows = in_order(as_rows(table.class_id, table.frame, table.score, table.track))
            stored = np.frombuffer(json.dumps(facts).encode(), np.uint8)
            columns = {name: rows[name] for name in COLUMNS}
            return {**columns, "empty": table.empty_frames, "spoiled": table.spoiled_frames, "facts": stored}

        self._video = video
        self._path = path
        log = log_of(video, path) if layout == REALTIME else None
        hashes = [content_hash(file) for file in (path, log) if file]
        self._key = cache.key_of(hashes, video.width, video.height, sorted(model_names.items()))
        self._arrays = cache.cached(project.index_folder / f"table-{self._key}.npz", parse)
        self._facts = json.loads(self._arrays["facts"].tobytes())

    def found(self, wanted: Array, analysed: Array | None = None) -> Found:
        """`analysed` is a mask of the frames that the detector saw, where another table shows them."""
        n_frames = len(wanted)
        self._check(n_frames)
        rows = as_rows(*(self._arrays[name] for name in COLUMNS))
        with_rows = np.flatnonzero(_mask(rows["frame"], n_frames))
        noted = noted_range(self._path)
        if noted and len(with_rows) and (with_rows[0] < noted.start or with_rows[-1] >= noted.stop):
            noted = None  # another program has written the table since
        names = {int(class_id): name for class_id, name in self._facts["class_names"].items()}
        key = cache.key_of(self._key, noted and [noted.start, noted.stop])
        everything = np.ones(n_frames, bool)
        found = Found(rows, everything, everything.copy(), self._path.name, key, names, self._warnings())
        if analysed is None and self._facts["lists_empty_frames"]:
            analysed = _mask(np.concatenate([with_rows, self._arrays["empty"]]), n_frames)

        if self._facts["layout"] == REALTIME:
            _hold(found, with_rows, _realtime_reach(rows, with_rows))
        elif analysed is not None:
            found.analysed = analysed.copy()
            found.covered = analysed.copy()
            listed = np.flatnonzero(found.analysed)
            if (pace := _pace(listed)) > 1:
                _hold(found, listed, np.full(len(listed), pace))
                found.warnings.append(f"{found.origin} has one frame in {pace}. Each result lasts until the next.")
        elif noted:
            found.covered = _mask(np.arange(noted.start, min(noted.stop, n_frames)), n_frames)
            found.analysed = found.covered.copy()
        else:
            found.may_be_cut = may_be_cut(with_rows[wanted[with_rows]], int(wanted.sum()))
            if (pace := _pace(with_rows)) > 1:
                cause = f"{found.origin} has rows for only one frame in {pace}. The others count as empty."
                found.warnings.append(
                    Message(cause, Remedy("If they were skipped, close them with {--max-gap}.", action="close_gaps"))
                )
        spoiled = _mask(self._arrays["spoiled"], n_frames)
        found.covered &= ~spoiled
        found.analysed &= ~spoiled
        return found

    def _check(self, n_frames: int) -> None:
        if self._facts["last_frame"] >= n_frames:
            raise WhyboxError(
                "frame_mismatch",
                f"{self._path} has a row for frame {self._facts['last_frame']}, but {self._video.name} has only "
                f"{counted(n_frames, 'frame')}, counted from 0.",
                Remedy("Check that it is this video's table, or detect again with {--model}.", action="detect_again"),
            )
        if self._facts["rejected"] > len(self._arrays["frame"]):
            raise WhyboxError(
                "invalid_config",
                f"Most rows of {self._path} cannot be used, such as {self._facts['first_rejected']}. "
                "Restore the table that YORU wrote.",
            )

    def _warnings(self) -> list[str]:
        name = self._path.name
        warnings: list[str] = list(self._facts["notes"])
        if rejected := self._facts["rejected"]:
            warnings.append(
                f"{name} has {counted(rejected, 'row')} that cannot be used, such as {self._facts['first_rejected']}. "
                "The frame of such a row counts as missing, if the row still shows which frame it is."
            )
        if self._facts["layout"] == REALTIME:
            warnings.append(
                "A real-time table does not show whether a frame without rows was empty or skipped. A result is taken "
                "to last until the next one was due, and the frames after that count as empty."
            )
        if self._facts["stamped_late"]:
            warnings.append("In a real-time table with 8 columns, each onset is late by the time that detection took.")
        return warnings


def _mask(frames: Array, n_frames: int) -> Array:
    mask = np.zeros(n_frames, bool)
    mask[frames[frames < n_frames]] = True
    return mask


def _pace(frames: Array) -> int:
    """n, if these are only every n-th frame."""
    return int(np.gcd.reduce(np.diff(frames))) if len(frames) >= _FRAMES_TO_SHOW_A_PACE else 1


def _realtime_reach(rows: Array, frames: Array) -> Array:
    """For how many frames each result stood. YORU writes a result again with every frame until it has a new one."""
    steps = np.diff(frames)
    near = steps[steps <= _SLOWEST_REALTIME]
    usual = int(np.median(near)) if len(near) > max(3, len(steps) / 2) else 1
    different, repeats = np.unique(rows, return_counts=True)
    reach = np.full(len(frames), usual)
    np.maximum.at(reach, np.searchsorted(frames, different["frame"]), repeats)
    # The pace is uneven, so a result that comes a little late still follows on the one before.
    follows = np.append(steps < 2 * reach[:-1], False)[: len(frames)]
    reach[follows] = steps[follows[:-1]]
    return reach


def _hold(found: Found, frames: Array, reach: Array) -> None:
    """Let the result of each of the `frames` stand for `reach` frames, but not past the next of them."""
    n_frames = len(found.covered)
    lasts = np.zeros(n_frames, int)
    lasts[frames] = np.minimum(reach, np.diff(frames, append=n_frames))
    rows = np.unique(found.rows)
    counts = lasts[rows["frame"]]
    held = np.repeat(rows, counts)
    held["frame"] += _counting_up(counts)
    found.rows = in_order(held)
    stood = np.repeat(frames, lasts[frames]) + _counting_up(lasts[frames])
    found.covered[stood] = True
    found.analysed[stood] = False
    found.analysed[frames] = True


def _counting_up(counts: Array) -> Array:
    """0, 1, 2, 0, 1 for the counts 3 and 2."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts), np.int32)
