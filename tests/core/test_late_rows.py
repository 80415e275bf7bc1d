"""Older real-time tables, whose rows have the time at which the detector had finished."""

import numpy as np
import pytest

import whybox
from support import toy
from support.shared import SHARED, needs
from support.study import cli, refusal
from support.toy_study import REALTIME, write_table
from whybox.study._late_rows import Evidence
from whybox.study._row_matches import Match

OLDER = REALTIME.removesuffix(",cx,cy,w,h,angle")
SIDE = 60
FRAMES = 48
STILL = (500, 100, 560, 160)


def frame_with(left, companion):
    frame = np.zeros((200, 640, 3), np.uint8)
    frame[10 : 10 + SIDE, left : left + SIDE] = toy.RED
    if companion:
        frame[100:160, 500:560] = toy.GREEN
    return frame


def squares(frame):
    found = []
    for class_id, channel in enumerate((2, 1)):
        rows, columns = (np.flatnonzero(frame[..., channel].any(axis=axis)) for axis in (1, 0))
        if len(rows):
            found.append(toy.found((columns[0], rows[0], columns[-1] + 1, rows[-1] + 1), class_id=class_id))
    return found


class Recording:
    """A red square whose left edge is at `lefts[frame]`, and maybe a green one that stays where it is."""

    def __init__(self, study, lefts, *, companion=False, flipped=False):
        self.lefts, self.companion, self.model = list(lefts), companion, toy.live(toy.Scripted(squares))
        frames = [frame_with(left, companion)[:: -1 if flipped else 1].copy() for left in self.lefts]
        whybox.init_project("study")
        whybox.add_files("study", toy.write_clip(study.root / "r_vid.avi", frames))
        write_table("r_log.csv", [[n, 7 + n / 25] for n in range(len(frames))], "frame,total_time")

    def write(self, passes, *, header=OLDER, off=0.0):
        """Each pass is the frame that was seen and that of its time. `off` stands for compression."""
        rows = []
        for seen, stamp in passes:
            left = self.lefts[seen] + off
            boxes = [(left, 10, left + SIDE, 10 + SIDE), *([STILL] if self.companion else [])]
            for class_id, box in [*enumerate(boxes)] * 2:
                rows.append([*box, 0.75, class_id, "", 7 + stamp / 25, 0, 0, 0, 0, 0][: header.count(",") + 1])
        write_table("r_detect.csv", rows, header)

    def events(self, **settings):
        self.chosen = whybox.import_events("study", "r_detect.csv", **{"model": self.model, **settings})
        self.notes = " ".join(self.chosen.tables[0]["notes"])
        return [(it.frame_index, it.note) for it in self.chosen.events if it.detection.class_id == 0]


def walk(speed):
    return range(0, speed * FRAMES, speed)


VARYING = [(0, 1), (1, 4), (4, 6), (6, 7), (8, 8), (9, 25), (25, 27), (27, 28), (30, 34)]


@pytest.mark.parametrize("speed", [1, 12], ids=["slow", "fast"])
@pytest.mark.parametrize("flipped", [False, True])
def test_each_row_gets_its_own_frame(study, speed, flipped):
    recording = Recording(study, walk(speed), companion=True, flipped=flipped)
    recording.write(VARYING)
    assert recording.events() == [(seen, None) for seen, _ in VARYING]
    assert [it.frame_index for it in recording.chosen.events[::2]] == [seen for seen, _ in VARYING]
    assert recording.chosen.tables[0]["setting"]["v_flip"] is flipped
    assert "put 0 to 16 frames earlier" in recording.notes and "cannot tell" not in recording.notes


@pytest.mark.parametrize("speed", [1, 12])
def test_a_lag_that_the_gaps_between_rows_do_not_show(study, speed):
    recording = Recording(study, walk(speed), flipped=True)
    recording.write([(seen, seen + 20) for seen in range(12)])
    assert recording.events() == [(seen, None) for seen in range(12)]
    assert recording.chosen.tables[0]["setting"]["lag"] == 20


def test_a_still_animal_beside_a_fast_one_in_a_compressed_video(study):
    recording = Recording(study, walk(12), companion=True)
    recording.write(VARYING, off=0.4)
    assert recording.events() == [(seen, None) for seen, _ in VARYING]


def test_a_difference_that_compression_can_make_is_not_taken_for_certain(study):
    recording = Recording(study, walk(1))
    recording.write([(seen, seen + 2) for seen in range(10, 20, 2)], off=0.6)  # nearer to the next frame
    assert {note for _, note in recording.events()} == {"frame not certain"}


