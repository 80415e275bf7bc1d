"""Alignment and averaging, against answers that are worked out by hand."""

import math

import av
import numpy as np
import pytest

from support.study import refusal
from whybox import WhyboxError
from whybox.reports.figures import lettered
from whybox_study.figures.alignment import Pose, best_alignment, poses_of, read_orientations
from whybox_study.figures.colours import Colours
from whybox_study.figures.mean_maps import EventMaps, Membership, average, on_body
from whybox_study.figures.video import write_video

NAN = math.nan
UPRIGHT = {"x1": 10, "y1": 20, "x2": 50, "y2": 40, "obb_angle": None}
HEADER = "event_id,cx,cy,angle_deg,length,directed\n"


def rotated(width, height):
    return {"obb_cx": 30, "obb_cy": 30, "obb_w": width, "obb_h": height, "obb_angle": 0.3}


@pytest.mark.parametrize("degrees", range(0, 360, 40))
def test_a_spot_ahead_and_to_the_right_lands_top_right(degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y = 90 + 20 * cos - 10 * sin, 70 + 20 * sin + 10 * cos
    rows, columns = np.indices((150, 200)) + 0.5
    values = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18).astype(np.float32)
    pose = Pose(90, 70, 25.6, math.radians(degrees))  # a cell is then one pixel
    cut = pose.cut(values)
    centre = ((np.indices(cut.shape) + 0.5) * cut).sum(axis=(1, 2)) / cut.sum()
    assert centre == pytest.approx((32 - 20, 32 + 10), abs=0.15)
    assert pose.place(np.array([(x, y)]), 64)[0] == pytest.approx((42, 12))


def test_a_square_is_cut_to_the_pixel_and_is_nan_beyond_the_frame():
    values = np.arange(100 * 100, dtype=np.float32).reshape(100, 100)
    cut = Pose(20, 50, 25.6).cut(values)
    assert np.isnan(cut[:, :12]).all()
    np.testing.assert_array_equal(cut[:, 12:], values[18:82, :52])


def test_an_axis_gives_the_same_map_from_either_end():
    values = np.random.default_rng(0).random((100, 100), np.float32)
    one, other = (on_body(values, Pose(50, 50, 25.6, angle), "axis") for angle in (0, math.pi))
    np.testing.assert_allclose(one, other)
    assert not np.allclose(one, on_body(values, Pose(50, 50, 25.6, 0), "heading"))


def test_what_a_box_allows():
    assert poses_of(UPRIGHT, None) == {"box": Pose(30, 30, 40)}
    assert poses_of(UPRIGHT, 0.0)["heading"] == Pose(30, 30, 40, 0.0)
    assert poses_of(rotated(40, 20), None)["axis"].angle == 0.3
    assert poses_of(rotated(20, 40), None)["axis"].angle == pytest.approx(0.3 + math.pi / 2)
    assert set(poses_of(rotated(40, 39), None)) == {"box"}
    mixed = [poses_of(UPRIGHT, 1.0), poses_of(rotated(40, 20), None), poses_of(UPRIGHT, None)]
    assert [best_alignment(it) for it in (mixed[:2], mixed, mixed[2:])] == ["heading", "axis", "box"]


def test_each_animal_counts_once_and_nan_is_not_0():
    maps = [("busy", "wt", [1, 1, NAN, NAN])] * 9 + [("busy", "wt", [11, NAN, NAN, NAN])]
    maps += [("quiet", "mut", [4, 3, 5, NAN]), ("third", "mut", [0, NAN, NAN, NAN])]
    events = [EventMaps(Membership("song", unit, group), "", {"body": np.array(row)}) for unit, group, row in maps]
    means = average(events).maps
    pooled = means["body", "song", "all"]
    np.testing.assert_allclose(pooled.values, [2, 2, 5, NAN])
    np.testing.assert_allclose(pooled.shown, [2, 2, NAN, NAN])
    assert (pooled.count.tolist(), pooled.members, pooled.events) == ([3, 2, 1, 0], 3, 12)
    np.testing.assert_allclose(means["body", "song", "mut"].values, [2, 3, 5, NAN])


def test_an_animal_in_two_groups_counts_once_among_all():
    maps = [("a", "after", 0), ("a", "before", 2), ("b", "before", 7)]
    events = [EventMaps(Membership("song", unit, group), "", {"body": np.array([one])}) for unit, group, one in maps]
    means = average(events).maps
    assert (means["body", "song", "all"].members, means["body", "song", "all"].values) == (2, [4])


def test_what_was_not_measured_looks_unlike_0():
    colours, picture = Colours(1, True, ""), np.full((24, 24, 3), 200, np.uint8)
    zero, unknown = np.zeros((24, 24)), np.full((24, 24), NAN)
    assert (colours.paint(zero) != colours.paint(unknown)).all()
    assert np.ptp(colours.overlay(zero, picture)) == 0 < np.ptp(colours.overlay(unknown, picture))


def test_orientations_saved_by_excel(tmp_path):
    path = tmp_path / "o.csv"
    path.write_text(HEADER.replace(",", ";") + "a;1,5;2;90;30;TRUE\nb;1;2;0;30;FALSE\n", "utf-8-sig")
    poses = read_orientations(path, {"a", "b"})
    assert poses["a"]["heading"] == Pose(1.5, 2, 30, math.pi / 2)
    assert set(poses["b"]) == {"axis"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "needs rows"),
        ("z,1,2,3,4,true", "line 2: event_id"),
        ("a,1,2,3,4,true\na,1,2,3,4,true", "line 3: event_id"),
        ("a,1,2,,4,true", "angle_deg is empty"),
        ("a,1,2,3,0,true", "length"),
        ("a,1,2,3,4,", "directed"),
    ],
)
def test_bad_orientations(tmp_path, rows, cause):
    (tmp_path / "o.csv").write_text(f"{HEADER}{rows}\n")
    with refusal("invalid_config", cause):
        read_orientations(tmp_path / "o.csv", {"a"})


def test_long_names_keep_their_ends_and_unknown_letters_get_codes():
    assert lettered("experiment_2024_courtship_male_07", 16, 1) == "experime…male_07"
    assert lettered("a\u0378\x00b") == "a\\u0378\\x00b"


def test_a_video_of_odd_size_is_h264_with_its_colours(tmp_path):
    colours = [(200, 40, 30), (30, 40, 200), (128, 128, 128)]
    write_video(tmp_path / "動画.mp4", (np.full((33, 51, 3), it, np.uint8) for it in colours), 29.97)
    with av.open(tmp_path / "動画.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.width, stream.height) == ("h264", "yuv420p", 52, 34)
        assert float(stream.base_rate) == pytest.approx(29.97, abs=0.01)
        decoded = [frame.to_ndarray(format="bgr24")[16, 25] for frame in container.decode(stream)]
    np.testing.assert_allclose(decoded, colours, atol=5)


def test_a_video_that_fails_midway_leaves_no_file(tmp_path):
    def frames():
        yield from np.zeros((3, 32, 32, 3), np.uint8)
        raise WhyboxError("missing_data", "The drive is gone.")

    with refusal("missing_data", "drive"):
        write_video(tmp_path / "a.mp4", frames(), 10)
    assert not list(tmp_path.iterdir())
