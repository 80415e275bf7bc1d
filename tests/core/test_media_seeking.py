import os
import random
import shutil
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest

from support.videos import hashes_in_order, steady_ms, write_video
from whybox.errors import WhyboxError
from whybox.hashes import frame_sha1
from whybox.media import open_media
from whybox.media._decoder import Decoder

STEADY = steady_ms(300)
# Fast, then slow, then with pauses: far from the mean rate, by which OpenCV seeks.
UNEVEN = np.cumsum([0] + [10] * 99 + [100] * 100 + [33, 33, 33, 433] * 25).tolist()
DROPPED = [time for index, time in enumerate(steady_ms(400)) if index % 8 not in (3, 4)]
LOSSLESS = {"x264-params": "qp=0:keyint=60:scenecut=0"}
VIDEOS = {
    "h264.mp4": (STEADY, {}),
    "h264.mkv": (STEADY, {}),
    "h264.avi": (STEADY, {}),
    "h264.ts": (STEADY, {}),
    "h264_uneven.mp4": (UNEVEN, {}),
    "h264_uneven.mkv": (UNEVEN, {}),
    "h264_open_gop.mp4": (STEADY, {"options": {"x264-params": "open-gop=1:keyint=30:bframes=3:b-adapt=0"}}),
    "h264_edit_list.mp4": ([time - 700 for time in STEADY], {}),
    "h264_late_start.mkv": ([time + 12_345 for time in STEADY], {}),
    "h264_with_audio.mp4": (STEADY, {"audio_s": 11}),
    "h264_rotated.mp4": (STEADY, {"rotation": 90}),
    "h264_still.mp4": (UNEVEN, {"label": lambda index: index // 45 % 2, "options": LOSSLESS}),
    "hevc.mp4": (STEADY, {"codec": "libx265"}),
    "hevc_uneven.mkv": (UNEVEN, {"codec": "libx265"}),
    "mjpg.avi": (STEADY, {"codec": "mjpeg"}),
    "mjpg_dropped.avi": (DROPPED, {"codec": "mjpeg"}),
    "mjpg_still.avi": (DROPPED, {"codec": "mjpeg", "label": lambda index: index // 45 % 2}),
    "mpeg4.avi": (STEADY, {"codec": "mpeg4"}),
    "mpeg4_dropped.avi": (DROPPED, {"codec": "mpeg4", "options": {"g": "30"}}),
    "mpeg4_uneven.mp4": (UNEVEN, {"codec": "mpeg4"}),
    "mpeg2.mpg": (STEADY, {"codec": "mpeg2video"}),
    "vp9.webm": (UNEVEN, {"codec": "libvpx-vp9"}),
}
WHOLE = ("h264.mp4", "hevc.mp4", "mjpg.avi", "mpeg4.avi")
UNSEEKABLE = {
    "bare.h264": (STEADY, {}),
    "one_key_frame.mp4": (STEADY, {"options": {"x264-params": "keyint=infinite:scenecut=0"}}),
    "intra_refresh.mp4": (STEADY, {"options": {"x264-params": "intra-refresh=1:keyint=30:scenecut=0"}}),
}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("求愛実験")

    def make(name):
        times_ms, options = (VIDEOS | UNSEEKABLE)[name]
        return folder / name if (folder / name).exists() else write_video(folder / name, times_ms, **options)

    return make


@pytest.fixture
def clip(video, tmp_path):
    return shutil.copy(video("h264.mp4"), tmp_path / "clip.mp4")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def grabs(monkeypatch):
    """One item per frame that whybox steps over or reads."""
    calls, grab = [], Decoder.grab
    monkeypatch.setattr(Decoder, "grab", lambda decoder: calls.append(1) or grab(decoder))
    return calls


def read(path, index, folder, **flips):
    with open_media(path, index_folder=folder, **flips) as media:
        return media.read(index)


@pytest.mark.parametrize("name", VIDEOS | UNSEEKABLE)
def test_frames_in_any_order_are_those_of_decoding_in_order(video, folder, name):
    path = video(name)
    expected = hashes_in_order(path)
    with open_media(path, index_folder=folder) as media:
        times = [frame.timestamp_ms for frame in media.frames()]
    assert len(times) == len(expected) > 270
    order = random.Random(0).sample(range(len(expected)), 300 if name in WHOLE else 40)
    with open_media(path, index_folder=folder) as media:
        last = media.read(len(expected) - 1)
        frames = [media.read(index) for index in order]
    assert (last.sha1, last.access) == (expected[-1], "seek_verified" if name in VIDEOS else "sequential")
    assert [(frame.sha1, frame.timestamp_ms) for frame in frames] == [(expected[i], times[i]) for i in order]
    if name in VIDEOS:
        assert np.mean([frame.access == "seek_verified" for frame in frames]) > 0.4


@pytest.mark.parametrize("name", VIDEOS)
def test_times_are_those_that_were_written(video, name):
    written = [time for time in VIDEOS[name][0] if time >= 0]
    with open_media(video(name)) as media:
        times = [frame.timestamp_ms for frame in media.frames()]
    # These containers lack presentation times for reordered frames, so FFmpeg gives those of decoding.
    late = {"h264.avi": 2, "mpeg4.avi": 1}.get(name, 0)
    # An MPEG stream stamps only the first frame that starts in each of its packets, so the last may have no time.
    unknown = int(times[-1] is None) if name == "mpeg2.mpg" else late
    expected = [time - written[0] for time in written[late:]][: len(written) - unknown] + [None] * unknown
    assert times == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("name", ["h264_uneven.mp4", "hevc_uneven.mkv", "mjpg_dropped.avi", "mjpg_still.avi"])
def test_the_check_fails_where_plain_seeks_miss(video, name):
    with open_media(video(name)) as media:
        check = media.check_seeking()
    assert check["status"] == "failed"
    assert set() < set(check["mismatched"]) <= set(check["samples"])
    if "still" not in name:
        capture, index = cv2.VideoCapture(str(video(name))), check["mismatched"][-1]
        capture.set(cv2.CAP_PROP_POS_FRAMES, index)
        ok, pixels = capture.read()
        assert not ok or frame_sha1(pixels) != hashes_in_order(video(name))[index]


def test_the_check_decodes_only_the_start(tmp_path, grabs):
    with open_media(write_video(tmp_path / "v.avi", steady_ms(2000), codec="mjpeg")) as media:
        assert media.check_seeking() == {"status": "passed", "samples": [66, 186, 318, 474, 582], "mismatched": []}
    assert len(grabs) < 700


def test_the_check_of_a_few_large_frames(tmp_path, monkeypatch):
    monkeypatch.setattr("whybox.media._video._QUICK_PIXELS", 1000)
    check = open_media(write_video(tmp_path / "v.mp4", STEADY[:20])).check_seeking()
    assert check == {"status": "passed", "samples": [2, 6, 10, 15, 19], "mismatched": []}


def test_the_check_of_an_image_one_frame_and_a_cut_video(tmp_path, clip):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((4, 4), np.uint8))
    assert open_media(tmp_path / "a.png").check_seeking() is None
    assert open_media(write_video(tmp_path / "one.mp4", [0])).check_seeking()["samples"] == [0]
    clip.write_bytes(clip.read_bytes()[:-3000])
    assert open_media(clip).check_seeking()["status"] == "passed"


def test_a_seek_that_lands_on_other_pixels_does_not_count(clip, folder, monkeypatch):
    expected = hashes_in_order(clip)
    read(clip, 299, folder)
    # The decoder reports the time of the frame before the one that it holds.
    times = [frame.timestamp_ms for frame in open_media(clip).frames()]
    earlier, true = dict(zip(times[1:], times, strict=False)), Decoder.time_ms.fget
    monkeypatch.setattr(Decoder, "time_ms", property(lambda decoder: earlier.get(true(decoder), 0.0)))
    frame = read(clip, 250, folder)
    assert (frame.sha1, frame.access) == (expected[250], "sequential")


def test_joined_recordings_whose_clock_starts_again(tmp_path, folder):
    parts = [write_video(tmp_path / f"{n}.ts", STEADY[:150], label=lambda i, n=n: i + n) for n in (0, 500)]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    expected = hashes_in_order(path)
    read(path, 299, folder)
    indices = range(299, 0, -13)
    assert [read(path, index, folder).sha1 for index in indices] == [expected[index] for index in indices]


@pytest.mark.parametrize("name", ["h264.mp4", "h264.ts", "hevc.mp4", "mpeg4.avi", "mjpg.avi"])
def test_lost_packets_shift_nothing(tmp_path, folder, name):
    times_ms, options = VIDEOS[name]
    path = write_video(tmp_path / name, times_ms, lost=(100, 101, 120), **options)
    expected = hashes_in_order(path)
    assert 200 < len(expected) < len(times_ms)
    read(path, len(expected) - 1, folder)
    indices = range(len(expected) - 1, 0, -23)
    assert [read(path, index, folder).sha1 for index in indices] == [expected[index] for index in indices]


def test_rising_reads_decode_at_most_once(clip, folder, grabs):
    for most in (291, 120):  # without an index, and with one
        grabs.clear()
        with open_media(clip, index_folder=folder) as media:
            for index in (3, 10, 150, 151, 170, 290):
                media.read(index)
        assert 6 <= len(grabs) <= most


def test_the_index_grows_and_never_shrinks(clip, folder):
    with open_media(clip, index_folder=folder) as slow:
        for index in range(100):
            slow.read(index)
        assert [read(clip, index, folder).access for index in (200, 199, 280)] == [
            "sequential",
            "seek_verified",
            "sequential",
        ]
    assert read(clip, 280, folder).access == "seek_verified"
    (file,) = folder.iterdir()
    assert file.stat().st_size < 281 * 14


def test_frames_go_on_from_a_seek_past_the_end_of_the_index(clip, folder):
    read(clip, 220, folder)
    with open_media(clip, index_folder=folder) as media:
        frames = list(media.frames(200))
    assert [frame.sha1 for frame in frames] == hashes_in_order(clip)[200:]
    assert [frame.access for frame in frames] == ["seek_verified"] * 21 + ["sequential"] * 79


def test_the_end_of_a_long_video_is_found_without_decoding(clip, folder, monkeypatch):
    monkeypatch.setattr("whybox.media._video._QUICK_PIXELS", 1000)
    read(clip, 299, folder)
    monkeypatch.setattr("whybox.media._video.VideoMedia._decode_in_order", lambda *_: pytest.fail("decoded"))
    with open_media(clip, index_folder=folder) as media:
        assert [frame.sha1 for frame in media.frames(290)] == hashes_in_order(clip)[290:]


def test_a_growing_video_is_not_started_over_for_each_frame(clip, grabs):
    with open_media(clip) as media:
        for frame in media.frames(0, 50):
            os.utime(clip, (frame.index, frame.index))
    assert len(grabs) == 50


def test_one_index_serves_all_flips_and_a_moved_video(clip, folder):
    plain = read(clip, 250, folder)
    frame = read(clip.rename(clip.with_name("移動.mp4")), 250, folder, v_flip=True, h_flip=True)
    assert frame.access == "seek_verified"
    assert np.array_equal(frame.pixels, plain.pixels[::-1, ::-1])


def test_nothing_is_stored_without_a_folder_or_its_parent(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (None, tmp_path / "gone" / "index", clip):
        assert [read(clip, 250, folder).access for _ in range(2)] == ["sequential"] * 2
    assert list(tmp_path.iterdir()) == [clip]


def test_a_full_disk_is_no_error(clip, folder, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert read(clip, 250, folder).sha1 == hashes_in_order(clip)[250]
    assert list(folder.iterdir()) == []


def test_a_damaged_index_is_made_again(clip, folder, video, tmp_path):
    expected = read(clip, 250, folder)
    read(video("h264_uneven.mp4"), 299, tmp_path / "other")
    (file,), (other,) = folder.iterdir(), (tmp_path / "other").iterdir()
    data = file.read_bytes()
    flipped = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in range(12, len(data), 300)]
    for damaged in [b"", data[:-1], bytes(len(data)), other.read_bytes(), *flipped]:
        file.write_bytes(damaged)
        frame = read(clip, 250, folder)
        assert (frame.sha1, frame.timestamp_ms, frame.access) == (expected.sha1, expected.timestamp_ms, "sequential")
        assert file.read_bytes() == data


def test_an_index_is_not_used_with_other_decoder_options(video, folder, monkeypatch):
    path = video("h264_edit_list.mp4")
    before = read(path, 250, folder)
    monkeypatch.setenv("OPENCV_FFMPEG_CAPTURE_OPTIONS", "ignore_editlist;1")
    assert read(path, 250, folder).sha1 == hashes_in_order(path)[250] != before.sha1


def test_an_edit_that_the_quick_id_misses(video, tmp_path, folder, monkeypatch):
    monkeypatch.setattr("whybox.hashes._BLOCK", 16)
    path = shutil.copy(video("mjpg.avi"), tmp_path / "v.avi")
    before = read(path, 250, folder)
    with av.open(str(path)) as container:
        start = [packet.pos for packet in container.demux(video=0)][100]
    data = bytearray(path.read_bytes())
    at = data.rindex(b"00dc", 0, start + 8)
    data[at : at + 4] = b"JUNK"  # frame 100 goes, and the size stays
    path.write_bytes(data)
    os.utime(path, (1, 1))
    assert read(path, 250, folder).sha1 == hashes_in_order(path)[250] != before.sha1


def test_decoding_in_order_overrules_the_index(clip, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("whybox.media._index._fingerprint", lambda pixels: 0)
        read(clip, 299, folder)
    frames = [read(clip, 250, folder) for _ in range(3)]
    assert {frame.sha1 for frame in frames} == {hashes_in_order(clip)[250]}
    assert (frames[0].access, frames[-1].access) == ("sequential", "seek_verified")


def test_a_video_that_is_replaced_or_vanishes_while_open(clip, video, folder):
    with open_media(clip, index_folder=folder) as media:
        media.read(280)
        media.close()
        shutil.copy(video("h264_edit_list.mp4"), clip)
        assert media.read(250).sha1 == hashes_in_order(clip)[250]
        media.close()
        clip.unlink()
        with pytest.raises(WhyboxError, match=r"Cannot read .*clip\.mp4.*missing_data"):
            media.read(200)


def test_ctrl_c_between_decoding_and_counting(clip, folder, monkeypatch):
    def interrupted(decoder):
        decoder.capture.grab()
        raise KeyboardInterrupt

    with open_media(clip, index_folder=folder) as media:
        media.read(100)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Decoder, "grab", interrupted)
            media.read(200)
        assert [frame.sha1 for frame in media.frames(101)] == hashes_in_order(clip)[101:]


def test_processes_that_share_a_folder_and_are_killed(tmp_path, folder):
    path = write_video(tmp_path / "v.avi", steady_ms(2200), codec="mjpeg")
    script = """
import os, pathlib, sys
from whybox.media import open_media
open_media("v.avi", index_folder=pathlib.Path("index")).read(int(sys.argv[1]))
os._exit(0)
"""
    processes = [subprocess.Popen([sys.executable, "-c", script, n], cwd=tmp_path) for n in ("1500", "2100", "2199")]
    assert [process.wait() for process in processes] == [0] * 3
    frame = read(path, 990, folder)
    assert (frame.sha1, frame.access) == (hashes_in_order(path)[990], "seek_verified")
    assert len(list(folder.iterdir())) == 1
