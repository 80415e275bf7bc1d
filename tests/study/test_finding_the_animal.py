"""What a box holds, judged without the detector."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whybox
import whybox_study
from support import fly_arenas, toy
from support.regions import MARK, arena, box_at, deeplabcut, scene  # noqa: F401
from support.study import cli, outcomes, refusal
from whybox_study.frame_samples import sample_of
from whybox_study.presence import recordings
from whybox_study.presence.cutouts import cut_out
from whybox_study.presence.silhouette import Finder

# ruff: noqa: F811

LAMP = (150, 10, 170, 30)


def box(*corners):
    return whybox.Detection(corners, 0.9, 0, "animal")


def clip(animal, floor, places, lit=()):
    """An animal of 20×10 on a grainy floor. The lamp is as clear as the animal, but of another colour."""
    rng = np.random.default_rng(0)
    ground, frames = rng.normal(floor, 3, (120, 180, 1)).repeat(3, axis=2), []
    for number, (x, y) in enumerate(places):
        frame = ground + rng.normal(0, 1, (120, 180, 1))
        frame[y : y + 10, x : x + 20] = animal
        if number in lit:
            frame[LAMP[1] : LAMP[3], LAMP[0] : LAMP[2]] = (0, 0, 255)
        frames.append(frame.clip(0, 255).astype(np.uint8))
    return frames, ground


WALK = [(10 + 11 * n, 40 + 25 * (n % 3)) for n in range(11)]


@pytest.mark.parametrize(("animal", "floor"), [(40, 200), (220, 30), (140, 180)], ids=["dark", "light", "faint"])
@pytest.mark.parametrize("resting", [0, 8])
def test_the_empty_arena_has_no_animal_and_the_silhouette_is_the_animal(animal, floor, resting):
    places = [(100, 12)] * resting + WALK[resting:]
    frames, ground = clip(animal, floor, places)
    found = fly_arenas.arena_of(frames)
    assert np.abs(found.picture - ground).max() < 8
    for frame, (x, y) in zip(frames, places, strict=True):
        finder = Finder(frame, found, [])
        presence = finder.presence(box(x - 8, y - 8, x + 28, y + 18))
        assert (presence.holds, presence.evidence) == ("animal", "empty arena")
        assert presence.silhouette[y : y + 10, x : x + 20].all()
        assert presence.silhouette.sum() <= 26 * 16
        assert finder.presence(box(5, 2, 40, 28)).holds == "none"


@pytest.mark.parametrize("lit", [(4,), (1, 2, 7), (0, 2, 3, 5, 6, 8, 10)], ids=["once", "seldom", "mostly"])
def test_a_lamp_that_blinks_is_never_an_animal(lit):
    frames, _ = clip(40, 150, WALK, lit)
    found = fly_arenas.arena_of(frames)
    assert "animal" not in {Finder(frame, found, []).presence(box(*LAMP)).holds for frame in frames}


def test_a_shadow_that_passes_is_not_taken_for_an_animal():
    frames, _ = clip(40, 200, WALK)
    found = fly_arenas.arena_of(frames)
    for depth, holds in ((0.9, "none"), (0.75, "unsure"), (0.53, "unsure")):
        frame = frames[0].copy()
        frame[8:28, 100:130] = frame[8:28, 100:130] * depth
        assert Finder(frame, found, []).presence(box(95, 4, 135, 32)).holds == holds


@pytest.mark.parametrize("level", [0, 255], ids=["lights off", "a flash"])
def test_blank_frames_are_no_part_of_the_empty_arena(level):
    frames, ground = clip(40, 180, WALK)
    blank = [np.full_like(frames[0], level)] * 3
    assert np.abs(fly_arenas.arena_of(blank + frames).picture - ground).max() < 8


def test_an_animal_of_another_kind_is_asked_about():
    frames, _ = clip(20, 150, WALK)
    for number, frame in enumerate(frames):
        frame[10:20, 10 * number : 10 * number + 20] = 215
    assert Finder(frames[3], fly_arenas.arena_of(frames), []).presence(box(26, 6, 54, 24)).holds == "unsure"


def test_a_faint_animal_in_a_still_is_asked_about():
    frame = np.full((120, 180, 3), 200, np.uint8)
    frame[50:60, 50:70] = 175
    assert Finder(frame, None, []).presence(box(46, 46, 74, 64)).holds == "unsure"


def test_another_view_is_judged_by_contrast():
    frames, _ = clip(40, 200, WALK)
    for frame in frames:
        frame[:, :6], frame[100:] = 20, 20
    turned = frames[3][::-1, ::-1].copy()
    x, y = 180 - WALK[3][0] - 20, 120 - WALK[3][1] - 10
    finder = Finder(turned, fly_arenas.arena_of(frames), [])
    here = finder.presence(box(x - 4, y - 4, x + 24, y + 14))
    assert (here.holds, here.evidence, finder.presence(box(40, 95, 80, 118)).holds) == ("animal", "contrast", "none")


def test_a_moved_animal_brings_none_of_its_floor_along():
    frames, _ = clip(40, 200, WALK)
    (x, y), finder = WALK[4], Finder(frames[4], fly_arenas.arena_of(frames), [])
    target = box(x - 6, y - 6, x + 26, y + 16)
    animal, vacated = cut_out(finder, target, finder.presence(target))
    assert vacated.min() > 180
    assert np.array_equal(
        animal.pasted(vacated)[0][y - 2 : y + 12, x - 2 : x + 22], frames[4][y - 2 : y + 12, x - 2 : x + 22]
    )
    picture, where = animal.pasted(np.full_like(vacated, 120), np.array([140, 30]))
    assert where == (124, 19, 156, 41)
    assert np.abs(picture[25:35, 130:150] - 40.0).max() <= 5  # the floor has a grain of 3
    assert picture.max() < 130


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-40, 220), min_size=4, max_size=4), st.booleans())
def test_any_box_gets_an_answer(numbers, with_arena):
    frames, _ = clip(40, 200, WALK[:3])
    (x1, x2), (y1, y2) = sorted(numbers[:2]), sorted(numbers[2:])
    finder = Finder(frames[0], fly_arenas.arena_of(frames) if with_arena else None, [])
    presence = finder.presence(box(x1, y1, x2, y2))
    if x1 > 32 or x2 < 8 or y1 > 52 or y2 < 38:
        assert presence.holds == "none"


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(1, 9), st.integers(0, 1000))
def test_ranks_are_those_of_sorting(count, seed):
    frames = np.random.default_rng(seed).integers(0, 256, (count, 5, 7, 3), np.uint8)
    with sample_of(frames) as sample:
        assert np.array_equal(sample.ranked(range(count)), np.sort(frames, axis=0))


@pytest.mark.parametrize("brightness", [1, 0.5])
def test_real_boxes_on_flies_hold_an_animal_and_those_on_no_label_do_not(flies, yolov5n, brightness):
    counts = fly_arenas.contents(yolov5n, sorted((flies / "arenas" / "videos").glob("*.mp4"))[2::3], brightness)
    on_fly, on_nothing = counts["on a fly"], counts["on no label"]
    assert on_fly["animal"] >= 0.98 * on_fly.total() > 100
    assert on_nothing["animal"] <= 0.02 * on_nothing.total() > 0


def held(study):
    return [(it.holds, it.evidence) for it in whybox_study.find_animals(study.project)]


def label(x1, y1, x2, y2):
    return f"0 {(x1 + x2) / 256} {(y1 + y2) / 192} {(x2 - x1) / 128} {(y2 - y1) / 96}"


def test_an_answer_comes_first_and_stays_with_its_box(arena):
    study = arena()
    assert held(study) == [("animal", "empty arena")] * 2
    first = study.run()
    whybox_study.answer(study.project, "ev-0002", False)
    assert held(study) == [("animal", "empty arena"), ("none", "answer")]
    second = study.run()
    assert [row["cached_from"] for row in second.results] == [first.run_id, None]
    found = whybox_study.region_results(second, "ev-0002")
    assert (found["target"].missing, found["empty box"].area_px) == ("the box holds no animal", 18 * 10)

    rows = toy.read_rows(study.project / "events.csv")
    toy.write_rows(
        study.project / "events.csv", [{**rows[0], "event_id": "ev-0002"}, {**rows[1], "event_id": "ev-0009"}]
    )
    assert held(study) == [("animal", "empty arena"), ("none", "answer")]
    assert cli("regions answer", study.project, "FORGET", "ev-0009").exit_code == 0
    assert held(study) == [("animal", "empty arena")] * 2
    with refusal("invalid_config", "no event ev-0001"):
        whybox_study.answer(study.project, ["ev-0002", "ev-0001"], False)
    assert held(study) == [("animal", "empty arena")] * 2


def test_labels_and_keypoints_settle_what_never_moves(arena, tmp_path):
    study, folder = arena([scene(box_at(2))] * 7), tmp_path / "ラベル"
    assert held(study) == [("unsure", "empty arena")] * 2
    folder.mkdir()
    with refusal("invalid_config", "has no label file"):
        whybox_study.attach_labels(study.project, folder)
    (folder / "A1_002.TXT").write_text(f"\ufeff{label(*box_at(2))}\r\n\r\n", "utf-8")
    (folder / "a1_6.txt").write_text(label(*MARK))
    attached = json.loads(cli("regions labels --json", study.project, folder).stdout)
    assert (attached["on_label"], attached["off_label"]) == (1, 1)
    assert held(study) == [("animal", "labels"), ("none", "labels")]

    (folder / "model-labelled.json").write_text(json.dumps({"A1_002.TXT": {label(*box_at(2)): "best.pt"}}))
    points = {"fly": {"head": (40, 54, 0.99), "tail": (30, 54, 0.99)}}
    lost = {"fly": dict.fromkeys(points["fly"], (0, 0, 0.1))}
    (tmp_path / "a1DLC.csv").write_text(deeplabcut([lost] * 6 + [points]))
    whybox_study.attach_tracks(study.project, tmp_path / "a1DLC.csv")
    assert held(study) == [("unsure", "empty arena"), ("animal", "keypoints")]

    (folder / "a1_6.txt").write_text("0 28 50 44 58")
    with refusal("invalid_config", "a1_6.txt, line 1 is not a YOLO label"):
        held(study)


def test_an_animal_that_moves_but_has_no_label_is_asked_about(arena, tmp_path):
    study = arena(h_flip=True)
    x1, y1, x2, y2 = box_at(2)
    (tmp_path / "a1_2.txt").write_text(label(128 - x2, y1, 128 - x1, y2))
    (tmp_path / "a1_6.txt").write_text("")
    whybox_study.attach_labels(study.project, tmp_path)
    assert held(study) == [("animal", "labels"), ("unsure", "labels")]


def test_a_picture_of_the_empty_arena_settles_it_too(arena, tmp_path):
    study = arena([scene(box_at(2))] * 7)
    whybox_study.attach_background(study.project, toy.write_image(tmp_path / "empty.png", scene()))
    result = cli("regions animals", study.project)
    assert "Boxes with an animal: 2." in result.stdout
    assert cv2.imread(str(study.project / "regions" / "animals-1.png")).shape[1] > 440


def test_a_long_video_is_not_read_through_for_its_empty_arena(arena, monkeypatch):
    study = arena([scene(box_at(n % 11)) for n in range(900)], v_flip=True)
    monkeypatch.setattr(recordings, "video_sample", None)
    assert held(study) == [("animal", "empty arena")] * 2
    (stored,) = (study.project / "index").glob("arena-*.npz")
    assert np.array_equal(np.load(stored)["picture"], scene())


def test_a_missing_video_does_not_keep_the_others_from_being_shown(arena, tmp_path, caplog):
    study, frames = arena(), [scene(box_at(n + 1)) for n in range(5)]
    other = toy.write_clip(tmp_path / "b.avi", frames)
    whybox.add_detections(study.model, study.project, other, 0, study.model.detect(frames[0]))
    study.video.unlink()
    assert held(study) == [("animal", "empty arena")]
    assert "The events of a1.avi are not shown" in caplog.text


def test_boxes_on_a_plain_floor_get_their_report(arena):
    """Hiding them changes no pixel, so there is no effect to list or draw."""
    study = arena()
    model = whybox.load_model(lambda frame: [(60, 5, 80, 25, 0.9)], class_names=["animal"])
    whybox.remove_events(study.project, ["ev-0001", "ev-0002"])
    whybox.add_detections(model, study.project, study.video, 1, model.detect(scene()), purpose="drawn")
    study.run(model=model)
    assert whybox_study.report(study.project).verdicts[0].code == "no_animal"


def test_a_region_in_pixels_is_refused_on_a_video_of_another_size(arena, tmp_path):
    study = arena()
    whybox_study.add_region(study.project, "rim", circle=(106, 14, 8))
    frames = [cv2.resize(scene(box_at(n)), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST) for n in range(3)]
    large = toy.write_clip(tmp_path / "large.avi", frames)
    whybox.add_detections(study.model, study.project, large, 0, study.model.detect(frames[0]))
    assert outcomes(study.run()) == ["ok", "ok", "invalid_config"]
    with refusal("invalid_config", "a1.avi is 128×96 and large.avi is 256×192"):
        whybox_study.add_region(study.project, "lamp", circle=(9, 9, 5))
    whybox_study.add_region(study.project, "rim", circle=(212, 28, 16), video="large.avi")
    assert outcomes(study.run()) == ["ok"] * 3


def test_a_region_of_an_event_is_not_given_to_another_that_takes_its_id(arena):
    study = arena()
    whybox_study.add_region(study.project, "wing", kind="target", event="ev-0001", circle=(32, 54, 3))
    assert len(whybox_study.list_regions(study.project, event="ev-0001")) == 1
    rows = toy.read_rows(study.project / "events.csv")
    toy.write_rows(study.project / "events.csv", [{**rows[1], "event_id": "ev-0001"}])
    assert whybox_study.list_regions(study.project, event="ev-0001") == []


def test_a_still_goes_with_its_recording_or_else_with_its_whole_folder(tmp_path):
    names = ["a_1.png", "a_2.png", "b_1.png", "plain.png"]
    for number, name in enumerate(names):
        cv2.imwrite(str(tmp_path / name), scene(box_at(number)))
    whybox.init_project(tmp_path / "project")
    whybox.add_files(tmp_path / "project", [tmp_path / name for name in names])
    project = whybox.Project.open(tmp_path / "project")
    goes_with = {
        source.name: [other.name for other in recordings.same_recording(whybox.Origin(project, source, None))]
        for source in project.sources.values()
    }
    assert goes_with == {"a_1.png": names[:2], "a_2.png": names[:2], "b_1.png": names, "plain.png": names}
