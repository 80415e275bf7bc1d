"""One event's numbers for each region: from a regions run, or from any method's map."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.geometry import inside_mask, pixel_rect
from whybox_study.regions.results import BACKGROUND, METHOD, OTHERS, SURROUND, TARGET
from whybox_study.regions.shapes import other_animals
from whybox_study.statistics.readings import NO_SCORE, NOT_ON_FRAME, UNREACHED, UNSCORED, UNSCORED_LABEL, Range, Reading
from whybox_study.statistics.region_readings import RegionMeasurer

NO_POSITIVE_VALUE = "its map has no positive value"
"""Such a map has no shares, but it does count in a mean map."""
_LABELS = {BACKGROUND: 0, SURROUND: 1, OTHERS: 2, TARGET: 3}
"""The number that marks each region's pixels."""
_KINDS = {TARGET: "target", OTHERS: "others", SURROUND: "arena", BACKGROUND: "arena"}


class Neighbours:
    """The other animals on an event's frame. They are those that the run has recorded, and its own events."""

    def __init__(self, standing: whybox.Standing) -> None:
        self._standing = standing
        self._on_frame = defaultdict(list)
        explained = [row["event_id"] for row in standing.run.results if row["status"] == "ok"]
        for event in map(standing.event, dict.fromkeys([*explained, *standing.present])):
            self._on_frame[event.source_id, event.frame_index].append(event.detection)
        self.guessed = False
        """Whether any event had no record of its other animals."""

    def of(self, event_id: str, meta: Mapping[str, Any]) -> list[whybox.Detection]:
        """The other animals of one event. `meta` is the `meta_json` of its map file."""
        event = self._standing.event(event_id)
        stored = meta.get("whybox", {}).get("other_detections")
        if stored is None:
            self.guessed = True
        recorded = [_detection(other["box"], other["obb"]) for other in stored or ()]
        return other_animals(event.detection, [*recorded, *self._on_frame[event.source_id, event.frame_index]])


def _detection(box: Any, obb: Any) -> whybox.Detection:
    is_rotated = obb and None not in obb
    return whybox.Detection(tuple(box), 0.0, 0, "", obb=tuple(obb) if is_rotated else None)


class MapMeasurer:
    """Divides each event's map into the target's box, other boxes, the surround and the background.

    A patch on a box's edge spills over it. So all within a patch of any animal's box is surround.
    """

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
        self._patch_size = self._run.config.get("method_config", {}).get("patch_size") or 0
        self._neighbours = Neighbours(standing)
        self.ranges: dict[str, Range] = {
            **dict.fromkeys(("share", "area", "covered", UNSCORED), "share"),
            **dict.fromkeys(("mean", "peak", "trough"), "change" if measures_change(self._run) else "any"),
            "excess": "difference of shares",
        }
        self.input_hashes: dict[str, str | None] = {}
        """Always empty, since a map is made without the user's regions."""

    @property
    def warnings(self) -> list[str]:
        text = (
            "This run has not recorded the other animals, so they are known only where they are its events too. Any "
            "others count as surround or background; a new run tells them apart."
        )
        return [text] if self._neighbours.guessed else []

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        """The readings for a row of `results.csv`, or the reason why it has none."""
        event_id = row["event_id"]
        meta = self._run.meta(event_id)
        if not meta.get("map"):
            return "its method makes no map"
        array_names = [meta["map"], "patch_size_px"]
        if row["n_counted"] != row["n_perturbations"]:
            array_names.append("lost_fraction")
        arrays = self._run.arrays(event_id, *array_names)
        whole_map = arrays[meta["map"]]
        others = self._neighbours.of(event_id, meta)
        # Patches that are a fraction of the target have another size in each event.
        patch_side = int(np.max(arrays.get("patch_size_px", self._patch_size)))
        labels = _labels(row, others, whole_map.shape, patch_side)
        unscored_labels = []
        if "lost_fraction" in arrays:
            unscored_labels = np.unique(labels[arrays["lost_fraction"] > 0]).tolist()

        is_measured = np.isfinite(whole_map)
        values = whole_map[is_measured]
        labels_of_values = labels[is_measured]
        total = _positive_sum(values)
        # Where the values are changes of the score, a map without a positive one still says something.
        has_changes = values.size > 0 and measures_change(self._run)
        if not (total or has_changes or unscored_labels):
            return NO_POSITIVE_VALUE

        readings = []
        for region, kind in _KINDS.items():
            label = _LABELS[region]
            in_region = values[labels_of_values == label]
            pixels = int(np.count_nonzero(labels == label))
            if in_region.size:
                numbers = {UNSCORED: float(label in unscored_labels), **_numbers(in_region, pixels, values.size, total)}
                reason = "" if total else "its map has no positive value to share"
                readings.append(Reading(region, kind, numbers, reason))
            elif label in unscored_labels:
                readings.append(Reading(region, kind, {UNSCORED: 1.0}, NO_SCORE))
            elif pixels:
                readings.append(Reading(region, kind, {}, UNREACHED))
            elif region == OTHERS and not others:
                readings.append(Reading(region, kind, {}, "no other animal is detected"))
            else:
                readings.append(Reading(region, kind, {}, NOT_ON_FRAME))
        return readings


