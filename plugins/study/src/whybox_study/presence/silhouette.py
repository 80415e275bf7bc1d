"""Whether a box holds an animal, and which pixels that has. The detector's score has no part in it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely.affinity

from whybox import Detection
from whybox.arena import MARGIN, box_of, boxes_mask, difference, rasterise
from whybox.arrays import Array, Image
from whybox.geometry import pixel_rect
from whybox_study import camera
from whybox_study.presence.change import FAINT, contrast_between, gain_of, relit, with_faint_parts
from whybox_study.presence.contrast import Blob, standing_out
from whybox_study.presence.masks import area, grown, joined_to, opened, pieces
from whybox_study.presence.movers import Movers
from whybox_study.presence.remnants import remnants
from whybox_study.presence.shadows import shadow_fit, shadow_of, usual_shadow
from whybox_study.regions.results import Evidence, Holds

_USUAL_CONTRAST = 0.4
"""Of an animal, where none was seen to move."""
_CLEAR_CHANGE = 0.15
_LIKE_ANIMALS = 0.65
"""A body has this share of the animals' contrast. What is fainter may be a shadow or a reflection."""
FILLS_BOX = 0.12
"""The share of a box from which a part of an animal counts as its content."""
_TOUCHES_BOX = 0.05
"""The share from which it is worth asking about."""


@dataclass(frozen=True)
class Arena:
    """What is known of a recording. A `given` picture is the user's, and so surely has no animal."""

    picture: Image
    movers: Movers | None = None
    blinking: Array | None = None
    lights: Sequence[Sequence[float]] = ()
    """The light of each sampled frame, as a factor of the picture's in each channel."""
    given: bool = False


@dataclass(frozen=True)
class UserStatement:
    """What the user has said of a box: whether it holds an `animal`, and in which way that was said."""

    animal: bool
    evidence: Evidence


@dataclass(frozen=True, eq=False)
class Presence:
    """What a box holds. The masks are of the whole frame, and are None where nothing could be outlined."""

    holds: Holds
    evidence: Evidence
    why: str
    body: Array | None = None
    silhouette: Array | None = None
    """The body with its faint parts and a thin margin."""
    doubtful: Array | None = None
    """The faint or fixed parts of the silhouette that may as well be a shadow or the floor."""


class Finder:
    """Looks into the boxes of one frame."""

    def __init__(self, frame: Image, arena: Arena | None, boxes: Sequence[Detection]) -> None:
        self.frame = frame
        self.arena = arena if arena and arena.picture.shape == frame.shape else None
        self._boxes = boxes

    @cached_property
    def floor(self) -> Image | None:
        """The empty arena in this frame's light, unless the camera has moved."""
        if self.arena is None:
            return None
        floor = relit(self.arena.picture, self._gain)
        open_floor = ~boxes_mask(self._boxes, self.frame.shape, MARGIN)
        if area(open_floor) < open_floor.size / 4:
            open_floor[:] = True
        if self.arena.blinking is not None:
            open_floor &= ~self.arena.blinking
        return None if camera.moved(self.frame, floor, open_floor) else floor

    @property
    def movers(self) -> Movers | None:
        return self.arena.movers if self.arena and self.floor is not None else None

    @cached_property
    def change(self) -> Array:
        """Each pixel's contrast with the empty arena; all 0 without one."""
        if self.floor is None:
            return np.zeros(self.frame.shape[:2], np.float32)
        return contrast_between(self.frame, self.floor)

    @cached_property
    def bodies(self) -> Array:
        """What differs from the empty arena as much as an animal's body does."""
        usual = self.movers.contrast if self.movers else _USUAL_CONTRAST
        return opened(self.change > max(usual / 2, FAINT), 1)

    def looks_like_the_animals(self, colour: Array) -> bool:
        """True too if none was seen to move."""
        return self.movers is None or self.movers.look_like(colour / self._gain)

    @cached_property
    def _gain(self) -> Array:
        assert self.arena is not None
        return gain_of(self.frame, self.arena.picture)

    def without_remnants(self, target: Detection) -> tuple[Finder, Array]:
        """With an empty arena from which what is left of animals is removed, and a mask of what the frame has of that.

        What lies across the edge of the target's box stays. If a part of a mark were moved with the animal and a part
        were hidden with the arena, neither test would show that the detector needs it.
        """
        standing = np.zeros(self.frame.shape[:2], bool)
        if self.arena is None or self.arena.given or self.floor is None:
            return self, standing
        near = boxes_mask([target], self.frame.shape, MARGIN)
        changed = self.bodies if self.arena.blinking is None else self.bodies & ~self.arena.blinking
        reach = round(1.5 * math.sqrt(area(near)))
        found = remnants(self.frame, self.floor, changed, reach, self.looks_like_the_animals)
        removable = [each for each in found if area(each.standing & near) in (0, area(each.standing))]
        if not removable:
            return self, standing
        picture = self.floor.copy()
        for remnant in removable:
            picture[remnant.mask] = remnant.floor_colour
            standing |= remnant.standing
        finder = Finder(self.frame, replace(self.arena, picture=picture), self._boxes)
        finder.floor = picture  # it is in this frame's light, and the camera has not moved
        return finder, standing

    def presence(self, box: Detection, statement: UserStatement | None = None) -> Presence:
        """What a box holds. The user's `statement` decides that, and the frame then gives only the outline."""
        view = _BoxView(self, box)
        if not view.box.any():
            return Presence("none", "contrast", "the box has no pixel on the frame")
        if statement is None:
            return view.judge()
        if statement.animal:
            return view.outlined("animal", statement.evidence, "it is known to be there")
        if statement.evidence != "labels":
            return Presence("none", statement.evidence, "you said so")
        if self.floor is not None and view.judge().holds == "animal":
            return view.outlined("unsure", "labels", "something moves there, but it has no label")
        return Presence("none", "labels", "it has no label")


