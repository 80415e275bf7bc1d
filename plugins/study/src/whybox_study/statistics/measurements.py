"""One event's numbers for each region: from a regions run, or from any method's map."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.geometry import inside_mask, pixel_rect
from whybox_study.regions.results import BACKGROUND, METHOD, OTHERS, SURROUND, TARGET
from whybox_study.regions.shapes import other_animals
from whybox_study.statistics.readings import NO_SCORE, UNREACHED, UNSCORED, UNSCORED_LABEL, Range, Reading
from whybox_study.statistics.region_readings import RegionMeasurer

NO_POSITIVE_VALUE = "its map has no positive value"
"""Such a map has no shares, but it does count in a mean map."""


class Neighbours:
    """The other animals on an event's frame. They are those that the run has recorded, and its own events."""

    def __init__(self, standing: whybox.Standing) -> None:
        self._standing = standing
        self._on_frame = defaultdict(list)
        explained = [row["event_id"] for row in standing.run.results if row["status"] == "ok"]
        for event in map(standing.event, dict.fromkeys([*explained, *standing.present])):
            self._on_frame[event.source_id, event.frame_index].append(event.detection)
        self.guessed = False

    def of(self, event_id: str, meta: Mapping[str, Any]) -> list[whybox.Detection]:
        event, stored = self._standing.event(event_id), meta.get("whybox", {}).get("other_detections")
        self.guessed |= stored is None
        found = [_detection(it["box"], it["obb"]) for it in stored or ()]
        return other_animals(event.detection, [*found, *self._on_frame[event.source_id, event.frame_index]])


def _detection(box: Any, obb: Any) -> whybox.Detection:
    return whybox.Detection(tuple(box), 0.0, 0, "", obb=tuple(obb) if obb and None not in obb else None)


class MapMeasurer:
    """A patch on a box's edge spills over it. So all within a patch of any animal's box is surround."""

    main = "share"
    measures: Mapping[str, str] = {
        "share": "Share of the map's positive values",
        "area": "Share of the map's area",
        "excess": "Share of the map beyond its share of the area",
        "mean": "Mean of the map",
        "peak": "Largest value of the map",
        "trough": "Smallest value of the map",
        "covered": "Share of the region that the map covers",
        UNSCORED: UNSCORED_LABEL,
    }

    def __init__(self, standing: whybox.Standing) -> None:
        self._run = standing.run
        self._patch = int(np.max(self._run.config.get("method_config", {}).get("patch_size") or 0))
        self._neighbours = Neighbours(standing)
        self.ranges: dict[str, Range] = {
            **dict.fromkeys(("share", "area", "covered", UNSCORED), "share"),
            **dict.fromkeys(("mean", "peak", "trough"), "change" if measures_change(self._run) else "any"),
            "excess": "difference of shares",
        }
        self.given: dict[str, str | None] = {}

    @property
    def warnings(self) -> list[str]:
        text = (
            "This run has not recorded the other animals, so they are known only where they are its events too. Any "
            "others count as surround or background; a new run tells them apart."
        )
        return [text] if self._neighbours.guessed else []

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        meta = self._run.meta(row["event_id"])
        if not meta.get("map"):
            return "its method makes no map"
        holes = ["lost_fraction"] if row["n_counted"] != row["n_perturbations"] else []
        arrays = self._run.arrays(row["event_id"], meta["map"], *holes)
        values, others = arrays[meta["map"]], self._neighbours.of(row["event_id"], meta)
        labels, defined = self._labels(row, others, values.shape), np.isfinite(values)
        unscored = np.unique(labels[arrays["lost_fraction"] > 0]).tolist() if "lost_fraction" in arrays else []
        inside, values = labels[defined], values[defined]
        total = float(np.maximum(values, 0).sum(dtype=float))
        if not unscored and not (total or (values.size and measures_change(self._run))):
            return NO_POSITIVE_VALUE
        readings = []
        for label, (region, kind) in _MAP_REGIONS.items():
            part, size = values[inside == label], np.count_nonzero(labels == label)
            found = {UNSCORED: float(label in unscored)} if part.size or label in unscored else {}
            if not part.size:
                absent = "no other animal is detected" if region == OTHERS and not others else "it is not on the frame"
                readings.append(Reading(region, kind, found, NO_SCORE if found else UNREACHED if size else absent))
                continue
            found |= {"mean": float(part.mean(dtype=float)), "peak": float(part.max()), "trough": float(part.min())}
            found["covered"] = float(part.size / size)
            if total:
                share, area = float(np.maximum(part, 0).sum(dtype=float)) / total, part.size / values.size
                found |= {"share": share, "area": area, "excess": share - area}
            readings.append(Reading(region, kind, found, "" if total else "its map has no positive value to share"))
        return readings

    def _labels(self, row: Mapping[str, Any], others: Sequence[whybox.Detection], shape: tuple[int, ...]) -> Array:
        x1, y1, x2, y2 = box = row["x1"], row["y1"], row["x2"], row["y2"]
        target = _detection(box, [row[f"obb_{name}"] for name in ("cx", "cy", "w", "h", "angle")])
        labels = np.zeros(shape, np.uint8)

        def surround(animals: Iterable[whybox.Detection], margin: float) -> None:
            for x1, y1, x2, y2 in (animal.box for animal in animals if margin):
                left, top, right, bottom = pixel_rect((x1 - margin, y1 - margin, x2 + margin, y2 + margin), shape)
                labels[top:bottom, left:right] = 1

        surround([target], max(x2 - x1, y2 - y1) / 2)
        surround(others, self._patch)
        for other in others:
            labels[inside_mask(other, shape)] = 2
        surround([target], self._patch)
        labels[inside_mask(target, shape)] = 3
        return labels


_MAP_REGIONS = {3: (TARGET, "target"), 2: (OTHERS, "others"), 1: (SURROUND, "arena"), 0: (BACKGROUND, "arena")}


def explains_a_logit(run: whybox.Run) -> bool:
    return any("logit" in (row["score_type"] or "") for row in run.results)


def measures_change(run: whybox.Run) -> bool:
    """Whether its numbers are changes of the score, as those of regions and patches are, and a gradient's are not."""
    return bool(run.manifest.get("method_kind") == "perturbation_effect")


def measurer(standing: whybox.Standing) -> RegionMeasurer | MapMeasurer:
    if standing.run.manifest["method"] == METHOD:
        return RegionMeasurer(standing.run)
    return MapMeasurer(standing)
