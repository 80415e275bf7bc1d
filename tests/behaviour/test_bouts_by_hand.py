"""Bouts, gaps and latencies whose values can be worked out by hand."""

import itertools

import numpy as np
import pytest
from pytest import approx

import whybox
from support import lab, videos
from support.behaviour import BOX, HEADER, make_project, recording_of, scores_of, song, table_of
from support.study import refusal
from whybox.store._detection_csv import read_detections
from whybox.store._plain_detections import read_plain
from whybox_behaviour import behaviour, load_detections
from whybox_behaviour.bouts import Bouts, Rule

TRACKER = "frame_id,x1,y1,x2,y2,confidence,class,class_name"
REALTIME = "x1,y1,x2,y2,confidence,class,class_name,total_time,cx,cy,w,h,angle"


def values(row, *names):
    return [row[name] for name in names or ("frames", "share", "bouts", "mean_bout_s", "latency_s")]


def spans(project, **options):
    rows = behaviour(project, sweep=False, **options).table("bouts")
    return [(row["start_s"], row["stop_s"], row["cut"]) for row in rows]


def test_bouts_at_the_ends_and_a_behaviour_that_never_starts(tmp_path):
    project = make_project(tmp_path, {"a": "##..#...##", "b": "...5#3....", "c": ".........."})
    a, b, c = song(project)["videos"]
    assert values(a) == approx([10, 0.5, 3, 0.5 / 3, 0])
    assert values(b) == approx([10, 0.3, 1, 0.3, 0.3])
    assert values(c) == [10, 0, 0, None, None]
    assert values(c, "censored", "latency_or_end_s") == [True, approx(1)]
    assert song(project)["overall"] == {"detector": approx(0.8 / 3)}
    assert spans(project, video="a") == [(0, 0.2, True), (0.4, 0.5, False), (0.8, 1, True)]
    assert values(song(project, threshold=0.5)["videos"][1]) == approx([10, 0.1, 1, 0.1, 0.4])  # 0.5 is not over


def test_gaps_are_closed_before_short_bouts_are_dropped(tmp_path):
    project = make_project(tmp_path, {"a": ".#.#...##....#."})
    assert spans(project, max_gap=0.1) == [(0.1, 0.4, False), (0.7, 0.9, False), (1.3, 1.4, False)]
    assert spans(project, max_gap=0.3) == [(0.1, 0.9, False), (1.3, 1.4, False)]
    assert spans(project, min_bout=0.2) == [(0.7, 0.9, False)]
    assert values(song(project, max_gap=0.1, min_bout=0.3)["videos"][0]) == approx([15, 0.2, 1, 0.3, 0.1])
    assert spans(project, max_gap=9) == [(0.1, 1.4, False)]  # the ends of a video are no gaps


def test_a_variable_frame_rate(tmp_path):
    project = make_project(tmp_path, {"a": "..##.#.#"}, times_ms=[0, 100, 300, 400, 1000, 1500, 1600, 1700])
    assert spans(project) == [(0.3, 1, False), (1.5, 1.6, False), (1.7, 1.8, True)]
    assert values(song(project)["videos"][0]) == approx([8, 0.9 / 1.8, 3, 0.3, 0.3])
    assert spans(project, max_gap=0.4) == [(0.3, 1, False), (1.5, 1.8, True)]  # both gaps are of one frame
    assert spans(project, fps=100)[0] == (0.02, 0.04, False)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mjpeg")])
def test_the_times_of_packets_are_those_of_the_decoded_frames(tmp_path, name, codec):
    times = np.cumsum(np.random.default_rng(0).integers(1, 4, 30) * 34).tolist()
    with whybox.open_media(videos.write_video(tmp_path / name, times, codec=codec)) as media:
        decoded = [frame.timestamp_ms for frame in media.frames()]
        assert media.times_ms() == approx(decoded) and np.ptp(np.diff(decoded)) > 30


def test_bouts_equal_those_of_a_plain_loop():
    rng = np.random.default_rng(0)
    for _ in range(200):
        edges = np.append(0, np.cumsum(rng.integers(1, 4, 30)))
        shows = rng.random(30) < rng.random()
        min_bout, max_gap = rng.integers(0, 6, 2)
        expected = []
        for frame in np.flatnonzero(shows):
            if expected and edges[frame] - expected[-1][1] <= max_gap:
                expected[-1][1] = edges[frame + 1]
            else:
                expected.append([edges[frame], edges[frame + 1]])
        recording = recording_of("a", shows * 0.9, edges)
        bouts = Bouts.of(recording, recording.trace(0), Rule(0.5, min_bout, max_gap))
        assert np.transpose([bouts.start_s, bouts.stop_s]).tolist() == [
            it for it in expected if it[1] - it[0] >= min_bout
        ]


