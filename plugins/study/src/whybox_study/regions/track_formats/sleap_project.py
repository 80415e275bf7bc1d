"""SLEAP's .slp files. A row of `frames` names a stretch of `instances`, and each of those a stretch of points."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from whybox_study.regions.track_formats.hdf5 import Hdf5, json_of
from whybox_study.regions.track_formats.poses import SLEAP, Instance, Point, Poses, key_of

_NEXT_FORMAT = 3
_CENTRED_SINCE = 1.1
"""Earlier formats have a pixel's corner at a whole number, and not its centre."""
_BY_PERSON = 0
_MAX_INSTANCES = 10_000
"""On one frame."""


class _Video(NamedTuple):
    """`number` is that of its embedded frames' group, or else its place. `corner` is that of its crop."""

    name: str
    number: int
    corner: tuple[float, float]


class SleapProject:
    """Labels, predictions or both, of any number of videos."""

    def __init__(self, file: Hdf5) -> None:
        self._file = file
        format_id = float(file.attribute("metadata", "format_id", 1.0))
        if format_id >= _NEXT_FORMAT:
            raise file.refusal(f"has SLEAP's format {format_id:g}, which is newer than whybox. Export it as CSV.")
        self._shift = -0.5 if format_id < _CENTRED_SINCE else 0.0
        self._skeletons = _skeletons(json_of(file.attribute("metadata", "json")))
        self._videos = list(self._read_videos())
        self._frames = file.dataset("frames")
        self._instances = file.dataset("instances")
        self._placed_points = file.dataset("points")
        self._predicted_points = file.dataset("pred_points")

    def videos(self) -> dict[str, bool]:
        if len(self._videos) == 1:
            return {self._videos[0].name: True}
        numbers: set[int] = set()
        for _, block in self._file.blocks(self._frames):
            numbers.update(np.unique(block["video"]).tolist())
        if numbers == set(range(len(self._videos))):
            self._videos = [video._replace(number=place) for place, video in enumerate(self._videos)]
        with_frames = {video.name for video in self._videos if video.number in numbers}
        return {video.name: video.name in with_frames for video in self._videos}

    def read(self, frames: Collection[int], video: str | None) -> Poses:
        """`video` is one of `videos()`. All crops of it are read."""
        corners = {entry.number: entry.corner for entry in self._videos if entry.name == video}
        if not len(self._frames):
            raise self._file.refusal("has no labelled or predicted frame. Give the file with the predictions.")
        wanted = np.array(list(frames), np.int64)
        found: dict[int, list[Instance]] = defaultdict(list)
        for _, block in self._file.blocks(self._frames):
            for row in block[np.isin(block["frame_idx"].astype(np.int64), wanted)]:
                corner = self._videos[0].corner if len(self._videos) == 1 else corners.get(int(row["video"]))
                if corner is not None:
                    instances = found[int(row["frame_idx"])]
                    start, end = int(row["instance_id_start"]), int(row["instance_id_end"])
                    if len(instances) + end - start > _MAX_INSTANCES:
                        raise self._file.refusal(
                            f"is over the limit of {_MAX_INSTANCES:,} instances on a frame. Remove some in SLEAP."
                        )
                    instances += self._read_instances(start, end, corner)
        keypoints = dict.fromkeys(name for skeleton in self._skeletons for name in skeleton)
        return Poses(SLEAP, list(keypoints), dict(found))

    def _read_instances(self, start: int, end: int, corner: tuple[float, float]) -> list[Instance]:
        rows = self._file.stretch(self._instances, start, end)
        instances = [self._instance(row, corner) for row in rows]
        by_id = dict(zip(rows["instance_id"].tolist(), instances, strict=True))
        for instance, prediction in zip(instances, rows["from_predicted"].tolist(), strict=True):
            instance.corrects = by_id.get(prediction)
        return instances

    def _instance(self, row: Any, corner: tuple[float, float]) -> Instance:
        by_person = bool(row["instance_type"] == _BY_PERSON)
        dataset = self._placed_points if by_person else self._predicted_points
        stored = self._file.stretch(dataset, int(row["point_id_start"]), int(row["point_id_end"]))
        points = {}
        for keypoint, point in zip(self._skeletons[int(row["skeleton"])], stored, strict=True):
            if point["visible"]:
                x = float(point["x"]) + corner[0] + self._shift
                y = float(point["y"]) + corner[1] + self._shift
                score = math.nan if by_person else float(point["score"])
                points[keypoint] = Point(x, y, None if math.isnan(score) else score)
        return Instance(points, by_person, identity=str(row["track"]) if row["track"] >= 0 else None)

    def _read_videos(self) -> Iterator[_Video]:
        crops = json_of(self._file.whole("video_crops")) if "video_crops" in self._file.names() else []
        corners = {entry["video"]: (float(entry["crop"][0]), float(entry["crop"][1])) for entry in crops}
        for place, stored in enumerate(self._file.whole("videos_json")):
            video = json_of(stored)
            group = re.match(r"video(\d+)/", video["backend"].get("dataset") or "")
            if group and video["backend"].get("filename") == ".":
                video = self._source_of_embedded(f"video{group[1]}") or video
            name = _recording(video) or f"video number {place}"
            yield _Video(name, int(group[1]) if group else place, corners.get(place, (0.0, 0.0)))

    def _source_of_embedded(self, group: str) -> Any:
        if group not in self._file.names() or "source_video" not in self._file.names(group):
            return None
        source = f"{group}/source_video"
        if "json" in self._file.names(source):
            return json_of(self._file.whole(f"{source}/json"))
        return json_of(self._file.attribute(source, "json"))


def _recording(video: dict[str, Any]) -> str | None:
    """The path of the video that the frames first came from. A series of images is named by its folder."""
    while video.get("source_video"):
        video = video["source_video"]
    images = video["backend"].get("filenames") or []
    if len(images) > 1:
        return f"{PureWindowsPath(images[0]).parent.as_posix()}.*"
    name = images[0] if images else video["backend"].get("filename") or video.get("filename")
    return None if name in (None, ".") else str(name)


def _skeletons(metadata: dict[str, Any]) -> list[list[str]]:
    """Each skeleton's keypoints, in the order of its points, which is not that of the file's list of nodes."""
    names = [key_of(node["name"]) for node in metadata["nodes"]]
    graphs = [skeleton.get("nx_graph", skeleton) for skeleton in metadata["skeletons"]]
    return [[names[node["id"]] for node in graph["nodes"]] for graph in graphs]
