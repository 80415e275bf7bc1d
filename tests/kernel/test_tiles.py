"""Detecting and explaining on tiles, with toys whose numbers can be worked out by hand.

The frame is 48×32. Tile 1 has x from 0 to 32, and tile 2 has x from 16 to 48.
"""

import dataclasses
import json
import math

import numpy as np
import pytest

import whybox
from support import toy
from support.study import cli, refusal
from whybox._identity.detector import check_detector
from whybox.adapter import Question
from whybox.conformance import check_model
from whybox.progress import listening

TILES = {"tile": 32, "tile_overlap": 0.5}
THIRDS = {"patch_size": (8, 4), "stride": (8, 4), "region": "box", "baseline_value": toy.GREY}
ANIMAL = (24, 8, 36, 16)
TILE_2 = 20_000_000


class Nearsighted(toy.Paint):
    """It sees nothing on the whole frame, as if the animals were too small there.

    Candidate 0 of tile 1 is the front of `ANIMAL`, up to the tile's edge. Candidate 1 of tile 2 is all of it.
    """

    def __init__(self):
        super().__init__(boxes=[(24, 8, 32, 16), (8, 8, 20, 16)])
        self.passes = 0

    def all_candidates(self, frame):
        self.passes += 1
        return super().all_candidates(frame if frame.shape[1] == 32 else np.zeros_like(frame))


def painted(x0, x1, y0=8, y1=16):
    frame = np.full((32, 48, 3), toy.GREY, np.uint8)
    frame[y0:y1, x0:x1] = toy.RED
    return frame


def tiled(detector=None, **options):
    return whybox.load_model(detector or Nearsighted(), registry=toy.registry(), **{**TILES, **options})


def explained(frame, **settings):
    """The explanation of the strongest detection, and what was said on the way."""
    model = tiled()
    said = []
    with listening(said.append):
        return whybox.explain(model, frame, model.detect(frame)[0], **settings), said


CUT = painted(24, 35)
"""Tile 1 scores the front 1, and tile 2 scores all of it 11/12."""
WHOLE = painted(25, 36)
"""Tile 1 scores the front 7/8, and tile 2 scores all of it 11/12."""


def test_a_detection_has_the_box_of_both_tiles_and_the_score_and_candidate_of_the_stronger():
    (cut,) = tiled().detect(CUT)
    assert (cut.box, cut.score, cut.candidate.index) == (ANIMAL, 1, 10_000_000)
    (whole,) = tiled().detect(WHOLE)
    assert (whole.box, whole.score, whole.candidate.index) == (ANIMAL, 11 / 12, TILE_2 + 1)
    assert whole.candidate.locator == {"tile": 2, "tile_xyxy": [16, 0, 48, 32], "row": 1}


@pytest.mark.parametrize("engine", ["auto", "full"])
def test_the_map_of_an_animal_that_its_tile_cuts_would_mislead_and_says_so(engine):
    why, said = explained(CUT, engine=engine, **THIRDS)
    assert why.arrays["patch_delta"].tolist() == [0.5, 0.5, 0]
    assert why.engine["used"] == {"auto": "tiles", "full": "full"}[engine]
    assert [row["iou"] for row in why.result.rows] == [pytest.approx(2 / 3)] * 5
    assert "tile 1 (x 0–32, y 0–32)" in why.result.notes[-2]
    assert "33% of the box lies outside" in why.result.notes[-1]
    assert len(said) == 1
    assert "--identity redetect" in said[0]


@pytest.mark.parametrize("engine", ["auto", "full"])
def test_redetection_follows_the_merged_score_so_one_tile_makes_up_for_another(engine):
    why, said = explained(CUT, identity="redetect", engine=engine, **THIRDS)
    assert why.arrays["patch_score"].tolist() == [7 / 12, 7 / 12, 1]
    assert [row["candidate_index"] for row in why.result.rows[2:]] == [TILE_2 + 1, TILE_2 + 1, 10_000_000]
    assert "highest that any tile gives" in why.result.notes[-1]
    assert said == []


def test_an_animal_within_its_tile_gives_no_warning():
    why, said = explained(WHOLE, **THIRDS)
    assert why.arrays["patch_delta"] == pytest.approx([3 / 12, 4 / 12, 4 / 12])
    assert "tile 2" in why.result.notes[-1]
    assert said == []


def test_a_box_that_ends_with_its_tile_is_pointed_out():
    why, _ = explained(painted(29, 32), **THIRDS)  # too little for tile 2 to detect
    assert why.target.box == (24, 8, 32, 16)
    assert "reaches the edge of that tile" in why.result.notes[-1]


