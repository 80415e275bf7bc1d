"""What the figures of one run are drawn from: its events, their poses, maps and frames, and the one colour scale."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.preview import least_range, slight_effect
from whybox.progress import Progress
from whybox.text import counted
from whybox_study.figures.alignment import Pose, best_alignment, box_of, poses_of, read_orientations
from whybox_study.figures.canvas import Unavailable
from whybox_study.figures.colours import Colours
from whybox_study.figures.kinds import ALIGNMENTS
from whybox_study.figures.mean_maps import Means, Whose, average, on_body, shrunk
from whybox_study.figures.views import View
from whybox_study.regions.marks import gather_marks
from whybox_study.regions.positions import Scene
from whybox_study.regions.results import METHOD, region_results
from whybox_study.statistics.measurements import NO_POSITIVE_VALUE, Neighbours
from whybox_study.statistics.result import ALL, Statistics
from whybox_study.statistics.sample import some

MOST_CLASSES = 8
_AT_ONCE = 64
_UNCLIPPED = 0.95
"""The share of the events whose maps fit into the colour scale."""
_UNREAD = "whose map is missing or damaged"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `whybox figure` that change a drawing."""

    width: float = 180
    colour_max: float | None = None
    align: str = "auto"
    orientations: Path | None = None
    class_: str | Sequence[str] = ()
    examples: int = 6
    video: str | None = None
    track: int | None = None
    sample: int | None = None
    seed: int = 0

    @classmethod
    def create(cls, **options: Any) -> Options:
        if unknown := options.keys() - cls.__dataclass_fields__.keys():
            raise whybox.WhyboxError(
                "invalid_config", f"A figure has no option {min(unknown)}. See help(whybox_study.figure)."
            )
        return cls(**options)

    @property
    def classes(self) -> Sequence[str]:
        return [self.class_] if isinstance(self.class_, str) else self.class_

    def __post_init__(self) -> None:
        top = self.colour_max
        faults = {
            "The width is from 80 to 400 mm": not 80 <= self.width <= 400,
            "The end of the colour scale is above 0": top is not None and not 1e-30 < top < 1e30,
            f"The alignment is auto, {', '.join(ALIGNMENTS)}": self.align not in ("auto", *ALIGNMENTS),
            "A gallery has from 1 to 60 examples": not 1 <= self.examples <= 60,
            "A sample has at least one event": self.sample is not None and self.sample < 1,
            "The seed is 0 or more": self.seed < 0,
        }
        if fault := next(filter(faults.get, faults), None):
            raise whybox.WhyboxError("invalid_config", f"{fault}.")


