"""Animals of which a part stays in the empty arena, and marks that look like such a part."""

import numpy as np
import pytest

import whybox
import whybox_study
from support import fly_arenas, spots, toy
from whybox_study.presence.cutouts import cut_out
from whybox_study.presence.silhouette import Arena, Finder
from whybox_study.reporting.verdicts import judge

RED = spots.COLOURS[0]
FLOOR = 120


def frame_with(*boxes):
    frame = np.full((64, 96, 3), FLOOR, np.uint8)
    for x1, y1, x2, y2 in boxes:
        frame[y1:y2, x1:x2] = RED
    return frame


def verdicts(root, detect):
    """The labels say that the animals are there, as a user's answers would."""
    project, model = root / "study", spots.model(detect)
    whybox.init_project(project)
    whybox.add_files(project, root / "videos")
    whybox.pick_events(project, model=model, count=2, per="video,class")
    whybox_study.attach_labels(project, root / "labels")
    assert whybox.run(project, model=model, method="regions", previews=False).ok
    return judge(whybox_study.stats(project))


def test_a_detector_of_colour_is_not_said_to_use_the_arena(tmp_path):
    spots.write_videos(tmp_path / "videos", tmp_path / "labels", frames=4)
    for verdict in verdicts(tmp_path, spots.perfect):
        assert verdict.code in ("animal", "cannot_tell")


def test_a_detector_of_the_place_is_still_found_out(tmp_path):
    def red_on_the_left(frame):
        return [(*box, 0.9 if box[0] < 26 else 0.3, 0) for *box, _, class_id in spots.perfect(frame) if class_id == 0]

    spots.write_videos(tmp_path / "videos", tmp_path / "labels", frames=4)
    (verdict,) = verdicts(tmp_path, red_on_the_left)
    assert verdict.code == "arena" and "other place" in verdict.rests_on


def test_a_detector_of_a_mark_that_the_animal_touches_is_not_cleared(tmp_path):
    """The mark has the animal's colour and lies in its box. The detector needs both, and they may be anywhere."""

    def animal_with_mark(frame):
        red = spots.masks(frame)[0].sum()
        return [(*box[:4], 0.9 if red > 230 else 0.4, 0) for box in spots.perfect(frame) if red > 100]

    mark = (36, 28, 44, 36)
    places = [(22, 25, 36, 39), (33, 14, 47, 28), (44, 25, 58, 39), (33, 36, 47, 50)]
    frames = [frame_with(mark, place) for place in places]
    for folder in ("videos", "labels"):
        (tmp_path / folder).mkdir()
    for video in range(5):
        toy.write_clip(tmp_path / "videos" / f"fly{video}.avi", [np.roll(frame, video, axis=1) for frame in frames])
        for number, frame in enumerate(frames):
            box = spots.perfect(np.roll(frame, video, axis=1))[0][:4]
            (tmp_path / "labels" / f"fly{video}_{number}.txt").write_text(spots.yolo_lines([(0, *box)]))
    (verdict,) = verdicts(tmp_path, animal_with_mark)
    assert (verdict.code, verdict.reason) == ("cannot_tell", "faint_parts")


def test_the_whole_animal_is_cut_out_and_nothing_of_it_is_left():
    """It turns about one corner, which is thus in the median."""
    places = [(20, 20, 40, 40), (33, 21, 53, 41), (34, 34, 54, 54), (19, 33, 39, 53), (70, 4, 90, 24)]
    frames = [frame_with(place) for place in places]
    arena = Arena(np.median(frames, axis=0).astype(np.uint8))
    finder = Finder(frames[0], arena, [])
    assert tuple(finder.floor[37, 37]) == RED
    target = whybox.Detection(places[0], 0.9, 0, "red")
    presence = finder.presence(target)
    animal, vacated = cut_out(finder, target, presence)
    assert (vacated == FLOOR).all() and presence.doubtful[37, 37]
    assert np.array_equal(animal.pasted(vacated, np.array([70, 30]))[0], frame_with((60, 20, 80, 40)))


@pytest.mark.parametrize(
    "marks",
    [[(0, 34, 96, 38)], [(28, 34, 34, 54)], [(x, 34, x + 4, 38) for x in (4, 28, 48, 56)]],
    ids=["a wall", "a mark that leaves the box", "gravel"],
)
def test_the_floor_stays_as_it_is(marks):
    frames = [frame_with(*marks, (x, y, x + 14, y + 14)) for x, y in ((24, 20), (44, 4), (64, 12), (76, 44), (4, 4))]
    finder = Finder(frames[0], fly_arenas.arena_of(frames), [])
    assert finder.without_remnants(whybox.Detection((20, 16, 42, 40), 0.9, 0, "red"))[0] is finder