def test_a_candidate_that_falls_in_its_tile_is_not_kept_although_another_tile_still_detects():
    model = tiled()
    hidden = whybox.score_hidden(model, CUT, model.detect(CUT)[0], (24, 8, 31, 16), baseline_value=toy.GREY)
    assert (hidden.before, hidden.after, hidden.detected) == (1, 1 / 8, True)
    (after,) = model.adapter.predict([hidden.edit.apply(CUT)], model.detect(CUT)[0])
    assert (after.kept, [found.score for found in after.detections]) == (False, [4 / 12])


@pytest.mark.parametrize(
    ("hold", "x", "passes"),
    [(True, 0, 0), (True, 20, 1), (True, 40, 1), (False, 0, 2), (False, 20, 3), (False, 32, 2), (False, 12, 2)],
)
def test_a_patch_costs_only_the_tiles_that_it_touches(hold, x, passes):
    model = tiled()
    engine = model.adapter.engine(WHOLE, Question(model.detect(WHOLE)[0], hold, 0.5))
    before = model.adapter.inner.passes
    assert len(list(engine([whybox.Edit((x, 0, x + 4, 4), np.zeros((4, 4, 3), np.uint8))]))) == 1
    assert model.adapter.inner.passes - before == passes


def test_a_wrong_engine_of_the_detector_fails_the_audit():
    class Stale(Nearsighted):
        def engine(self, frame, question):
            def answer(edits):
                return [(place, self.predict([frame], question.target)[0]) for place in range(len(edits))]

            answer.name = "stale"
            return answer

    model = tiled(Stale())
    why = whybox.explain(model, CUT, model.detect(CUT)[0], **THIRDS)
    assert (why.engine["used"], why.engine["audit"]) == ("full", "failed")
    assert why.arrays["patch_delta"].tolist() == [0.5, 0.5, 0]


def test_gradcam_is_the_map_of_the_tile_at_its_place():
    crop = WHOLE[:, 16:]
    plain = toy.live(Nearsighted())
    expected = whybox.explain(plain, crop, plain.detect(crop)[0], method="gradcam").map
    why, _ = explained(WHOLE, method="gradcam")
    assert expected.any()
    np.testing.assert_array_equal(why.map, np.pad(expected, ((0, 0), (16, 0))))
    stored = why.result.meta["letterbox"]
    assert (stored["frame_shape"], stored["box_offset"]) == ((32, 48), (-16, 0))


def test_a_miss_is_the_best_candidate_of_any_tile():
    frame = painted(32, 34)
    model = tiled()
    assert model.detect(frame) == []
    miss = model.candidate_at(frame, ANIMAL, "red")
    assert (miss.box, miss.score, miss.candidate.index) == (ANIMAL, 2 / 12, TILE_2 + 1)
    assert whybox.explain(model, frame, miss, **THIRDS).arrays["patch_delta"].tolist() == [0, 0, 2 / 12]
    with refusal("target_not_reproduced", "does not find"):
        whybox.explain(tiled(tile_overlap=0.75), frame, miss, **THIRDS)
    with refusal("score_unavailable", "No candidate"):
        model.candidate_at(frame, (100, 100, 110, 110), "red")


def test_a_rotated_box_moves_with_its_tile_and_does_not_grow():
    def answer(frame):
        if frame.shape[1] > 32:
            return [toy.found((27, 12, 10, 4, math.pi / 6), 0.5)]
        return [toy.found((10, 12, 8, 4, math.pi / 6))] if frame[0, -1, 0] == 0 else []

    frame = toy.scene()
    frame[0, -1] = 0
    (found,) = tiled(toy.Scripted(answer)).detect(frame)
    assert found.obb == (26, 12, 8, 4, math.pi / 6)
    assert found.box == pytest.approx(toy.found(found.obb).box)


def test_a_detector_that_draws_on_a_tile_spoils_no_other():
    seen = []

    def answer(frame):
        seen.append(frame.min())
        frame[:] = 0
        return []

    tiled(toy.Scripted(answer)).detect(np.full((32, 48, 3), 9, np.uint8))
    assert seen == [9, 9, 9]


def test_many_frames_of_several_shapes_keep_their_order():
    model = tiled()
    frames = [CUT, WHOLE[:, 16:], painted(0, 0), WHOLE] * 20
    assert list(model.detect_each(frames)) == [model.detect(frame) for frame in frames]


