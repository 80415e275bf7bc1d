"""Every family against Ultralytics' own predict."""

import csv
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

import whybox
from support.shared import fly_frame
from support.slopes import assert_deep_gradients
from support.ultralytics_models import BEFORE_8_4, CASES, WIDE, assert_same, open_with_vendor, rows, vendor, vendor_rows
from whybox._identity.detector import check_detector
from whybox.conformance import check_model
from whybox.geometry import box_iou, iou

PINK = (180, 105, 255)
EXPLAINED = [case for case in CASES if not any(word in case for word in ("seg", "pose", "yolov5n"))]


@pytest.fixture
def predictor(case, checkpoint):
    """The vendor's model, and a function from a frame to its detections."""
    family, end_to_end = CASES[case]
    theirs = open_with_vendor(checkpoint(family))
    return theirs, lambda frame, **more: vendor_rows(theirs, frame, **({"nms": False} if end_to_end else {}), **more)


@pytest.mark.parametrize("case", CASES)
def test_the_detections_are_the_vendors(case, model_of, predictor):
    model, (_, predict), frame = model_of(case), predictor, fly_frame("two-flies")
    assert model.backend == (
        "ultralytics-end-to-end" if "end" in case else "yoru-rtdetr" if "detr" in case else "yoru-ultralytics"
    )
    assert model.class_names == {0: "copulation", 1: "solo"}
    full_hd, large = (cv2.resize(fly_frame("close-flies")[WIDE], size) for size in ((1920, 1080), (3840, 2160)))
    upright = [frame.transpose(1, 0, 2)[:, 7:].copy()] if "11" in case else []  # only trained networks know these
    for pixels in (frame, fly_frame("odd-size"), *upright, full_hd, large):
        assert_same(model.detect(pixels), predict(pixels))
    check = check_detector(model.adapter, large, model.detect(large))
    assert (check.status, check.reference.split()[0]) == ("passed", "ultralytics")


def test_rtdetr_at_its_true_size_gives_the_vendors_detections(checkpoint):
    path, frame = checkpoint("rtdetr-l"), fly_frame("two-flies")
    assert_same(whybox.load_model(path, device="cpu").detect(frame), vendor_rows(open_with_vendor(path), frame))


@pytest.mark.parametrize("case", ["yolo11n", "yolo11n-obb", "yolo26n end to end", "rtdetr"])
def test_other_thresholds_and_the_cap_of_300(case, checkpoint, model_of, predictor):
    frame = fly_frame("two-flies")
    model = whybox.load_model(
        checkpoint(CASES[case][0]), adapter=model_of(case).backend, conf=1e-4, iou=0.8, device="cpu"
    )
    ours, expected = rows(model.detect(frame)), predictor[1](frame, conf=1e-4, iou=0.8)
    assert ours.shape == expected.shape
    assert len(ours) == 300 if model.adapter.multi_label else len(ours) > 10
    np.testing.assert_allclose(ours[:, -2], expected[:, -2], rtol=1e-5)
    clear = expected[expected[:, -2] > 0.01]  # the weakest tie, and may come in either order
    assert np.abs(clear[:, None] - ours).max(axis=2).min(axis=1).max() < 1e-3


@pytest.mark.parametrize("case", ["yolov8n", "yolo26n-obb end to end"])
def test_the_conformance_kit_passes(case, model_of):
    verdicts = list(check_model(model_of(case), fly_frame("two-flies")))
    assert [verdict for verdict in verdicts if verdict.status == "failed"] == []
    assert sum(verdict.status == "passed" for verdict in verdicts) >= 10


def test_rtdetr_keeps_the_tokens_of_frames_apart_that_threads_decode_at_once(model_of):
    adapter, frames = model_of("rtdetr").adapter, [fly_frame("two-flies"), fly_frame("copulation")]
    alone, waiting = adapter.predict(frames[:1])[0].detections, frames[1:]

    def interrupt(*_):
        if waiting:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(adapter.predict, [waiting.pop()]).result()

    with adapter._head.enc_score_head.register_forward_pre_hook(interrupt):
        together = adapter.predict(frames[:1])[0].detections
    assert [found.candidate for found in together] == [found.candidate for found in alone] != []


def held_score(theirs, frame, target, monkeypatch):
    """The target's candidate as the vendor's network scores it. RT-DETR's last query yields to the token."""
    index, predictor = target.candidate.index, theirs.predictor
    owner, name = (torch, "topk") if BEFORE_8_4 else (vendor("nn.modules.head").Detect, "_grouped_topk")
    choose, queries = getattr(owner, name), []

    def choose_with_token(*arguments, **options):
        best = choose(*arguments, **options)
        chosen = best[1]
        if not queries:
            chosen[0, -1] = chosen[0, -1] if index in chosen else index
            queries.extend(chosen[0].tolist())
        return best

    with torch.inference_mode(), monkeypatch.context() as patch:
        if "token" in target.candidate.locator:
            patch.setattr(owner, name, choose_with_token)
            logits = predictor.model(predictor.preprocess([frame]))[1][1][0, 0]
            return float(logits[queries.index(index), target.class_id].sigmoid())
        raw = predictor.model(predictor.preprocess([frame]))[1]
        if isinstance(raw, dict):
            raw = raw.get("one2one" if BEFORE_8_4 or predictor.model.end2end else "one2many", raw)
        if BEFORE_8_4:  # the levels' maps, with the 64 numbers of a box first. OBB has its angles beside them
            maps = raw[0] if isinstance(raw, tuple) else raw
            raw = {"scores": torch.cat([each[:, 64:].flatten(2) for each in maps], dim=2)}
        return float(raw["scores"][0, target.class_id, index].sigmoid())


