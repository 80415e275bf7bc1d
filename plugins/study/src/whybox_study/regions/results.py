"""What the `regions` method found, as it is kept in a map file's `meta_json` and read back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, TypeAlias, TypeVar

import whybox
from whybox.errors import Remedy

METHOD = "regions"
VERSION = 2
"""In version 1 the target is always its box."""

Kind: TypeAlias = Literal["target", "others", "arena"]
"""Whether a region is of the target animal, of other animals or of the arena."""
KINDS: tuple[Kind, ...] = ("target", "others", "arena")

Holds: TypeAlias = Literal["animal", "none", "unsure"]
Evidence: TypeAlias = Literal["answer", "labels", "keypoints", "drawn part", "empty arena", "contrast"]

TARGET = "target"
REST_OF_TARGET = "rest of target"
OTHERS = "other animals"
REST_OF_OTHERS = "rest of others"
FLOOR_IN_BOX = "floor in box"
EMPTY_BOX = "empty box"
SURROUND = "surround"
BACKGROUND = "background"
BUILT_IN = (TARGET, REST_OF_TARGET, OTHERS, REST_OF_OTHERS, FLOOR_IN_BOX, EMPTY_BOX, SURROUND, BACKGROUND)
"""The regions that need no set-up. Where named ones take a part of an animal, what is left is a `rest of`."""
WHOLES = {"target": "whole target", "others": "all other animals", "arena": "whole arena"}
FRAME = "whole frame"
"""With `WHOLES`, the further names that tables have in their column of regions."""

# The keys of `EventRegions.moves`. The first five move an animal, and the others change its floor or the light.
PASTED_BACK = "pasted back"
OTHER_PLACE = "other place"
MIDDLE = "in the middle"
OTHER_ARENA = "other arena"
OTHER_ANIMAL = "other animal"
LIGHTER_FLOOR = "lighter floor"
DARKER_FLOOR = "darker floor"
GREY_FLOOR = "grey floor"
NO_TINT = "no tint"
OTHER_LIGHT = "other light"

_T = TypeVar("_T", "RegionResult", "KindResult", "BoxContent", "EventRegions")


@dataclass(frozen=True, kw_only=True)
class RegionResult:
    """One region on one event. A number that was not measured is None, never 0."""

    name: str
    kind: Kind
    area_px: int = 0
    covered_px: int = 0
    """What a named region had to leave to an animal's box or an earlier region. It is not in `area_px`."""
    missing: str | None = None
    """Why the region is not on this frame, in words."""
    lost: float | None = None
    """The reference score minus the score with this region hidden."""
    kept: float | None = None
    """The score with all else hidden."""
    shapley: float | None = None
    """Its share of the reference score minus the score with everything hidden."""
    changed_px: int = 0
    """The pixels that hiding visibly changed. With none, `lost` says nothing about the region."""
    target_lost: bool = False
    """Whether re-detection lost the target when the region was hidden, so that `lost` rests on a score of 0."""
    distance_px: float | None = None
    """The mean distance of its pixels from the target's centre."""
    control: Literal["same shape", "same area", "no room"] | None = None
    control_lost: float | None = None
    """As `lost`, for an equal area of bare floor. None with `no room`, which is usual for `background`."""
    bare_lost: float | None = None
    """Where `surround` or `background` has no room for a control: as `lost`, for its own bare floor without marks."""
    control_area_px: int = 0
    control_distance_px: float | None = None
    outline: list[list[list[float]]]
    """Closed rings of x, y in frame pixels. A ring within a ring is a hole."""
    control_outline: list[list[list[float]]]

    @property
    def present(self) -> bool:
        return self.area_px > 0


@dataclass(frozen=True, kw_only=True)
class KindResult:
    """All regions of one kind, hidden or shown together. It finds a cue that two regions both hold."""

    area_px: int
    changed_px: int
    lost: float | None
    kept: float | None


@dataclass(frozen=True, kw_only=True)
class BoxContent:
    """Whether the target's box holds an animal, by evidence in which the detector has no part."""

    holds: Holds
    evidence: Evidence
    why: str
    outline: list[list[list[float]]]
    """Of the animal's silhouette. Without one, the target is its whole box."""
    doubtful_lost: float | None = None
    """The score lost when only the silhouette's faint or fixed parts are hidden, which may be shadow or floor."""


@dataclass(frozen=True, kw_only=True)
class EventRegions:
    """An event's regions, which do not overlap and together cover the frame."""

    regions: list[RegionResult]
    kinds: dict[Kind, KindResult]
    """Of the kinds that are on the frame."""
    reference_score: float
    empty_score: float | None
    """The score with everything hidden."""
    heading: float | None
    """Where the animal's head points, in radians from +x towards +y. Only from keypoints or a table."""
    n_as_zero: int
    """The edited frames on which re-detection lost the target, and which were counted as a score of 0."""
    rest_shapley: float | None = None
    """With over ten regions, those that need no set-up have this one value together."""
    light: dict[str, float | None] = field(default_factory=dict)
    """The score lost when the whole frame is `lighter`, `darker` or, unless it is grey, tinted. No fill tests that."""
    box: BoxContent | None = None
    """None if the animal was not looked for. The target is then its whole box."""
    moves: dict[str, float | None] = field(default_factory=dict)
    """What the moving test costs the score. For `other animal`, what this arena gives an animal of another class."""
    moved_to: str | None = None
    """The name of the other arena's video or image."""
    user_hash: str | None = None
    """Of the regions, keypoints, labels, answers and empty arena that the user had given."""

    def __getitem__(self, name: str) -> RegionResult:
        return {region.name: region for region in self.regions}[name]

    def to_meta(self) -> dict[str, Any]:
        return {METHOD: {"version": VERSION, **asdict(self)}}

    @classmethod
    def from_meta(cls, meta: Mapping[str, Any]) -> EventRegions:
        """From a map file's `meta_json`, or the `result.meta` of an explanation."""
        if METHOD not in meta:
            remedy = Remedy("Explain with {--method} {method}.", method=METHOD)
            raise whybox.WhyboxError("invalid_config", "This has no regions.", remedy)
        stored = meta[METHOD]
        if stored.get("version", VERSION) not in (1, VERSION):
            raise whybox.WhyboxError(
                "invalid_config",
                f"These regions have version {stored['version']!r:.20}, and this whybox reads 1 and {VERSION}. "
                "Use the one that wrote them.",
            )
        parts = {
            "regions": [_from_stored(RegionResult, region) for region in stored["regions"]],
            "kinds": {kind: _from_stored(KindResult, whole) for kind, whole in stored["kinds"].items()},
            "box": stored.get("box") and _from_stored(BoxContent, stored["box"]),
        }
        return _from_stored(cls, {**stored, **parts})


def _from_stored(result_type: type[_T], stored: Mapping[str, Any]) -> _T:
    """Keys that it does not know are passed over, since keys may be added within a version."""
    names = {known.name for known in fields(result_type)}
    return result_type(**{key: value for key, value in stored.items() if key in names})


def region_results(source: whybox.Run | whybox.Explanation, event_id: str = "") -> EventRegions:
    """What the method `regions` found on one event. It reads no frame-sized array.

    Args:
        source: A run of that method, or an explanation in memory.
        event_id: Which of a run's events. An explanation needs none.

    Returns:
        The event's regions and their numbers. `result["wing"].lost` is the score lost when `wing` is hidden.

    Raises:
        WhyboxError: If the source is of another method.
    """
    meta = source.meta(event_id) if isinstance(source, whybox.Run) else source.result.meta
    return EventRegions.from_meta(meta)
