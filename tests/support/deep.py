"""Recordings of more than 8 bits, and interlaced ones."""

import av
import numpy as np

from support import toy


def deepened(pixels, bits=12):
    """The values of a camera with so many bits. The 8-bit twin is what is left without the noisy low bits."""
    noise = np.random.default_rng(0).integers(0, 2 ** (bits - 8), pixels.shape)
    return (pixels.astype(np.uint16) << (bits - 8) | noise).astype(np.uint16)


def fading(count=4):
    """The toy scene, and then frames so dark that each would pass for 10 bits or fewer on its own."""
    return [toy.scene() // (1 if n == 0 else 4 + n) for n in range(count)]


def _frame(values, layout):
    if layout not in ("gray10le", "gray12le"):
        return av.VideoFrame.from_ndarray(values, layout)
    frame = av.VideoFrame(*values.shape[::-1], layout)  # PyAV 14 cannot make these from an array
    plane = frame.planes[0]
    plane.update(np.pad(values, ((0, 0), (0, plane.line_size // 2 - frame.width))))
    return frame


def encode(path, frames, layout, *, given=None, codec="ffv1", options=None, container=None):
    """`frames` are arrays in the layout `given`, or else in that of the file."""
    with av.open(str(path), "w", format=container) as file:
        stream = file.add_stream(codec, rate=25, options=options or {})
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt = layout
        for index, values in enumerate(frames):
            frame = _frame(np.ascontiguousarray(values), given or layout)
            frame.pts = index
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path
