"""From the rows of a scoring to the frames of the project's videos."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox.progress import silent
from whybox.store.records import SourceRecord
from whybox.study.lookup import SourceNames, folded
from whybox.text import counted, encoding_hint, listed, some_of
from whybox_behaviour.detections import clock
from whybox_behaviour.detections.recording import Detections, Recording, name_key
from whybox_behaviour.scoring.table import Scored, ScoringTable, read_scoring

_SLACK_S = 1.0
"""A player's clock may run on for a moment after the last frame."""


@dataclass(frozen=True)
class Scoring:
    """`bouts` has the starts and stops of each scored class, for each scored video, on the clock of a player."""

    paths: list[Path]
    bouts: dict[int, dict[str, list[tuple[float, float]]]]
    warnings: list[str]

    def mask(self, class_id: int, recording: Recording) -> Array:
        """The frames whose middle lies in a bout. A bout that is shorter than a frame gets one."""
        edges = recording.player_edges
        middles = (edges[:-1] + edges[1:]) / 2
        mask = np.zeros(len(middles), bool)
        for start, stop in self.bouts[class_id][recording.source_id]:
            first, end = np.searchsorted(middles, [start, stop])
            if first == end:
                first = np.clip(np.searchsorted(edges, (start + stop) / 2) - 1, 0, len(middles) - 1)
            mask[first : max(end, first + 1)] = True
        return np.asarray(mask & recording.covered)


class _File(NamedTuple):
    """A video in an observation, from one second of that to another."""

    video: SourceRecord
    start: float
    stop: float


