"""What YORU-Explain's documentation says that it demands of a project and its runs. Nothing here uses whybox."""

import csv
import json

import numpy as np

from support import columns

THRESHOLDS = {"conf_thresh", "iou_thresh"}
OPTIONS = {
    **dict.fromkeys(("yoru-ultralytics", "yoru-rtdetr", "yoru-torchvision", "yoru-onnx"), THRESHOLDS),
    "yoru-yolov5": {*THRESHOLDS, "rgb_input"},
    "yoru-detector": {*THRESHOLDS, "backend"},
}
REQUEST = {"method", "method_config", "verify_identity", "use_cache", "write_previews"}
ABOUT = {"method", "method_kind", "method_version"}
SETTINGS = {
    "occlusion": "patch_size stride baseline region context_scale score batch_size seed include_ambiguous",
    "gradcam": "layer score_type identity_mode precision score_tolerance",
}
FRACTIONS = {"patch_fraction", "stride_fraction"}
BASELINES = {"constant", "image_mean", "patch_mean", "blur", "noise"}


def _json(path):
    return json.loads(path.read_text("utf-8"))


def _rows(path, header):
    with path.open(encoding="utf-8", newline="") as file:
        reader = csv.DictReader(file)
        assert reader.fieldnames == header.split()
        return list(reader)


def _locator(stored):
    return {name: int(value) for name, value in stored.items()}


def open_and_save(project, version="0.2.0"):
    """Read a project and its runs as that version does, and write events.csv again. Gives the number of maps read."""
    for model in _json(project / "project.json")["models"]:
        assert set(model["options"]) <= OPTIONS.get(model["adapter"], THRESHOLDS)
    events = _rows(project / "events.csv", columns.EVENTS)
    for event in events:
        if event["candidate_locator"]:
            event["candidate_locator"] = json.dumps(_locator(json.loads(event["candidate_locator"])), sort_keys=True)
    with (project / "events.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns.EVENTS.split())
        writer.writeheader()
        writer.writerows(events)
    return sum(_read_run(folder, version) for folder in project.glob("runs/*"))


def _read_run(folder, version):
    assert _json(folder / "manifest.json")["kind"] == "yoru-explain-run-manifest"
    request = _json(folder / "config.json")["request"]
    settings = request["method_config"]
    assert set(request) <= REQUEST
    known = {*ABOUT, *SETTINGS[request["method"]].split(), *(FRACTIONS if version == "0.3.0" else ())}
    assert set(settings) <= known
    if request["method"] == "occlusion":
        assert set(settings["score"]) <= {"score_type", "identity_mode", "iou_threshold"}
        assert set(settings["baseline"]) <= {"kind", "value", "sigma"} and settings["baseline"]["kind"] in BASELINES
    _rows(folder / "perturbations.csv", columns.PERTURBATIONS)
    done = [row for row in _rows(folder / "results.csv", columns.RESULTS) if row["status"] == "ok"]
    for row in done:
        with np.load(folder / row["map_file"], allow_pickle=False) as stored:
            candidate = json.loads(stored["meta_json"].item())["target"]["detection"]["candidate"]
        if candidate:
            assert _locator(candidate["locator"]) == candidate["locator"]
    return len(done)
