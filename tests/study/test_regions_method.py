import cv2
import numpy as np
import pytest

import whybox
from support import toy
from support.regions import MARK, arena, box_at, detector, scene  # noqa: F401
from support.shared import fly_frame
from support.study import outcomes, refusal
from whybox_study import add_region, region_results


def square(x0, y0, x1, y1):
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def explain(detect, frame, regions=(), **settings):
    model = whybox.load_model(detect, conf=0.05)
    given = {"regions": list(regions)}
    return whybox.explain(model, frame, model.detect(frame)[0], method="regions", given=given, **settings)


def spots(count, score):
    """A frame with red spots in a row, their regions, and a detector whose score is a function of which show."""
    frame, places = scene(mark=False), [(4 + 10 * n, 4) for n in range(count)]
    for x, y in places:
        frame[y : y + 4, x : x + 4] = toy.RED
    regions = [{"name": f"s{n}", "polygon": square(x, y, x + 4, y + 4)} for n, (x, y) in enumerate(places)]
    return lambda image: [(50, 50, 70, 60, score([image[y, x, 2] == 255 for x, y in places]))], frame, regions


def test_the_worked_case():
    explained = explain(*spots(3, lambda on: 0.6 * (on[0] and on[1]) + 0.2 * on[2]))
    found = region_results(explained)
    named = [found[f"s{n}"] for n in range(3)]
    assert [it.shapley for it in named] == pytest.approx([0.3, 0.3, 0.2])
    assert [it.lost for it in named] == pytest.approx([0.6, 0.6, 0.2])
    assert [it.kept for it in named] == pytest.approx([0, 0, 0.2])
    assert [(it.control, it.control_lost, it.control_area_px) for it in named] == [("same shape", 0, 16)] * 3
    assert (found["background"].shapley, found["background"].control, found.empty_score) == (0, "no room", 0)
    assert explained.map[5, 5] == pytest.approx(0.6)
    assert found.n_as_zero == 3
    assert "those count as 0" in " ".join(explained.result.notes)
    assert not found["other animals"].present


@pytest.mark.parametrize("count", [10, 11])
def test_ten_named_regions_and_the_rest_get_exact_values(count):
    weights = np.arange(1, count + 1) / 100
    found = region_results(explain(*spots(count, lambda on: 0.1 + weights @ on)))
    assert [found[f"s{n}"].lost for n in range(count)] == pytest.approx(weights)
    values = [found[f"s{n}"].shapley for n in range(count)]
    assert (values, found.rest_shapley) == ((pytest.approx(weights), 0) if count == 10 else ([None] * 11, None))


def test_a_cue_that_two_regions_both_hold_shows_in_their_kind():
    found = region_results(explain(*spots(2, lambda on: 0.1 + 0.8 * any(on))))
    assert (found["s0"].lost, found["s1"].lost, found.kinds["arena"].lost) == pytest.approx((0, 0, 0.8))


@pytest.mark.parametrize("weight", [0, 0.5])
def test_with_no_set_up_a_detector_that_uses_the_mark_is_told_from_one_that_does_not(weight):
    found = region_results(explain(detector(weight), scene(box_at(2))))
    assert (found["background"].lost, found["background"].changed_px) == (weight, 144)
    assert (found["target"].lost, found["target"].target_lost, found["target"].kept) == (1, True, 1 - weight)
    assert found["surround"].changed_px == 0
    assert (found["background"].control, found["background"].bare_lost) == ("no room", 0)


def test_only_a_frame_with_colour_is_tinted():
    def detect(frame):
        return [(50, 50, 70, 60, frame[0, 0].mean() / 240)]

    grey = region_results(explain(detect, scene(mark=False))).light
    assert grey == pytest.approx({"lighter": -0.1, "darker": 0.1})
    tints = {"redder": 0, "bluer": 0, "greener": -0.1 / 3, "less green": 0.1 / 3}
    assert region_results(explain(detect, scene())).light == pytest.approx({**grey, **tints})


