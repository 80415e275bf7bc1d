"""A project and its runs, against schema 0.2.0."""

import hashlib
import math
import re

import cv2
import numpy as np
import pytest

from support import columns, toy
from support.toy import Paint, read_json, read_map, read_rows

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d"
META = """schema_version method method_kind map map_definition coordinate_system coordinate_system_description
    reference_score config target run_id score_description cache_key"""


def keys(mapping, names, *, more=""):
    """Exactly `names`, and the keys that whybox adds."""
    assert sorted(mapping) == sorted(f"{names} {more}".split())


def cells(row, text):
    """`text` is name=value pairs, as the file spells them."""
    expected = dict(pair.split("=") for pair in text.split())
    assert {name: row[name] for name in expected} == expected


@pytest.fixture
def run(study):
    return study.explain(previews=True, baseline="constant")


def test_the_folder(study, run):
    assert re.fullmatch(r"\d{8}-\d{6}_occlusion_[0-9a-f]{6}", run.run_id)
    assert run.folder == study.project / "runs" / run.run_id
    written = {path.relative_to(run.folder).as_posix() for path in run.folder.rglob("*.*")}
    each = {
        f"{kind}/ev-000{n}__occlusion.{end}" for n in (1, 2) for kind, end in (("maps", "npz"), ("previews", "png"))
    }
    fixed = {"config.json", "manifest.json", "results.csv", "perturbations.csv", "journal.jsonl", "logs/run.log"}
    assert written - {".lock"} == fixed | each
    assert cv2.imread(str(run.folder / run.results[0]["preview_file"])).std() > 0
    log = (run.folder / "logs" / "run.log").read_text("utf-8")
    assert all(text in log for text in (run.run_id, "Identity check", "ev-0001 ok", "ev-0002 ok", "completed"))


def test_the_tables_have_every_column_in_order(study, run):
    tables = {
        study.project / "events.csv": (columns.EVENTS, 32, 2),
        run.folder / "results.csv": (columns.RESULTS, 69, 2),
        run.folder / "perturbations.csv": (columns.PERTURBATIONS, 31, 12),
    }
    for path, (names, width, length) in tables.items():
        header, *lines, end = path.read_bytes().decode("ascii").split("\r\n")
        assert header.split(",") == names.split() and len(names.split()) == width
        assert (len(lines), end) == (length, "") and all(line.startswith("0.2.0,") for line in lines)
        assert not {"nan", "inf", "None", "True", "False"} & {text for row in read_rows(path) for text in row.values()}


def test_an_event(study, run):
    event = read_rows(study.project / "events.csv")[1]
    sha1 = hashlib.sha1(b"(32, 48, 3)||u1|" + toy.scene().tobytes()).hexdigest()
    assert re.fullmatch(TIME, event["created"]) and event["candidate_locator"] == '{"row": 1}'
    cells(
        event,
        f"""event_id=ev-0002 source_id=src-001 frame_index=0 timestamp_ms= frame_sha1={sha1} frame_access=image
        v_flip=false h_flip=false frame_width=48 frame_height=32 model_id=mdl-001 detection_index=1 class_id=1
        class_name=green x1=32.0 y1=16.0 x2=40.0 y2=24.0 obb_cx= obb_angle= score=0.75 candidate_index=1
        target_class=1 track_id= origin=adapter note=""",
    )


def test_a_result_and_its_perturbations(study, run):
    row = read_rows(run.folder / "results.csv")[1]
    assert row["source_path"] == str(study.image) and re.fullmatch("[0-9a-f]{64}", row["cache_key"])
    assert "confidence" in row["message"] and float(row["elapsed_s"]) > 0
    cells(
        row,
        f"""run_id={run.run_id} event_id=ev-0002 video_id=src-001 frame_index=0 timestamp_ms= detection_id=1
        candidate_index=1 track_id= behavior_class=green class_id=1 target_class=1 x1=32.0 y2=24.0 obb_w=
        stored_score=0.75 reproduction=same_candidate reproduction_iou=1.0 method=occlusion
        method_kind=perturbation_effect score_type=confidence identity_mode=fixed_candidate original_score=0.75
        reference_score=0.75 perturbed_score=0.5 delta_score=0.25 max_delta_patch_id=0 delta_min=0.125
        delta_mean=0.1875 in_box_mean_delta=0.1875 out_box_mean_delta= noop_delta=0.0 full_region_score=0.0
        full_region_status=ok n_perturbations=4 n_counted=4 n_ok=4 n_matched=0 n_error=0 n_candidate_dropped=0
        matching_status=ok gradcam_layer= cam_max= status=ok error_code= map_file=maps/ev-0002__occlusion.npz
        preview_file=previews/ev-0002__occlusion.png cached_from=""",
    )
    rows = read_rows(run.folder / "perturbations.csv")[:6]
    order = [("-1", "noop"), ("4", "full_region"), *((str(n), "patch") for n in range(4))]
    assert [(row["patch_id"], row["kind"]) for row in rows] == order
    cells(rows[1], "candidate_kept=false perturbed_score=0.0")
    cells(
        rows[3],
        f"""run_id={run.run_id} event_id=ev-0001 x0=12 y0=8 x1=16 y1=12 pixel_change=95.0 status=ok
        perturbed_score=0.75 delta_score=0.25 counted=true iou=1.0 candidate_index=0 candidate_kept=true
        candidate_class=0 matched_x1= matched_angle= matched_score= n_overlapping=0 error_code=""",
    )


