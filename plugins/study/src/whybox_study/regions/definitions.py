"""What a user says of a project's regions, tracks and backgrounds: the entries of `regions.json`."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_serializer, model_validator

from whybox import WhyboxError
from whybox.errors import Remedy
from whybox.store.tables import as_name
from whybox_study.regions.results import BUILT_IN, FRAME, WHOLES, Kind

MAX_CORNERS = 10_000
SHAPES = ("polygon", "circle", "ring", "mask", "keypoints")

_E = TypeVar("_E", bound="Entry")
_Place = Annotated[float, Field(ge=-1e6, le=1e6)]
_Length = Annotated[float, Field(gt=0, le=1e6)]
_Flips = Literal["none", "v", "h", "vh"]


def flips_of(v_flip: bool, h_flip: bool) -> _Flips:
    if v_flip:
        return "vh" if h_flip else "v"
    return "h" if h_flip else "none"


class _KindNeeded(ValueError):
    """A region's kind is not given, and does not follow from its other keys."""


def _refusal(error: ValidationError, where: str) -> WhyboxError:
    """The first of pydantic's problems, as a sentence."""
    problem = error.errors()[0]
    key = f"{problem['loc'][0]} is wrong: " if problem["loc"] else ""
    reason = problem["msg"].removeprefix("Value error, ")
    cause = f"{where}: {key}{reason[0].lower()}{reason[1:]}."
    if isinstance(problem.get("ctx", {}).get("error"), _KindNeeded):
        return WhyboxError("invalid_config", cause, Remedy("Give its {--kind}: target, others or arena."))
    return WhyboxError("invalid_config", cause)