def load_scoring(paths: Sequence[Path], detections: Detections, rename: Mapping[str, str]) -> Scoring:
    """`rename` gives the class of a behaviour that the person has called something else."""
    longest_s = max(float(recording.player_edges[-1]) for recording in detections.recordings)
    tables = [read_scoring(path, longest_s) for path in paths]
    placer = _Placer(detections)
    classes = {name_key(name): class_id for class_id, name in detections.class_names.items()}
    classes |= {name_key(name): detections.class_id(class_) for name, class_ in rename.items()}
    bouts: dict[int, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    unknown: Counter[str] = Counter()
    points: Counter[str] = Counter()
    for table in tables:
        placed = placer.place(table)
        _refuse_overlaps([(scored, files) for scored, files in placed if name_key(scored.behaviour) in classes])
        for scored, files in placed:
            class_id = classes.get(name_key(scored.behaviour))
            if scored.start is None:
                if class_id is not None:
                    bouts[class_id][files[0].video.source_id] += []
            elif class_id is None:
                unknown[scored.behaviour] += 1
            elif scored.stop is None:
                points[scored.behaviour] += 1
            else:
                for video, start, stop in files:
                    if min(scored.stop, stop) - max(scored.start, start) > 1e-3:
                        bouts[class_id][video.source_id].append((scored.start - start, scored.stop - start))

    warnings = [warning for table in tables for warning in table.warnings]
    _tell_unused(paths[0], detections, unknown, points, warnings, nothing_is_left=not bouts)
    subjects = {scored.subject for table in tables for scored in table.bouts} - {""}
    if len(subjects) > 1:
        warnings.append("The scoring has several subjects. A frame shows a behaviour if any of them does it.")
    if unscored := [it.name for it in detections.analysed if it.source_id not in placer.scored]:
        warnings.append(
            f"The scoring has no row for {some_of(unscored)}, so they are not compared with it. For a video that was "
            "scored and has no bout, add a row with only its name."
        )
    complete = {key: {video: of_class[video] for video in placer.scored} for key, of_class in bouts.items()}
    return Scoring(list(paths), complete, warnings)


def _refuse_overlaps(placed: list[tuple[Scored, list[_File]]]) -> None:
    """A plain table has no observations, so only this can show that it has two scorings of a video."""
    alike = defaultdict(list)
    for scored, files in placed:
        if not scored.observation and scored.stop is not None:
            alike[files[0].video.source_id, name_key(scored.behaviour), name_key(scored.subject)].append(scored)
    for bouts in alike.values():
        for earlier, later in itertools.pairwise(sorted(bouts, key=lambda scored: scored.start or 0)):
            if (earlier.stop or 0) - (later.start or 0) > 1e-3:
                raise WhyboxError(
                    "invalid_config",
                    f"{_where(later)}this bout of {later.behaviour} overlaps that of line {earlier.row.line}. "
                    "If two people scored the video, give the rows of one. If the bouts are of different animals, "
                    "name them in a column subject.",
                )


def _tell_unused(
    path: Path,
    detections: Detections,
    unknown: Counter[str],
    points: Counter[str],
    warnings: list[str],
    *,
    nothing_is_left: bool,
) -> None:
    causes = []
    if points:
        names = some_of(list(points))
        causes.append(
            f"The scoring has {counted(points.total(), 'event')} of {names} without a length. They are not used."
        )
    if unknown:
        causes.append(
            f"The scoring has {some_of(list(unknown))}, which the detector lacks. "
            f"Its classes are {some_of(list(detections.class_names.values()))}.{encoding_hint(*unknown)}"
        )
    remedy = (
        Remedy("If a class is meant, say so with {--rename} NAME=CLASS.", action="rename_scored") if unknown else None
    )
    if nothing_is_left:
        raise WhyboxError("invalid_config", " ".join([f"{path} has no bout of any class.", *causes]), remedy)
    if causes:
        warnings.append(Message(" ".join(causes), remedy))


class _Placer:
    """Finds the videos of each row. `scored` has the first row of each video that was met, by source id."""

    def __init__(self, detections: Detections) -> None:
        self._project = whybox.Project.open(detections.root)
        self._names = SourceNames(self._project, "video")
        self._lengths = {it.source_id: float(it.player_edges[-1]) for it in detections.recordings}
        self._videos: dict[str, SourceRecord] = {}
        self._with_folder: dict[str, Scored] = {}
        self.scored: dict[str, Scored] = {}

    def place(self, table: ScoringTable) -> list[tuple[Scored, list[_File]]]:
        observations = defaultdict(list)
        for scored in sorted(table.bouts, key=lambda scored: scored.row.line):
            observations[scored.observation, "" if scored.observation else scored.video].append(scored)
        placed = []
        for (observation, _), rows in observations.items():
            files = self._files(rows, table.files.get(observation, []))
            if not observation:
                self._check_folder(rows[0], files[0].video)
            for scored in rows:
                self._check_times(scored, files)
                placed.append((scored, files))
            if observation and not table.files.get(observation):
                _check_nothing_lacks(rows[0], files, table.lengths.get(observation))
        return placed

    def _files(self, rows: list[Scored], names: list[str]) -> list[_File]:
        """Where the table does not list them, the rows show their order."""
        in_time = sorted(rows, key=lambda scored: scored.start or 0)
        videos = [self._video(name, rows[0]) for name in names] or [self._video(it.video, it) for it in in_time]
        files: list[_File] = []
        for video in {video.source_id: video for video in videos}.values():
            earlier = self.scored.setdefault(video.source_id, rows[0])
            if (earlier.row.path, earlier.observation) != (rows[0].row.path, rows[0].observation):
                raise WhyboxError(
                    "invalid_config",
                    f"{_where(rows[0])}{video.name} is scored a second time, after {_where(earlier)}"
                    "whybox compares with one scoring of each video. Give only one.",
                )
            start = files[-1].stop if files else 0.0
            files.append(_File(video, start, start + self._length(video)))
        return files

    def _check_folder(self, scored: Scored, video: SourceRecord) -> None:
        """`day1/fly.mp4` and `day2/fly.mp4` cannot both be the project's one `fly.mp4`."""
        if _folders(scored):
            earlier = self._with_folder.setdefault(video.source_id, scored)
            if any(ours != theirs for ours, theirs in zip(_folders(scored), _folders(earlier), strict=False)):
                raise WhyboxError(
                    "invalid_config",
                    f"{_where(scored)}{scored.video} is not {earlier.video} of line {earlier.row.line}, but the "
                    f"project has only {video.path}. Add the other video, or remove its rows.",
                )

    def _video(self, name: str, scored: Scored) -> SourceRecord:
        """A path is of another computer, so the longest end of it that the project knows decides."""
        if name not in self._videos:
            parts = PureWindowsPath(name).parts
            ends = ["/".join(parts[start:]) for start in range(len(parts))]
            known = next((end for end in ends if self._names.all(end)), name)
            self._videos[name] = self._names.one(known, _where(scored))
        return self._videos[name]

    def _length(self, video: SourceRecord) -> float:
        if video.source_id not in self._lengths:
            times = clock.player_times(self._project, video, silent)
            self._lengths[video.source_id] = float(clock.edges_of(times, video.fps)[-1])
        return self._lengths[video.source_id]

    def _check_times(self, scored: Scored, files: list[_File]) -> None:
        if scored.start is None:
            return
        end = files[-1].stop
        latest = scored.start if scored.stop is None else scored.stop
        if scored.start < -1e-3 or scored.start >= end + 1e-3 or latest > end + _SLACK_S:
            names = listed([file.video.name for file in files])
            time = scored.start if scored.start < 0 else latest
            raise WhyboxError(
                "invalid_config",
                f"{_where(scored)}{time:g} s is outside the {end:g} s of {names}. Give seconds from the video's "
                "start, and not frames. Check that a spreadsheet has not changed the times.",
            )
        if len(files) > 1 and not {";", "|"} & set(scored.video):
            video = self._video(scored.video, scored)
            slack = min(_SLACK_S, self._length(video) / 100)
            if not any(it.video is video and it.start - slack <= scored.start <= it.stop + slack for it in files):
                raise WhyboxError(
                    "invalid_config",
                    f"{_where(scored)}{scored.start:g} s is not in {video.name}, if the observation's times run on "
                    f"through {listed([file.video.name for file in files])}. Export it with the column Source, "
                    "which lists all of its videos.",
                )


def _check_nothing_lacks(first: Scored, files: list[_File], length: float | None) -> None:
    """A video without events has no row, yet the observation's times run on through it. Only the length shows that."""
    named = files[-1].stop
    slack = min(_SLACK_S, min(file.stop - file.start for file in files) / 10)
    if len(files) == 1:
        is_whole = length is None or length <= named + _SLACK_S
    else:
        is_whole = length is not None and abs(length - named) <= slack
    if not is_whole:
        names = listed([file.video.name for file in files])
        cause = f"may have other videos than {names}"
        if length is not None:
            cause = f"lasts {length:g} s, but its rows name only {names} ({named:g} s)"
        raise WhyboxError(
            "invalid_config",
            f"{_where(first)}the observation {first.observation} {cause}, so its times cannot be placed. "
            "Export it with the column Source, which lists all of its videos.",
        )


def _folders(scored: Scored) -> list[str]:
    """Those that its video is in, from the innermost."""
    return [folded(parent.name) for parent in PureWindowsPath(scored.video).parents if parent.name]


def _where(scored: Scored) -> str:
    return f"{scored.row.path}, line {scored.row.line}: "