def test_frames_that_a_tracker_did_not_list_are_missing(tmp_path):
    rows = [f"{n},{BOX},0.9,0,song" for n in (3, 4, 7)] + [f"{n},,,,,,," for n in (2, 8, 9)]
    project = make_project(tmp_path, {"a": "." * 12}, tables={"a_detections.csv": "\n".join([TRACKER, *rows])})
    (video,) = song(project)["videos"]
    assert values(video, "frames", "missing_frames", "share", "bouts", "latency_s") == approx([6, 6, 0.5, 2, 0.1])
    assert spans(project) == [(0.3, 0.5, True), (0.7, 0.8, True)]
    assert values(song(project, max_gap=0.2)["videos"][0], "share", "bouts") == approx([0.5, 1])


def test_tracks_last_as_long_as_the_detections_that_skip_frames(tmp_path):
    rows = [f"{n},{BOX},0.9,0,song" if n < 30 else f"{n},,,,,,," for n in range(0, 90, 3)]
    tracks = [f"{TRACKER},track_id", *(f"{row},1" for row in rows[:10])]
    tables = {"a_detections.csv": "\n".join([TRACKER, *rows]), "a_tracks.csv": "\n".join(tracks)}
    result = song(make_project(tmp_path, {"a": "." * 90}, tables=tables))
    assert values(result["videos"][0]) == values(result["tracks"][0]) == approx([30, 1 / 3, 1, 3, 0])


def test_a_table_that_may_be_cut_or_of_another_model_is_warned_of(tmp_path):
    project = make_project(tmp_path, {"a": "#" * 20 + "." * 20})
    whybox.add_files(project, lab.DETECTOR)

    def warnings(**options):
        return " ".join(load_detections(project, **options).warnings)

    assert "Class 0 is 'song' in a.csv" in warnings()
    assert "end early" in warnings(frames=(5, None)) and "end early" not in warnings(frames=(5, 20))


@pytest.mark.parametrize(
    ("patterns", "share", "missing"),
    [
        (["#s#s#s#s#s.........."], 0.5, 10),  # the detector says what the animal does on every frame, and then stops
        (["##########..........", "s" * 20, "#s" * 10], 1, 10),  # the other videos show that
        (["##########..........", "..ss" * 5, "#..." * 5], 0.5, 0),  # one long bout
        ([".....#s#s#s#s#s....."], 0.25, 0),  # frames can be empty
    ],
)
def test_the_frames_after_a_table_that_was_cut_short_are_missing(tmp_path, patterns, share, missing):
    names = {"#": "0,song", "s": "1,solo"}
    tables = {
        f"v{n}.csv": "\n".join([HEADER, *(f"{at},{BOX},0.9,{names[it]}" for at, it in enumerate(signs) if it != ".")])
        for n, signs in enumerate(patterns)
    }
    project = make_project(tmp_path, {name[:-4]: "." * 20 for name in tables}, tables=tables)
    assert values(song(project)["videos"][0], "share", "missing_frames") == approx([share, missing])
    assert song(project, frames=(0, 20))["videos"][0]["missing_frames"] == 0


def test_a_video_without_a_table_and_a_spoiled_row_are_missing(tmp_path):
    table = table_of(scores_of("###.")).replace(f"1,{BOX},0.9", f"1,{BOX},#VALUE!")
    result = behaviour(make_project(tmp_path, {"a": "....", "b": "...."}, tables={"a.csv": table}))
    a, b = result.table("videos")
    assert values(a, "frames", "missing_frames", "share") == approx([3, 1, 2 / 3])
    assert values(b) == [0, None, None, None, None]
    assert result.to_json()["classes"]["song"]["overall"]["detector"] == approx(2 / 3)
    assert "line 3" in result.warnings[0] and "No frame was analysed in b" in result.warnings[1]


