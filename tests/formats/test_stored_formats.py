"""What a release has stored opens whole in every later one. The numbers are worked out by hand from the toy scene."""

import json
import re
import zlib

import numpy as np
import pytest

import whybox
import whybox_study
from support import toy
from support.formats import FROZEN, registry, thaw
from support.shared import ROOT
from support.study import refusal
from whybox.store._journal import Journal
from whybox.store._maps import with_meta
from whybox_study.reporting.checks import read_checks


@pytest.fixture(params=["0.1.0", "0.2.0"])
def folder(tmp_path, request):
    return thaw(tmp_path / "moved", request.param) / "study"


def run_of(folder, method):
    return whybox.Run.open(next(folder.glob(f"runs/*_{method}_*")))


def test_the_project(folder):
    project = whybox.Project.open(folder)
    clip, image = project.sources.values()
    assert (clip.v_flip, clip.get("unit_id"), clip.get("group"), len(clip.tables)) == (True, "m1", "wt", 2)
    assert image.name == "ハエ.png" and project.models["mdl-001"].load_options() == {"conf": 0.25, "iou": 0.45}
    imported, miss = project.events.values()
    assert imported.detection == whybox.Detection(toy.RED_BOX, 6 / 8, 0, "求愛")
    assert (imported.frame_index, imported.timestamp_ms, imported.track_id, imported.note) == (2, 80, 0, "=1+1")
    assert miss.detection == whybox.Detection(toy.FAINT_BOX, 1 / 8, 0, "求愛", whybox.Candidate(2, {"row": 2}))
    assert (miss.event_id, miss.origin) == ("ev-0003", "box")
    for event in (imported, miss):
        with project.open_source(project.sources[event.source_id]) as media:
            assert media.read(event.frame_index).sha1 == event.frame_sha1


def test_saving_the_project_loses_nothing(folder):
    document, events = toy.read_json(folder / "project.json"), toy.read_rows(folder / "events.csv")
    whybox.remove_events(folder, "ev-0003")
    next_removal = {None: "rm-001", "rm-001": "rm-002"}[document.get("last_removal_id")]
    counters = {"last_event_id": "ev-0003", "last_removal_id": next_removal}
    assert toy.read_json(folder / "project.json") == {**document, **counters}
    (kept,) = toy.read_rows(folder / "events.csv")
    assert kept.items() >= events[0].items()


def test_the_occlusion_run(folder):
    run, expected = run_of(folder, "occlusion"), np.full((32, 48), np.nan)
    expected[8:12, 8:16], expected[12:16, 8:16] = 8 / 64, 16 / 64  # the top two rows of the box are grey
    np.testing.assert_array_equal(run.map("ev-0001"), expected)
    assert [row["delta_score"] for row in run.perturbations("ev-0001")] == [0, 6 / 8, 1 / 8, 1 / 8, 1 / 4, 1 / 4]
    assert [(row["original_score"], row["delta_score"]) for row in run.results] == [(6 / 8, 1 / 4), (1 / 8, 1 / 16)]
    assert run.ok and run.meta("ev-0003")["target"]["origin"] == "box"


def test_the_gradcam_run(folder):
    run = run_of(folder, "gradcam")
    assert (run.result("ev-0001")["gradient_score"], run.result("ev-0001")["gradient_support"]) == (6 / 8, 4)
    # A channel's weight is its mean gradient: four cells of 1/4 among 96.
    np.testing.assert_allclose(run.arrays("ev-0001")["cam_feature"][2:4, 2:4], np.array([[0.5, 0.5], [1, 1]]) / 96)
    assert run.map("ev-0001").shape == (32, 48)


def test_the_regions_and_their_run(folder):
    wing, rim, head = whybox_study.list_regions(folder, event="ev-0001")
    assert (wing.name, wing.kind, wing.polygon) == ("翅", "target", [(8, 12), (16, 12), (16, 16), (8, 16)])
    assert (rim.ring, rim.flips, head.circle, head.follows) == ((24, 16, 20, 23), "v", (6, 0, 2), "heading")
    before = (folder / "regions.json").read_bytes()
    whybox_study.add_region(folder, "spot", circle=(1, 1, 1))
    whybox_study.remove_region(folder, "spot")
    assert (folder / "regions.json").read_bytes() == before
    found = whybox_study.region_results(run_of(folder, "regions"), "ev-0001")
    assert (found["翅"].lost, found["rest of target"].lost, found["翅"].control_lost) == (1 / 2, 1 / 4, 0)
    assert (found.heading, found.light["darker"]) == (pytest.approx(-np.pi / 2), 6 / 8)


def test_the_tables_and_figures_are_known_as_whyboxs_own_and_the_numbers_come_again(folder):
    (tables,) = folder.glob("stats/*")

    def numbers():
        rows = toy.read_rows(tables / "per_event.csv")
        return {(row["event_id"], row["region"], row["measure"]): row["value"] for row in rows}

    before = numbers()
    whybox_study.stats(folder, out=tables)
    assert before["ev-0001", "翅", "lost"] == "0.5" and numbers().items() >= before.items()
    assert whybox_study.figure(folder, only=["regions"], formats=["pdf"]).folder == folder / "figures" / tables.name


