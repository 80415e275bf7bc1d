"""Which detections become events: filters, and a seeded draw."""

from __future__ import annotations

import bisect
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.settings import Settings, Spelled
from whybox.store._project import SourceRecord
from whybox.text import encoding_hint

MAX_EVENTS = 100_000
"""Of one draw. `events.csv` then has 40 MiB."""


def _as_items(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return [value] if isinstance(value, int) else value


def _as_groupings(value: Any) -> Any:
    """An animal is the usual unit."""
    items = _as_items(value)
    return ["unit" if item == "animal" else item for item in items] if isinstance(items, list | tuple) else items


def frame_range(value: Any) -> Any:
    """The first frame and the one after the last, or None, from `N` or `A:B`."""
    if not isinstance(value, str | int):
        return value
    match = re.fullmatch(r"(\d+)|(\d*):(\d*)", str(value).strip())
    if not match:
        raise ValueError("write it as N, or as A:B for frames A up to but not including B")
    single, start, stop = match.groups()
    if single:
        return int(single), int(single) + 1
    return int(start or 0), int(stop) if stop else None


_Listed = BeforeValidator(_as_items)
_Frame = Annotated[int, Field(ge=0, lt=2**62)]


class Filter(Settings):
    """Which detections or events are meant."""

    class_: Annotated[tuple[str | int, ...] | None, _Listed, Spelled("NAME,...")] = Field(
        None, description="Only these classes, by name or id."
    )
    min_score: float = Field(0, ge=0, le=1, description="Only detections with at least this score.")
    max_score: float = Field(1, ge=0, le=1, description="Only detections with at most this score.")
    track: Annotated[tuple[int, ...] | None, _Listed, Spelled("N,...")] = Field(None, description="Only these tracks.")
    frames: Annotated[tuple[_Frame, _Frame | None] | None, BeforeValidator(frame_range), Spelled("N|A:B")] = Field(
        None, description="Only this frame, or frames A up to but not including B."
    )

    @model_validator(mode="after")
    def _in_order(self) -> Filter:
        if self.min_score > self.max_score:
            raise ValueError("min_score is above max_score")
        if self.frames and self.frames[1] is not None and self.frames[1] <= self.frames[0]:
            raise ValueError("the frames A:B need A below B")
        return self

    def class_ids(self, class_names: Mapping[int, str]) -> list[int]:
        """The ids of the chosen classes. One that is not in `class_names` is refused."""
        chosen = []
        for wanted in self.class_ or ():
            found = [key for key, name in class_names.items() if name == wanted]
            found = found or [key for key, name in class_names.items() if name.casefold() == str(wanted).casefold()]
            found = found or [key for key in class_names if str(key) == str(wanted)]
            if not found:
                known = ", ".join(class_names.values()) or "none"
                cause = f"There is no class {wanted!r} to choose; there are: {known}."
                raise WhyboxError("invalid_config", cause + encoding_hint(str(wanted)))
            chosen += found
        return chosen

    def mask(self, rows: Mapping[str, Array], class_names: Mapping[int, str]) -> Array:
        """Of rows with the arrays `score`, `class_id`, `track` and `frame`."""
        start, stop = self.frames or (0, None)
        mask = (rows["score"] >= self.min_score) & (rows["score"] <= self.max_score) & (rows["frame"] >= start)
        if stop is not None:
            mask &= rows["frame"] < stop
        if self.class_ is not None:
            mask &= np.isin(rows["class_id"], self.class_ids(class_names))
        if self.track is not None:
            mask &= np.isin(rows["track"], self.track)
        return np.asarray(mask)


class Selection(Filter):
    """Which detections are drawn as events, how many, and how. `pick_events` and `import_events` take these keywords.

    Args:
        class_: Only these classes, by name or id.
        min_score: Only detections with at least this score.
        max_score: Only detections with at most this score.
        track: Only these tracks of a table.
        frames: Only this frame, or with `"A:B"` the frames A up to but not including B.
        count: Draw this many, in all or for each group of `per`. By default every detection is taken.
        per: Count for each `video`, `class`, `track` or `unit`, or for each combination of several.
        bands: Divide the scores into this many equal ranges, and pick evenly from each.
        min_gap: The least time between two events of one video, in seconds.
        first: Take the earliest detections instead of random ones.
        seed: The seed of the draw.
    """

    count: Annotated[int | None, Spelled("N", "--per makes the groups.")] = Field(
        None, ge=1, description="Pick this many, in all or for each video, class, track or animal. Default: every one."
    )
    per: Annotated[
        tuple[Literal["video", "class", "track", "unit"], ...] | None,
        BeforeValidator(_as_groupings),
        Spelled("WHAT,..."),
    ] = Field(
        None,
        description="Pick that many for each video, class, track or animal (unit), or for each combination, as "
        "in video,class.",
    )
    bands: int = Field(
        1, ge=1, le=100, description="Divide the scores into this many equal ranges, and pick evenly from each."
    )
    min_gap: float = Field(0, ge=0, description="The least time between two events of one video, in seconds.")
    first: bool = Field(False, description="Take the earliest detections instead of random ones.")
    seed: int = Field(0, ge=0, description="Seed of the draw.")

    @model_validator(mode="after")
    def _counted(self) -> Selection:
        if self.count is None and (self.per or self.bands > 1):
            raise ValueError("per and bands need a count")
        if self.count is not None and self.count < self.bands:
            raise ValueError("count is below the number of bands")
        return self


@dataclass(frozen=True)
class Draw:
    """The chosen rows by source and frame; how many there were to choose from; how many groups fell short."""

    rows: list[int]
    eligible: int
    short_groups: int = 0


def random_keys(sources: Sequence[SourceRecord], rows: Mapping[str, Array], angles: Array | float, seed: int) -> Array:
    """A random number for each row, from the seed and from what the row says: its file, frame, class and box.

    So a draw does not depend on the order of the rows, on other videos, or on NumPy's version.
    """
    salts = [hashlib.sha256(f"{seed} {source.quick_id or source.name}".encode()).digest()[:8] for source in sources]
    keys = np.frombuffer(b"".join(salts), "<u8")[rows["source"]]
    for values in (rows["frame"], rows["class_id"], *rows["box"].T, np.multiply(angles, 10)):
        keys += np.rint(values).astype(np.int64).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15 >> 1)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):  # SplitMix64
            keys ^= keys >> np.uint64(shift)
            keys *= np.uint64(factor)
    return keys