class _Masks(NamedTuple):
    """As those of a `Presence`, but of a box's surroundings only."""

    body: Array
    silhouette: Array
    doubtful: Array


class _BoxView:
    """A box and its surroundings. Its masks and pictures cover only that window of the frame."""

    def __init__(self, finder: Finder, box: Detection) -> None:
        self._finder = finder
        self._target = box
        self._movers = finder.movers
        x0, y0, x1, y1 = pixel_rect(box_of(box, margin=0.5).bounds, finder.frame.shape)
        self._window = np.s_[y0:y1, x0:x1]

        def mask_of_box(margin: float) -> Array:
            shape = shapely.affinity.translate(box_of(box, margin=margin), -x0, -y0)
            return rasterise(shape, (y1 - y0, x1 - x0))

        self.box = mask_of_box(0)
        self._near = mask_of_box(1.5 * MARGIN)
        self._picture = finder.frame[self._window]
        self._change = finder.change[self._window]
        self._edge = max(2, round(0.025 * math.sqrt(area(self.box))))

    @cached_property
    def _moved(self) -> Array:
        """The body that has most pixels in the box, and any others that lie mostly in it."""
        parts = list(pieces(self._finder.bodies[self._window], self.box))
        largest = max(parts, key=lambda part: area(part & self.box), default=None)
        moved = np.zeros_like(self.box)
        for part in parts:
            if part is largest or 2 * area(part & self.box) >= area(part):
                moved |= part
        return moved

    @cached_property
    def _blob(self) -> Blob | None:
        return standing_out(self._picture, self.box, self._near)

    @cached_property
    def _resting(self) -> Blob | None:
        """What looks like an animal, and for a good part is in the empty arena too."""
        blob = self._blob
        arena = self._finder.arena
        if blob is None or arena is None or arena.given:
            return None
        if area(blob.body & (self._change == 0)) < area(blob.body) / 3:
            return None
        if self._movers is None:
            return blob if blob.apart or not self._moved.any() else None
        return blob if blob.apart and self._resembles(blob, self._movers, arena) else None

    def _resembles(self, blob: Blob, movers: Movers, arena: Arena) -> bool:
        is_light = blob.colour.mean() > self._picture.mean()
        movers_are_light = np.median(movers.colours) > arena.picture[self._window].mean()
        if is_light != movers_are_light:
            return False
        return blob.contrast >= _LIKE_ANIMALS * movers.contrast and area(blob.body) > movers.area / 10

    def judge(self) -> Presence:
        return self._by_contrast() if self._finder.floor is None else self._by_arena()

    def _by_arena(self) -> Presence:
        if self._resting:
            return self.outlined(
                "unsure", "empty arena", "what is there hardly moves, so it may be a spot on the floor"
            )
        share = area(self._moved & self.box) / area(self.box)
        if share < FILLS_BOX and not self._has_whole_body():
            if share >= _TOUCHES_BOX:
                doubt = "only the edge of an animal is in it"
            elif self._has_faint_thing():
                doubt = "what is there is fainter than the animals that were seen"
            else:
                return Presence("none", "empty arena", "it looks as in the empty arena")
            return self.outlined("unsure", "empty arena", doubt)
        if unlike := self._how_unlike_an_animal():
            return self.outlined("unsure", "empty arena", unlike)
        return self.outlined("animal", "empty arena", "it differs from the empty arena")

    def _has_whole_body(self) -> bool:
        """Whether most of what has moved is in the box, and is no speck."""
        inside = area(self._moved & self.box)
        least = self._movers.area / 4 if self._movers else 0.02 * area(self.box)
        return 2 * inside > area(self._moved) and inside > least

    def _has_faint_thing(self) -> bool:
        """Whether the box has a clear change that is no body, and is not the shade around one."""
        changed = opened(self._change > _CLEAR_CHANGE, 1)
        alone = changed & ~joined_to(changed, self._finder.bodies[self._window])
        return area(alone & self.box) >= _TOUCHES_BOX * area(self.box)

    def _how_unlike_an_animal(self) -> str | None:
        """Why what has moved may be no animal, if anything says so."""
        moved = self._moved
        blinking = self._finder.arena.blinking if self._finder.arena else None
        if blinking is not None and 2 * area(moved & blinking[self._window]) > area(moved):
            return "what is there comes and goes in one place, as a lamp does"
        if self._movers and np.quantile(self._change[moved], 0.9) < _LIKE_ANIMALS * self._movers.contrast:
            return "what is there is faint, as a shadow is"
        if not self._finder.looks_like_the_animals(np.median(self._picture[moved], axis=0)):
            return "what is there has another colour than the animals"
        return None

    def _by_contrast(self) -> Presence:
        blob = self._blob
        if blob is None:
            return Presence("none", "contrast", "nothing stands out from the floor")
        if not blob.apart:
            return self.outlined("unsure", "contrast", "what is there has no clear body")
        if self._is_in_empty_arena(blob):
            return self.outlined(
                "unsure", "contrast", "other frames have the same thing there, so it may be a spot on the floor"
            )
        return self.outlined("animal", "contrast", "it stands out from the floor")

    def _is_in_empty_arena(self, blob: Blob) -> bool:
        if self._finder.arena is None:
            return False
        usual = standing_out(self._finder.arena.picture[self._window], self.box, self._near)
        if usual is None or not usual.apart:
            return False
        return 2 * area(usual.body & blob.body) > area(usual.body | blob.body)

    def outlined(self, holds: Holds, evidence: Evidence, why: str) -> Presence:
        """With the outline of what has moved or, where that is not all, of what stands out."""
        if self._has_moved():
            masks = self._masks_of_moved()
            masks = self._with_blob(masks, self._resting) if self._resting else self._completed(masks)
        elif self._blob and self._blob.apart:
            nothing = np.zeros_like(self.box)
            masks = self._with_blob(_Masks(nothing, nothing, nothing), self._blob)
        else:
            return Presence(holds, evidence, why)
        body, silhouette, doubtful = (self._on_frame(mask & self._near) for mask in masks)
        return Presence(holds, evidence, why, body, silhouette, doubtful)

    def _has_moved(self) -> bool:
        return area(self._moved & self.box) >= 0.01 * area(self.box)

    def _completed(self, masks: _Masks) -> _Masks:
        """With the parts that are in the empty arena too. They are doubtful, since they may be marks on the floor."""
        finder, standing = self._finder.without_remnants(self._target)
        standing = standing[self._window] & self._near
        if not standing.any():
            return masks
        view = _BoxView(finder, self._target)
        if not view._has_moved():
            return masks
        whole = view._masks_of_moved()
        fixed = grown(standing, 2) & whole.silhouette
        return whole._replace(doubtful=whole.doubtful | fixed)

    def _with_blob(self, masks: _Masks, blob: Blob) -> _Masks:
        around = grown(blob.with_faint_parts, self._edge)
        body = masks.body | blob.body
        sure = grown(blob.body, self._edge) | grown(body, 1)
        return _Masks(body, masks.silhouette | around, (masks.doubtful | around) & ~sure)

    def _masks_of_moved(self) -> _Masks:
        """The silhouette has wings and legs, but no neighbour and no sure shadow. What may be a shadow is doubtful."""
        assert self._finder.floor is not None
        floor = self._finder.floor[self._window]
        body = self._moved & self._near
        other_bodies = grown(self._finder.bodies[self._window] & ~self._moved, self._edge)
        neighbours = joined_to(other_bodies, other_bodies & ~self._near)
        whole = joined_to(with_faint_parts(body, self._change) & ~neighbours, body)
        nothing = np.zeros_like(body)

        # The body was found in a smoothed picture. A shadow begins at its true edge.
        unlike = difference(self._picture, floor)
        as_clear_as_body = unlike > 0.6 * np.median(unlike[body])
        true_body = grown(body | (grown(body, 2) & as_clear_as_body), 1)

        if self._movers and self._movers.shadow and self._movers.turn:
            shadow = shadow_of(body, self._movers.shadow, 2 * self._edge) & ~true_body
            silhouette = grown(joined_to(whole & ~shadow, body), self._edge) & ~shadow
            return _Masks(body, silhouette, nothing)

        shade = whole & ~body & (self._picture.sum(axis=2) < floor.sum(axis=2))
        shift = usual_shadow([shadow_fit(body, shade)], math.sqrt(area(body)))
        shadow = shadow_of(body, shift, 2 * self._edge) & grown(shade, self._edge) if shift else nothing
        return _Masks(body, grown(whole, self._edge), shadow & ~true_body)

    def _on_frame(self, mask: Array) -> Array:
        whole = np.zeros(self._finder.frame.shape[:2], bool)
        whole[self._window] = mask
        return whole