class Material:
    """Each part is read when a figure first needs it. Close `revisit` afterwards."""

    def __init__(self, statistics: Statistics, options: Options, progress: Progress) -> None:
        self.statistics, self.options, self.progress = statistics, options, progress
        self.run = statistics.run
        self.revisit = whybox.Revisit(self.run, progress=progress)
        self._standing = whybox.Standing(self.run, self.revisit.project)
        if unknown := set(options.classes) - set(statistics.classes):
            known = ", ".join(statistics.classes)
            raise whybox.WhyboxError("invalid_config", f"The run has no class {min(unknown)}. It has {known}.")
        facts = {name: it for name, it in statistics.event_facts.items() if it.excluded in ("", NO_POSITIVE_VALUE)}
        sizes = Counter(it.class_name for it in facts.values())
        commonest = sorted(statistics.classes, key=lambda name: -sizes[name])[:MOST_CLASSES]
        self.classes = list(dict.fromkeys(options.classes)) or sorted(commonest)
        self.whose = {
            name: Whose(it.class_name, it.unit_id, it.group)
            for name, it in facts.items()
            if it.class_name in self.classes
        }
        """The events that count, in the order of the run."""
        path = options.orientations
        self._given = read_orientations(path, self.revisit.project.events) if path else {}
        self.warnings: list[str] = []
        self._slight: set[str] = set()
        self._views: dict[str, View] = {}

    def row(self, event_id: str) -> dict[str, Any]:
        return self.run.result(event_id)

    @cached_property
    def score_name(self) -> str:
        return str(self.row(next(iter(self.whose)))["score_type"]).replace("_", " ")

    @cached_property
    def poses(self) -> dict[str, dict[str, Pose]]:
        headings = self._headings()
        return {name: poses_of(self.row(name), headings.get(name)) | self._given.get(name, {}) for name in self.whose}

    def _headings(self) -> dict[str, float | None]:
        """From the project's keypoints or tables. A regions run has kept them."""
        project, headings, memo = self.revisit.project, {}, dict[Any, Any]()
        neighbours = Neighbours(self._standing)
        unread: dict[str, list[str]] = {}
        for name in self.whose:
            event = self._standing.event(name)
            try:
                if self.run.manifest["method"] == METHOD:
                    headings[name] = region_results(self.run, name).heading
                    continue
                marks = gather_marks(whybox.Origin(project, project.sources[event.source_id], event, memo))
                others = neighbours.of(name, self.run.meta(name)) if marks.animals else []
            except whybox.WhyboxError as error:
                unread.setdefault(error.code, []).append(name)
                continue
            headings[name] = Scene(event.detection, others, marks).heading()
        for code, names in unread.items():
            self.warnings.append(
                f"The heading of {counted(len(names), 'event')} ({some(names)}) cannot be read ({code})."
            )
        return headings

    @cached_property
    def alignment(self) -> str:
        asked = self.options.align
        if asked != "auto" and not any(asked in poses for poses in self.poses.values()):
            advice = "Add keypoints or headings with `whybox regions tracks`, or give --orientations"
            raise whybox.WhyboxError("invalid_config", f"No event has a known {asked}. {advice}.")
        return best_alignment(self.poses.values()) if asked == "auto" else asked

    def pose(self, event_id: str) -> Pose:
        """For showing one event. One that does not allow the alignment is shown as it lies."""
        return self.poses[event_id].get(self.alignment, self.poses[event_id]["box"])

    @cached_property
    def frame_size(self) -> tuple[int, int]:
        """The commonest height and width of the frames."""
        sources = (self.revisit.project.sources[self.row(name)["video_id"]] for name in self.whose)
        return Counter((it.get("height"), it.get("width")) for it in sources).most_common(1)[0][0]

    @cached_property
    def sampled(self) -> list[str]:
        """The events of the mean maps. A sample takes from each animal in turn, so that none is left out."""
        names, taken = list(self.whose), Counter[Whose]()
        turns = {}
        for place in np.random.default_rng(self.options.seed).permutation(len(names)):
            taken[self.whose[names[place]]] += 1
            turns[names[place]] = taken[self.whose[names[place]]]
        return sorted(sorted(turns, key=turns.__getitem__)[: self.options.sample], key=lambda it: (self.whose[it], it))

    @cached_property
    def means(self) -> Means:
        meta = self._meta
        if not meta.get("map"):
            raise Unavailable(f"The method {meta['method']} makes no map. Run --method occlusion as well.")
        means = average(self._read_all(self.alignment, self.frame_size))
        if means.unread:
            self.warnings.append(
                f"Left out of the figures of maps: {counted(len(means.unread), 'event')} ({some(means.unread)}), "
                f"{_UNREAD}."
            )
        return means

    def _read_all(self, alignment: str, size: tuple[int, int]) -> Iterator[tuple[Whose, str, dict[str, Array] | None]]:
        def read(event_id: str) -> dict[str, Array] | None:
            try:
                values = self.map(event_id)
            except whybox.WhyboxError:
                return None  # `means` counts these, and warns
            if slight_effect(self.row(event_id), values):
                self._slight.add(event_id)
            pose = self.poses[event_id].get(alignment)
            arena = {"arena": shrunk(values)} if values.shape == size else {}
            return arena | ({"body": on_body(values, pose, alignment)} if pose else {})

        # Two threads, because most of the time goes into inflating the files.
        with ThreadPoolExecutor(2) as pool:
            for start in range(0, len(self.sampled), _AT_ONCE):
                names = self.sampled[start : start + _AT_ONCE]
                yield from zip(map(self.whose.__getitem__, names), names, pool.map(read, names), strict=True)
                self.progress("maps", start + len(names), len(self.sampled))

    @property
    def readable(self) -> list[str]:
        """The events whose maps the `means` could read, in the order of the run."""
        read = set(self.sampled) - self.means.unread
        return [name for name in self.whose if name in read]

    def map(self, event_id: str) -> Array:
        values = self.run.map(event_id)
        if values is None:
            raise whybox.WhyboxError("missing_data", f"{event_id} has no map. Explain it again.")
        return np.asarray(values, np.float32)

    @cached_property
    def _meta(self) -> dict[str, Any]:
        return self.run.meta(next(iter(self.whose)))

    @cached_property
    def colours(self) -> Colours:
        peaks, own = self.means.peaks or [0.0], self._meta.get("whybox") or {}
        effect = self._meta.get("method_kind") == "perturbation_effect"
        label = f"Drop in {self.score_name} when hidden" if effect else f"{self._meta['method']} of {self.score_name}"
        least = np.median([least_range(self.row(name)) for name in self.whose])  # so that small changes look pale
        limit = self.options.colour_max or _rounded_up(
            float(max(least, np.quantile(peaks, _UNCLIPPED, method="higher")))
        )
        label = own.get("scale_label") or label
        if self.run.manifest["method"] == METHOD:
            label = f"Drop in {self.score_name} when the whole region is hidden"
        return Colours(limit, own.get("signed", effect), label, slight=self._slight.issuperset(self.readable))

    def examples(self, class_name: str, count: int) -> list[str]:
        """Events at even steps through the ranks of a class's scores, from the highest to the lowest."""
        names = [name for name in self.readable if self.whose[name].class_name == class_name]
        ranked = sorted(names, key=lambda it: (-self.row(it)["original_score"], it))
        return spread(ranked, count)

    def views(self, event_ids: Sequence[str]) -> list[View]:
        """Frames are read in their order, so that a video is decoded once."""
        wanted = set(event_ids) - self._views.keys()
        for name in sorted(wanted, key=lambda it: (self.row(it)["video_id"], self.row(it)["frame_index"])):
            self._views[name] = self.view(name)
        return [self._views[name] for name in event_ids]

    def view(self, event_id: str, cells: int = 320) -> View:
        frame, box = self.revisit.frame(event_id), box_of(self.row(event_id))
        return View.of(frame, self.map(event_id), self.pose(event_id), box, cells)

    def left_out(self, but: str = "") -> dict[str, int]:
        """The events of the classes shown that are not in the statistics, by the reason."""
        facts = [it for it in self.statistics.event_facts.values() if it.class_name in self.classes]
        return Counter(f"({it.excluded})" for it in facts if it.excluded not in ("", but))

    def unfit(self, place: str) -> dict[str, int]:
        """The events whose maps were read, but are not in the mean map of this place, by the reason."""
        used = sum(mean.events for key, mean in self.means.maps.items() if key[::2] == (place, ALL))
        reason = f"without a known {self.alignment}" if place == "body" else "on frames of another size"
        return {reason: len(self.readable) - used}

    def population(self, place: str) -> str:
        """For a caption: which events a mean map is of, and which not."""
        left_out = {**self.left_out(but=NO_POSITIVE_VALUE), _UNREAD: len(self.means.unread), **self.unfit(place)}
        text = self.statistics.sample
        if len(self.sampled) < len(self.whose):
            text += (
                f" Drawn from a random sample of {len(self.sampled):,} of the {len(self.whose):,} events (seed "
                f"{self.options.seed}); `whybox figure` uses all."
            )
        return f"{text} {left_out_text(left_out)}".rstrip()


def left_out_text(counts: Mapping[str, int]) -> str:
    reasons = [f"{counted(count, 'event')} {why}" for why, count in counts.items() if count]
    return f"Left out: {'; '.join(reasons)}." if reasons else ""


def spread(names: Sequence[str], count: int) -> list[str]:
    """So many at even steps, with the first and the last; or the middle one alone."""
    places = np.linspace(0, len(names) - 1, count) if count > 1 else np.array([len(names) // 2])
    return [names[place] for place in np.unique(places.round().astype(int))] if names else []


def _rounded_up(value: float) -> float:
    """To two digits. Maps of nothing but 0 still get a scale."""
    step = 10.0 ** (np.floor(np.log10(value or 1)) - 1)
    return float(f"{np.ceil((value or 1) / step - 1e-4) * step:.2g}")