def overlap(row, target):
    if target.obb is None:
        return float(box_iou(row[:4], target.box))
    first, second = ((box[:2], box[2:4], np.degrees(box[4])) for box in (row.tolist(), target.obb))
    points = cv2.rotatedRectangleIntersection(first, second)[1]
    shared = 0 if points is None else cv2.contourArea(cv2.convexHull(points))
    return shared / (row[2] * row[3] + target.obb[2] * target.obb[3] - shared)


@pytest.mark.parametrize("case", EXPLAINED)
def test_occlusion_equals_a_plain_loop_in_both_modes(case, model_of, predictor, monkeypatch):
    model, (theirs, predict), frame = model_of(case), predictor, fly_frame("two-flies")
    target = model.detect(frame)[0]
    side = int(max(np.subtract(target.box[2:], target.box[:2])))
    # The fitted networks have seen no pink, so only a small patch leaves their detection standing.
    settings = {"region": "box", "patch_size": side // (4 if "11" in case else 16), "stride": side // 2}
    settings["baseline"] = "constant"
    fixed, again = (whybox.explain(model, frame, target, identity=mode, **settings) for mode in ("fixed", "redetect"))
    kept = [row["candidate_kept"] for row in fixed.result.rows if row["kind"] == "patch"]
    held, matched, reported = [], [], []
    for x0, y0, x1, y1 in fixed.arrays["patch_xyxy"]:
        edited = frame.copy()
        edited[y0:y1, x0:x1] = PINK
        found = predict(edited)
        held.append(held_score(theirs, edited, target, monkeypatch))
        reported.append(bool((np.abs(found[:, -2] - held[-1]) < 1e-6).any()))
        same = [row[-2] for row in found if row[-1] == target.class_id and overlap(row, target) >= 0.5]
        matched.append(same[0] if len(same) == 1 else np.nan)
    assert np.ptp(held) > 0.005 and np.isfinite(matched).any()
    np.testing.assert_allclose(fixed.arrays["patch_score"], held, atol=1e-4)
    np.testing.assert_allclose(again.arrays["patch_score"], matched, atol=1e-4)
    assert kept == reported
    assert fixed.summary["noop_delta"] == again.summary["noop_delta"] == 0


@pytest.mark.parametrize("case", ["rtdetr"])
def test_a_dropped_token_is_forced_back_and_not_kept(case, model_of, predictor, monkeypatch):
    model, (theirs, predict), frame = model_of(case), predictor, fly_frame("two-flies")
    target, other = model.detect(frame)[0], fly_frame("copulation")
    table = model.adapter.all_candidates(other)
    token = next(index for index in range(target.candidate.index, 400) if index not in table.index)
    hold = whybox.Detection(target.box, 0, 1, "solo", whybox.Candidate(token, target.candidate.locator))
    (prediction,) = model.adapter.predict([other], hold)
    assert_same(prediction.detections, predict(other))
    assert (prediction.held.candidate.index, prediction.kept) == (token, False)
    expected = held_score(theirs, other, hold, monkeypatch)
    assert prediction.held.values["confidence"][1] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_gradcam_has_the_slope_of_the_score_and_changes_nothing(case, model_of):
    model, frame = model_of(case), fly_frame("odd-size")
    before = model.detect(frame)
    target = before[0]
    summary = whybox.explain(model, frame, target, method="gradcam").summary
    assert summary["gradient_score"] == pytest.approx(target.score, abs=1e-4)
    assert summary["gradcam_layer"] == model.adapter.gradient_layers()[target.candidate.locator["level"]]
    assert summary["gradient_support"] > 25 if "detr" in case else summary["gradient_support"] == 25
    assert model.detect(frame) == before

    found = whybox.Subject(model, frame, target, whybox.MethodSettings(score="cls_logit")).gradients.at_layer()
    step = torch.from_numpy(found.gradient / np.square(found.gradient).sum()) * 0.02  # raises the logit by 0.02

    def logit(change):
        with model.adapter.layers[found.layer].register_forward_hook(lambda _, inputs, output: output + change):
            return model.adapter.predict([frame], target)[0].held.values["cls_logit"][target.class_id]

    assert logit(step) - logit(-step) == pytest.approx(0.04, rel=0.05)


@pytest.mark.parametrize("case", ["yolo11n-obb", "yolo26n end to end", "rtdetr"])
def test_deeper_gradients_and_scrambled_weights(case, model_of):
    assert_deep_gradients(model_of(case), fly_frame("two-flies"))


@pytest.mark.parametrize("case", [case for case in CASES if "detr" not in case])
def test_a_layer_that_does_not_feed_the_detection_has_no_gradients(case, model_of):
    model, frame = model_of(case), fly_frame("two-flies")
    target = model.detect(frame)[0]
    assert target.candidate.locator["stride"] < 32
    with pytest.raises(whybox.WhyboxError) as refusal:
        whybox.explain(model, frame, target, method="gradcam", layer=model.adapter.gradient_layers()[-1])
    assert refusal.value.code == "gradients_unavailable"
    assert whybox.explain(model, frame, target, method="gradcam", layer="model.4").summary["gradient_support"] > 25


@pytest.mark.parametrize("case", ["yolo11n", "yolo11n-obb", "yolov8n", "yolo26n end to end", "rtdetr"])
def test_occlusion_peaks_on_the_chosen_one_of_two_flies(case, model_of):
    model, frame = model_of(case), fly_frame("odd-size")
    flies = model.detect(frame)[:2]
    assert iou(*flies) == 0
    for fly, other in (flies, flies[::-1]):
        arrays = whybox.explain(
            model, frame, fly, region="full", patch_size=226, stride=226, baseline="image_mean"
        ).arrays
        peak = arrays["patch_xyxy"][arrays["patch_delta"].argmax()]
        assert box_iou(peak, fly.box) > box_iou(peak, other.box) and arrays["patch_delta"].max() > 0.1


@pytest.mark.parametrize("case", ["yolo11n", "yolo11n-obb", "yolo26n end to end", "rtdetr"])
def test_a_miss_is_explained_by_its_best_candidate(case, checkpoint, model_of):
    frame, lenient = fly_frame("odd-size"), model_of(case)
    fly = lenient.detect(frame)[0]
    strict = whybox.load_model(checkpoint(CASES[case][0]), adapter=lenient.backend, conf=0.99, device="cpu")
    assert strict.detect(frame) == []
    miss = strict.candidate_at(frame, fly.box, fly.class_name)
    assert miss.candidate.index == fly.candidate.index and miss.score == pytest.approx(fly.score, abs=1e-4)
    hidden = whybox.explain(strict, frame, miss, region="box", patch_size=128, stride=128, verify=False).summary
    assert hidden["n_ok"] > 0 and hidden["original_score"] == pytest.approx(fly.score, abs=1e-4)
    assert strict.adapter.predict([frame], miss)[0].kept is False
    assert whybox.explain(strict, frame, miss, method="gradcam", verify=False).summary["gradient_support"] > 0


def test_a_miss_where_rtdetr_has_no_query_takes_a_token_from_there(model_of, monkeypatch):
    model, frame = model_of("rtdetr"), fly_frame("odd-size")
    flies = model.detect(frame)
    monkeypatch.setattr(model.adapter._head, "num_queries", 1)
    queries = model.adapter.all_candidates(frame)
    box = min((fly.box for fly in flies), key=lambda box: box_iou(queries.boxes[0], box))
    assert box_iou(queries.boxes[0], box) == 0
    miss = model.candidate_at(frame, box, "solo")
    assert miss.candidate.index not in queries.index and box_iou(miss.box, box) > 0.1
    (prediction,) = model.adapter.predict([frame], miss)
    assert prediction.kept is False and prediction.held.values["confidence"][1] == pytest.approx(miss.score, abs=1e-4)


def test_rotated_boxes_reach_the_files(model_of, flies, tmp_path):
    model, source = model_of("yolo11n-obb"), flies / "frames" / "two-flies.png"
    target = model.detect(source)[0]
    whybox.explain_source(
        model, source, tmp_path, detection=0, identity="redetect", region="box", patch_size=24, stride=64
    )
    (run,) = (tmp_path / "runs").iterdir()
    events, results, patches = (
        list(csv.DictReader(path.read_text("utf-8").splitlines()))
        for path in (tmp_path / "events.csv", run / "results.csv", run / "perturbations.csv")
    )
    sides = ("cx", "cy", "w", "h", "angle")
    for row, prefix in ((events[0], "obb"), (results[0], "obb"), (patches[0], "matched")):
        assert [float(row[f"{prefix}_{side}"]) for side in sides] == pytest.approx(target.obb, abs=1e-3)
    moved = next(row for row in patches[2:] if row["status"] == "matched")
    expected = overlap(np.array([float(moved[f"matched_{side}"]) for side in sides]), target)
    assert float(moved["iou"]) == pytest.approx(expected, abs=1e-3)
    assert np.load(run / results[0]["map_file"])["target_obb"] == pytest.approx(target.obb)
    assert (run / results[0]["preview_file"]).stat().st_size > 10_000
