"""Why each event is in its project: drawn, chosen by hand, or an error."""

import shutil
from pathlib import Path

import pytest

import whybox
from support import toy
from support.runs import FaultyDisk, full
from support.study import cli, refusal
from support.toy_study import NAMES, answer, start, true_rows, write_table, write_video


def purposes(project="study"):
    return {event.event_id: event.purpose for event in whybox.list_events(project)}


def by_hand(study, frame, source="a.avi", model=None, **options):
    """Add the red box of a frame."""
    loaded = whybox.load_model(model or study.weights)
    with whybox.open_media(source) as media:
        (red,) = [found for found in loaded.detect(media.read(frame).pixels) if found.class_id == 0]
    return whybox.add_detections(loaded, "study", source, frame, [red], **options)[0]


def test_each_way_in_gives_its_purpose_and_the_table_gains_no_column(study):
    start(study, "a.avi")
    header = Path("study/events.csv").read_bytes().splitlines()[0]
    whybox.pick_events("study", scan=1, class_=0)
    whybox.import_events("study", write_table("a.csv", true_rows(1)), class_=0)
    study.explain(source="a.avi", frame=2, detection=0)
    by_hand(study, 3)
    by_hand(study, 4, purpose="error")
    by_hand(study, 5, purpose="drawn")
    named = whybox.pick_events("study", video="a.avi", frames=6, class_=0)
    expected = ["drawn", "drawn", "chosen", "chosen", "error", "drawn", "chosen"]
    assert [row["purpose"] for row in answer("events list study")["events"]] == expected
    assert "chosen by hand" in named.notes[-1]
    assert cli("events list study ev-0005").stdout.splitlines()[1].split()[-1] == "error"
    assert Path("study/events.csv").read_bytes().splitlines()[0] == header


def test_a_draw_makes_a_chosen_event_drawn_and_a_look_leaves_a_drawn_one_so(study):
    start(study, "a.avi")
    event_id = by_hand(study, 0, note="odd")
    drawn = whybox.import_events("study", write_table("a.csv", true_rows(1)), class_=0)
    assert (drawn.new, drawn.events[0].purpose) == (0, "drawn")
    study.explain(source="a.avi", detection=0)
    by_hand(study, 0, purpose="error")
    (event,) = whybox.list_events("study")
    assert (event.event_id, event.purpose, event.track_id, event.note) == (event_id, "drawn", 0, "odd")


def test_events_chosen_by_hand_do_not_alter_a_later_draw(study):
    def draw(project):
        events = whybox.pick_events(project, count=5, min_gap=0.05).events
        return [(event.source_id, event.frame_index, event.detection, event.model_id) for event in events]

    start(study, "a.avi")
    shutil.copytree("study", "untouched")
    other_model = toy.write_weights(study.root / "other.toy", names=NAMES[::-1])
    for frame in range(0, 16, 2):
        by_hand(study, frame)
    by_hand(study, 1, write_video(Path("b.avi"), shade=7), other_model)
    by_hand(study, 0, study.image, purpose="error")
    assert draw("study") == draw("untouched")

    whybox.add_files("study", "b.avi")
    assert {event.source_id for event in whybox.pick_events("study", scan=1).events} == {"src-001", "src-002"}


def test_a_project_that_began_with_one_look_can_be_drawn_from(study):
    study.explain(source=write_video(Path("a.avi")), detection=0)
    assert len(whybox.pick_events("study", scan=2).events) == 4


def test_a_purpose_does_not_pass_to_another_event_that_takes_the_id(study):
    start(study, "a.avi")
    by_hand(study, 3)
    study.edit_events(x1="8", x2="16.001", created="")  # as a spreadsheet may save it
    assert purposes() == {"ev-0001": "chosen"}
    study.edit_events(frame_index=9, frame_sha1="")
    assert purposes() == {"ev-0001": "drawn"}


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("kept in Explore", "chosen"),
        ("false positive: background", "error"),
        ("miss: missed", "error"),
        ("miss: see my notebook", "drawn"),
        ("", "drawn"),
    ],
)
def test_an_event_that_was_stored_without_a_purpose_goes_by_its_note(study, note, expected):
    study.explain(detection=0)
    study.edit_events(note=note)
    with study.editing_json() as document:
        del document["event_purposes"]
    assert purposes() == {"ev-0001": expected}
    whybox.set_purpose("study", "drawn", "ev-0001")
    assert purposes() == {"ev-0001": "drawn"}


def test_a_note_does_not_take_a_new_draw_out_of_the_sample(study):
    start(study, "a.avi")
    whybox.pick_events("study", scan=1, note="kept in Explore")
    assert set(purposes().values()) == {"drawn"}


def test_correcting_purposes(study):
    start(study, "a.avi")
    whybox.pick_events("study", scan=2)
    assert len(answer("events purpose study chosen --class green")["events"]) == 2
    assert cli("events purpose study error ev-0002").exit_code == 0
    assert list(purposes().values()) == ["chosen", "error", "drawn", "chosen"]
    before = study.files()
    with refusal("invalid_config", "give --all"):
        whybox.set_purpose("study", "drawn")
    with refusal("invalid_config", "drawn, chosen or error"):
        whybox.set_purpose("study", "random", everything=True)
    with refusal("missing_data", "no event ev-0009"):
        whybox.set_purpose("study", "drawn", ["ev-0001", "ev-0009"])
    assert study.files() == before


def test_a_damaged_purpose_is_refused_and_not_taken_for_drawn(study):
    study.explain(detection=0)
    with study.editing_json() as document:
        document["event_purposes"]["ev-0001"]["purpose"] = "by hand"
    with refusal("invalid_config", "project.json: event_purposes.ev-0001.purpose is wrong"):
        purposes()


@pytest.mark.parametrize("change", ["add", "remove"])
def test_no_failure_of_the_disk_turns_a_chosen_event_into_a_drawn_one(study, monkeypatch, change):
    start(study, "a.avi")
    by_hand(study, 0)
    shutil.copytree("study", "before")
    for step in range(1, 100):
        shutil.rmtree("study")
        shutil.copytree("before", "study")
        with monkeypatch.context() as patch:
            FaultyDisk(patch, step, True, full)
            try:
                by_hand(study, 1) if change == "add" else whybox.remove_events("study", "ev-0001")
                break
            except whybox.WhyboxError as error:
                assert error.code == "output_failed"
        assert set(purposes().values()) <= {"chosen"}
    assert step > 4
    assert len(purposes()) == (2 if change == "add" else 0)
