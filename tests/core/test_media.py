import contextlib
import io
import struct
import subprocess
import sys
import zipfile

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from support.videos import steady_ms, write_video
from whybox.errors import WhyboxError
from whybox.hashes import frame_sha1
from whybox.media import list_images, list_videos, open_media

NOISE = np.random.default_rng(0).integers(0, 256, (96, 128, 3), dtype=np.uint8)
UNEVEN_MS = [0, 33, 67, 500, 533]


def encoded(suffix, *parameters):
    return cv2.imencode(suffix, NOISE, parameters)[1].tobytes()


def first_frame(path, **flips):
    with open_media(path, **flips) as media:
        return media.read(0)


@contextlib.contextmanager
def refused(code, path, cause=None):
    with pytest.raises(WhyboxError, match=cause) as caught:
        yield
    assert caught.value.code == code
    assert path.name in caught.value.message


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("実験 1") / "求愛 100%d.mp4", steady_ms(300))


def test_any_order_gives_the_pixels_of_sequential_decoding(clip):
    with av.open(str(clip)) as container:
        assert av.video.frame.PictureType.B in {frame.pict_type for frame in container.decode(video=0)}
    capture = cv2.VideoCapture(str(clip))
    expected = [frame_sha1(capture.read()[1]) for _ in range(300)]
    capture.release()
    assert len(set(expected)) == 300
    with open_media(clip) as media:
        assert (media.kind, media.width, media.height, media.rotation) == ("video", 64, 48, 0)
        assert (round(media.fps), media.frame_count) == (30, 300)
        for index, access in [(250, "sequential"), (7, "sequential"), (131, "seek_verified")]:
            frame = media.read(index)
            assert (frame.index, frame.sha1, frame.access) == (index, expected[index], access)
        assert [frame.sha1 for frame in media.frames()] == expected
        assert [frame.index for frame in media.frames(3, 5)] == [3, 4]
        assert [frame.index for frame in media.frames(298, 400)] == [298, 299]


def test_rising_indices_decode_once(clip):
    calls = []
    with open_media(clip) as media:
        frames = [media.read(index, lambda *call: calls.append(call)) for index in (2, 2, 3, 5, 1)]
    assert calls == [(1, 2), (2, 2), (1, 1), (1, 1)]
    assert frames[0] is frames[1]


def test_reading_during_iteration_does_not_shift_it(clip):
    with open_media(clip) as media:
        expected = [frame.sha1 for frame in media.frames(0, 3)]
        assert [frame.sha1 for frame in media.frames(0, 3) if media.read(9)] == expected


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_variable_frame_rate(tmp_path, suffix):
    with open_media(write_video(tmp_path / f"v{suffix}", UNEVEN_MS)) as media:
        assert [frame.timestamp_ms for frame in media.frames()] == pytest.approx(UNEVEN_MS)


