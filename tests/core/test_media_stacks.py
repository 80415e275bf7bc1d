"""TIFF stacks and bare streams are videos."""

import random

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

import whybox
from support import toy
from support.study import outcomes, refusal
from support.videos import steady_ms, write_video
from whybox.media import open_media

GREY = np.random.default_rng(0).integers(0, 256, (6, 24, 32), np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (6, 24, 32, 3), np.uint8)
IMAGEJ = {"imagej": True, "metadata": {"axes": "TYX"}}


def read(path):
    with open_media(path) as media:
        assert media.kind == "video"
        return np.array([frame.pixels for frame in media.frames()])


@pytest.mark.parametrize("shift", [0, 4])
@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"metadata": None},
        {"bigtiff": True, "byteorder": ">"},
        {"compression": "lzw", "predictor": True},
        {"compression": "zlib", "tile": (16, 16)},
        {"ome": True, "metadata": {"axes": "TYX"}},
        IMAGEJ,
        {**IMAGEJ, "truncate": True, "byteorder": ">"},  # as ImageJ saves more than 4 GB
    ],
)
def test_the_pages_of_a_stack_are_its_frames(tmp_path, saved, shift):
    path = tmp_path / "求愛 1.TIF"
    tifffile.imwrite(path, GREY.astype(np.uint16) << shift if shift else GREY, **saved)
    assert np.array_equal(read(path), GREY[..., None].repeat(3, axis=-1))
    with open_media(path) as media, refusal("invalid_config", "holds 6 frames"):
        media.read(6)


def test_colour_stacks_of_other_writers(tmp_path):
    cv2.imwritemulti(str(tmp_path / "opencv.tif"), list(COLOUR))
    tifffile.imwrite(tmp_path / "planar.tif", np.moveaxis(COLOUR[..., ::-1], 3, 1), photometric="rgb", planarconfig=2)
    assert np.array_equal(read(tmp_path / "opencv.tif"), COLOUR)
    assert np.array_equal(read(tmp_path / "planar.tif"), COLOUR)
    pages = [PIL.Image.fromarray(frame).quantize() for frame in COLOUR]
    pages[0].save(tmp_path / "palette.tif", save_all=True, append_images=pages[1:])
    expected = [np.asarray(page.convert("RGB")) for page in pages]
    np.testing.assert_array_equal(read(tmp_path / "palette.tif")[..., ::-1], expected)


def test_the_rate_is_that_of_imagej(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, metadata={"axes": "TYX", "finterval": 50, "tunit": "ms"})
    assert open_media(tmp_path / "a.tif").fps == 20


def test_a_thumbnail_or_a_copied_description_makes_no_stack(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(GREY[0])
        file.write(GREY[0, ::4, ::4], subfiletype=1)
    PIL.Image.fromarray(GREY[0]).save(tmp_path / "b.tif", description='{"shape": [6, 24, 32]}')
    assert [open_media(tmp_path / name).kind for name in ("a.tif", "b.tif")] == ["image", "image"]


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_channels_are_not_interleaved_with_time(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", GREY.reshape(3, 2, 24, 32), metadata={"axes": "TCYX"}, **{kind: True})
    with refusal("missing_data", "hyperstack of 2 channels × 3 frames"):
        open_media(tmp_path / "a.tif")


def test_pages_of_two_sizes_are_no_video(tmp_path):
    cv2.imwritemulti(str(tmp_path / "a.tif"), [GREY[0], GREY[1, :8]])
    with refusal("missing_data", "Page 1 of .* has another size"):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("saved", [{}, IMAGEJ, {"compression": "lzw"}, {"compression": "zlib", "metadata": None}])
def test_a_cut_stack_gives_true_frames_and_then_an_error(tmp_path, saved):
    tifffile.imwrite(tmp_path / "whole.tif", GREY, **saved)
    data = (tmp_path / "whole.tif").read_bytes()
    for length in random.Random(0).sample(range(8, len(data) - 100), 25):
        (tmp_path / "a.tif").write_bytes(data[:length])
        frames = []
        try:
            with open_media(tmp_path / "a.tif") as media:
                frames.extend(frame.pixels[..., 0] for frame in media.frames())
        except whybox.WhyboxError as error:
            assert error.code == "missing_data"
        else:
            assert len(frames) == len(GREY), length
        assert all(map(np.array_equal, frames, GREY))


@pytest.mark.parametrize("name, codec", [("a.h264", "libx264"), ("a.h265", "libx265"), ("a.mjpeg", "mjpeg")])
def test_a_bare_stream_is_listed_with_its_frames(study, name, codec):
    whybox.init_project(study.project)
    (source,) = whybox.add_files(study.project, write_video(study.root / name, steady_ms(7), codec=codec)).sources
    assert (source.kind, source.frame_count) == ("video", 7)


def test_a_stack_is_picked_from_and_explained(study):
    tifffile.imwrite("a.tif", np.array([toy.scene()[..., ::-1]] * 3), photometric="rgb")
    whybox.init_project(study.project)
    whybox.add_files(study.project, ["a.tif", study.weights])
    whybox.pick_events(study.project)
    assert {event.frame_index for event in whybox.Project.open(study.project).events.values()} == {0, 1, 2}
    assert set(outcomes(study.again())) == {"ok"}
    with refusal("invalid_config", "is a video"):
        whybox.load_model(study.weights).detect("a.tif")
