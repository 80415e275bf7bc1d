"""H.264 in MP4, which browsers, slide programs and every system's own player open."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from whybox import WhyboxError
from whybox.arrays import Image
from whybox.errors import Remedy, describe
from whybox.files import replacing
from whybox.installing import pip_line

_BT_601 = 6
"""The colour space of the conversion. Untagged, a player guesses it from the size, and may shift the colours."""


def write_video(path: Path, frames: Iterable[Image], fps: float) -> None:
    """Write frames of one size, of which there is at least one. If anything fails, there is no file."""
    # Colour is stored for 2×2 pixels at a time, so sides must be even.
    even = (np.pad(frame, [(0, len(frame) % 2), (0, frame.shape[1] % 2), (0, 0)], "edge") for frame in frames)
    first = next(even)
    try:
        with replacing(path) as file, av.open(file, "w", "mp4") as container:
            rate = Fraction(fps).limit_denominator(1001)
            stream = container.add_stream("libx264", rate, {"crf": "16", "preset": "veryfast"})
            stream.height, stream.width = first.shape[:2]
            stream.pix_fmt = "yuv420p"
            stream.codec_context.colorspace = _BT_601
            for frame in itertools.chain([first], even):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        remedy = Remedy("Reinstall PyAV: {line}", line=pip_line("install", "--force-reinstall", "av"))
        raise WhyboxError("output_failed", f"Cannot encode {path} ({describe(error)}).", remedy) from error
