"""Which run describes a project now, how it falls short, and whether a result made from it still holds."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import whybox
from support import toy
from support.study import cli, outcomes, refusal
from support.toy_study import NAMES, start, write_video


@pytest.fixture
def drawn(study):
    """Six drawn events: the red box on three frames of two videos."""
    start(study, "a.avi", "b.avi")
    return whybox.pick_events("study", scan=3, class_=0).events


def current(**options):
    return whybox.current_run("study", **options).run_id


def stopped(study, after, **options):
    def stop(what, done, total):
        if (what, done) == ("events", after):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.again(progress=stop, cache=False, **options)
    return whybox.Run.open("study")


def reuse_id(event_id):
    """As YORU-Explain does after a removal. The new event is the other animal of the same frame."""
    green = {"class_id": 1, "target_class": 1, "class_name": "green", "candidate_index": "", "candidate_locator": ""}
    green |= dict(zip(("x1", "y1", "x2", "y2"), toy.GREEN_BOX, strict=True))
    rows = toy.read_rows(Path("study/events.csv"))
    toy.write_rows(Path("study/events.csv"), [row | green if row["event_id"] == event_id else row for row in rows])


def test_a_newer_run_of_another_model_wins_over_a_larger_one_whose_event_is_gone(study, drawn):
    old = study.again()
    whybox.remove_events("study", "ev-0002")
    (study.root / "exp2").mkdir()
    new = study.again(model=toy.write_weights(study.root / "exp2" / "paint.toy", names=("a", "b")))
    assert current() == new.run_id
    assert whybox.Standing(new).shortfalls() == []
    assert whybox.Standing(new).model_name.startswith("exp2/paint.toy (mdl-002, SHA-256 ")
    removed, newer = whybox.Standing(old).shortfalls()
    assert removed == "Since this run, 1 of its events was removed from the project."
    assert new.run_id in newer and "exp2/paint.toy" in newer


def test_a_model_that_does_not_find_every_event_still_gives_the_current_run(study, drawn):
    study.again()
    weaker = study.again(conf=0.8)
    assert {"ok", "target_not_reproduced"} == set(outcomes(weaker))
    assert current() == weaker.run_id


def test_neither_a_look_nor_a_trial_displaces_the_study(study, drawn):
    whole = study.again()
    study.explain(source="a.avi", frame=1)
    trial = study.again(limit=2, method="occlusion", seed=1)
    assert current() == whole.run_id
    assert current(stale=lambda run: run.run_id == whole.run_id) == whole.run_id
    assert current(suits=lambda run: run.run_id != whole.run_id) == trial.run_id
    assert whybox.current_run(trial).run_id == whybox.current_run("study", trial.run_id).run_id == trial.run_id


def test_the_caller_can_prefer_a_method_and_pass_over_stale_runs(study, drawn):
    gradients = whybox.run("study", method="gradcam", previews=False)
    older, newer = study.again(limit=4), study.again()
    assert current() == newer.run_id
    assert current(prefer="gradcam") == gradients.run_id
    assert current(prefer="occlusion", stale=lambda run: run.run_id == newer.run_id) == older.run_id


def test_a_finished_run_comes_first_unless_it_is_only_a_trial(study, drawn):
    study.again(limit=1)
    night = stopped(study, 5)
    assert current() == night.run_id
    assert "is not finished" in whybox.Standing(night).shortfalls()[0]
    finished = study.again(limit=4)
    assert current() == finished.run_id
    lacking, larger = whybox.Standing(finished).shortfalls()
    assert lacking.startswith("2 of the project's 6 drawn events are not in this run. No run has 1 of them.")
    assert larger.startswith(f"The run {night.run_id} has more events")


def test_drawn_events_that_are_in_no_run_are_told(study, drawn):
    run = study.again()
    whybox.pick_events("study", scan=3, class_=1)
    study.explain(source="a.avi", frame=1)
    (told,) = whybox.Standing(run).shortfalls()
    assert told.startswith("6 of the project's 12 drawn events are in no run.")


def test_a_run_that_cannot_be_read_is_told(study, drawn):
    good, bad = study.again(), study.again()
    (bad.folder / "results.csv").unlink()
    assert current() == good.run_id
    assert whybox.Standing(good).shortfalls() == [f"The run {bad.run_id} cannot be read, so it was not considered."]


def test_changed_videos_flips_and_weights_are_told_and_moved_ones_are_not(study, drawn):
    run = study.again()
    made_from = whybox.Standing(run).made_from()
    Path("moved").mkdir()
    shutil.move("a.avi", "moved")
    assert whybox.Standing(run).shortfalls() == []
    whybox.relink("study")
    assert whybox.Standing(run).changes_since(made_from) == []
    write_video(Path("moved/a.avi"), shade=9)
    toy.write_weights(study.weights, names=NAMES[::-1])
    with study.editing_json() as document:
        document["sources"][1]["v_flip"] = True
    video, flips, weights = whybox.Standing(run).shortfalls()
    assert video.startswith("The file a.avi") and flips.startswith("The flips of b.avi") and "other weights" in weights
    assert len(whybox.Standing(run).changes_since(made_from)) == 1


def test_only_the_drawn_events_count_if_the_run_has_any(study, drawn):
    look = study.explain(source="a.avi", frame=1)
    whybox.set_purpose("study", "error", "ev-0008")
    run = study.again()
    with study.editing_json() as document:
        document["sources"][1]["left_out"] = True
    mixed = whybox.Standing(run)
    assert mixed.is_sample
    assert sorted(mixed.left_out()) == ["ev-0004", "ev-0005", "ev-0006", "ev-0007", "ev-0008"]
    assert mixed.sample_notes() == [
        "Only the drawn events count. Left out: 1 chosen by hand, 1 added as errors, 3 of a removed video or model."
    ]
    assert sorted(mixed.left_out(all_events=True)) == ["ev-0004", "ev-0005", "ev-0006"]
    assert "not a sample" in mixed.sample_notes(all_events=True)[0]
    alone = whybox.Standing(look)
    assert (alone.is_sample, alone.left_out()) == (False, {})
    assert "not a sample" in alone.sample_notes()[0]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda: whybox.run("study", resume=True), "results have changed"),
        (lambda: whybox.remove_events("study", "ev-0001"), "have been removed"),
        (lambda: reuse_id("ev-0001"), "have been removed"),
        (lambda: whybox.set_purpose("study", "chosen", "ev-0001"), "purposes changed"),
        (lambda: whybox.pick_events("study", scan=1, class_=1), "drawn events have changed"),
        (lambda: whybox.add_files("study", "a.avi", group="mutant"), "animals or groups"),
    ],
)
def test_a_result_is_known_to_be_out_of_date(study, drawn, change, told):
    run_id = stopped(study, 3).run_id

    def standing():
        return whybox.Standing(whybox.Run.open("study", run_id))

    made_from = json.loads(json.dumps(standing().made_from()))
    study.explain(source="a.avi", frame=1)
    assert standing().changes_since(made_from) == []
    change()
    assert told in " ".join(standing().changes_since(made_from))
    assert "does not record" in standing().changes_since(None)[0]


def test_a_run_keeps_its_own_event_when_the_id_is_used_again(study, drawn):
    run = study.again()
    reuse_id("ev-0001")
    standing = whybox.Standing(run)
    assert (standing.state("ev-0001"), standing.state("ev-0002")) == ("replaced", "present")
    assert standing.event("ev-0001").detection.box == toy.RED_BOX
    assert list(standing.left_out()) == ["ev-0001"]
    assert standing.shortfalls()[0].startswith("1 of the project's 6 drawn events is in no run.")
    with whybox.Revisit(run) as again:
        assert again.target("ev-0001").box == toy.RED_BOX
        assert again.explain("ev-0001").summary["delta_score"] == run.result("ev-0001")["delta_score"]
    told = []
    repeated = whybox.run("study", config=run.folder, cache=False, tell=told.append)
    assert told[-1].startswith("The scores and maps of 5 events are those of")
    assert [standing.shares(name, whybox.Standing(repeated)) for name in ("ev-0001", "ev-0002")] == [False, True]


@pytest.mark.parametrize("killed", [False, True])
def test_a_resumed_run_does_not_explain_the_event_that_has_taken_an_id(study, drawn, killed):
    run = stopped(study, 2)
    if killed:  # there are then no rows for the events that were not reached
        journal = run.folder / "journal.jsonl"
        journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:2]))
    reuse_id("ev-0005")
    resumed = whybox.run("study", resume=True)
    assert outcomes(resumed) == ["ok"] * 4 + ["invalid_config", "ok"]
    assert whybox.Standing(resumed).state("ev-0005") == "replaced"


def second_model(study):
    return toy.write_weights(study.root / "other.toy", names=("a", "b"))


def test_a_newer_run_of_another_model_is_named_whatever_its_method(study, drawn):
    old = whybox.run("study", method="gradcam", previews=False)
    whole = study.again(model=second_model(study))
    study.again(model="mdl-002", limit=1)
    (told,) = whybox.Standing(old).shortfalls()
    assert told.startswith(f"The newer run {whole.run_id} is of another model, other.toy") and "6 events" in told


def test_a_run_whose_weights_were_replaced_names_one_that_still_holds(study, drawn):
    holds = study.again(model=second_model(study))
    stale = whybox.run("study", model="mdl-001", method="gradcam", previews=False)
    toy.write_weights(study.weights, names=NAMES[::-1])
    weights, other = whybox.Standing(stale).shortfalls()
    assert "other weights" in weights and other.startswith(f"The run {holds.run_id} of other.toy")


def test_a_detection_that_was_drawn_with_two_models_counts_once(study, drawn):
    whybox.add_files("study", second_model(study))
    whybox.pick_events("study", model="mdl-002", scan=3, class_=0)
    assert whybox.Standing(study.again(detected_by="mdl-002")).shortfalls() == []
    both = whybox.Standing(study.again(model="mdl-001"))
    assert len(both.present) == 12
    assert both.left_out() == {f"ev-{n:04}": "it is the same detection as another event" for n in range(7, 13)}
    assert both.sample_notes()[0].startswith("Each detection counts once. Left out: 6 events")


def test_a_run_lacks_another_models_events_only_in_videos_without_its_own(study, drawn):
    run = study.again()
    made_from = whybox.Standing(run).made_from()
    whybox.add_files("study", [second_model(study), write_video(study.root / "c.avi", shade=9)])
    with whybox.Project.editing("study") as project:
        project.add_events([replace(event, model_id="mdl-002", frame_index=1) for event in drawn])
    assert (whybox.Standing(run).lacking, whybox.Standing(run).changes_since(made_from)) == (set(), [])
    with whybox.Project.editing("study") as project:
        (elsewhere,) = project.add_events([replace(drawn[0], model_id="mdl-002", source_id="src-003")])
    assert whybox.Standing(run).lacking == {elsewhere.event_id}


def test_the_advice_for_lacking_events_works_with_two_models(study, drawn):
    whybox.add_files("study", second_model(study))
    whybox.pick_events("study", model="mdl-002", scan=3, class_=1)
    (told,) = whybox.Standing(whybox.run("study", detected_by="mdl-002", method="gradcam")).shortfalls()
    assert told.startswith("6 of the project's 12 drawn events are in no run.")
    assert cli(told.split("`")[1].removeprefix("whybox ").replace("DIR", "study")).exit_code == 0
    assert whybox.Standing(whybox.current_run("study", prefer="gradcam")).shortfalls() == []


@pytest.mark.parametrize(
    ("of_run", "given", "advice"),
    [
        ({"tile": 40}, {}, r"tile=\[40, 40\], tile_overlap=0.2"),
        ({}, {"tile": 40}, "tile='off'"),
        ({}, {"conf": 0.1}, "conf=0.25"),
    ],
)
def test_a_run_is_not_revisited_with_its_weights_loaded_in_another_way(study, of_run, given, advice):
    model = whybox.load_model(study.weights, **of_run)
    run = study.explain(model)
    with whybox.Revisit(run, model=model) as again:
        assert again.model is model
    other = whybox.load_model(study.weights, **given)
    with whybox.Revisit(run, model=other) as again, refusal("invalid_config", f"Load it with {advice}"):
        again.explain("ev-0001")
