"""The detectors and frames that the occlusion benchmarks use. They need `../shared` and the test dependencies."""

import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
from support import exactness as exactness
from support.shared import FLIES, fly_frame

BUILT = Path(tempfile.gettempdir(), "whybox-benchmark-models")
TRAINED = ("yolov5n", "yolov8n", "yolo11n", "yolo11n-obb")
HEAVY = ("ssd", "fasterrcnn", "rtdetr-l")


def weights(name):
    """A trained model, or one of the true size with seeded weights and a head fitted to the four fly frames."""
    path = FLIES / "models" / f"{name}.pt" if name in TRAINED else BUILT / f"{name}.pt"
    if path.exists():
        return path
    BUILT.mkdir(exist_ok=True)
    if name == "yolov5s":
        from support.yolov5_models import write_fly_detector

        write_fly_detector("s", BUILT).replace(path)
    elif name in ("ssd", "fasterrcnn"):
        from support.torchvision_models import full_detector, save_checkpoint

        save_checkpoint(path, name, full_detector(name))
    else:
        from support.ultralytics_models import write_checkpoint

        write_checkpoint(name, path, patched=0 if name in HEAVY else 8)
    return path


def exported(name):
    """The vendor's own export, at 640×640."""
    from support import ultralytics_models, yolov5_models

    path = BUILT / f"{name}.onnx"
    if not path.exists():
        BUILT.mkdir(exist_ok=True)
        write = (yolov5_models if name.startswith("yolov5") else ultralytics_models).write_export
        end_to_end = {"nms": False} if name.endswith("-e2e") else {}
        write(weights(name.removesuffix("-e2e")), BUILT, **end_to_end).replace(path)
    return path


def load(name):
    """`yolo26n-e2e` is YOLO26's one-to-one head, and `yolo11n.onnx` an export."""
    if name.endswith(".onnx"):
        return whybox.load_model(exported(name.removesuffix(".onnx")))
    adapter = "ultralytics-end-to-end" if name.endswith("-e2e") else None
    return whybox.load_model(weights(name.removesuffix("-e2e")), adapter=adapter, fp32=True)


def frames(name, view="640x480"):
    """Real frames, without end. A fitted model gets those that it was fitted to."""
    while True:
        if name.removesuffix(".onnx") in TRAINED:
            pictures = (cv2.imread(str(path)) for path in sorted((FLIES / "labelled").glob("*.jpg"))[5::7])
        else:
            pictures = map(fly_frame, ("copulation", "two-flies", "close-flies"))
        yield from map(VIEWS[view], pictures)


def labelled_arenas(folder):
    """`folder`, once it has every frame of the arenas' videos with its labels."""
    from whybox_evaluation import grab

    grab(FLIES / "arenas" / "videos", folder, count=100)
    for labels in (FLIES / "arenas" / "labels").glob("*.txt"):
        shutil.copyfile(labels, Path(folder, labels.name))
    return Path(folder)


def _small(frame):
    """The flies at 70% of their size, which is about as small as these detectors find them."""
    shrunk = cv2.resize(frame, (448, 336), interpolation=cv2.INTER_AREA)
    return np.pad(shrunk, ((72, 72), (96, 96), (0, 0)), mode="edge")


VIEWS = {
    "640x480": lambda frame: frame,
    "small": _small,
    "1080p": lambda frame: np.pad(cv2.resize(frame, (1440, 1080)), ((0, 0), (240, 240), (0, 0)), mode="edge"),
}
