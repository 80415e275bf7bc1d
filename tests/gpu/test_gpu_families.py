"""Every family of detectors, on a GPU and on the CPU."""

import functools

import numpy as np
import pytest

import whybox
from support import torchvision_models, ultralytics_models
from support.shared import fly_frame
from whybox._identity.detector import check_detector
from whybox.yoru import yoru_version

TRAINED = ("yolov5n", "yolov8n", "yolo11n-obb")
BUILT = ("yolo26n", "yolo26n end to end", "rtdetr")
# Two devices sum in other orders, and the seeded networks magnify that.
CLOSE = {"rtol": 0, "atol": 2e-3}


@pytest.fixture(scope="module")
def opener(flies, tmp_path_factory):
    """From a family to a function that opens its model."""

    @functools.cache
    def built(family):
        path = tmp_path_factory.mktemp(family) / "best.pt"
        return ultralytics_models.write_checkpoint(family, path, 160 if "rtdetr" in family else 256)

    def of(family):
        if family in TRAINED:
            return functools.partial(whybox.load_model, flies / "models" / f"{family}.pt", imgsz=448, conf=0.1)
        if family in BUILT:
            name, end_to_end = ultralytics_models.CASES[family]
            adapter = "ultralytics-end-to-end" if end_to_end else None
            return functools.partial(whybox.load_model, built(name), adapter=adapter)
        return functools.partial(whybox.load_model, torchvision_models.small_detector(family))

    return of


def rows(detections):
    return np.array([[found.score, found.class_id, *np.divide(found.obb or found.box, 100)] for found in detections])


@pytest.mark.parametrize("family", [*TRAINED, *BUILT, *torchvision_models.KINDS])
def test_a_gpu_gives_the_cpus_numbers(opener, family, request):
    frame = fly_frame("two-flies")
    frames = [frame, fly_frame("odd-size"), fly_frame("close-flies")]
    open_model = opener(family)
    cpu = open_model(device="cpu")
    expected = [cpu.detect(each) for each in frames]
    target = expected[0][0]
    side = int(max(np.subtract(target.box[2:], target.box[:2])))
    patches = {"region": "box", "patch_size": side // 3, "stride": side, "verify": False}
    plain = whybox.explain(cpu, frame, target, engine="full", **patches).arrays["patch_score"]
    cam = whybox.explain(cpu, frame, target, method="gradcam", verify=False).map
    miss = cpu.candidate_at(frame, target.box, 1 - target.class_id)

    request.getfixturevalue("gpu")
    model = open_model()
    assert (model.settings()["device"], model.settings()["precision"]) == ("cuda:0", "fp32")
    found = model.detect(frame)
    check = check_detector(model.adapter, frame, found)
    has_reference = family != "yolov5n" or yoru_version()
    assert check.status == ("passed" if has_reference else "not_applicable"), check.reason
    for ours, theirs in zip([found, *model.detect_each(frames)], [expected[0], *expected], strict=True):
        np.testing.assert_allclose(rows(ours), rows(theirs), **CLOSE)

    explain = functools.partial(whybox.explain, model, frame, found[0])
    fast = explain(**patches)
    assert fast.engine["used"] == ("full" if "rtdetr" in family else "incremental"), fast.engine
    np.testing.assert_allclose(fast.arrays["patch_score"], plain, **CLOSE)
    batched = explain(engine="full", batch_size=3, **patches)
    np.testing.assert_allclose(batched.arrays["patch_score"], fast.arrays["patch_score"], rtol=0, atol=1e-4)
    assert np.ptp(plain) > 0
    if "rtdetr" not in family:
        assert explain(identity="redetect", include_ambiguous=True, **patches).engine["audit"] == "passed"
    np.testing.assert_allclose(explain(method="gradcam").map, cam, rtol=0, atol=0.01 * cam.max())
    np.testing.assert_allclose(rows([model.candidate_at(frame, target.box, miss.class_id)]), rows([miss]), **CLOSE)
