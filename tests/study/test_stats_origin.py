"""Which run and which events `stats`, `figure` and `report` count, and what they say of the rest."""

import json
import shutil

import numpy as np
import pytest

import whybox
from support import toy, wings
from support.study import cli, refusal
from whybox_study import add_region, figure, report, stats

WING = np.mean([0.5 * wings.wing_share(video, 0) for video in range(6)])
QUICK = {"only": "regions", "formats": "svg"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root, model = tmp_path_factory.mktemp("origin"), wings.detector(wing=0.5)
    study = wings.project(root, model, frames=1)
    return study, {"regions": wings.regions(study, model).run_id, "map": wings.occlusion(study, model).run_id}


@pytest.fixture
def study(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "study")


@pytest.fixture
def runs(original, study):
    return {name: whybox.Run.open(study, run_id) for name, run_id in original[1].items()}


def pooled(result, region="wing", measure="lost"):
    (row,) = (row for row in result.groups if (row.group, row.region, row.measure) == ("all", region, measure))
    return row


def with_the_verdict(path):
    return path.read_text("utf-8").partition("<main>")[2].partition("</section>")[0]


def add_wingless_frames(study, model, purpose):
    """One in each of two further videos."""
    for number in range(2):
        frame = wings.scene(number, 5)
        frame[wings.WING] = frame[0:8, 0:8]
        clip = toy.write_clip(study.parent / f"odd{number}.avi", [frame])
        whybox.add_detections(model, study, clip, 0, model.detect(frame)[:1], purpose=purpose)


@pytest.mark.parametrize(("purpose", "words"), [("chosen", "2 chosen by hand"), ("error", "2 added as errors")])
def test_only_the_drawn_events_count_unless_all_are_asked_for(study, purpose, words):
    model = wings.detector(wing=0.5)
    add_wingless_frames(study, model, purpose)
    run = wings.regions(study, model)
    drawn = stats(study)
    assert (drawn.run.run_id, drawn.is_sample) == (run.run_id, True)
    assert (pooled(drawn).n_animals, pooled(drawn).mean) == (6, pytest.approx(WING))
    assert words in drawn.caveats[0] and words in with_the_verdict(report(study, run=run).path)
    assert "Left out: 2 events" in figure(study, **QUICK)["region_effects"].caption
    everything = json.loads(cli("stats --all-events --json", study).stdout)
    (wing,) = (row for row in everything["groups"] if (row["region"], row["measure"]) == ("wing", "lost"))
    assert (wing["n_animals"], wing["mean"], everything["is_sample"]) == (8, pytest.approx(WING * 6 / 8), False)


def test_a_project_without_drawn_events_is_marked_as_no_sample_everywhere(study, runs):
    whybox.set_purpose(study, "chosen", everything=True)
    assert "6 events of 6 videos, not a sample" in cli("stats", study).stdout
    folder = study / "stats" / runs["regions"].run_id
    assert all(row["note"].startswith("not a sample") for row in toy.read_rows(folder / "per_group.csv"))
    assert toy.read_json(folder / "stats.json")["is_sample"] is False
    svg, caption = (path.read_text("utf-8") for path in figure(study, **QUICK).files)
    assert ">Not a sample<" in svg and "not a sample" in caption
    done = report(study, run=runs["regions"])
    assert "not a sample" in done.methods and "not a sample" in with_the_verdict(done.path)


def test_a_newer_run_of_another_model_wins_over_one_with_a_removed_event(study):
    whybox.remove_events(study, "ev-0001")
    newer = wings.regions(study, wings.detector(lamp=0.5))
    done = report(study)
    assert done.runs == [newer.run_id]
    assert pooled(done.statistics, "lamp").mean == 0.5
    assert newer.config["model_id"] in done.to_json()["model"] and done.statistics.model in cli("stats", study).stdout
    assert figure(study, **QUICK).run_id == newer.run_id


def test_a_run_from_before_a_region_was_changed_is_not_shown_as_current(study, runs):
    add_region(study, "lamp", circle=(50, 10, 4), replace=True)
    done = report(study, run=runs["regions"])
    assert "out of date" in with_the_verdict(done.path) and done.to_json()["out_of_date"]
    assert "out of date" in cli("stats", study).stdout
    assert ">Out of date<" in figure(study, **QUICK).files[0].read_text("utf-8")
    model = wings.detector(wing=0.5)
    newer = wings.regions(study, model, limit=5, baseline="image_mean")
    done = report(study)
    assert done.runs[0] == newer.run_id and runs["regions"].run_id not in done.runs
    assert not done.statistics.out_of_date


def test_drawn_events_that_are_in_no_run_are_named_beside_the_verdict(study, runs):
    add_wingless_frames(study, wings.detector(wing=0.5), "drawn")
    done = report(study, run=runs["regions"])
    assert "8 drawn events are in no run" in with_the_verdict(done.path)
    assert "The analysis did not include 2 further events that had been drawn" in done.methods


def test_an_event_that_has_taken_an_id_has_no_part_in_an_older_run(study, runs):
    before = {row.event_id: row.value for row in stats(runs["map"]).events if row[10:12] == ("target", "share")}
    rows = toy.read_rows(study / "events.csv")
    rows[-1].update(dict(zip(("x1", "y1", "x2", "y2"), wings.RIVAL_BOX, strict=True)))
    toy.write_rows(study / "events.csv", rows)
    result = stats(runs["map"])
    del before[rows[-1]["event_id"]]
    assert {row.event_id: row.value for row in result.events if row[10:12] == ("target", "share")} == before
    assert "another event has its id" in result.event_facts[rows[-1]["event_id"]].excluded
    made = figure(runs["map"], only=["gallery", "events"], formats="svg")
    assert sorted(path.stem for path in made.folder.glob("crops/*")) == sorted(before)


def test_a_later_event_on_the_same_frame_does_not_change_an_older_run(study, runs):
    before = stats(runs["map"]).events
    rows = toy.read_rows(study / "events.csv")
    later = rows[0] | {"event_id": "ev-0099", "detection_index": 5, "x1": 34, "y1": 2, "x2": 50, "y2": 18}
    toy.write_rows(study / "events.csv", [*rows, later])
    assert stats(runs["map"]).events == before


@pytest.mark.parametrize("method", ["regions", "map"])
def test_a_lost_animal_is_told_in_the_terminal_the_json_and_beside_the_verdict(study, runs, method):
    (runs[method].folder / runs[method].results[2]["map_file"]).unlink()
    done = cli("report --json", study)
    told = [text for text in json.loads(done.stdout)["warnings"] if "ev-0003" in text or "left for fly2" in text]
    assert len(told) == 2 and all(text in done.stderr for text in told)
    assert "missing or damaged" in told[0] and "5 videos and not of 6" in told[1]
    if method == "regions":
        assert "left for fly2" in with_the_verdict(study / "report.html")


def test_failed_and_unreached_events_are_told(runs):
    path = runs["regions"].folder / "results.csv"
    rows = toy.read_rows(path)
    rows[0].update(status="failed", error_code="frame_mismatch")
    toy.write_rows(path, rows[:-1])
    told = " ".join(stats(path.parent).caveats)
    for words in ("(ev-0001)", "its frame had changed", "(ev-0006)", "not reached", "left for fly0, fly5"):
        assert words in told


def test_a_map_that_only_the_mean_maps_read_is_not_lost_silently(runs):
    """The tables of a regions run read no array."""
    path = runs["regions"].folder / runs["regions"].results[0]["map_file"]
    content = bytearray(path.read_bytes())
    content[80:100] = bytes(20)
    path.write_bytes(content)
    made = figure(runs["regions"], only="mean_maps", formats="svg")
    assert pooled(made.statistics).n_events == 6
    assert "1 event (ev-0001), whose map is missing or damaged" in made.warnings[-1]
    assert "Left out: 1 event whose map is missing" in made["mean_maps"].caption


@pytest.mark.parametrize("cells", [{"n_error": 1}, {"n_non_finite": 2}, {"full_region_status": "error"}])
def test_a_stored_event_on_which_the_detector_failed_is_no_evidence(runs, cells):
    path = runs["map"].folder / "results.csv"
    rows = toy.read_rows(path)
    toy.write_rows(path, [rows[0] | cells, *rows[1:]])
    result = stats(path.parent)
    assert "ev-0001" not in {row.event_id for row in result.events}
    assert "the detector failed" in result.caveats[0]
    toy.write_rows(path, [row | cells for row in rows])
    with refusal("missing_data", "the detector failed on some of its edited frames: 6"):
        stats(path.parent)


def test_each_run_that_is_given_with_compare_is_compared(study, runs):
    lamps = [wings.regions(study, wings.detector(lamp=weight)).run_id for weight in (0.25, 0.5)]
    given = ("--run", runs["regions"].run_id, "--compare", lamps[0], "--compare", lamps[1], study)
    answer = json.loads(cli("stats --json", *given).stdout)
    found = {row["second"]: row["difference"] for row in answer["comparisons"] if row["region"] == "lamp"}
    assert found == {lamps[0]: -0.25, lamps[1]: -0.5} and answer["compared_run_ids"] == lamps
    assert len(figure(runs["regions"], compare=lamps, **QUICK)["region_effects"].figure.axes) == 3
    done = report(study, run=runs["regions"], compare=lamps)
    assert done.methods.count("compared with those of") == 2
    for name in lamps:
        assert f"compared with the run {name}" in done.path.read_text("utf-8")


def test_files_record_what_they_were_made_from(study, runs, tmp_path):
    stats(study, out=tmp_path / "out")
    records = [tmp_path / "out" / "stats.json", figure(study, **QUICK).folder / "figures.json"]

    def changes():
        standing = whybox.Standing(runs["regions"])
        return [bool(standing.changes_since(toy.read_json(path)["made_from"])) for path in records]

    assert changes() == [False, False]
    whybox.remove_events(study, "ev-0001")
    assert changes() == [True, True]


def test_figures_of_other_events_do_not_stay_beside_the_new_ones(study):
    old = figure(study, only="region_key", formats="svg").files
    content = old[0].read_bytes()
    figure(study, **QUICK)
    assert all(path.exists() for path in old)
    old[1].write_text("my caption")
    whybox.remove_events(study, "ev-0001")
    made = figure(study, **QUICK)
    assert (old[0].exists(), old[1].read_text()) == (False, "my caption")
    assert (made.folder / "earlier" / old[0].name).read_bytes() == content
    assert "region_key.svg may be out of date" in made.warnings[-1]


def store_check(run, **more):
    checks = [{"name": "random", "title": "Better than chance", "outcome": "failed", "text": "It is not."}]
    facts = {"kind": "whybox_check", "version": 1, "run_id": run.run_id, "summary": "Do not draw conclusions."}
    path = run.folder.parent.parent / "checks" / run.run_id / "check.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({**facts, "checks": checks, "plots": [], **more}))


def test_a_stored_check_of_a_regions_run_does_not_apply(study, runs):
    store_check(runs["regions"])
    done = report(study, run=runs["regions"])
    text = done.path.read_text("utf-8")
    assert "Checks of the regions run" in text
    assert "Do not draw conclusions" not in text and "Better than chance" not in text and "whybox check" not in text


def test_a_check_is_shown_only_while_it_is_current(study, runs):
    store_check(runs["map"], made_from=whybox.Standing(runs["map"]).made_from(animals=False))
    assert "Do not draw conclusions" in report(study).path.read_text("utf-8")
    whybox.remove_events(study, "ev-0001")
    done = report(study)
    assert "Do not draw conclusions" not in done.path.read_text("utf-8")
    assert any("is out of date, and is not shown" in text for text in done.warnings)


def test_a_check_that_does_not_record_its_origin_is_only_an_earlier_check(study, runs):
    store_check(runs["map"])
    done = report(study)
    assert not any("Better than chance" in text for text in done.warnings)
    assert "Earlier check: Better than chance" in done.path.read_text("utf-8")


def test_maps_without_a_positive_value_are_told(study):
    result = stats(wings.occlusion(study, wings.detector(body=0), "box"))
    assert "The map has no positive value for 6 of 6 events" in " ".join(result.caveats)


def test_events_of_two_models_count_once_for_each_detection(study):
    model = wings.detector(wing=0.5)
    for n, source in enumerate(list(whybox.Project.open(study).sources.values())[:2]):
        whybox.add_detections(model, study, source.path, 0, model.detect(wings.scene(n, 0))[:1], purpose="drawn")
    result = stats(wings.regions(study, model))
    assert (len(result.event_facts), pooled(result).n_events) == (8, 6)
    assert "Each detection counts once. Left out: 2 events" in result.caveats[0]


def test_small_changes_of_a_high_score_are_pale_in_the_figures(study):
    model = whybox.load_model(lambda frame: [(*wings.BOX, 0.982 + 0.017 * (frame[24, 16] == toy.RED).all())])
    made = figure(wings.occlusion(study, model, "box"), only="mean_maps", formats="svg")
    assert made.limit == 0.25
    assert "No single part that was hidden mattered much" in made["mean_maps"].caption


def test_only_a_score_with_known_limits_limits_its_intervals(study, runs):
    def detect(frame):
        """Hiding the animal costs nearly all in five videos, and little in one."""
        little = (frame[0, 0] == wings.scene(0, 0)[0, 0]).all() and (frame[0, 1] == wings.scene(0, 0)[0, 1]).all()
        return [(*wings.BOX, 0.99 if (frame[wings.BODY] == toy.GREEN).all() else 0.9 if little else 0.02)]

    run = wings.occlusion(study, whybox.load_model(detect, conf=0.01), "box")
    assert pooled(stats(run), "target", "peak").high == 1
    path = run.folder / "results.csv"
    toy.write_rows(path, [row | {"score_type": "cls_logit"} for row in toy.read_rows(path)])
    assert pooled(stats(run.folder), "target", "peak").high > 1.1
