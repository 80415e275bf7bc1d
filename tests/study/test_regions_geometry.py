import itertools
import math

import numpy as np
import pytest
import shapely

from support.toy import found
from whybox.arena import boxes_mask, rasterise
from whybox_study import Region
from whybox_study.regions.floor import control_for, mean_distance
from whybox_study.regions.layout import lay_out
from whybox_study.regions.positions import Marks, Scene, plain_shape
from whybox_study.regions.shapes import other_animals
from whybox_study.regions.subsets import coalitions, shapley_values
from whybox_study.regions.tracks import Animal

SIZE = (60, 80)
Y, X = np.indices(SIZE) + 0.5
FRONT = [(0.1, -0.5), (0.5, -0.5), (0.5, 0.5), (0.1, 0.5)]


def masks(target, *regions, others=(), animals=None, track=None):
    marks = Marks([Region(**region) for region in regions], {}, animals, track)
    layout = lay_out(Scene(target, others, marks), SIZE)
    return {it.name: it.missing or layout.labels == label for label, it in enumerate(layout.regions)}


def middle(mask):
    return X[mask].mean(), Y[mask].mean()


def test_a_shape_has_the_pixels_whose_centres_shapely_finds_in_it():
    random = np.random.default_rng(0)
    for _ in range(60):
        corners = random.uniform(-30, 110, (random.integers(3, 9), 2)).tolist()  # most cross themselves
        for keys in ({"polygon": corners}, {"ring": (*corners[0], 7.3, random.uniform(8, 60))}):
            shape = plain_shape(Region(name="a", **keys))
            assert np.array_equal(rasterise(shape, SIZE), shapely.contains_xy(shape, X, Y))
    assert rasterise(shapely.box(3, 4, 13, 9), SIZE).sum() == 50


def test_regions_share_out_the_frame_and_the_arena_never_takes_an_animal():
    random = np.random.default_rng(1)
    for _ in range(30):
        target, other = (found((*random.uniform(0, 60, 2), *random.uniform(8, 30, 2), random.normal())) for _ in "ab")
        kinds = random.choice(["target", "others", "arena"], 3).tolist()
        named = [{"name": f"r{n}", "kind": kind, "circle": random.uniform(5, 50, 3)} for n, kind in enumerate(kinds)]
        placed = {k: v for k, v in masks(target, *named, others=[other]).items() if not isinstance(v, str)}
        assert (sum(placed.values()) == 1).all()
        for name in placed.keys() & {"surround", "background", *(it["name"] for it in named if it["kind"] == "arena")}:
            assert not (placed[name] & boxes_mask([target, other], SIZE)).any()


def test_the_earlier_of_two_regions_keeps_what_they_share():
    first, second = ({"name": name, "kind": "target", "circle": (30, 30, r)} for name, r in (("a", 4), ("b", 8)))
    placed = masks(found((20, 20, 40, 40)), first, second)
    assert np.array_equal(placed["b"], (np.hypot(X - 30, Y - 30) < 8) & ~placed["a"])
    assert "rest of target" in placed
    assert "wholly under" in masks(found((20, 20, 40, 40)), second, first)["a"]


def test_a_mark_within_the_box_can_be_named_on_request():
    target, mark = found((20, 20, 40, 40)), {"name": "a", "circle": (24, 24, 3)}
    assert "wholly under" in masks(target, mark)["a"]
    assert middle(masks(target, {**mark, "over_boxes": True})["a"]) == (24, 24)


def test_a_second_box_on_the_target_is_no_other_animal():
    target, twin, other = found((20, 20, 40, 30)), found((18, 14, 42, 36), class_id=1), found((36, 20, 56, 30))
    assert other_animals(target, [target, twin, other]) == [other]