def test_the_check(folder):
    outcomes = {it.name: it.outcome for it in read_checks(run_of(folder, "gradcam"), []).checks}
    assert (outcomes["random"], outcomes["pointing"]) == ("undefined", "passed")


def test_a_map_run_without_the_other_detections_says_so(folder):
    run = run_of(folder, "occlusion")
    assert [it["box"] for it in run.meta("ev-0003")["whybox"]["other_detections"]] == [[8, 8, 16, 16], [32, 16, 40, 24]]
    for path in run.folder.glob("maps/*"):
        path.write_bytes(with_meta(path.read_bytes(), {"whybox": {}}))
    assert any("not recorded the other animals" in text for text in whybox_study.stats(folder, run=run).warnings)


def test_the_plugins_files_of_a_later_version_are_refused(folder):
    run, warnings = run_of(folder, "regions"), []
    for path in (folder / "regions.json", *folder.glob("[scf]*/*/*.json")):
        path.write_bytes(path.read_bytes().replace(b'"version": 1', b'"version": 2'))
    with refusal("invalid_config", "regions.json has version 2"):
        whybox_study.list_regions(folder)
    with refusal("output_failed", "stats.json is damaged, or of another version"):
        whybox_study.stats(folder, out=folder / "stats" / run.run_id)
    with refusal("output_failed", "figures.json is damaged, or of another version"):
        whybox_study.figure(folder)
    assert read_checks(run_of(folder, "gradcam"), warnings) is None and "version" in warnings[0]
    path = run.folder / run.results[0]["map_file"]
    path.write_bytes(with_meta(path.read_bytes(), {"regions": {"version": 3}}))
    with refusal("invalid_config", "regions have version 3"):
        whybox_study.region_results(run, "ev-0001")
    exclusions = whybox_study.stats(folder, all_events=True).exclusions
    assert "its map file is of another version" in [it.reason for it in exclusions]


@pytest.mark.parametrize("method", ["occlusion", "gradcam"])
def test_a_runs_journal_proves_its_files_and_its_request_gives_its_maps_again(folder, method):
    run = run_of(folder, method)
    journal = Journal(run.folder)
    proved = [entry.row["event_id"] for _, entry in journal.entries() if journal.products(entry).map]
    assert proved == run.config["events"]
    model = whybox.load_model(folder.parent / "paint.toy", registry=registry())
    again = whybox.run(folder, config=run.folder, model=model, events=proved, cache=False)
    for event_id in proved:
        np.testing.assert_allclose(again.map(event_id), run.map(event_id), rtol=1e-6)


@pytest.mark.parametrize("name", ["project.json", "events.csv", "config.json", "manifest.json", "*s.csv"])
def test_a_later_schema_is_refused(folder, name):
    run = run_of(folder, "occlusion").folder
    for path in list(run.glob(name)) or [folder / name]:
        path.write_bytes(path.read_bytes().replace(b"0.2.0", b"1.0.0"))
    with refusal("invalid_config", "schema version 1.0.0"):
        whybox.Project.open(folder), whybox.Run.open(run).config, whybox.Run.open(run).results


def test_a_later_journal_is_refused(folder):
    run, body = run_of(folder, "occlusion"), b'"version": 2}'
    (run.folder / "journal.jsonl").write_bytes(b'{"crc32": "%08x", %s\n' % (zlib.crc32(body), body))
    with refusal("invalid_config", "journal.jsonl has version 2"):
        list(Journal(run.folder).entries())
    assert run.result("ev-0001")["delta_score"] == 1 / 4


def test_the_manual_names_all_that_is_stored():
    folder = max(FROZEN.glob("*/study"), key=lambda path: [int(part) for part in path.parent.name.split(".")])
    run, project = run_of(folder, "occlusion"), toy.read_json(folder / "project.json")
    line = json.loads((run.folder / "journal.jsonl").read_bytes().splitlines()[0])
    stored = [project, *project["sources"], *project["models"], run.config, run.manifest, line]
    stored += [run.meta("ev-0001"), run.arrays("ev-0001"), [path.stem for path in run.folder.iterdir()]]
    regions = run_of(folder, "regions")
    found = regions.meta("ev-0001")["regions"]
    stored += [run.meta("ev-0001")["whybox"], regions.arrays("ev-0001"), found, *found["regions"]]
    stored += [toy.read_json(next(folder.glob("stats/*/stats.json"))), [path.stem for path in folder.glob("[!.]*")]]
    words = set(re.findall(r"\.lock|\w+", (ROOT / "docs" / "files.md").read_text("utf-8")))
    assert {key for keys in stored for key in keys} <= words
