"""How much sooner a frame near the end of 30 minutes arrives once the video is indexed. Needs PyAV."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np

from whybox.hashes import frame_sha1
from whybox.media import open_media

FPS = 30
TARGET = 50


def write_video(path: Path, count: int, width: int, height: int) -> None:
    """H.264 with B-frames and x264's usual key frame every 250: a number that moves over a texture."""
    floor = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (height, width), np.uint8), (0, 0), 1.5)
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "superfast"})
        stream.width, stream.height = width, height
        for index in range(count):
            planes[:height] = floor
            cv2.putText(planes[:height], str(index), (index % (width // 2), height // 2), 0, 0.7, (235,), 2)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())


def decode_up_to(path: Path, indices: range) -> tuple[float, list[str]]:
    """Plain OpenCV at its quickest: the seconds to the first of `indices`, and the hashes of all."""
    start = time.perf_counter()
    capture = cv2.VideoCapture(str(path))
    for _ in range(indices.start):
        capture.grab()
    seconds = time.perf_counter() - start
    hashes = [frame_sha1(capture.read()[1]) for _ in range(indices.start, indices.stop)]
    capture.release()
    return seconds, hashes[:: indices.step]


def read(path: Path, index: int, folder: Path) -> tuple[float, str]:
    """As a new command would: open the video, load the index, read the frame and close."""
    start = time.perf_counter()
    with open_media(path, index_folder=folder) as media:
        frame = media.read(index)
    return time.perf_counter() - start, frame.sha1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs=2, type=int, default=(256, 192), metavar=("WIDTH", "HEIGHT"))
    width, height = parser.parse_args().size
    count = 30 * 60 * FPS
    indices = range(count - 500, count, 20)  # at every distance from a key frame
    with tempfile.TemporaryDirectory() as name:
        path, folder = Path(name) / "long.mp4", Path(name) / "index"
        write_video(path, count, width, height)
        print(f"{count} frames of {width}x{height}, {path.stat().st_size / 1e6:.1f} MB, OpenCV {cv2.__version__}")
        start = time.perf_counter()
        with open_media(path) as media:
            media.check_seeking()
        print(f"seek check           {time.perf_counter() - start:7.3f} s")
        in_order, expected = decode_up_to(path, indices)
        print(f"decoding up to it    {in_order:7.3f} s")
        first, _ = read(path, count - 1, folder)
        print(f"first read, indexing {first:7.3f} s, {sum(file.stat().st_size for file in folder.iterdir())} bytes")
        seconds, hashes = zip(*(read(path, index, folder) for index in indices), strict=True)
    for label, value in [("median", statistics.median(seconds)), ("slowest", max(seconds))]:
        print(f"indexed, {label:11} {value:7.3f} s, {in_order / value:.0f}x sooner")
    exact = list(hashes) == expected
    print(f"all {len(hashes)} frames equal those of decoding in order: {exact}")
    return 0 if exact and in_order / statistics.median(seconds) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
