"""Runs of YORU-Explain, written out here from its published format, and runs that are unfinished or edited."""

import json

import numpy as np
import pytest

import whybox
from support import columns
from support.study import cli, refusal
from support.toy import read_rows, write_rows

RUN_ID = "20250101-120000_occlusion_abc123"
DELTA = np.array([[0.5, np.nan], [-0.25, 0]], np.float32)
ADDED = {"patch_height_px": 4, "patch_width_px": 4, "stride_y_px": 2, "stride_x_px": 2, "target_size_px": 8.0}


def write_run(project, version, status="completed"):
    folder = project / "runs" / RUN_ID
    (folder / "maps").mkdir(parents=True)
    results, perturbations = columns.RESULTS.split(), columns.PERTURBATIONS.split()
    arrays = {"delta_map": DELTA, "target_obb": np.full(5, np.nan)}
    if version == "0.1.0":
        rotated = ("obb_", "matched_cx", "matched_cy", "matched_w", "matched_h", "matched_angle")
        results, perturbations = ([n for n in names if not n.startswith(rotated)] for names in (results, perturbations))
        del arrays["target_obb"]
    elif version == "0.3.0":
        results[results.index("baseline") + 1 : results.index("baseline") + 1] = ADDED
    stamp = {"schema_version": version, "run_id": RUN_ID}
    done = {"event_id": "ev-0001", "status": "ok", "frame_index": "3.0", "behavior_class": "求愛", "x1": 8.0}
    done |= {"original_score": 0.75, "cache_key": "f" * 64, "map_file": "maps\\ev-0001__occlusion.npz", **ADDED}
    failed = {"event_id": "ev-0002", "status": "failed", "error_code": "cuda_oom", "message": "too\nlarge"}
    patch = {"patch_id": 0, "kind": "patch", "x0": 8, "x1": 12, "delta_score": -0.25, "counted": "true"}
    for name, names, rows in (
        ("results.csv", results, [done, failed]),
        ("perturbations.csv", perturbations, [{**patch, "event_id": "ev-0001"}, {**patch, "event_id": "ev-0002"}]),
    ):
        write_rows(folder / name, [{column: {**stamp, **row}.get(column, "") for column in names} for row in rows])
    meta = {"schema_version": version, "map": "delta_map", "reference_score": 0.75}
    np.savez_compressed(folder / "maps" / "ev-0001__occlusion.npz", **arrays, meta_json=np.array(json.dumps(meta)))
    method = {
        **{"method": "occlusion", "method_kind": "perturbation_effect", "method_version": "0.1.0"},
        **{"patch_size": [4, 4], "stride": [4, 4], "region": "box", "context_scale": 3.0, "batch_size": 1},
        **{"seed": 0, "include_ambiguous": False, "baseline": {"kind": "constant", "value": [0, 0, 0], "sigma": 8.0}},
        "score": {"score_type": "obj_x_cls", "identity_mode": "fixed_candidate", "iou_threshold": 0.5},
    }
    request = {"method": "occlusion", "method_config": method, "verify_identity": True, "use_cache": True}
    documents = {
        "config": {"request": request, "model_id": "mdl-001", "events": ["ev-0001", "ev-0002"]},
        "manifest": {"status": status, "events": {"requested": 2, "ok": 1}, "error_codes": {"cuda_oom": 1}},
    }
    for kind, document in documents.items():
        heading = {**stamp, "kind": f"yoru-explain-run-{kind}", "created": "2025-01-01T12:00:00+09:00"}
        (folder / f"{kind}.json").write_text(json.dumps(heading | document), "utf-8")
    return folder


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_run_of_yoru_explain_opens_whole(tmp_path, version):
    write_run(tmp_path, version)
    run = whybox.Run.open(tmp_path)
    row = run.result("ev-0001")
    assert set(row) >= set(columns.RESULTS.split()) and "1 of 2 events" in repr(run) and not run.ok
    cells = [row[name] for name in ("frame_index", "behavior_class", "x1", "original_score", "obb_cx")]
    assert repr(cells) == repr([3, "求愛", 8.0, 0.75, None])
    assert row.get("stride_x_px") == (2 if version == "0.3.0" else None)
    (patch,) = run.perturbations()
    assert repr([patch[name] for name in ("x1", "delta_score", "counted", "matched_w")]) == "[12, -0.25, True, None]"
    np.testing.assert_equal([run.map("ev-0001"), run.arrays("ev-0001")["target_obb"]], [DELTA, np.full(5, np.nan)])
    assert run.meta("ev-0001")["reference_score"] == 0.75 and run.preview("ev-0001") is None
    with refusal("cuda_oom", "too\nlarge"):
        run.map("ev-0002")


@pytest.mark.parametrize("version", ["0.1.0", "0.3.0"])
def test_its_request_is_repeated_but_its_run_is_not_resumed(study, version):
    study.explain()
    folder = write_run(study.project, version, "running")
    assert "--config" in cli("run study --resume").stderr
    run = whybox.run(study.project, config=folder / "config.json")
    theirs = whybox.Run.open(folder).config["request"]
    assert run.config["request"] == {**theirs, "write_previews": True}
    assert run.result("ev-0001")["delta_score"] == 0.25 and run._repr_png_().startswith(b"\x89PNG")
    assert [each.run_id for each in whybox.Run.all(study.project)][::2] == [RUN_ID, run.run_id]


def test_a_torn_last_row_is_no_result(study):
    path = study.explain().folder / "results.csv"
    path.write_bytes(path.read_bytes()[:-4])
    run = whybox.Run.open(path.parent)
    run.manifest["status"] = "running"
    assert [row["event_id"] for row in run.results] == ["ev-0001"] and len(list(run.perturbations())) == 6


@pytest.mark.parametrize("edit", [bytes.rstrip, lambda data: data.replace(b"\n", b""), lambda data: data + b"  \n"])
def test_a_finished_table_that_an_editor_saved_loses_no_row(study, edit):
    run = study.explain()
    path, expected = run.folder / "results.csv", run.results
    path.write_bytes(edit(path.read_bytes()))
    assert whybox.Run.open(run.folder).results == expected


@pytest.mark.parametrize("meta", [[], {"schema_version": "0.2.0", "map": "other"}])
def test_a_map_file_that_another_program_changed(tmp_path, meta):
    np.savez(write_run(tmp_path, "0.2.0") / "maps" / "ev-0001__occlusion.npz", meta_json=json.dumps(meta))
    with refusal("missing_data", "occlusion.npz.*does not go with its arrays"):
        whybox.Run.open(tmp_path).map("ev-0001")


def test_tables_that_a_spreadsheet_saved(study):
    run = study.explain()
    expected, path = list(run.perturbations("ev-0002")), run.folder / "perturbations.csv"
    rows = [{name: text.replace(".", ",") for name, text in row.items()} for row in read_rows(path)]
    write_rows(path, [{**row, "schema_version": "0.2.0"} for row in rows], delimiter=";")
    assert list(run.perturbations("ev-0002")) == expected and expected[2]["delta_score"] == 0.25


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("results.csv", b",0.75,", b",high,", "line 2: perturbed_score"),
        ("results.csv", b",0.75,", b",", "68 cells"),
        ("results.csv", b"green", b"\x8b\x81", "not UTF-8"),
        ("results.csv", b"\n0.2.0", b"\n1.0.0", "schema version"),
        ("maps/ev-0001__occlusion.npz", b"PK", b"??", "Cannot read"),
    ],
)
def test_damage_is_named(study, name, old, new, cause):
    path = study.explain().folder / name
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(whybox.WhyboxError, match=cause):
        whybox.Run.open(study.project).map("ev-0001")
