"""Without the extra `codecs`, a file that needs it gets the line that installs it, and other files open."""

import subprocess
import sys

import av
import numpy as np
import pytest
import tifffile

SCRIPT = """
import sys
sys.modules["av"] = sys.modules["imagecodecs"] = None
import whybox
try:
    with whybox.open_media(sys.argv[1]) as media:
        print(media.read(1).pixels.max())
except whybox.WhyboxError as error:
    print(error)
"""
FRAMES = np.random.default_rng(0).integers(0, 4096, (3, 32, 48), np.uint16)


def read_without_codecs(path):
    return subprocess.run([sys.executable, "-c", SCRIPT, path], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("compression", "expected"), [(None, "255"), ("zlib", "255"), ("lzw", "library imagecodecs")])
def test_a_stack(tmp_path, compression, expected):
    tifffile.imwrite(tmp_path / "a.tif", FRAMES, compression=compression, photometric="minisblack")
    assert read_without_codecs(tmp_path / "a.tif").count(expected) == 1


def test_a_video_of_16_bits(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=48, height=32, pix_fmt="gray16le")
        for frame in [*(av.VideoFrame.from_ndarray(each, format="gray16le") for each in FRAMES), None]:
            container.mux(stream.encode(frame))
    said = read_without_codecs(tmp_path / "a.mkv")
    assert "library av" in said and "pip install" in said and "imagecodecs>=" in said