class Entry(BaseModel):
    """It is for one `video`, or else for all. Files are of the video as it is stored, unless they are `flipped`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True)

    video: str | None = None
    flipped: bool = False

    @classmethod
    def create(cls: type[_E], values: object, where: str) -> _E:
        """Keys that whybox does not know are passed over, unless they look like a misspelling."""
        if not isinstance(values, Mapping):
            raise WhyboxError("invalid_config", f"{where} is not a set of keys in curly brackets. Correct it.")
        for key in values.keys() - cls.model_fields.keys():
            meant = difflib.get_close_matches(str(key).lower().strip(), cls.model_fields, n=1, cutoff=0.8)
            if meant:
                raise WhyboxError("invalid_config", f"{where} has the key {key!r}. Spell it {meant[0]!r}.")
        try:
            return cls.model_validate({key: value for key, value in values.items() if value is not None})
        except ValidationError as error:
            raise _refusal(error, where) from None

    def to_json(self) -> dict[str, Any]:
        """As regions.json has it: without defaults, and with the name and the kind first."""
        values = self.model_dump(mode="json", exclude_defaults=True)
        first = {key: values[key] for key in ("name", "kind") if key in values}
        return first | values


class Region(Entry):
    """One shape with a name: a `polygon`, `circle`, `ring`, `mask` or `keypoints`.

    If two regions have the same name, the one for the event is used first, then the one for the video.
    Coordinates are pixels of the frame as whybox shows it, unless the region `follows` the animal.

    Args:
        name: What tables and pictures call it.
        kind: What it is a part of: the `target` animal, `others` or the `arena`. The default is `target` if it moves
            with the animal, and otherwise `arena`.
        video: The one video or image that it is for. Without it or `event`, it is for all.
        event: The id of the one event that it is for.
        frame: That of its `event`. Another program may give the id to a new event, which must not get the region.
        polygon: Its corners, each as x and y.
        circle: x, y and the radius.
        ring: x, y, and the inner and outer radius.
        mask: An image of the frame's size, light where the region is.
        flipped: Whether the `mask` has the project's flips already.
        keypoints: Names of keypoints. The region is their convex hull.
        radius: The pixels by which that hull is widened.
        follows: Fixes the shape to the animal. Then x runs from its centre towards its head: in lengths and widths
            of its rotated `box`, or in pixels along its `heading`.
        both_ends: Also take the shape turned by 180°, so that a rotated box will do without a heading.
        over_boxes: A region of the arena keeps its pixels within the animals' boxes, so hiding it may hide an animal.
        flips: Those of the frame that it was drawn on. On a video with others, as an import may find, it is mirrored.
    """

    name: str = Field(min_length=1, max_length=60)
    kind: Kind
    event: str | None = None
    frame: int | None = None
    polygon: list[tuple[_Place, _Place]] | None = Field(None, min_length=3, max_length=MAX_CORNERS)
    circle: tuple[_Place, _Place, _Length] | None = None
    ring: tuple[_Place, _Place, _Length, _Length] | None = None
    mask: str | None = None
    keypoints: list[str] | None = Field(None, min_length=1)
    radius: _Length | None = None
    follows: Literal["box", "heading"] | None = None
    both_ends: bool = False
    over_boxes: bool = False
    flips: _Flips | None = None

    @model_validator(mode="before")
    @classmethod
    def _usual_kind(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "kind" in values:
            return values
        moves = values.get("follows") or values.get("keypoints")
        if values.get("event") and not moves:
            raise _KindNeeded("on one event it may be a part of anything, so it needs a kind")
        return {**values, "kind": "target" if moves else "arena"}

    @model_serializer(mode="wrap")
    def _without_empty_frame(self, dump: Callable[[Region], dict[str, Any]]) -> dict[str, Any]:
        """Stored runs hold the hash of these keys."""
        return {key: value for key, value in dump(self).items() if key != "frame" or value is not None}

    @field_validator("name")
    @classmethod
    def _tidy(cls, name: str) -> str:
        name = as_name(name)
        if not name or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise ValueError("use printable letters")
        if name.lower() in (*BUILT_IN, *WHOLES.values(), FRAME):
            raise ValueError(f"{name} is the name of an automatic region; choose another name")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Region:
        given = [shape for shape in SHAPES if getattr(self, shape) is not None]
        faults = {
            f"give exactly one of {', '.join(SHAPES)}": len(given) != 1,
            "give the ring's inner radius first": self.ring and self.ring[2] >= self.ring[3],
            "one or two keypoints need a radius": self.keypoints and len(set(self.keypoints)) < 3 and not self.radius,
            "only keypoints take a radius": self.radius and not self.keypoints,
            "keypoints are of the kind target or others": self.keypoints and self.kind == "arena",
            "only a polygon, circle or ring can follow the animal": self.follows and (self.mask or self.keypoints),
            "both_ends is for a region that follows the animal": self.both_ends and not self.follows,
            "over_boxes is for the kind arena": self.over_boxes and self.kind != "arena",
            "only a shape that is fixed to the frame has flips": self.flips and not self.in_frame_pixels,
            "only a mask can be flipped; coordinates are as whybox shows the frame": self.flipped and not self.mask,
        }
        for advice, found in faults.items():
            if found:
                raise ValueError(advice)
        return self

    @property
    def item_id(self) -> str:
        """Its id for `whybox.remove`, such as "region:lamp" or "region:src-001:lamp"."""
        return ":".join(filter(None, ("region", self.event or self.video, self.name)))

    @property
    def in_frame_pixels(self) -> bool:
        """Whether its own coordinates are frame pixels, as those of a polygon, circle or ring in the arena."""
        return not (self.follows or self.mask or self.keypoints)

    def mirrored(self, flips: _Flips, size: tuple[int, int]) -> Region:
        """The same part of the scene on a frame of this width and height that has these `flips`."""
        if self.flips is None or self.flips == flips:
            return self
        width, height = size
        across = ("h" in flips) != ("h" in self.flips)
        down = ("v" in flips) != ("v" in self.flips)

        def mirror(x: float, y: float, *radii: float) -> tuple[float, ...]:
            new_x = width - x if across else x
            new_y = height - y if down else y
            return new_x, new_y, *radii

        shape = [mirror(*corner) for corner in self.polygon] if self.polygon else mirror(*getattr(self, self.shape))
        return self.model_copy(update={self.shape: shape, "flips": flips})

    @property
    def shape(self) -> str:
        """Which of the keys that give a shape it has, such as `polygon`."""
        return next(shape for shape in SHAPES if getattr(self, shape) is not None)


class Tracks(Entry):
    """A video's keypoints from DeepLabCut or SLEAP, or its table of headings."""

    video: str
    file: str
    heading: tuple[str, str] | None = None
    """Two keypoints: the animal points from the first to the second."""
    min_likelihood: float | None = Field(None, ge=0, le=1)
    anticlockwise: bool = False
    """Whether a table's angles grow anticlockwise on the screen."""


class Background(Entry):
    """A picture of the empty arena, in place of the video's median."""

    file: str


class Labels(Entry):
    """A folder of YOLO labels. On a frame that has a file there, every animal has a label."""

    folder: str


class Answer(Entry):
    """The user's yes or no to whether a box on a frame holds an animal."""

    video: str
    frame: int = Field(ge=0)
    box: tuple[_Place, _Place, _Place, _Place]
    animal: bool