def test_a_bare_stream_has_a_count_but_no_times(tmp_path):
    with open_media(write_video(tmp_path / "bare.h264", steady_ms(5))) as media:
        assert media.frame_count == 5
        assert [frame.timestamp_ms for frame in media.frames()] == [None] * 5


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotation_tag_is_applied(tmp_path, rotation):
    upright = first_frame(write_video(tmp_path / "a.mp4", [0], size=(320, 240)))
    with open_media(write_video(tmp_path / "b.mp4", [0], size=(320, 240), rotation=rotation)) as media:
        assert media.rotation == rotation
        assert (media.width, media.height) == ((320, 240) if rotation == 180 else (240, 320))
        assert np.array_equal(media.read(0).pixels, np.rot90(upright.pixels, -rotation // 90))
        assert media.read(0).sha1 != upright.sha1


@pytest.mark.parametrize("v_flip", [False, True])
@pytest.mark.parametrize("h_flip", [False, True])
def test_image_and_lossless_video_agree_under_flips(tmp_path, v_flip, h_flip):
    (tmp_path / "a.png").write_bytes(encoded(".png"))
    write_video(tmp_path / "a.mkv", [0], size=(128, 96), codec="ffv1", pixels=NOISE)
    expected = np.flip(NOISE, [axis for axis, flip in enumerate([v_flip, h_flip]) if flip])
    for name in ("a.png", "a.mkv"):
        pixels = first_frame(tmp_path / name, v_flip=v_flip, h_flip=h_flip).pixels
        assert np.array_equal(pixels, expected)
        assert pixels.flags.c_contiguous and not pixels.flags.writeable


def test_frames_outside_a_video(clip, tmp_path):
    with open_media(clip) as media:
        for index, cause in [(-1, "from 0"), (10**9, "holds 300 frames"), (300, "0 to 299")]:
            with refused("invalid_config", clip, cause):
                media.read(index)
        with refused("invalid_config", clip):
            list(media.frames(300))
        assert media.read(299).index == 299
    path = write_video(tmp_path / "v.mkv", UNEVEN_MS)
    with open_media(path) as media, refused("invalid_config", path, r"holds 5 frames \(its header says"):
        media.read(9)


def test_a_long_video_refuses_without_decoding(clip, monkeypatch):
    monkeypatch.setattr("whybox.media._video._QUICK_PIXELS", 1000)
    with open_media(clip) as media:
        with refused("invalid_config", clip, "at most 300 frames"):
            media.read(300, lambda *_: pytest.fail("decoded"))
        assert len(list(media.frames())) == 300


@pytest.mark.parametrize("zero_filled", [False, True])
@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi"])
def test_truncated_video(tmp_path, name, zero_filled):
    path = write_video(tmp_path / name, steady_ms(120), codec="mjpeg" if name == "v.avi" else "libx264")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3].ljust(len(data) * zero_filled, b"\0"))
    with open_media(path) as media:
        with refused("missing_data", path, "cut short"):
            list(media.frames())
        with refused("missing_data", path, "of the 120"):
            media.read(119)
        assert len(list(media.frames(0, 10))) == 10


@pytest.mark.parametrize(
    ("name", "times_ms", "options", "count"),
    [
        ("trimmed.mp4", [time - 1000 for time in steady_ms(60)], {}, 30),
        ("long_audio.mkv", steady_ms(30), {"audio_s": 3}, 30),
        ("dropped.avi", [0, 33, 67, 2000, 2033], {"codec": "mjpeg"}, 5),
        ("uneven.flv", [0, 33, 67, 100, 133, 2000, 2033], {}, 7),
    ],
)
def test_an_inflated_count_is_no_damage(tmp_path, name, times_ms, options, count):
    with open_media(write_video(tmp_path / name, times_ms, **options)) as media:
        assert len(list(media.frames())) == count < media.frame_count


