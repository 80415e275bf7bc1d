"""One event's numbers for each region: from a regions run, or from any method's map."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.geometry import inside_mask, iou, pixel_rect
from whybox_study.regions.results import BACKGROUND, METHOD, OTHERS, SURROUND, TARGET, region_results

WHOLES = {"target": "whole target", "others": "all other animals", "arena": "whole arena"}
UNCHANGED, UNREACHED = "hiding it changed no pixel", "the map does not reach it"


class Reading(NamedTuple):
    """A region on one event. Without `values`, `reason` says why."""

    region: str
    kind: str
    values: Mapping[str, float | None]
    reason: str = ""


class RegionMeasurer:
    main = "lost"
    measures: Mapping[str, str] = {
        "lost": "Score lost when it is hidden",
        "control": "Score lost when an equal area of bare floor is hidden",
        "excess": "Score lost beyond that of the control",
        "kept": "Score when it alone is shown",
        "shapley": "Shapley value",
    }

    def __init__(self, run: whybox.Run) -> None:
        self._run = run
        self._as_zero: set[str] = set()

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        found, readings = region_results(self._run, row["event_id"]), []
        if found.n_as_zero:
            self._as_zero.add(row["event_id"])
        for it in found.regions:
            if not it.present or not it.changed_px or it.lost is None:
                reason = "it has no score" if it.changed_px else UNCHANGED if it.present else it.missing
                readings.append(Reading(it.name, it.kind, {}, reason or "it is not on the frame"))
                continue
            excess = None if it.control_lost is None else it.lost - it.control_lost
            values = (it.lost, it.control_lost, excess, it.kept, it.shapley)
            readings.append(Reading(it.name, it.kind, dict(zip(self.measures, values, strict=True))))
        for kind, whole in found.kinds.items():
            together = {"lost": whole.lost, "kept": whole.kept} if whole.changed_px else {}
            readings.append(Reading(WHOLES[kind], kind, together, "" if together else UNCHANGED))
        return readings

    @property
    def warnings(self) -> list[str]:
        text = "In {} events the target was not detected again on some edited frames, which count as a score of 0."
        return [text.format(len(self._as_zero))] if self._as_zero else []


class MapMeasurer:
    """A patch on the box's edge spills over it. So all within a patch of the box is surround, even another animal."""

    main = "share"
    measures: Mapping[str, str] = {
        "share": "Share of the map's positive values",
        "area": "Share of the map's area",
        "excess": "Share of the map beyond its share of the area",
        "mean": "Mean of the map",
        "peak": "Largest value of the map",
        "covered": "Share of the region that the map covers",
    }
    warnings = (
        "A map run knows other animals only where they are events too. Any others count as surround or background; "
        "a regions run tells them apart.",
    )

    def __init__(self, run: whybox.Run, project: whybox.Project) -> None:
        self._run, self._patch = run, int(np.max(run.config.get("method_config", {}).get("patch_size") or 0))
        self._on_frame = defaultdict(list)
        for event in project.events.values():
            self._on_frame[event.source_id, event.frame_index].append(event.detection)

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        values = self._run.map(row["event_id"])
        if values is None:
            return "its method makes no map"
        labels, defined = self._labels(row, values.shape), np.isfinite(values)
        inside, values = labels[defined], values[defined]
        total = float(np.maximum(values, 0).sum(dtype=float))
        if total == 0:
            return "its map has no positive value"
        readings = []
        for label, (region, kind) in _MAP_REGIONS.items():
            part, size = values[inside == label], np.count_nonzero(labels == label)
            if not part.size:
                absent = "no other event is on the frame" if region == OTHERS else "it is not on the frame"
                readings.append(Reading(region, kind, {}, UNREACHED if size else absent))
                continue
            share, area = float(np.maximum(part, 0).sum(dtype=float)) / total, part.size / values.size
            numbers = (share, area, share - area, part.mean(dtype=float), part.max(), part.size / size)
            readings.append(Reading(region, kind, dict(zip(self.measures, map(float, numbers), strict=True))))
        return readings

    def _labels(self, row: Mapping[str, Any], shape: tuple[int, ...]) -> Array:
        x1, y1, x2, y2 = box = row["x1"], row["y1"], row["x2"], row["y2"]
        obb: Any = tuple(row[f"obb_{name}"] for name in ("cx", "cy", "w", "h", "angle"))
        target = whybox.Detection(box, 0.0, 0, "", obb=None if None in obb else obb)
        labels = np.zeros(shape, np.uint8)

        def surround(margin: float) -> None:
            left, top, right, bottom = pixel_rect((x1 - margin, y1 - margin, x2 + margin, y2 + margin), shape)
            labels[top:bottom, left:right] = 1

        surround(max(x2 - x1, y2 - y1) / 2)
        for other in self._on_frame.get((row["video_id"], row["frame_index"]), ()):
            if iou(other, target) < _SAME_ANIMAL:
                labels[inside_mask(other, shape)] = 2
        if self._patch:
            surround(self._patch)
        labels[inside_mask(target, shape)] = 3
        return labels


_MAP_REGIONS = {3: (TARGET, "target"), 2: (OTHERS, "others"), 1: (SURROUND, "arena"), 0: (BACKGROUND, "arena")}
_SAME_ANIMAL = 0.5


def measurer(run: whybox.Run, project: whybox.Project) -> RegionMeasurer | MapMeasurer:
    return RegionMeasurer(run) if run.manifest["method"] == METHOD else MapMeasurer(run, project)