def draw(
    sources: Sequence[SourceRecord], rows: Mapping[str, Array], class_names: Mapping[int, str], selection: Selection
) -> Draw:
    """Draw from rows with the arrays of `Filter.mask`, `source` (a place in `sources`) and `random_key`."""
    order = np.flatnonzero(selection.mask(rows, class_names))
    order = order[np.argsort(rows["random_key"][order])]
    if selection.first:
        order = order[np.lexsort((rows["frame"][order], rows["source"][order]))]
    spacing = _Spacing(sources, rows, selection.min_gap)
    groups = _groups(sources, rows, order, selection.per or ())
    queues = []
    for group in groups:
        bands = _bands(rows, group, selection.bands)
        queues.append(_in_turn([filter(spacing.allows, band) for band in bands]))

    chosen: list[int] = []
    # The groups take turns too, so that a common class does not use up the gaps of a rare one.
    for _ in range(selection.count or len(order)):
        not_used_up = []
        for queue in queues:
            row = next(queue, None)
            if row is not None:
                spacing.take(row)
                chosen.append(int(row))
                not_used_up.append(queue)
        queues = not_used_up
        if len(chosen) > MAX_EVENTS:
            remedy = Remedy("Draw some, as in {--count} 10 {--per} video.")
            raise WhyboxError("invalid_config", f"That would be over {MAX_EVENTS:,} events.", remedy)
        if not queues:
            break

    chosen.sort(key=lambda row: (rows["source"][row], rows["frame"][row], -rows["score"][row], rows["random_key"][row]))
    short_groups = len(groups) - len(queues) if selection.count else 0
    return Draw(chosen, len(order), short_groups)