def test_jpegs_end_to_end_are_a_video(tmp_path):
    (tmp_path / "v.mjpeg").write_bytes(encoded(".jpg") * 3)
    with open_media(tmp_path / "v.mjpeg") as media:
        assert len(list(media.frames())) == 3


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp", ".jp2", ".ppm"])
def test_image_with_a_japanese_path(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "実験 1" / f"ハエ{suffix}"
    path.parent.mkdir()
    path.write_bytes(encoded(suffix))
    (tmp_path / f"fly{suffix}").write_bytes(encoded(suffix))
    with open_media(f"実験 1/ハエ{suffix}") as media:
        assert (media.path, media.kind, media.width, media.height) == (path, "image", 128, 96)
        assert (media.fps, media.frame_count, media.fourcc) == (0.0, 1, "image")
        (frame,) = media.frames()
        assert (frame.index, frame.timestamp_ms, frame.access) == (0, None, "image")
        assert np.array_equal(frame.pixels, cv2.imread(f"fly{suffix}"))
        with refused("invalid_config", path, "frame 0"):
            media.read(1)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_one_grey_picture_in_any_mode(tmp_path, mode):
    PIL.Image.fromarray(NOISE[..., 0]).convert(mode).save(tmp_path / "a.png")
    assert np.array_equal(first_frame(tmp_path / "a.png").pixels, NOISE[..., [0, 0, 0]])


def test_exif_orientation(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(NOISE).save(tmp_path / "plain.jpg")
    PIL.Image.fromarray(NOISE).save(tmp_path / "turned.jpg", exif=exif)
    with open_media(tmp_path / "turned.jpg") as media:
        assert (media.width, media.height) == (96, 128)
        assert np.array_equal(media.read(0).pixels, np.rot90(first_frame(tmp_path / "plain.jpg").pixels, -1))


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.9])
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp"])
def test_truncated_image(tmp_path, capfd, suffix, kept):
    data, path = encoded(suffix), tmp_path / f"cut{suffix}"
    path.write_bytes(data[: int(len(data) * kept)])
    with refused("missing_data", path, "damaged"):
        open_media(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("parameters", [(), (cv2.IMWRITE_JPEG_RST_INTERVAL, 3)])
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(20_000)], ids=["marker", "zeros"])
def test_half_a_jpeg_with_an_ending(tmp_path, parameters, ending):
    data, path = encoded(".jpg", *parameters), tmp_path / "a.jpg"
    path.write_bytes(data + ending)
    assert first_frame(path).pixels.shape == NOISE.shape
    path.write_bytes(data[: len(data) // 2] + ending)
    with refused("missing_data", path, "damaged"):
        open_media(path)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_damage_in_the_middle_of_an_image(tmp_path, suffix):
    data, path = bytearray(encoded(suffix)), tmp_path / f"a{suffix}"
    data[10_000:11_000] = b"\xff" * 1000
    path.write_bytes(data)
    with refused("missing_data", path, "damaged"):
        open_media(path)


@pytest.mark.parametrize("name", ["animated.png", "animated.gif"])
def test_an_animation_is_not_taken_for_its_first_page(tmp_path, name):
    first, *rest = (PIL.Image.fromarray(NOISE[..., channel]) for channel in range(3))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    with refused("missing_data", tmp_path / name, "stack of 3 images"):
        open_media(tmp_path / name)


def test_huge_frames_are_refused_from_the_header(tmp_path):
    data = bytearray(encoded(".bmp"))
    struct.pack_into("<ii", data, 18, 30_000, 20_000)
    (tmp_path / "a.bmp").write_bytes(data)
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W9000 H8000 F30:1 C420\nFRAME\n")
    for name in ("a.bmp", "a.y4m"):
        with refused("invalid_config", tmp_path / name, "64 megapixels"):
            open_media(tmp_path / name)


@pytest.mark.parametrize("name", ["notes.txt", "notes.bin", "notes.png", "notes.mp4", "best.pt"])
def test_neither_image_nor_video(tmp_path, name):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as model:
        model.writestr("best/data/0", NOISE.tobytes())
    (tmp_path / name).write_bytes(archive.getvalue() if name == "best.pt" else b"hello world\n" * 4000)
    with refused("missing_data", tmp_path / name, "is not"):
        open_media(tmp_path / name)


def test_missing_folder_and_empty(tmp_path):
    (tmp_path / "a.mp4").touch()
    for path, cause in [
        (tmp_path / "b.mp4", "Cannot read"),
        (tmp_path, "a folder"),
        (tmp_path / "a.mp4", "is empty"),
    ]:
        with refused("missing_data", path, cause):
            open_media(path)


def test_ffmpeg_is_quiet(tmp_path, clip, monkeypatch):
    monkeypatch.delenv("OPENCV_FFMPEG_LOGLEVEL", raising=False)
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:-3000])
    (tmp_path / "text.mp4").write_text("hello")
    script = """
import contextlib, os
from whybox.errors import WhyboxError
from whybox.media import open_media
assert "OPENCV_FFMPEG_LOGLEVEL" not in os.environ
for name in ("cut.mp4", "text.mp4"):
    with contextlib.suppress(WhyboxError):
        list(open_media(name).frames())
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_list_images(tmp_path):
    for name in ("b.PNG", "a.jpeg", "C.Tif", "._a.png", "a.txt", "v.mp4"):
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in list_images(tmp_path)] == ["C.Tif", "a.jpeg", "b.PNG"]
    with refused("missing_data", tmp_path / "gone"):
        list_images(tmp_path / "gone")


def test_list_videos(tmp_path):
    for name in ("b.MP4", "a.avi", "00001.MTS", "._b.mp4", "a.csv", "a.png"):
        (tmp_path / name).touch()
    (tmp_path / "folder.mov").mkdir()
    assert [path.name for path in list_videos(tmp_path)] == ["00001.MTS", "a.avi", "b.MP4"]


def test_the_home_folder_is_expanded(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "~a.png"):
        (tmp_path / name).write_bytes(encoded(".png"))
    assert open_media("~/a.png").path == tmp_path / "a.png"
    assert open_media("./~a.png").path == tmp_path / "~a.png"
