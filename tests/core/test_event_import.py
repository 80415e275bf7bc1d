"""Events from YORU's detection tables."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

import whybox
from support import toy
from support.study import cli, outcomes, refusal
from support.toy_study import ANALYSIS, NAMES, REALTIME, answer, start, true_rows, write_table
from whybox.store import _detection_csv as detection_csv
from whybox.study import _selection as sampling


def brief(events):
    return [(it.frame_index, it.detection.class_name, it.detection.score, it.track_id) for it in events]


@pytest.mark.parametrize(
    "saved", [("utf-8", ","), ("cp932", ","), ("utf-8-sig", ","), ("utf-8-sig", ";"), ("cp932", ";"), ("utf-16", "\t")]
)
def test_a_table_saved_by_excel_gives_the_same_events(study, saved):
    start(study, "a.avi")
    chosen = whybox.import_events("study", write_table("a.csv", true_rows()[:6:2], ANALYSIS, *saved))
    assert brief(chosen.events) == [(0, "求愛", 1, 0), (1, "求愛", 0.875, 0), (2, "求愛", 0.75, 0)]
    assert [(it.timestamp_ms, it.detection.box) for it in chosen.events] == [(t, toy.RED_BOX) for t in (0, 40, 80)]
    assert outcomes(study.again()) == ["ok"] * 3


def realtime(frame, time):
    return [*toy.RED_BOX, (8 - frame) / 8, "0.0", NAMES[0], time, 12, 12, 8, 8, 0]


def test_real_time_rows_get_their_frames_from_the_log(study):
    start(study, "r_vid.avi")
    rows = [realtime(1, 5.14), realtime(1, 5.14), realtime(3, 5.221), realtime(0, 1.0)]
    write_table("r_detect.csv", rows, REALTIME)
    with refusal("missing_data", "needs r_log.csv"):
        whybox.import_events("study", "r_detect.csv")
    write_table("r_log.csv", [[n, round(5.1 + n * 0.04, 2)] for n in range(16)], "frame,total_time")
    chosen = whybox.import_events("study", ".")
    assert brief(chosen.events) == [(1, "求愛", 0.875, None), (3, "求愛", 0.625, None)]
    (table,) = chosen.tables
    assert table["rejected_rows"] == [{"line": 5, "reason": "no recorded frame has this total_time"}]
    assert table["skipped"] == {"repeats of another row": 1} and "nearest frame" in table["notes"][0]
    assert whybox.Project.open("study").sources["src-001"].get("detections_files") == []


def test_both_tracker_tables_give_each_detection_once(study):
    start(study, "a.avi")
    rows = [[0, *[""] * 13], [1, *realtime(1, 0.04)], [2, *realtime(2, 0.08)], [3, "", *realtime(3, 0.12)[1:]]]
    write_table("a_detections.csv", rows, f"frame_id,{REALTIME}")
    rows = [[*realtime(n, 0), n, 7, "confirmed", guess] for n, guess in ((1, "0"), (4, ""), (5, "1"), (5, "True"))]
    write_table("a_tracks.csv", rows, f"{REALTIME},frame_id,track_id,track_state,predicted")
    chosen = whybox.import_events("study", ".")
    assert [(it.frame_index, it.track_id) for it in chosen.events] == [(1, 7), (2, None), (4, 7)]
    assert [(it["layout"], it["skipped"], it["rejected"]) for it in chosen.tables] == [
        ("yoru-tracker", {"frames without a detection": 1, "repeats of another row": 1}, {"x1 is not a number": 1}),
        ("yoru-tracker-tracks", {"positions that the tracker predicted": 2}, {}),
    ]


def test_a_table_of_images(study):
    start(study)
    whybox.add_files("study", [toy.write_image(Path("frames", f"{name}.png"), toy.scene()) for name in ("001", "雄")])
    whybox.detect_source(whybox.load_model(study.weights), "frames", "all.csv")
    Path("all.csv").write_bytes(Path("all.csv").read_bytes().replace(b"\n001,", b"\n1,", 1))
    chosen = whybox.import_events("study", "all.csv")
    assert [it.source_id for it in chosen.events] == ["src-001", "src-002", "src-002"]
    assert chosen.tables[0]["rejected"] == {"the project has no image with this file_name": 1}


def test_rotated_boxes_keep_to_their_rows(study):
    start(study, "a.avi")
    rows = true_rows(3)
    rows[0][10], rows[2][11], rows[2][9], rows[3][9], rows[4][9] = "x", 9, 0.3, -0.5, 45.0
    events = whybox.import_events("study", write_table("a.csv", rows), verify=False).events
    assert [it.detection.obb for it in events] == [None, (36, 20, 8, 8, -0.5), None]
    assert {(it.frame_access, it.frame_sha1, it.timestamp_ms) for it in events} == {("unread", None, None)}


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        *[(0, cell, "frame is not a whole number") for cell in ("1.000", "1.5", "-1", "")],
        *[(1, cell, "x1 is not a number") for cell in ("nan", "", "#VALUE!", "1_0", "8,5", "1.234.5")],
        *[(10, "87.5", "not from 0 to 1"), (3, 8, "no area"), (3, 16_000, "not in the frame")],
        *[(11, 5, "no such class"), (12, "green", "does not go with class"), (13, "a", "tracking_id")],
        *[(10, 0.1, "threshold, 0.25"), (0, 16, "not in the video"), (12, "a\r\nb", "quotation mark")],
        *[(slice(12, None), [], "cut short"), (slice(14, None), ["x"], "more cells")],
    ],
)
def test_a_bad_row_is_rejected_with_its_line(study, monkeypatch, column, cell, reason):
    monkeypatch.setattr(detection_csv, "_BLOCK_ROWS", 3)
    start(study, "a.avi")
    rows = true_rows(3)
    rows[4][column] = cell
    chosen = whybox.import_events("study", write_table("a.csv", [[], *rows, [""] * 14]))
    (rejected,) = chosen.tables[0]["rejected_rows"]
    assert len(chosen.events) == 5 and rejected["line"] == 7 + str(cell).count("\n") and reason in rejected["reason"]


def test_a_point_among_decimal_commas_is_not_guessed(study):
    start(study, "a.avi")
    rows = true_rows(2)
    rows[0][3] = "16.000"
    chosen = whybox.import_events("study", write_table("a.csv", rows, separator=";"))
    assert chosen.tables[0]["rejected"] == {"x2 is not a number with a decimal comma": 1}


@pytest.mark.parametrize(
    ("name", "spoil", "code", "cause"),
    [
        ("b.csv", lambda rows: rows, "invalid_config", "which video"),
        ("a.csv", lambda rows: [*rows, ANALYSIS.split(","), *rows], "invalid_config", "line 34 is a second header"),
        ("a.csv", lambda rows: [], "missing_data", "no usable row"),
        ("a.csv", lambda rows: [[*it[:12], NAMES[1 - it[11]], 0] for it in rows], "invalid_config", "in the model"),
        ("a.csv", lambda rows: [[it[0], 1, *it[2:]] for it in rows], "target_not_reproduced", "at most 0 of the 8"),
    ],
)
def test_a_table_that_does_not_fit_changes_nothing(study, name, spoil, code, cause):
    start(study, "a.avi")
    write_table(name, spoil(true_rows()))
    before = study.files()
    with refusal(code, cause):
        whybox.import_events("study", name)
    assert study.files() == before


def test_lost_letters_and_lost_boxes_are_told(study):
    start(study, "a.avi")
    rows = [[*row[:12], "??", 0] for row in true_rows()[::2]]
    rows[1][1], rows[0][10] = 1, 0.8
    done = cli("events import study --video a --frames :2", write_table("other.csv", rows))
    assert "Class 0 is '??' in other.csv, and '求愛' in the model" in done.stderr and "1 of the 2" in done.stderr
    assert "scores that differ by up to 0.20" in done.stderr
    notes = [(it.detection.class_name, it.note) for it in whybox.list_events("study")]
    assert notes == [("求愛", None), ("求愛", "not reproduced at import")]


@pytest.mark.parametrize("flips", [(True, False), (False, True), (True, True)])
def test_flips_are_found_and_recorded(study, flips):
    start(study, "a.avi", v_flip=flips[0], h_flip=flips[1])
    (table,) = answer("events import study --count 2", write_table("a.csv", true_rows()))["tables"]
    source = whybox.Project.open("study").sources["src-001"]
    assert (table["setting"]["v_flip"], table["setting"]["h_flip"]) == (source.v_flip, source.h_flip) == flips
    assert outcomes(study.again()) == ["ok", "ok"]
    with refusal("invalid_config", "has events that were made with"):
        whybox.add_files("study", "a.avi", v_flip=not flips[0])


@pytest.mark.parametrize("rgb", [False, True])
def test_the_channel_order_of_a_real_detector_is_found(tmp_path, flies, yolov5n, rgb):
    pixels = cv2.imread(str(flies / "frames" / "two-flies.png"))
    video, project = toy.write_clip(tmp_path / "a.avi", [pixels[::-1].copy()]), tmp_path / "study"
    references = toy.read_json(flies / "reference" / "detections.json")
    found = references["two-flies.png"]["rgb" if rgb else "bgr"]
    rows = [[0, *it["box"], *[0] * 5, it["score"], it["class_id"], "", ""] for it in found]
    whybox.init_project(project)
    whybox.add_files(project, video)
    chosen = whybox.import_events(project, write_table(tmp_path / "a.csv", rows), model=yolov5n)
    setting = chosen.tables[0]["setting"]
    assert (setting["v_flip"], setting["h_flip"], setting["channel_order"]) == (True, False, "RGB" if rgb else "BGR")
    assert whybox.Project.open(project).models[chosen.events[0].model_id].options["rgb_input"] is rgb


def drawn(**settings):
    events = whybox.import_events("study", ".", **settings).events
    whybox.remove_events("study", everything=True)
    return [(it.source_id, it.frame_index, it.detection.class_id) for it in events]


def test_a_draw_depends_on_the_seed_alone(study):
    start(study, "a.avi", "b.avi")
    write_table("a.csv", true_rows())
    alone = drawn(count=5, seed=3)
    write_table("a.csv", true_rows()[::-1], separator=";"), write_table("b.csv", true_rows())
    both = drawn(count=5, per="video", seed=3)
    assert both[:5] == alone != drawn(count=5, seed=4, video="a")
    assert [it[1:] for it in both[:5]] != [it[1:] for it in both[5:]]


def test_conditions_and_groups(study):
    start(study, "a.avi", "b.avi", "c.avi")
    for name in "abc":
        write_table(f"{name}.csv", true_rows())
        whybox.add_files("study", f"{name}.avi", unit="one" if name < "c" else "two")
    assert drawn(video="b", class_="求愛", min_score=0.5, max_score=0.7, frames="4:11") == [
        ("src-002", frame, 0) for frame in (4, 9, 10)
    ]
    assert drawn(track=1, count=3, first=True, min_gap=0.2) == [("src-001", frame, 1) for frame in (0, 5, 10)]
    for per in ("video,class", "track"):
        assert list(Counter((it[0], it[2]) for it in drawn(count=2, per=per)).values()) == [2] * 6
    units = Counter(it[0] == "src-003" for it in drawn(count=4, per="unit"))
    assert units == {True: 4, False: 4}
    assert "3 groups have fewer than 40" in whybox.import_events("study", count=40, per="video").notes[-1]
    assert whybox.import_events("study", count=40, per="video", verify=False).new == 0
    for settings in ({"class_": "blue"}, {"per": "video"}, {"count": 1, "bands": 2}, {"frames": "5:5"}, {"n": 1}):
        with refusal("invalid_config", "no class|Bad setting"):
            whybox.import_events("study", **settings)


def test_draws_are_even_and_keep_their_gaps(study):
    sources, rng = start(study, "a.avi").sources, np.random.default_rng(0)
    zeros = np.zeros(1000, int)
    rows = {"frame": np.arange(1000), "source": zeros, "class_id": zeros, "track": zeros, "box": np.ones((1000, 4))}
    rows["score"] = np.where(rng.random(1000) < 0.1, 0.3, 0.9)
    tenths = np.zeros(10)
    for seed in range(200):
        rows["random_key"] = sampling.random_keys(sources, rows, 0.0, seed)
        chosen = sampling.draw(sources, rows, {}, sampling.Selection(count=10, bands=2, min_gap=1)).rows
        assert (rows["score"][chosen] < 0.5).sum() == 5 and len(chosen) == 10 and np.diff(chosen).min() >= 25
        tenths += np.bincount(
            np.array(sampling.draw(sources, rows, {}, sampling.Selection(count=10)).rows) // 100, minlength=10
        )
    assert np.abs(tenths - 200).max() < 50