def test_project_json(study, run):
    project = read_json(study.project / "project.json")
    keys(project, "schema_version kind name created sources models settings", more="event_purposes")
    assert (project["kind"], project["name"], project["settings"]) == ("yoru-explain-project", "study", {})
    assert (study.project / "project.json").read_text("utf-8").startswith('{\n  "schema_version": "0.2.0"')
    (source,), content = project["sources"], study.image.read_bytes()
    assert re.fullmatch(TIME, source.pop("added"))
    assert source == {
        "incidental": True,
        **{"source_id": "src-001", "path": str(study.image), "kind": "image", "v_flip": False, "h_flip": False},
        **{"size": len(content), "quick_id": f"q1:{hashlib.sha256(b'%d' % len(content) + content).hexdigest()}"},
        **{"quick_id_method": "sha256(size, first 8 MiB, last 8 MiB)", "width": 48, "height": 32, "fps": 0.0},
        **{"frame_count": 1, "fourcc": "image", "seek_check": None, "detections_files": []},
    }
    weights = {"path": str(study.weights), "sha256": hashlib.sha256(b"{}").hexdigest()}
    options = {"conf_thresh": 0.25, "iou_thresh": 0.45}
    assert project["models"] == [
        {"model_id": "mdl-001", **weights, "adapter": "toy", "options": options, "incidental": True}
    ]


def test_config_json_with_the_defaults(study):
    config = read_json(study.explain(method="occlusion").folder / "config.json")
    names = """schema_version kind run_id created request method method_config score_types identity_modes model_id
        model_options adapter adapter_version events frame_access seed"""
    keys(config, names, more="engine device event_marks")
    method = {
        **{"method": "occlusion", "method_kind": "perturbation_effect", "method_version": "0.1.0"},
        **{"patch_size": [32, 32], "stride": [16, 16], "region": "context", "context_scale": 3.0},
        **{"batch_size": 1, "seed": 0, "include_ambiguous": False},
        "baseline": {"kind": "floor", "value": [180, 105, 255], "sigma": 8.0},
        "score": {"score_type": "confidence", "identity_mode": "fixed_candidate", "iou_threshold": 0.5},
    }
    flags = {"verify_identity": True, "use_cache": True, "write_previews": False}
    assert config["request"] == {"method": "occlusion", "method_config": method, **flags}
    assert (config["kind"], config["method_config"], config["seed"]) == ("yoru-explain-run-config", method, 0)
    assert config["events"] == ["ev-0001", "ev-0002"]


def test_manifest_json(study, run):
    manifest = read_json(run.folder / "manifest.json")
    names = """schema_version kind run_id created status method method_kind project software hardware adapter model
        model_record_sha256 coordinate_system coordinate_system_description baseline_note interpretation finished
        elapsed_s identity_check inputs events error_codes files"""
    keys(manifest, names, more="engine plugin_code setup sittings")
    names = "yoru_explain python numpy opencv torch torchvision yoru dearpygui yoru_commit yoru_explain_commit"
    keys(manifest["software"], names, more="whybox plugins")
    names = "platform machine processor cuda_available cuda_version cudnn_version cudnn_benchmark cudnn_deterministic"
    keys(manifest["hardware"], f"{names} gpus")
    able = manifest["adapter"]["capabilities"]
    names = """family candidate_kind fixed_candidate redetection identity_modes score_types reported_score
        score_definitions multi_label gradients gradients_reason gradient_layers deterministic batch_invariant
        batch_max_abs_diff notes warnings"""
    keys(able, names)
    assert able["gradients"] is able["deterministic"] is able["batch_invariant"] is True
    names = """model_id adapter adapter_version backend weights sha256 class_names nc input_size conf_thresh nms_conf
        iou_thresh max_det channel_order device precision uses_iou yoru_version"""
    keys(manifest["model"], names)
    keys(manifest["identity_check"], "reference n_reference n_adapter status max_abs_diff exact frame reason")
    source = read_json(study.project / "project.json")["sources"][0]
    del source["detections_files"], source["added"]
    assert manifest["inputs"] == [{**source, "verify": {"status": "ok", "path": str(study.image)}}]
    assert manifest["model"]["class_names"] == {"0": "red", "1": "green"}
    assert manifest["project"] == {"name": "study", "root": str(study.project)}
    assert (manifest["kind"], manifest["status"]) == ("yoru-explain-run-manifest", "completed")
    assert (manifest["events"], manifest["error_codes"]) == ({"requested": 2, "ok": 2}, {})


