"""Says what a file is that no installed adapter can open, and how to get one that whybox can."""

from __future__ import annotations

import re
from pathlib import Path

from whybox.adapter import ModelSource
from whybox.errors import reading
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES

_ORIGINAL = "Give the .pt file that it was exported from, or export that to ONNX."
_FUNCTION = "Give whybox.load_model a function from a frame to its boxes, or write an adapter (docs/plugins.md)."
_NO_DETECTOR = "It finds keypoints, and whybox explains a detector of boxes."
_WEIGHTS = "Give the trained weights, such as best.pt."

_BY_START = {
    rb"version https://git-lfs": "a Git LFS pointer, not the weights. Fetch those with: git lfs pull",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not the weights. Download them by the link to the file itself.",
    rb"$": "empty. Copy it again from the original.",
}
_BY_SUFFIX = {
    ".engine .trt .plan": f"a TensorRT engine, which whybox cannot look into. {_ORIGINAL}",
    ".torchscript": f"a TorchScript export. {_ORIGINAL}",
    ".tflite": f"a TensorFlow Lite export. {_ORIGINAL}",
    ".pb": f"a TensorFlow graph. {_ORIGINAL}",
    ".mlmodel .mlpackage": f"a Core ML export. {_ORIGINAL}",
    ".xml": f"an OpenVINO export, or no model at all. {_ORIGINAL}",
    ".param .mnn .rknn .pte .hef": f"an export for a small device. {_ORIGINAL}",
    ".weights .cfg": f"a Darknet model. {_FUNCTION}",
    ".h5 .hdf5 .keras": f"a Keras model or a table of keypoints. {_FUNCTION}",
    ".safetensors": "a file of weights without their network. Give its folder, with a plugin that opens such folders.",
    ".slp": f"a SLEAP file of labels. {_WEIGHTS}",
    ".yaml .yml .json .txt .csv": f"a file of settings or data, not a trained model. {_WEIGHTS}",
    " ".join(sorted({*IMAGE_SUFFIXES, *VIDEO_SUFFIXES})): f"an image or a video, not a model. {_WEIGHTS}",
}
_BY_PICKLED_TEXT = {
    r"__torch__\..*": f"a TorchScript export. {_ORIGINAL}",
    r"heads\.bodypart\..*": f"a DeepLabCut snapshot. {_NO_DETECTOR}",
    r"(module\.)?head\.obj_preds\..*": f"a YOLOX checkpoint. {_FUNCTION}",
    r"mmengine\..*|mmdet_version|bbox_head\..*": f"an MMDetection checkpoint. {_FUNCTION}",
    r"proposal_generator\..*": f"a Detectron2 checkpoint. {_FUNCTION}",
    r"(model\.)?(class_embed|class_labels_classifier)\.weight": f"a checkpoint of the DETR family. {_FUNCTION}",
    r"yolov6\..*": f"a YOLOv6 checkpoint. {_FUNCTION}",
    r"(model\.)+0\.conv\.(conv\.)?weight": f"a YOLO state_dict, which has weights without their network. {_WEIGHTS}",
}
_BY_CONTENT = {
    "project.json": "a whybox project. Give the weights, or the model's id in that project.",
    "config.yaml dlc-models*": f"a DeepLabCut project. {_NO_DETECTOR}",
    "training_config.*": f"a SLEAP model. {_NO_DETECTOR}",
    "config.json *.safetensors": "a model as Hugging Face stores one, and no installed plugin opens it. "
    "examples/detr in the whybox checkout is such a plugin.",
    "*.xml *.bin": f"an OpenVINO export. {_ORIGINAL}",
    "saved_model.pb": f"a TensorFlow export. {_ORIGINAL}",
}


def what_it_is(source: ModelSource) -> str | None:
    """The rest of the sentence "It is ...", with the remedy. None if it is not known."""
    if source.path is None:
        return None
    with reading(source.path):
        if source.path.is_dir():
            return _folder(source.path)
        with source.path.open("rb") as file:
            start = file.read(200)
    texts = source.pickled_names | source.pickled_strings
    found = [
        *(words for pattern, words in _BY_START.items() if re.match(pattern, start)),
        *(words for suffixes, words in _BY_SUFFIX.items() if source.suffix in suffixes.split()),
        *(words for pattern, words in _BY_PICKLED_TEXT.items() if any(map(re.compile(pattern).fullmatch, texts))),
    ]
    if not found and re.match(rb"\x08.\x12.{1,3}pytorch", start, re.DOTALL):
        return "an ONNX export under another name. Let its name end in .onnx."
    return found[0] if found else None


def _folder(folder: Path) -> str:
    if folder.suffix == ".mlpackage":
        return _BY_SUFFIX[".mlmodel .mlpackage"]
    for patterns, words in _BY_CONTENT.items():
        if all(any(folder.glob(pattern)) for pattern in patterns.split()):
            return words
    for pattern in ("weights/best.pt", "best.pt", "*.pt", "*.onnx"):
        if weights := sorted(folder.glob(pattern)):
            return f"a folder. Give the weights in it, such as {weights[0]}."
    return f"a folder that no installed plugin opens as a model. {_WEIGHTS}"
