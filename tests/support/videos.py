"""Real video files, encoded by PyAV, and what plain OpenCV decodes from them."""

import itertools
import math
import struct
from fractions import Fraction

import av
import cv2
import numpy as np

from whybox.hashes import frame_sha1

_OPTIONS = {
    "libx264": {"x264-params": "bframes=3:b-adapt=0:scenecut=0:keyint=60"},
    "libx265": {"preset": "ultrafast", "x265-params": "keyint=40:open-gop=1:log-level=none:pools=none:frame-threads=1"},
    "mpeg4": {"bf": "2", "g": "30"},
    "mpeg2video": {"bf": "2", "g": "15"},
    "libvpx-vp9": {"g": "40", "deadline": "realtime", "cpu-used": "8"},
}


def steady_ms(count):
    return [round(index * 1000 / 30) for index in range(count)]


def numbered(index, size):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    return cv2.putText(pixels, str(index), (2, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (40, 200, 255), 2)


def write_video(
    path,
    times_ms,
    *,
    size=(64, 48),
    codec="libx264",
    options=None,
    rotation=0,
    audio_s=0,
    pixels=None,
    label=int,
    lost=(),
):
    """One frame per time, showing `pixels` or else the number `label(index)`. The packets in `lost` are left out."""
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, rate=30)
        stream.width, stream.height = size
        stream.pix_fmt = {"ffv1": "bgr0", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        stream.options = dict(options or _OPTIONS.get(codec, {}))
        if path.suffix != ".avi" and codec != "mpeg2video":
            stream.codec_context.time_base = Fraction(1, 1000)
        if audio_s:
            audio = container.add_stream("aac", rate=8000, layout="mono")
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * audio_s), np.float32), "fltp", "mono")
            sound.sample_rate, sound.pts = 8000, 0
            container.mux(audio.encode(sound) + audio.encode())
        numbers = itertools.count()
        for index, time_ms in enumerate(times_ms):
            frame = av.VideoFrame.from_ndarray(numbered(label(index), size) if pixels is None else pixels, "bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux([packet for packet in stream.encode(frame) if next(numbers) not in lost])
        container.mux(stream.encode())
    if rotation:
        _tag_rotation(path, rotation)
    return path


def _tag_rotation(path, degrees):
    """Write the matrix of an MP4's first track, which turns it clockwise. Older PyAV has no call for that."""
    content = bytearray(path.read_bytes())
    cos, sin = (round(part(math.radians(degrees))) << 16 for part in (math.cos, math.sin))
    struct.pack_into(">5i", content, content.index(b"tkhd\0") + 44, cos, sin, 0, -sin, cos)
    path.write_bytes(content)


def hashes_in_order(path):
    capture, hashes = cv2.VideoCapture(str(path)), []
    while (pixels := capture.read()[1]) is not None:
        hashes.append(frame_sha1(pixels))
    capture.release()
    return hashes