def layout(arrays):
    return {name: (array.dtype.name, *array.shape) for name, array in arrays.items() if name != "meta_json"}


TARGET_ARRAYS = {"target_box": ("float64", 4), "target_obb": ("float64", 5), "frame_shape": ("int32", 2)}


def test_an_occlusion_map_file(run):
    arrays, meta = read_map(run)
    assert layout(arrays) == {
        **dict.fromkeys(("delta_map", "lost_fraction"), ("float32", 32, 48)),
        **dict.fromkeys(("coverage", "coverage_all"), ("uint16", 32, 48)),
        **dict.fromkeys(("patch_score", "patch_delta"), ("float64", 4)),
        **{"patch_id": ("int32", 4), "patch_xyxy": ("int32", 4, 4), "patch_counted": ("bool", 4)},
        **{"patch_status": ("int8", 4), "patch_pixel_change": ("float32", 4), "roi": ("int32", 4), **TARGET_ARRAYS},
    }
    assert np.isnan(arrays["target_obb"]).all() and arrays["frame_shape"].tolist() == [32, 48]
    keys(meta, f"{META} status_codes reference_score_batch", more="whybox")
    assert (meta["map"], meta["coordinate_system"], meta["run_id"]) == ("delta_map", "frame_px_xyxy", run.run_id)
    assert meta["status_codes"]["disappeared"] == 5
    target = meta["target"]
    names = "event_id frame detection detection_index target_class model_id track_id origin coordinate_system transform"
    keys(target, names)
    keys(target["frame"], "source_id path kind frame_index width height timestamp_ms v_flip h_flip frame_sha1 access")
    keys(target["detection"], "box score class_id class_name candidate obb")
    names = """kind frame_shape input_shape ratio resized_shape pad_top pad_bottom pad_left pad_right box_scale
        box_offset clip_boxes box_gain box_pad fill"""
    keys(target["transform"], names)


def test_a_gradcam_run(study):
    run = study.explain(method="gradcam")
    arrays, meta = read_map(run)
    assert layout(arrays) == {"cam": ("float32", 32, 48), "cam_feature": ("float32", 8, 12), **TARGET_ARRAYS}
    keys(meta, f"{META} layer layer_stride letterbox gradient_score gradient_support", more="whybox")
    assert meta["config"] == {
        **{"method": "gradcam", "method_kind": "attribution", "method_version": "0.1.0", "layer": "auto"},
        **{"score_type": "confidence", "identity_mode": "fixed_candidate"},
        **{"precision": "inference", "score_tolerance": 1e-4},
    }
    row = read_rows(run.folder / "results.csv")[1]
    cells(
        row, "original_score=0.75 reference_score=0.75 gradient_score=0.75 baseline= n_ok= delta_score= preview_file="
    )
    assert read_json(run.folder / "config.json")["seed"] is None
    assert (run.folder / "perturbations.csv").read_bytes().count(b"\r\n") == 1


def test_a_rotated_target(study):
    obb = (12, 12, 32**0.5, 32**0.5, math.pi / 4)  # the diamond within the red square: 40 pixel centres
    run = study.explain(Paint(boxes=[obb]), identity="redetect", previews=True, patch_size=(2, 8), stride=2)
    event, result = read_rows(study.project / "events.csv")[0], read_rows(run.folder / "results.csv")[0]
    patch = read_rows(run.folder / "perturbations.csv")[2]
    for row, prefix in ((event, "obb"), (result, "obb"), (patch, "matched")):
        assert tuple(float(row[f"{prefix}_{name}"]) for name in ("cx", "cy", "w", "h", "angle")) == obb
    assert tuple(read_map(run)[0]["target_obb"]) == obb and result["out_box_mean_delta"] == "0.25"
    assert (run.folder / result["preview_file"]).read_bytes().startswith(b"\x89PNG")
    assert study.again(model=toy.live(Paint(boxes=[obb]))).results[0]["reproduction_iou"] == pytest.approx(1)


def test_results_are_ordered_by_source_and_frame(study):
    clip = toy.write_clip(study.root / "clip.avi", [toy.scene()] * 3)
    for source, frame in ((clip, 2), (study.image, 0), (clip, 1)):
        study.explain(source=source, frame=frame, detection=0)
    rows = [(row["event_id"], row["timestamp_ms"]) for row in study.again().results]
    assert rows == [("ev-0003", 40), ("ev-0001", 80), ("ev-0002", None)]
    assert [row["event_id"] for row in study.again(events="ev-0002").results] == ["ev-0002"]