@pytest.mark.parametrize("stand_in", [None, Nearsighted])
@pytest.mark.parametrize(("shift", "status"), [(0, "passed"), (1, "failed")])
def test_the_reference_gets_the_same_tiles(shift, status, stand_in):
    class Checked(Nearsighted):
        def reference(self):
            def detect(frame):
                return [dataclasses.replace(it, box=(it.box[0] - shift, *it.box[1:])) for it in self.detect(frame)]

            return whybox.Reference("the maker's", detect, self.network_input, compare_with=stand_in and stand_in())

    model = tiled(Checked())
    check = check_detector(model.adapter, CUT, model.detect(CUT))
    assert (check.status, check.n_reference, check.reference) == (status, 1, "the maker's on the same tiles")


def test_the_conformance_kit_passes_where_merging_has_enlarged_the_box():
    verdicts = {each.name: each for each in check_model(tiled(), CUT)}
    skipped = {"many_frames", "input_gradients", "scrambled", "reference_agrees"}
    del verdicts["blank_frame"]  # the toy's boxes do not fit a tile of that frame
    assert {name: each.status for name, each in verdicts.items() if each.status != "passed"} == dict.fromkeys(
        skipped, "skipped"
    )


@pytest.mark.parametrize(("in_a_tile", "warnings"), [(1, 0), (2, 2)])
def test_the_cap_holds_for_each_tile_and_reaching_it_is_said(in_a_tile, warnings):
    detector = toy.Scripted(lambda frame: [toy.found((x, 0, x + 1, 1)) for x in range(in_a_tile)])
    detector.max_det = 2
    model = tiled(detector)
    said = []
    with listening(said.append):
        assert len(model.detect(CUT)) == 2 * in_a_tile
    with listening(said.append):
        list(model.detect_each([CUT]))
    assert len(said) == warnings
    assert all("Each tile counts as a frame here. A frame has 2 detections" in warning for warning in said)


def test_a_loop_over_frames_hears_of_the_cap_once_for_each_model(caplog):
    detector = toy.Scripted(lambda frame: [toy.found((0, 0, 1, 1))])
    detector.max_det = 1
    for model in (tiled(detector), tiled(detector)):
        for _ in range(5):
            model.detect(CUT)
    assert caplog.text.count("More may be missing") == 2
    said = []
    with listening(said.append):
        model.detect(CUT)
    assert len(said) == 1


def test_a_frame_that_fits_in_a_tile_takes_one_pass_and_keeps_its_candidates():
    model = tiled(tile=5000)
    (found,) = model.detect(WHOLE[:, 16:])
    assert (model.adapter.inner.passes, found.box, found.candidate.index) == (1, (8, 8, 20, 16), 1)


@pytest.mark.parametrize(("options", "count"), [({"tile": 2}, "998,001"), ({"tile_overlap": 0.9999}, "938,961")])
def test_too_many_tiles_are_refused_before_any_pass(options, count):
    model = tiled(**options)
    with refusal("invalid_config", f"{count} tiles, and the limit is 1,000. Use a larger --tile"):
        model.detect(np.zeros((1000, 1000, 3), np.uint8))
    assert model.adapter.inner.passes == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tile": 0}, "tile=0.*greater than or equal to 1"),
        ({"tile": "1,2,3"}, "N or H,W"),
        ({"tile": 32, "tile_overlap": 1}, "less than 1"),
        ({"tile": 32, "tile_overlap": -0.1}, "greater than or equal to 0"),
        ({"tile_overlap": 0.3}, "Give --tile with --tile-overlap"),
    ],
)
def test_bad_options(options, cause):
    with refusal("invalid_config", cause):
        whybox.load_model(toy.Paint(), registry=toy.registry(), **options)


def test_a_project_keeps_the_tiles_and_its_cache_tells_them_apart(study):
    def run(*options):
        result = cli("run study --patch-size 4 --stride 4 --region box --no-previews --json", *options)
        assert result.exit_code == 0, result.output
        done = whybox.Run(study.project / "runs" / json.loads(result.stdout)["run_id"])
        return result.stderr, done.config["model_options"], done.results[0]

    plain = {"conf_thresh": 0.25, "iou_thresh": 0.45}
    model = whybox.load_model(study.weights, tile="32,40", tile_overlap=0.5)
    first = study.explain(model, detection=0).results[0]

    told, options, again = run()
    assert "tile 32,40, overlap 0.5" in told
    assert options == {**plain, "tile": [32, 40], "tile_overlap": 0.5}
    assert (again["cache_key"], again["cached_from"]) == (first["cache_key"], first["run_id"])

    _, options, other = run("--tile-overlap", 0.6)  # the same two tiles, so only the option differs
    assert (options["tile_overlap"], other["cached_from"]) == (0.6, None)

    told, options, _ = run("--tile", "off")
    assert ("overlap" in told, options) == (False, plain)