def test_a_table_of_some_frames_says_nothing_of_the_others(tmp_path):
    project = make_project(tmp_path, {"a": "." * 10}, tables={})
    model = whybox.load_model(lambda frame: [(2, 2, 20, 20, 0.9)], class_names=["song"])
    table = whybox.detect_source(model, tmp_path / "data" / "a.mkv", tmp_path / "a.csv", start=2, stop=6).path
    whybox.add_files(project, table)
    assert values(song(project)["videos"][0]) == approx([4, 1, 1, 0.4, 0])
    whybox.detect_source(model, tmp_path / "data" / "a.mkv", table, force=True)
    assert values(song(project)["videos"][0]) == approx([10, 1, 1, 1, 0])
    assert values(song(project, frames=(7, None))["videos"][0]) == approx([3, 1, 1, 0.3, 0])


def test_a_real_time_table_has_the_times_of_its_log_and_holds_each_result(tmp_path):
    log = "frame,total_time\n" + "".join(f"{n},{50 + n / 5}\n" for n in range(12))
    rows = [f"{BOX},0.9,0,song,{50 + n / 5},0,0,0,0,0" for n in (2, 2, 2, 5, 5)]
    tables = {"r_log.csv": log, "r_detect.csv": "\n".join([REALTIME, *rows])}
    assert spans(make_project(tmp_path, {"r_vid": "." * 12}, tables=tables)) == [(0.4, 1.4, False)]


def test_tracks_and_animals(tmp_path):
    rows = [
        f"{n},{BOX},0.9,0,song,{track}" for track, frames in ((0, (1, 2)), (1, (2, 3, 4)), (5, (8,))) for n in frames
    ]
    tables = {"a.csv": "\n".join([f"{HEADER},tracking_id", *rows]), "b.csv": table_of(scores_of("....#....."))}
    project = make_project(tmp_path, {"a": "." * 10, "b": "." * 10, "c": "." * 10}, tables=tables | {"c.csv": HEADER})
    units = tmp_path / "tracks.csv"
    units.write_text("video,track,unit_id\na,0,male\na,5,male\na,1,female\nb,,other\nc,,other\n")
    result = song(project, units=units)
    assert values(result["videos"][0]) == approx([10, 0.5, 2, 0.25, 0.1])
    assert [values(row, "track", "unit_id", "bouts") for row in result["tracks"]] == [
        [0, "male", 1],
        [1, "female", 1],
        [5, "male", 1],
    ]
    animals = {row["unit_id"]: values(row) for row in result["animals"]}
    assert animals["male"] == approx([10, 0.3, 2, 0.15, 0.1])
    assert animals["female"] == approx([10, 0.3, 1, 0.3, 0.2])
    assert animals["other"] == approx([20, 0.05, 1, 0.1, 0.4])
    units.write_text("video,track,unit_id\nb,0,male\n")
    with refusal("invalid_config", "gives no tracks"):
        song(project, units=units)


def test_an_edited_table_is_read_again_and_one_of_another_video_is_refused(tmp_path):
    project = make_project(tmp_path, {"a": "##.."})
    assert song(project)["overall"]["detector"] == approx(0.5)
    (tmp_path / "data" / "a.csv").write_text(table_of(scores_of("#...")))
    assert song(project)["overall"]["detector"] == approx(0.25)
    for cached in project.glob("index/*.npz"):
        cached.write_bytes(cached.read_bytes()[:99])
    assert song(project)["overall"]["detector"] == approx(0.25)
    (tmp_path / "data" / "a.csv").write_text(table_of(scores_of("....#")))
    with refusal("frame_mismatch", "frame 4"):
        load_detections(project)


def test_the_quick_reader_gives_the_rows_of_the_careful_one_or_none(tmp_path):
    def summary(table):
        arrays = {name: values.tolist() for name, values in table.arrays.items()}
        return (
            {**arrays, "name": [list(table.texts)[code] for code in arrays["name"]]},
            table.rejections,
            len(table.obb[0]),
        )

    header = "frame,x1,y1,x2,y2,x_center,y_center,w,h,angle,confidence,class,class_name,tracking_id"
    odd = ["", "nan", "inf", "True", "1_0", "-1", "-3", "1e2", "1.000", " 7 ", "x", "0.5", "3,4", "1\n", "0", "求愛"]
    n_quick = 0
    for spoiled, value in itertools.product(range(14), odd):
        rows = [f"{n},1,2,9,9,5,5,8,7,0.0,0.75,0,song,{n}".split(",") for n in range(3)]
        rows[spoiled % 3][spoiled] = value
        (path := tmp_path / "t.csv").write_bytes("\r\n".join([header, *map(",".join, rows), ""]).encode())
        if quick := read_plain(path):
            assert summary(quick) == summary(read_detections(path)), (spoiled, value)
            n_quick += 1
    assert 50 < n_quick < 150
