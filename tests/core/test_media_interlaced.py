"""Interlaced frames are the true ones, or are refused. To try another OpenCV, put it first on PYTHONPATH."""

import av
import numpy as np
import pytest

import whybox
from support.deep import encode
from support.study import refusal
from support.videos import numbered
from whybox.media import open_media
from whybox.media._decoder import Decoder
from whybox.media._interlacing import decodes_interlaced
from whybox.study._doctor import diagnose

# Grey, since versions differ in how they spread the colour of one line to the next.
FRAMES = [numbered(index, (64, 48))[..., [2, 2, 2]] for index in range(6)]
H264 = {"codec": "libx264", "options": {"x264-params": "tff=1"}}
MPEG2 = {"codec": "mpeg2video", "options": {"flags": "+ildct+ilme"}}


def write(path, **settings):
    return encode(path, FRAMES, "yuv420p", given="bgr24", **settings)


@pytest.mark.parametrize(
    "name, settings", [("a.MTS", {**H264, "container": "mpegts"}), ("a.mp4", H264), ("a.h264", H264), ("a.mpg", MPEG2)]
)
def test_interlaced_frames_are_those_of_ffmpeg(tmp_path, name, settings):
    path = write(tmp_path / name, **settings)
    with av.open(str(path)) as file:
        true = list(file.decode(video=0))
    assert all(frame.interlaced_frame for frame in true)
    if not decodes_interlaced():
        with refusal("missing_data", "is interlaced"):
            open_media(path)
        return
    with open_media(path) as media:
        ours = np.array([frame.pixels for frame in media.frames()], int)
    assert abs(ours - [frame.to_ndarray(format="bgr24") for frame in true]).max() <= 4  # versions round differently


@pytest.fixture(params=["black", "repeated"])
def faulty_opencv(request, monkeypatch):
    """Fails on the trial clip in the ways that OpenCV 4.13 to 5.0 do."""
    true_pixels = Decoder.pixels
    first = {}

    def pixels(decoder):
        found = true_pixels(decoder)
        if found.shape[:2] != (16, 16):
            return found
        return found * 0 if request.param == "black" else first.setdefault("pixels", found)

    monkeypatch.setattr(Decoder, "pixels", pixels)
    decodes_interlaced.cache_clear()
    yield
    decodes_interlaced.cache_clear()


def test_a_faulty_opencv_is_never_given_an_interlaced_frame(tmp_path, faulty_opencv):
    interlaced = write(tmp_path / "a.h264", **H264)
    with refusal("missing_data", "a.h264 is interlaced. OpenCV .* gives black or wrong frames"):
        open_media(interlaced)
    mixed = tmp_path / "mixed.h264"
    mixed.write_bytes(write(tmp_path / "b.h264", codec="libx264").read_bytes() + interlaced.read_bytes())
    with open_media(mixed) as media:
        assert media.read(5).pixels.any()
        for index in (9, 6):
            with refusal("missing_data", "interlaced from frame 6 on"):
                media.read(index)


def test_the_doctor_names_a_faulty_opencv(study, faulty_opencv):
    whybox.init_project(study.project)
    (problem,) = (finding.text for finding in diagnose(study.project) if finding.level == "problem")
    assert "wrong frames for interlaced videos" in problem
    assert "pip" in problem