def test_a_control_keeps_off_a_mark_that_nobody_named():
    opposite = {"name": "patch", "polygon": square(0, 66, 60, 96)}
    for seed in range(8):
        assert (
            region_results(explain(detector(0.5), scene(box_at(2)), [opposite], seed=seed))["patch"].control_lost == 0
        )


def test_a_lost_target_is_no_number_unless_it_may_count_as_zero():
    explained = explain(detector(0), scene(box_at(2)), lost_as_zero=False)
    target = region_results(explained)["target"]
    assert (target.lost, target.shapley, target.kept) == (None, None, 1)
    assert np.isnan(explained.map[54, 30])


def test_masks_in_memory_and_what_is_refused():
    frame = scene(box_at(2))
    green = {"name": "mark", "mask": (frame == toy.GREEN).all(axis=2)}
    assert region_results(explain(detector(0.5), frame, [green]))["mark"].lost == 0.5
    with refusal("invalid_config", "not of the frame's size"):
        explain(detector(0.5), frame, [{**green, "mask": green["mask"][1:]}])
    with refusal("invalid_config", "one name"):
        explain(detector(0.5), frame, [green, green])
    model = whybox.load_model(detector(0))
    with refusal("invalid_config", "given"):
        whybox.explain(model, frame, model.detect(frame)[0], given={"regions": [green]})


def test_an_edited_region_is_never_taken_from_the_cache(arena):  # noqa: F811
    study = arena()
    add_region(study.project, "mark", polygon=square(*MARK))
    first, again = study.run(), study.run(previews=True)
    assert [row["cached_from"] for row in again.results] == [first.run_id] * 2
    assert region_results(again, "ev-0001") == region_results(first, "ev-0001")
    assert cv2.imread(str(again.preview("ev-0001"))).shape[1] == 1400
    assert {row["kind"] for row in first.perturbations()} == {
        "noop",
        "full_region",
        "region",
        "all_but_region",
        "control",
    }

    add_region(study.project, "mark", polygon=square(100, 8, 106, 20), kind="arena", event="ev-0002")
    third = study.run()
    assert [row["cached_from"] for row in third.results] == [first.run_id, None]
    assert [region_results(third, event)["mark"].lost for event in ("ev-0001", "ev-0002")] == [0.5, 0.25]
    with whybox.Revisit(third) as revisit:
        assert region_results(revisit.explain("ev-0002"))["mark"].lost == 0.25
    direct = whybox.explain_source(study.model, study.video, study.project, frame=4, method="regions")
    assert region_results(direct, "ev-0003")["mark"].lost == 0.5


def test_a_run_is_not_resumed_with_other_regions(arena):  # noqa: F811
    study = arena()
    add_region(study.project, "mark", polygon=square(*MARK))

    def stop(what, done, total):
        if (what, done) == ("events", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.run(progress=stop)
    add_region(study.project, "mark", polygon=square(0, 0, 9, 9), replace=True)
    with refusal("invalid_config", "regions has changed since ev-0001"):
        whybox.run(study.project, resume=True)
    add_region(study.project, "mark", polygon=square(*MARK), replace=True)
    assert outcomes(whybox.run(study.project, resume=True)) == ["ok", "ok"]


def test_the_engine_gives_the_numbers_of_plain_passes_on_real_flies(yolov5n):
    frame = fly_frame("two-flies")
    body = {"name": "body", "kind": "target", "polygon": square(230, 222, 312, 294)}
    fast, full = (
        whybox.explain(yolov5n, frame, yolov5n.detect(frame)[0], method="regions", given={"regions": [body]}, **keys)
        for keys in ({}, {"engine": "full"})
    )
    assert fast.engine["used"] == "incremental"
    for one, other in zip(region_results(fast).regions, region_results(full).regions, strict=True):
        assert (one.lost, one.kept, one.shapley) == pytest.approx((other.lost, other.kept, other.shapley), abs=1e-5)
    found = region_results(fast)
    assert sum(it.shapley for it in found.regions) == pytest.approx(found.reference_score - found.empty_score)
    assert found["body"].lost > 0.5 > 0.05 > abs(found.kinds["arena"].lost)