def _groups(
    sources: Sequence[SourceRecord], rows: Mapping[str, Array], order: Array, per: Sequence[str]
) -> list[Array]:
    """The rows of `order`, split into the groups of `per`. Each group keeps that order."""
    keys = []
    if "video" in per or "track" in per:
        keys.append(rows["source"][order])
    if "class" in per:
        keys.append(rows["class_id"][order])
    if "track" in per:
        keys.append(_checked_tracks(rows["track"][order]))
    if "unit" in per:
        keys.append(_unit_numbers(sources, rows["source"][order]))
    if not keys or not len(order):
        return [order]
    by_group = np.lexsort(keys)
    starts = np.any([np.diff(key[by_group]) != 0 for key in keys], axis=0)
    return list(np.split(order[by_group], np.flatnonzero(starts) + 1))


def _checked_tracks(tracks: Array) -> Array:
    if untracked := (tracks < 0).sum():
        remedy = Remedy("Choose others with {--class} or {--track}, or leave out {--per} track.")
        raise WhyboxError("invalid_config", f"{untracked} of these detections are on no track.", remedy)
    return tracks


def _unit_numbers(sources: Sequence[SourceRecord], places: Array) -> Array:
    """For each place in `sources`, a number that the sources of one unit share."""
    for place in np.unique(places):
        if not sources[place].get("unit_id"):
            remedy = Remedy("Give it one with `whybox add --unit`.", action="name_animals")
            raise WhyboxError("invalid_config", f"{sources[place].name} has no animal.", remedy)
    _, numbers = np.unique([str(source.get("unit_id")) for source in sources], return_inverse=True)
    return np.asarray(numbers[places])


def _bands(rows: Mapping[str, Array], group: Array, count: int) -> list[Array]:
    """A group's rows in equal bands between its lowest and its highest score, the highest first."""
    if count == 1 or not len(group):
        return [group]
    scores = rows["score"][group]
    band = np.digitize(scores, np.linspace(scores.min(), scores.max(), count + 1)[1:-1])
    return [group[band == place] for place in reversed(range(count))]


def _in_turn(queues: list[Iterator[int]]) -> Iterator[int]:
    """One row from each queue in turn, until all are used up."""
    while queues:
        queue = queues.pop(0)
        if (row := next(queue, None)) is not None:
            yield row
            queues.append(queue)


class _Spacing:
    """Keeps the chosen frames of each video a gap apart, going by its stated frame rate."""

    def __init__(self, sources: Sequence[SourceRecord], rows: Mapping[str, Array], gap_s: float) -> None:
        self._source = rows["source"]
        self._frame = rows["frame"]
        self._has_gap = gap_s > 0
        without_rate = [source.name for source in sources if source.kind == "video" and not source.get("fps")]
        if self._has_gap and without_rate:
            raise WhyboxError("invalid_config", f"{without_rate[0]} states no frame rate.", Remedy("Drop {--min-gap}."))
        self._gaps = [gap_s * (source.get("fps") or 1) * (1 - 1e-9) for source in sources]
        self._taken: list[list[int]] = [[] for _ in sources]

    def allows(self, row: int) -> bool:
        if not self._has_gap:
            return True
        source = self._source.item(row)
        frame = self._frame.item(row)
        taken = self._taken[source]
        gap = self._gaps[source]
        place = bisect.bisect_right(taken, frame - gap)
        return place == len(taken) or taken[place] >= frame + gap

    def take(self, row: int) -> None:
        if self._has_gap:
            bisect.insort(self._taken[self._source.item(row)], self._frame.item(row))