def _labels(
    row: Mapping[str, Any], others: Sequence[whybox.Detection], shape: tuple[int, ...], patch_side: int
) -> Array:
    """The region of each pixel. What is marked later covers what was marked earlier."""
    box = row["x1"], row["y1"], row["x2"], row["y2"]
    target = _detection(box, [row[f"obb_{name}"] for name in ("cx", "cy", "w", "h", "angle")])
    longer_side = max(row["x2"] - row["x1"], row["y2"] - row["y1"])
    labels = np.full(shape, _LABELS[BACKGROUND], np.uint8)
    _mark_surround(labels, target, longer_side / 2)
    for other in others:
        _mark_surround(labels, other, patch_side)
    for other in others:
        labels[inside_mask(other, shape)] = _LABELS[OTHERS]
    _mark_surround(labels, target, patch_side)
    labels[inside_mask(target, shape)] = _LABELS[TARGET]
    return labels


def _mark_surround(labels: Array, animal: whybox.Detection, margin: float) -> None:
    if margin:
        x1, y1, x2, y2 = animal.box
        left, top, right, bottom = pixel_rect((x1 - margin, y1 - margin, x2 + margin, y2 + margin), labels.shape)
        labels[top:bottom, left:right] = _LABELS[SURROUND]


def _positive_sum(values: Array) -> float:
    return float(np.maximum(values, 0).sum(dtype=float))


def _numbers(values: Array, region_pixels: int, map_pixels: int, map_total: float) -> dict[str, float]:
    """The measures of a region, from the map's `values` in it. `map_total` is the sum of the map's positive values."""
    numbers = {
        "mean": float(values.mean(dtype=float)),
        "peak": float(values.max()),
        "trough": float(values.min()),
        "covered": values.size / region_pixels,
    }
    if map_total:
        numbers["share"] = _positive_sum(values) / map_total
        numbers["area"] = values.size / map_pixels
        numbers["excess"] = numbers["share"] - numbers["area"]
    return numbers


def explains_a_logit(run: whybox.Run) -> bool:
    return any("logit" in (row["score_type"] or "") for row in run.results)


def measures_change(run: whybox.Run) -> bool:
    """Whether its numbers are changes of the score, as those of regions and patches are, and a gradient's are not."""
    return bool(run.manifest.get("method_kind") == "perturbation_effect")


def measurer_for(standing: whybox.Standing) -> RegionMeasurer | MapMeasurer:
    if standing.run.manifest["method"] == METHOD:
        return RegionMeasurer(standing.run)
    return MapMeasurer(standing)
