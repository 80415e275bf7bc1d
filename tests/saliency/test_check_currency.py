"""What `whybox check` judges: the current run, its drawn events, and nothing that it cannot read."""

import json
import shutil
from pathlib import Path

import pytest

import whybox
import whybox_saliency
from support import toy
from support.study import QUICK, cli
from support.toy_study import NAMES, write_video
from whybox.registry import Registry, installed
from whybox_saliency.checking import api, verdicts
from whybox_saliency.checking.comparisons import Agreement, Gap


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """`study`, with six drawn events of a toy model."""
    import whybox_study

    def registry():
        found = toy.registry()
        found.register(whybox_saliency, "saliency")
        found.register(whybox_study, "study")
        return found

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "plots", lambda *_: [])
    with monkeypatch.context() as patch:
        patch.setattr(Registry, "discover", registry)
        installed.cache_clear()
        installed()
    whybox.init_project("study")
    whybox.add_files("study", [toy.write_weights(Path("paint.toy"), names=NAMES), write_video(Path("a.avi"))])
    whybox.pick_events("study", scan=6, class_=0)
    yield
    installed.cache_clear()


def checked(run=None, **options):
    return whybox_saliency.check("study", run, scramble=0, **options)


def checked_ids(done):
    return [row["event_id"] for row in toy.read_rows(done.folder / "events.csv")]


def test_the_check_takes_the_drawn_events_and_says_what_it_left_out():
    whybox.explain_source(whybox.load_model("paint.toy"), "a.avi", "study", frame=0, **QUICK)
    run = whybox.run("study", **QUICK)
    whybox.remove_events("study", "ev-0001")
    (done,) = checked()
    assert (done.document["run_id"], done.document["sample"], done.document["errors"]) == (run.run_id, True, [])
    assert checked_ids(done) == [f"ev-000{number}" for number in range(2, 7)]
    said = " ".join(cli("check study --scramble 0").stdout.split())
    assert "paint.toy (mdl-001, SHA-256 " in said
    assert "Left out: 2 chosen by hand." in said and "1 of its events was removed" in said
    (every,) = checked(all_events=True)
    assert (len(checked_ids(every)), every.document["sample"]) == (7, False)


def test_a_check_is_of_the_run_that_has_the_present_events_and_knows_when_it_is_stale():
    whole = whybox.run("study", **QUICK)
    whybox.run("study", limit=5, **QUICK)
    (done,) = checked()
    assert done.document["run_id"] == whole.run_id
    made_from = toy.read_json(done.folder / "check.json")["made_from"]
    whybox.add_files("study", "a.avi", group="wild type")
    assert whybox.Standing(whole).changes_since(made_from) == []
    whybox.remove_events("study", "ev-0003")
    assert whybox.Standing(whole).changes_since(made_from)


@pytest.mark.parametrize("named", [False, True])
def test_the_check_does_not_apply_to_a_regions_run(named):
    run = whybox.run("study", method="regions", previews=False)
    done = cli("check study", *(["--run", run.run_id] if named else []))
    assert done.exit_code == 0
    assert "does not apply" in " ".join(done.stdout.split()) and "Do not draw" not in " ".join(done.stdout.split())
    assert json.loads(cli("check study --json").stdout)["runs"][0]["verdict"] == "not_applicable"
    assert not Path("study/checks").exists()


def test_another_runs_unreadable_maps_are_told_and_not_passed_over():
    ours, other = whybox.run("study", **QUICK), whybox.run("study", **QUICK, baseline="blur")
    next((other.folder / "maps").iterdir()).write_bytes(b"damaged")
    for count in ("1 event", "6 events"):
        (finding,) = [it for it in checked(ours)[0].document["checks"] if it["name"] == "other_settings"]
        assert f"{count} could not be compared" in finding["text"] and "Cannot read" in finding["text"]
        assert finding["outcome"] != "passed"
        shutil.rmtree(other.folder / "maps", ignore_errors=True)


@pytest.mark.parametrize(
    ("same_method", "correlation", "expected"),
    [(True, 0.9, "undefined"), (True, 0.1, "failed"), (False, 0.9, "passed"), (False, 0.1, "undefined")],
)
def test_an_unreadable_run_leaves_open_what_it_could_have_changed(same_method, correlation, expected):
    agreements = [Agreement("run", "label", same_method, 6, correlation)]
    found = verdicts.findings([], None, agreements, [Gap(same_method, "It is damaged.")])
    assert found[-1 if same_method else -2].outcome == expected


def test_an_event_that_could_not_be_checked_is_told_beside_the_verdict():
    run = whybox.run("study", **QUICK)
    next((run.folder / "maps").iterdir()).unlink()
    assert checked()[0].summary.endswith("1 of the 6 events could not be checked.")


def test_a_check_that_was_killed_leaves_no_old_verdict_beside_new_files_and_can_be_repeated(monkeypatch):
    whybox.run("study", **QUICK)
    folder = checked()[0].folder
    replace = Path.replace

    def die_before_the_record(draft, target):
        if target.name == "check.json":
            shutil.copytree(folder, "killed")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die_before_the_record)
        checked(limit=2)
    shutil.rmtree(folder)
    shutil.move("killed", folder)
    assert not (folder / "check.json").exists() and list(folder.glob(".*.part"))
    assert checked()[0].document["events"] == 6
    assert sorted(path.name for path in folder.iterdir()) == ["check.json", "events.csv"]


def test_a_check_is_out_of_date_once_there_is_a_run_to_compare_with():
    ours = whybox.run("study", **QUICK)
    made_from = checked(ours)[0].document["made_from"]
    whybox.run("study", method="regions", find_animal=False, previews=False)
    whybox.run("study", **QUICK)
    assert whybox.Standing(ours).changes_since(made_from) == []
    whybox.run("study", **QUICK, baseline="blur")
    (told,) = whybox.Standing(ours).changes_since(made_from)
    assert "compared with" in told
    assert whybox.Standing(ours).changes_since(checked(ours)[0].document["made_from"]) == []