def test_a_box_that_jumps_does_not_decide_alone():
    steady, jumped = Match(0.99, 0), Match(0.75, 0)
    lone = {4: [Match(0.97, 0), steady], 5: [steady, jumped]}
    assert Evidence(6, lone, weak=[False, False]).fitting == [4, 5]
    weak = {4: [steady, steady], 5: [steady, jumped]}
    assert Evidence(6, weak, weak=[False, True]).fitting == [4, 5]
    assert Evidence(6, weak, weak=[False, False]).fitting == [4]


def test_a_resting_animal_gets_the_lag_that_it_showed_while_it_walked(study):
    recording = Recording(study, [5 * min(frame, 24) for frame in range(FRAMES)])
    recording.write([(seen, seen + 3) for seen in range(6, 40)])
    walking = [(seen, "mine") for seen in range(6, 24)]
    resting = [(seen, "mine; frame not certain") for seen in range(24, 40)]
    assert recording.events(note="mine") == walking + resting
    assert "For 16 of its 34 events, the video cannot tell" in recording.notes


def test_an_animal_that_never_moves(study):
    recording = Recording(study, [30] * 16)
    recording.write([(seen, seen + 2) for seen in range(0, 12, 2)])
    assert recording.events() == [(seen, "frame not certain") for seen in range(0, 12, 2)]


def test_an_animal_that_comes_back_to_the_same_place(study):
    recording = Recording(study, [0, 20, 40, 60, 80, 100, 120, 140, 120, 100, 80, 60])
    recording.write([(1, 2), (2, 3), (3, 4), (4, 5), (8, 9)])
    assert recording.events() == [(1, None), (2, None), (3, None), (4, None), (8, "frame not certain")]


def test_a_detector_that_is_faster_than_the_camera(study):
    recording = Recording(study, walk(12))
    recording.write([(9, 10), (10, 10), (10, 11), (11, 12)])
    assert [frame for frame, _ in recording.events()] == [9, 10, 11]
    assert recording.chosen.new == recording.chosen.tables[0]["detections"] == 3


def test_a_row_from_before_the_recording_is_not_blamed_on_the_model(study):
    recording = Recording(study, walk(12))
    recording.write([(FRAMES - 1, 1), (1, 3), (3, 5), (5, 7)])
    assert recording.events() == [(1, None), (3, None), (5, None)]
    assert list(recording.chosen.tables[0]["rejected"]) == ["its frame may be from before the video begins"]


@pytest.mark.parametrize(("frames", "expected"), [("4:9", [4, 6, 8]), ("9:26", [9, 25]), (":2", [0, 1]), (27, [27])])
def test_chosen_frames_are_those_of_the_video(study, frames, expected):
    recording = Recording(study, walk(3))
    recording.write(VARYING)
    assert [frame for frame, _ in recording.events(frames=frames)] == expected


def test_the_later_table_is_never_shifted(study):
    recording = Recording(study, walk(1))
    recording.write([(seen, seen + 1) for seen in range(5)], header=REALTIME)
    assert recording.events() == [(seen + 1, None) for seen in range(5)] and not recording.notes


def test_without_the_check_the_user_is_told_and_told_again_of_the_events_that_it_left(study):
    recording = Recording(study, walk(5))
    recording.write([(7, 9), (9, 10)])
    assert recording.events(verify=False) == [(9, "frame not checked"), (10, "frame not checked")]
    assert "probably on frames that are too late" in recording.notes
    assert recording.events() == [(7, None), (9, None)]
    assert "on the frames of their times: ev-0001, ev-0002. Remove" in recording.notes
    recording.events()
    assert recording.chosen.new == 0


def test_another_model_is_still_refused(study):
    recording = Recording(study, walk(5))
    recording.write(VARYING)
    with refusal("target_not_reproduced", "up to 30 frames before the rows' times"):
        recording.events(model=toy.live(toy.Scripted(lambda frame: [toy.found(STILL)])))


def test_real_flies_in_a_compressed_video(tmp_path, flies):
    folder, project = needs(SHARED / "files" / "yoru-realtime-v1"), tmp_path / "study"
    whybox.init_project(project)
    whybox.add_files(project, [folder, flies / "models" / "yolov5n.pt"])
    done = cli("events import --class copulation", project)
    assert "The events were put 1 frame earlier" in done.stderr and "finds all 11 events again" in done.stderr
    assert [(it.frame_index, it.note) for it in whybox.list_events(project)] == [(frame, None) for frame in range(11)]
