"""What the figures of one run are drawn from: its events, their poses, maps and frames, and the one colour scale."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Remedy
from whybox.preview import least_range, slight_effect
from whybox.progress import Progress
from whybox.text import counted
from whybox_study.figures.alignment import Pose, best_alignment, box_of, poses_of, read_orientations
from whybox_study.figures.canvas import Unavailable
from whybox_study.figures.colours import Colours
from whybox_study.figures.mean_maps import EventMaps, MeanMaps, Membership, Place, average, on_body, shrunk
from whybox_study.figures.options import Options
from whybox_study.figures.views import View
from whybox_study.regions.marks import gather_marks
from whybox_study.regions.positions import Scene
from whybox_study.regions.results import METHOD, region_results
from whybox_study.statistics.measurements import NO_POSITIVE_VALUE, Neighbours
from whybox_study.statistics.names import first_few
from whybox_study.statistics.result import ALL, Statistics

MAKE_REGIONS_RUN = Remedy("Make one with `whybox run DIR --method {method}`.", action="run_method", method=METHOD)
MOST_CLASSES = 8
_AT_ONCE = 64
_UNCLIPPED = 0.95
"""The share of the events whose maps fit into the colour scale."""
_UNREAD = "whose map is missing or damaged"


class RunData:
    """Each part is read when a figure first needs it. Close `revisit` afterwards."""

    def __init__(self, statistics: Statistics, options: Options, progress: Progress) -> None:
        self.statistics = statistics
        self.options = options
        self.progress = progress
        self.run = statistics.run
        self.revisit = whybox.Revisit(self.run, progress=progress)
        self._standing = whybox.Standing(self.run, self.revisit.project)
        usable = {
            event_id: Membership(event.class_name, event.unit_id, event.group)
            for event_id, event in statistics.event_facts.items()
            if event.excluded in ("", NO_POSITIVE_VALUE)
        }
        self.classes = self._classes_to_show(Counter(member.class_name for member in usable.values()))
        self.members = {event_id: member for event_id, member in usable.items() if member.class_name in self.classes}
        """The events that count, in the order of the run."""
        self._users_poses = {}
        if options.orientations:
            self._users_poses = read_orientations(options.orientations, self.revisit.project.events)
        self.warnings: list[str] = []
        self._slight: set[str] = set()
        self._views: dict[str, View] = {}

    def _classes_to_show(self, events_per_class: Counter[str]) -> list[str]:
        """Those that the user asked for, or else the commonest."""
        known = self.statistics.classes
        if unknown := set(self.options.classes) - set(known):
            message = f"The run has no class {min(unknown)}. It has {', '.join(known)}."
            raise whybox.WhyboxError("invalid_config", message)
        if self.options.classes:
            return list(dict.fromkeys(self.options.classes))
        commonest_first = sorted(known, key=lambda name: -events_per_class[name])
        return sorted(commonest_first[:MOST_CLASSES])

    def row(self, event_id: str) -> Mapping[str, Any]:
        """The event's row of `results.csv`."""
        return self.run.result(event_id)

    @cached_property
    def score_name(self) -> str:
        return str(self.row(next(iter(self.members)))["score_type"]).replace("_", " ")

    @cached_property
    def poses(self) -> dict[str, dict[str, Pose]]:
        """For each event, its pose under each alignment that it allows."""
        headings = self._headings()
        return {
            name: poses_of(self.row(name), headings.get(name)) | self._users_poses.get(name, {})
            for name in self.members
        }

    def _headings(self) -> dict[str, float | None]:
        """From the project's keypoints or tables. A regions run has kept them."""
        project = self.revisit.project
        headings = {}
        memo: dict[Any, Any] = {}
        neighbours = Neighbours(self._standing)
        unread: dict[str, list[str]] = {}
        for name in self.members:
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
                f"The heading of {counted(len(names), 'event')} ({first_few(names)}) cannot be read ({code})."
            )
        return headings

    @cached_property
    def alignment(self) -> str:
        """How the animals are turned: one of `ALIGNMENTS`."""
        asked = self.options.align
        if asked == "auto":
            return best_alignment(self.poses.values())
        if not any(asked in poses for poses in self.poses.values()):
            remedy = Remedy("Add keypoints or headings with `whybox regions tracks`, or give {--orientations}.")
            raise whybox.WhyboxError("invalid_config", f"No event has a known {asked}.", remedy)
        return asked

    def is_aligned(self, event_id: str) -> bool:
        """Whether the event allows the `alignment`."""
        return self.alignment in self.poses[event_id]

    def pose(self, event_id: str) -> Pose:
        """For showing one event. One that does not allow the alignment is shown as it lies."""
        return self.poses[event_id].get(self.alignment, self.poses[event_id]["box"])

    @cached_property
    def frame_size(self) -> tuple[int, int]:
        """The commonest height and width of the frames."""
        sources = (self.revisit.project.sources[self.row(name)["video_id"]] for name in self.members)
        return Counter((source.get("height"), source.get("width")) for source in sources).most_common(1)[0][0]

    @cached_property
    def sampled(self) -> list[str]:
        """The events of the mean maps. A sample takes from each animal in turn, so that none is left out."""
        event_ids = list(self.members)
        taken: Counter[Membership] = Counter()
        turns = {}
        for index in np.random.default_rng(self.options.seed).permutation(len(event_ids)):
            event_id = event_ids[index]
            member = self.members[event_id]
            taken[member] += 1
            turns[event_id] = taken[member]
        chosen = sorted(turns, key=lambda event_id: turns[event_id])[: self.options.sample]
        return sorted(chosen, key=lambda event_id: (self.members[event_id], event_id))

    @cached_property
    def means(self) -> MeanMaps:
        meta = self._meta
        if not meta.get("map"):
            remedy = Remedy("Run {--method} {method} as well.", action="run_method", method="occlusion")
            raise Unavailable(f"The method {meta['method']} makes no map.", remedy)
        means = average(self._read_all(self.alignment, self.frame_size))
        if means.unread:
            self.warnings.append(
                f"Left out of the figures of maps: {counted(len(means.unread), 'event')} ({first_few(means.unread)}), "
                f"{_UNREAD}."
            )
        return means

    def _read_all(self, alignment: str, frame_size: tuple[int, int]) -> Iterator[EventMaps]:
        def read(event_id: str) -> EventMaps:
            return EventMaps(self.members[event_id], event_id, self._maps_of(event_id, alignment, frame_size))

        # Two threads, because most of the time goes into inflating the files.
        with ThreadPoolExecutor(2) as pool:
            for start in range(0, len(self.sampled), _AT_ONCE):
                event_ids = self.sampled[start : start + _AT_ONCE]
                yield from pool.map(read, event_ids)
                self.progress("maps", start + len(event_ids), len(self.sampled))

    def _maps_of(self, event_id: str, alignment: str, frame_size: tuple[int, int]) -> dict[Place, Array] | None:
        try:
            values = self.map(event_id)
        except whybox.WhyboxError:
            return None  # `means` counts these, and warns
        if slight_effect(self.row(event_id), values):
            self._slight.add(event_id)
        maps: dict[Place, Array] = {}
        if values.shape == frame_size:
            maps["arena"] = shrunk(values)
        if pose := self.poses[event_id].get(alignment):
            maps["body"] = on_body(values, pose, alignment)
        return maps

    @property
    def readable(self) -> list[str]:
        """The events whose maps the `means` could read, in the order of the run."""
        read = set(self.sampled) - self.means.unread
        return [name for name in self.members if name in read]

    def map(self, event_id: str) -> Array:
        values = self.run.map(event_id)
        if values is None:
            raise whybox.WhyboxError("missing_data", f"{event_id} has no map. Explain it again.")
        return np.asarray(values, np.float32)

    @cached_property
    def _meta(self) -> dict[str, Any]:
        return self.run.meta(next(iter(self.members)))

    @cached_property
    def colours(self) -> Colours:
        """The scale of all the figures. Finding it reads every map."""
        peaks = self.means.peaks or [0.0]
        declared = self._meta.get("whybox") or {}
        is_change = self._meta.get("method_kind") == "perturbation_effect"
        if self.run.manifest["method"] == METHOD:
            label = f"Drop in {self.score_name} when the whole region is hidden"
        elif declared.get("scale_label"):
            label = declared["scale_label"]
        elif is_change:
            label = f"Drop in {self.score_name} when hidden"
        else:
            label = f"{self._meta['method']} of {self.score_name}"
        least = np.median([least_range(self.row(name)) for name in self.members])  # so that small changes look pale
        holds_most = np.quantile(peaks, _UNCLIPPED, method="higher")
        limit = self.options.colour_max or _rounded_up(float(max(least, holds_most)))
        return Colours(limit, declared.get("signed", is_change), label, slight=self._slight.issuperset(self.readable))

    @property
    def has_colours(self) -> bool:
        """Whether any figure has used the `colours`."""
        return "colours" in vars(self)

    def examples(self, class_name: str, count: int) -> list[str]:
        """Events at even steps through the ranks of a class's scores, from the highest to the lowest."""
        names = [name for name in self.readable if self.members[name].class_name == class_name]
        ranked = sorted(names, key=lambda name: (-self.row(name)["original_score"], name))
        return spread(ranked, count)

    def views(self, event_ids: Sequence[str]) -> list[View]:
        """Frames are read in their order, so that a video is decoded once."""
        wanted = set(event_ids) - self._views.keys()
        for name in sorted(wanted, key=lambda name: position_in_videos(self.run, name)):
            self._views[name] = self.view(name)
        return [self._views[name] for name in event_ids]

    def view(self, event_id: str, cells: int = 320) -> View:
        frame = self.revisit.frame(event_id)
        box = box_of(self.row(event_id))
        return View.of(frame, self.map(event_id), self.pose(event_id), box, cells)

    def left_out(self, but: str = "") -> dict[str, int]:
        """The events of the classes shown that are not in the statistics, by the reason. One reason can be ignored."""
        events = [event for event in self.statistics.event_facts.values() if event.class_name in self.classes]
        return Counter(f"({event.excluded})" for event in events if event.excluded not in ("", but))

    def unfit(self, place: Place) -> dict[str, int]:
        """The events whose maps were read, but are not in the mean map of this place, by the reason."""
        used = sum(mean.events for (_, group), mean in self.means.of_place(place).items() if group == ALL)
        reason = f"without a known {self.alignment}" if place == "body" else "on frames of another size"
        return {reason: len(self.readable) - used}

    def population(self, place: Place) -> str:
        """For a caption: which events a mean map is of, and which not."""
        left_out = {**self.left_out(but=NO_POSITIVE_VALUE), _UNREAD: len(self.means.unread), **self.unfit(place)}
        text = self.statistics.sample
        if len(self.sampled) < len(self.members):
            remedy = Remedy("`whybox figure` uses all.")
            text += (
                f" Made from a random choice of {len(self.sampled):,} of the {len(self.members):,} events (seed "
                f"{self.options.seed}); {remedy}"
            )
        return f"{text} {left_out_text(left_out)}".rstrip()


def position_in_videos(run: whybox.Run, event_id: str) -> tuple[str, int]:
    """A key that sorts events so that each video is decoded once, from its start to its end."""
    row: Mapping[str, Any] = run.result(event_id)
    return row["video_id"], row["frame_index"]


def left_out_text(counts: Mapping[str, int]) -> str:
    """A sentence from the numbers of events by their reason. It is empty if there are none."""
    reasons = [f"{counted(count, 'event')} {why}" for why, count in counts.items() if count]
    return f"Left out: {'; '.join(reasons)}." if reasons else ""


def spread(names: Sequence[str], count: int) -> list[str]:
    """So many at even steps, with the first and the last; or the middle one alone."""
    if not names:
        return []
    if count <= 1:
        return [names[len(names) // 2]]
    indices = np.linspace(0, len(names) - 1, count).round().astype(int)
    return [names[index] for index in np.unique(indices)]


def _rounded_up(value: float) -> float:
    """To two digits. Maps of nothing but 0 still get a scale."""
    value = value or 1
    step = 10.0 ** (np.floor(np.log10(value)) - 1)
    return float(f"{np.ceil(value / step - 1e-4) * step:.2g}")