def test_a_shape_on_the_box_goes_to_the_head_however_the_box_is_spelled():
    random = np.random.default_rng(2)
    for heading, quarters in zip(random.uniform(-math.pi, math.pi, 24), itertools.cycle(range(4))):
        target = found((40, 30, *((12, 40) if quarters % 2 else (40, 12)), heading + quarters * math.pi / 2))
        animals = [Animal({}, heading + random.uniform(-0.5, 0.5))]
        front = masks(target, {"name": "front", "polygon": FRONT, "follows": "box"}, animals=animals)["front"]
        assert middle(front) == pytest.approx((40 + 12 * math.cos(heading), 30 + 12 * math.sin(heading)), abs=0.5)


def test_without_a_heading_no_end_of_a_box_is_guessed():
    front, long = {"name": "a", "polygon": FRONT, "follows": "box"}, found((40, 30, 10, 40, 0))
    assert "which end" in masks(long, front)["a"]
    ends = masks(long, {**front, "both_ends": True})["a"]
    assert np.array_equal(ends, (abs(X - 40) < 5) & (abs(Y - 30) > 4) & (abs(Y - 30) < 20))
    assert masks(long, {"name": "a", "circle": (0, 0, 0.3), "follows": "box"})["a"].any()
    assert "square" in masks(found((40, 30, 20, 21, 0)), {**front, "both_ends": True})["a"]
    assert "no rotated box" in masks(found((10, 10, 50, 20)), front)["a"]


def test_y_is_to_the_right_of_the_heading():
    spot = {"name": "a", "circle": (10, 5, 3), "follows": "heading"}
    up = [Animal({}, -math.pi / 2)]
    assert middle(masks(found((30, 10, 50, 50)), spot, animals=up)["a"]) == (45, 20)


def test_tracks_that_may_be_another_animals_are_missing():
    target, other = found((10, 10, 40, 30)), found((25, 10, 55, 30))
    head = {"name": "head", "keypoints": ["head"], "radius": 2}
    own, theirs = Animal({"tail": (12, 20), "head": (36, 20)}), Animal({"tail": (54, 24), "head": (30, 24)})
    assert middle(masks(target, head, others=[other], animals=[theirs, own])["head"]) == (36, 20)
    for animals in ([theirs], [Animal({"head": (32, 24)})], [own, own], []):
        assert isinstance(masks(target, head, others=[other], animals=animals)["head"], str)
    stray = Animal({"a": (20, 20), "b": (22, 20), "head": (75, 55)})
    assert "far from" in masks(target, head, animals=[stray])["head"]

    spot, headings = (
        {"name": "a", "circle": (9, 0, 2), "follows": "heading"},
        [Animal({}, 0, 1), Animal({}, math.pi, 2)],
    )
    assert middle(masks(target, spot, others=[other], animals=headings, track=2)["a"]) == (16, 20)
    assert "another animal's" in masks(target, spot, others=[other], animals=headings[:1])["a"]


def test_a_control_has_the_area_on_bare_floor_or_is_none():
    random, seen, centre = np.random.default_rng(3), set(), np.array([40, 30])
    for _ in range(60):
        region = np.hypot(X - random.uniform(20, 60), Y - random.uniform(15, 45)) < random.uniform(2, 30)
        bare = random.random(SIZE) > random.choice([0, 0.3])
        how, control = control_for(region, bare, centre, np.random.default_rng(0))
        seen.add(how)
        assert control.sum() == (region.sum() if (bare & ~region).sum() >= region.sum() else 0)
        assert not (control & (region | ~bare)).any()
        if how == "same shape":
            assert len(np.unique(np.argwhere(control) - np.argwhere(region), axis=0)) == 1
    assert seen == {"same shape", "same area", "no room"}
    small = np.hypot(X - 60, Y - 30) < 4
    _, control = control_for(small, np.ones(SIZE, bool), centre, random)
    assert mean_distance(control, centre) == pytest.approx(20, rel=0.15)


def test_shapley_values_are_the_mean_gain_over_all_orders():
    worth, gains = np.random.default_rng(4).random(32), np.zeros(5)
    for order in itertools.permutations(range(5)):
        joined = np.cumsum([0, *(1 << player for player in order)])
        gains[list(order)] += np.diff(worth[joined]) / 120
    assert coalitions([1, 2, 4, 8, 16]) == list(range(32))
    assert shapley_values(worth) == pytest.approx(gains)
