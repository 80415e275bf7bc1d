"""Other ways to score a frame's patches. Each gives its seconds a patch."""

import contextlib
import functools
import io
import multiprocessing
import os
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np
import onnxruntime
import torch
from fly_models import load, weights

PINK = (180, 105, 255)
loaded = functools.cache(load)


@contextlib.contextmanager
def apart(peer, name):
    """A peer for a model, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda *arguments: pool.submit(peer, name, *arguments).result()


def seconds(job):
    time.sleep(0.1)  # the last contestant's idle threads stop spinning
    started = time.perf_counter()
    job()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def hidden(frame, rect):
    x0, y0, x1, y1 = rect
    edited = frame.copy()
    edited[y0:y1, x0:x1] = PINK
    return edited


def each_patch(detect, frame, rects):
    def loop(some):
        for rect in some:
            detect(hidden(frame, rect))

    loop(rects[:1])
    return seconds(lambda: loop(rects)) / len(rects)


@functools.cache
def vendors_detector(name):
    if name.startswith("yolov5"):
        warnings.simplefilter("ignore")
        os.chdir(tempfile.gettempdir())  # where the package may keep its settings
        from support import yolov5_package

        return yolov5_package.as_in_yoru(weights(name), loaded(name).adapter.torch_device)
    return loaded(name).adapter.reference().detect


def plain_loop(name, frame, target, rects):
    """The vendor's own code: one eager pass a patch, at batch size 1, with NMS."""
    return each_patch(vendors_detector(name), frame, rects)


@functools.cache
def vendors_batch_detector(name):
    if name.startswith("yolov5"):
        return vendors_detector(name)
    from support.ultralytics_models import open_with_vendor

    device = loaded(name).adapter.torch_device
    return functools.partial(open_with_vendor(weights(name)).predict, iou=0.45, device=device, verbose=False)


def plain_batches(name, frame, rects, size):
    """The vendor's own code, with NMS, on `size` patches at once. On a GPU it may use TF32, and YOLOv5 float16."""
    detect = vendors_batch_detector(name)

    def loop(some):
        for start in range(0, len(some), size):
            detect([hidden(frame, rect) for rect in some[start : start + size]])

    loop(rects[:size])
    return seconds(lambda: loop(rects)) / len(rects)


def captum(name, frame, target, rects):
    """The candidate's score alone, with no NMS, at the best of three batch sizes."""
    from captum.attr import Occlusion

    adapter = loaded(name).adapter
    image, transform = adapter.batch([frame])

    def score(images):
        maps = adapter.trunk(images)
        each = [adapter.held_values([m[i : i + 1] for m in maps], transform, target) for i in range(len(images))]
        return torch.stack([values["confidence"][target.class_id] for values in each])

    side = 8 if len(rects) > 64 else 4
    window = (3, -(-image.shape[2] // side), -(-image.shape[3] // side))
    with adapter.inference():
        runs = [
            seconds(lambda size=size: Occlusion(score).attribute(image, window, window, perturbations_per_eval=size))
            for size in (1, 4, 8)
        ]
    return min(runs) / (side * side + 1)  # the unchanged image is scored too


@functools.cache
def session(name, shape):
    options, exported = onnxruntime.SessionOptions(), io.BytesIO()
    options.intra_op_num_threads = torch.get_num_threads()
    with warnings.catch_warnings(action="ignore"):
        image = torch.zeros(1, 3, *shape)
        torch.onnx.export(loaded(name).adapter.trunk, (image,), exported, input_names=["image"], dynamo=False)
    # Their idle threads would halve its speed.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    return onnxruntime.InferenceSession(exported.getvalue(), options)


def export_loop(name, frame, target, rects):
    """An export on ONNX Runtime, with whybox's own decoding and NMS."""
    cv2.setNumThreads(1)
    return each_patch(lambda edited: loaded(name).adapter.predict([edited]), frame, rects)


def onnx_loop(name, frame, target, rects):
    """The network on ONNX Runtime, and then whybox's own decoding of the few likely cells, and NMS."""
    adapter = loaded(name).adapter
    transform, step = adapter.transform(frame.shape[:2]), -1 if adapter.channel_order == "RGB" else 1
    network = session(name, transform.input_shape)

    def detect(edited):
        planes = np.ascontiguousarray(transform.apply(edited).transpose(2, 0, 1)[::step])
        maps = network.run(None, {"image": planes[None] * np.float32(1 / 255)})
        return adapter.finish([torch.from_numpy(each) for each in maps], transform, target)

    return each_patch(detect, frame, rects)
