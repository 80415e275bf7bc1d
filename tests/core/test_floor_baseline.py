import json

import cv2
import numpy as np
import pytest

import whybox
from support import toy
from support.study import cli, refusal
from support.toy import GREY, PINK, RED_BOX, Scripted, found
from whybox.arena import floor_colour

FLOOR, DARK, BLACK = (150, 160, 170), (20, 20, 20), (0, 0, 0)


def painted(ground, *shapes):
    frame = np.full((120, 160, 3), ground, np.uint8)
    for (x0, y0, x1, y1), colour in shapes:
        frame[y0:y1, x0:x1] = colour
    return frame


def with_animal(frame, box, colour):
    x0, y0, x1, y1 = box
    return cv2.ellipse(frame, ((x0 + x1) // 2, (y0 + y1) // 2), ((x1 - x0) // 2, (y1 - y0) // 3), 0, 0, 360, colour, -1)


def fill(frame, box, rect, others=()):
    """The one colour that the default baseline puts into a rectangle."""
    model = toy.live(Scripted(lambda _: [found(box), *map(found, others)]))
    pixels = whybox.score_hidden(model, frame, model.detect(frame)[0], rect).edit.pixels
    (colour,) = np.unique(pixels.reshape(-1, 3), axis=0).tolist()
    return tuple(colour)


def test_the_default_is_the_floor_around_the_target_and_not_the_frames_mean_or_another_animal():
    box, other = (70, 50, 90, 70), (92, 30, 130, 90)
    frame = painted(BLACK, ((50, 20, 140, 100), FLOOR), (box, DARK), (other, DARK))
    assert fill(frame, box, box, [other]) == FLOOR


@pytest.mark.parametrize(("outside", "floor", "animal"), [(BLACK, FLOOR, DARK), ((250,) * 3, DARK, (200,) * 3)])
def test_in_a_corner_of_the_arena_it_is_still_the_floor(outside, floor, animal):
    box = (40, 30, 60, 50)
    frame = with_animal(painted(outside, ((41, 31, 130, 100), floor)), box, animal)
    assert fill(frame, box, box) == floor


@pytest.mark.parametrize("beside", [(60, 0, 160, 120), (0, 0, 0, 0)], ids=["a light wall", "nothing"])
def test_a_black_floor_is_no_surround(beside):
    box = (40, 30, 60, 50)
    frame = with_animal(painted(BLACK, (beside, FLOOR)), box, FLOOR)
    assert fill(frame, box, box) == BLACK


def test_an_animal_that_is_larger_than_its_box_is_no_floor():
    frame = painted(FLOOR, ((50, 47, 110, 73), DARK))
    assert tuple(floor_colour(frame, found((70, 50, 90, 70)), [])) == FLOOR


def test_outside_the_arena_a_patch_has_the_outsides_colour_and_hides_a_lamp():
    box, lamp, mark = (44, 34, 64, 54), (8, 8, 16, 16), (90, 60, 120, 90)
    frame = painted(BLACK, ((41, 31, 130, 100), FLOOR), (lamp, FLOOR), (mark, BLACK), ((40, 40, 60, 48), BLACK))
    assert fill(frame, box, (4, 4, 20, 20)) == BLACK
    on_the_arenas_edge, on_a_black_mark, on_the_animal = (30, 60, 42, 72), (95, 65, 115, 85), (46, 41, 52, 47)
    for rect in (on_the_arenas_edge, on_a_black_mark, on_the_animal, (0, 0, 160, 120)):
        assert fill(frame, box, rect) == FLOOR


def test_the_explanation_says_what_it_cannot_show_of_the_outside():
    box = (44, 34, 64, 54)
    frame, model = painted(BLACK, ((41, 31, 130, 100), FLOOR), (box, DARK)), toy.live(Scripted(lambda _: [found(box)]))
    for region, said in (("context", True), ("box", False)):
        why = whybox.explain(model, frame, model.detect(frame)[0], patch_size=8, stride=8, region=region)
        assert any("Outside the arena" in note for note in why.result.notes) == said


def test_a_dark_mark_at_the_frames_edge_is_no_surround():
    box = (70, 50, 90, 70)
    assert fill(painted(FLOOR, ((0, 0, 40, 40), BLACK), (box, DARK)), box, (5, 5, 25, 25)) == FLOOR


@pytest.mark.parametrize(
    ("settings", "colour"), [({}, GREY), ({"baseline": "constant"}, PINK), ({"baseline_value": 7}, (7, 7, 7))]
)
def test_hot_pink_stays_and_a_colour_alone_chooses_the_constant(settings, colour):
    model, frame = toy.live(), toy.scene()
    assert (whybox.score_hidden(model, frame, model.detect(frame)[0], RED_BOX, **settings).edit.pixels == colour).all()


def test_a_sigma_alone_chooses_the_blur_and_both_together_are_refused(study):
    assert study.explain(baseline_sigma=2).results[0]["baseline"] == "Gaussian blur, sigma 2 px"
    with refusal("invalid_config", "only one of them"):
        study.explain(baseline_sigma=2, baseline_value=0)


def repeat(study, config, *options):
    before = {run.run_id for run in whybox.Run.all(study.project)}
    result = cli("run --no-cache --config", config, study.project, *options)
    assert result.exit_code == 0, result.output
    return next(run for run in whybox.Run.all(study.project) if run.run_id not in before)


@pytest.mark.parametrize("stored", [{"kind": "constant", "value": PINK, "sigma": 8}, {"value": PINK, "sigma": 8}, None])
def test_a_stored_request_repeats_in_hot_pink_also_if_it_lacks_the_key(study, stored):
    first = study.explain(baseline="constant")
    config = toy.read_json(first.folder / "config.json")
    del config["request"]["method_config"]["baseline"]
    if stored:
        config["request"]["method_config"]["baseline"] = stored
    (study.root / "old.json").write_text(json.dumps(config), "utf-8")
    again = repeat(study, study.root / "old.json")
    assert "hot pink" in again.results[0]["baseline"]
    assert np.array_equal(again.arrays("ev-0001")["patch_pixel_change"], [95] * 4)


def test_a_colour_alone_changes_a_repeated_run_too(study):
    first = study.explain()
    assert repeat(study, first.folder).results[0]["baseline"] == "floor colour"
    assert "(black)" in repeat(study, first.folder, "--baseline-value", 0).results[0]["baseline"]
    with whybox.Revisit(first) as revisit:
        assert "(black)" in revisit.explain("ev-0001", baseline_value=0).summary["baseline"]


def test_the_cache_keeps_apart_baselines_and_the_thresholds_that_decide_the_other_animals(study):
    runs = [study.explain(baseline="constant"), study.explain()]
    runs.append(study.explain(whybox.load_model(study.weights, conf=0.8)))
    assert len({run.results[0]["cache_key"] for run in runs}) == 3
    assert not any(row["cached_from"] for run in runs for row in run.results)
    assert study.explain().results[0]["cached_from"] == runs[1].run_id
