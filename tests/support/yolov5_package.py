"""Runs the `yolov5` package, as `python -m support.yolov5_package JOB FOLDER [ARGUMENT ...]`.

The package patches OpenCV, NumPy and logging, and reaches for pip and the network. So it gets a process of
its own, without sockets, in which the libraries that it would do that with are stubs.
"""

import copy
import importlib
import os
import socket
import sys
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import packaging.version
import torch
import torchvision  # noqa: F401  (before the stubs, which it would take for real)
import yaml
from torch import nn

from support import fitting
from support.yolov5_models import CLASS_NAMES, OCCLUSION, VARIANTS, blob_frame, shapes_for

STUBS = """pandas seaborn requests psutil thop ttach pkg_resources ultralytics ultralytics.utils.checks
scipy.ndimage scipy.ndimage.filters scipy.sparse scipy.sparse.linalg scipy sklearn sklearn.decomposition"""


def import_package():
    """Its modules `models.yolo`, `.common` and `.experimental`, under the names that the trainer gives them."""
    socket.socket.connect = socket.getaddrinfo = MagicMock(side_effect=OSError("the tests are offline"))
    sys.modules.update({name: MagicMock() for name in STUBS.split()})
    sys.modules["pkg_resources"].parse_version = packaging.version.parse
    os.environ.update(YOLOV5_CONFIG_DIR=str(Path.cwd()), YOLOv5_VERBOSE="false", TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1")
    modules = [importlib.import_module(f"yolov5.models.{name}") for name in ("yolo", "common", "experimental")]
    sys.modules["models"] = sys.modules["yolov5.models"]
    for module in modules:
        short = module.__name__.removeprefix("yolov5.")
        sys.modules[short] = module
        for cls in vars(module).values():
            if isinstance(cls, type) and cls.__module__ == module.__name__:
                cls.__module__ = short
    modules[0].BaseModel.info = lambda *arguments, **options: None
    modules[2].attempt_download = str  # it asks a model hub even for a file that is there
    return modules


yolo, common, experimental = import_package()
OldModel = yolo.Model = type("Model", (yolo.DetectionModel,), {"__module__": "models.yolo"})


def configuration(file, width=None):
    config = yaml.safe_load((Path(yolo.__file__).parent / file).read_text(encoding="utf-8"))
    return {**config, "nc": len(CLASS_NAMES), **({"width_multiple": width} if width else {})}


def build(name, *, thin):
    """A variant with seeded weights."""
    variant = VARIANTS[name]
    config = configuration(variant.file, variant.thin_width if thin else None)
    if variant.release < 6:
        backbone = config["backbone"]
        backbone[0], backbone[6][1] = [-1, 1, "Focus", [64, 3]], 9
        backbone[8:] = [[-1, 1, "SPP", [1024, [5, 9, 13]]], [-1, 3, "C3", [1024, False]]]
    if variant.release < 4:
        config["activation"] = "nn.Hardswish()"
        for row in config["backbone"] + config["head"]:
            row[2] = row[2].replace("C3", "BottleneckCSP")
    torch.manual_seed(0)
    common.Conv.default_act = nn.SiLU()
    model = (OldModel if variant.release < 7 else yolo.DetectionModel)(config)
    model.names = list(CLASS_NAMES) if variant.release < 7 else dict(enumerate(CLASS_NAMES))
    for layer in model.modules():
        if isinstance(layer, common.BottleneckCSP):
            layer.act = nn.LeakyReLU(0.1, inplace=True)
    return model.requires_grad_(False)


def save(model, path, **options):
    """As the trainer of its release does at the end: in float16, and without what came later."""
    model = copy.deepcopy(model).half()
    if isinstance(model, OldModel):
        head = model.model[-1]
        del head.anchor_grid
        head.register_buffer("anchor_grid", (head.anchors * head.stride.view(-1, 1, 1)).view(head.nl, 1, -1, 1, 1, 2))
        for layer in model.modules():
            vars(layer).pop("recompute_scale_factor", None)
            if isinstance(layer, nn.Hardswish | yolo.Detect):
                vars(layer).pop("inplace", None)
    torch.save({"epoch": -1, "model": model, "optimizer": None}, path, **options)


def as_input(frame):
    return torch.from_numpy(frame).permute(2, 0, 1)[None].contiguous() / 255


def awaken(model):
    """Give it uneven normalisations with true statistics, and a head that fires here and there on every level."""
    inputs = as_input(blob_frame((384, 640)))
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.uniform_(0.3, 0.8)
            layer.bias.normal_(0.5, 0.3)
    head = model.model[-1]
    for conv, raw in zip(head.m, model.train()(inputs), strict=True):
        raw = raw[0].flatten(1, 2)
        gain = torch.tensor([1, 1, 0.5, 0.5, 1, *[1] * head.nc]) / raw.std(1)
        shift = -raw.mean(1) * gain
        shift[:, 4] = -raw[..., 4].topk(4).values[:, -1] * gain[:, 4] - 0.5
        shift[:, 5:] += 1
        conv.weight *= gain.view(-1, 1, 1, 1)
        conv.bias.mul_(gain.flatten()).add_(shift.flatten())
    return model.eval()


def load(path):
    return experimental.attempt_load(str(path), device="cpu")


def detections(path, shapes, size=640):
    """By frame shape, rows of x1, y1, x2, y2, score, class. The frames go in as they are: BGR."""
    detector = common.AutoShape(load(path), verbose=False)
    return {f"{h}x{w}": detector(blob_frame((h, w)), size=size).xyxy[0].numpy() for h, w in shapes}


def as_in_yoru(path, device):
    """Fused on its device, and on a GPU in float16."""
    detector = common.AutoShape(experimental.attempt_load(str(path), device=device), verbose=False)
    detector.amp = device.type == "cuda"
    return detector


def in_float16(folder, weights, frames):
    """`float16.npz`: what YORU detects on a GPU on each frame of the file `frames`, by the frame's name."""
    from support.pretend_gpu import any_gpu

    exact = torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False)
    with any_gpu(), exact, torch.no_grad():
        detector = as_in_yoru(weights, torch.device("cuda", 0))
        found = {name: detector(frame).xyxy[0].cpu().numpy() for name, frame in np.load(frames).items()}
    np.savez(folder / "float16.npz", **found)


def maps(path):
    """Captum's and pytorch-grad-cam's maps of the best candidate, on a frame that needs no letterbox."""
    from captum.attr import Occlusion
    from pytorch_grad_cam import GradCAM

    class Confidence(nn.Module):
        def __init__(self):
            super().__init__()
            self.network = load(path).requires_grad_()

        def forward(self, inputs):
            rows = self.network(inputs)[0]
            return (rows[..., 4:5] * rows[..., 5:]).flatten(1)

    model, inputs = Confidence(), as_input(blob_frame(OCCLUSION["frame_shape"]))
    best = int(model(inputs).argmax())
    fill = (torch.tensor(OCCLUSION["baseline_value"]) / 255).view(1, 3, 1, 1).expand_as(inputs)
    window, step = (3, *OCCLUSION["patch_size"]), (3, *OCCLUSION["stride"])
    occlusion = Occlusion(model).attribute(inputs, window, step, baselines=fill, target=best)
    found = {"candidate": best // len(CLASS_NAMES), "occlusion": occlusion[0, 0].detach().numpy()}
    for place in (4, 9, 13, 17, 20, 23):
        with GradCAM(model, [model.network.model[place]]) as cam:
            found[f"model.{place}"] = cam(inputs, [lambda scores: scores[best]])[0]
    return found


def variants(folder):
    """Every variant as `<name>.pt` with its detections in `<name>.npz`, and the files that are named below."""
    for name in VARIANTS:
        model = awaken(build(name, thin=True))
        save(model, folder / f"{name}.pt")
        np.savez(folder / f"{name}.npz", **detections(folder / f"{name}.pt", shapes_for(name)))
        if name == "v3":
            save(model, folder / "legacy.pt", _use_new_zipfile_serialization=False)
    np.savez(folder / "maps.npz", **maps(folder / "n.pt"))
    trainer_states(folder)
    other_kinds(folder)
    save(yolo.ClassificationModel(model=build("n", thin=True), nc=2), folder / "classifier.pt")
    save(yolo.DetectionModel(configuration("hub/yolov5s-transformer.yaml", 1 / 16)), folder / "transformer.pt")


def other_kinds(folder):
    """A segmenter, a grey model and a P6 model at its own size, each with its detections on one frame."""
    from yolov5.utils.general import non_max_suppression

    torch.save({**torch.load(folder / "s6.pt"), "opt": {"imgsz": 1280}}, folder / "s6-1280.pt")
    np.savez(folder / "s6-1280.npz", **detections(folder / "s6-1280.pt", [(631, 901)], size=1280))

    model = torch.load(folder / "n.pt")["model"].float()
    segmenter = yolo.SegmentationModel(configuration("segment/yolov5n-seg.yaml", VARIANTS["n"].thin_width))
    segmenter.model[:-1].load_state_dict(model.model[:-1].state_dict())
    for with_masks, plain in zip(segmenter.model[-1].m, model.model[-1].m, strict=True):
        with_masks.weight.data.unflatten(0, (3, -1))[:, :7] = plain.weight.unflatten(0, (3, -1))
        with_masks.bias.data.view(3, -1)[:, :7] = plain.bias.view(3, -1)
        with_masks.bias.data.view(3, -1)[:, 7:] = 5  # these would win, were they taken for classes
    save(segmenter, folder / "segment.pt")
    frame = blob_frame((384, 640))
    (rows,) = non_max_suppression(load(folder / "segment.pt")(as_input(frame))[0], nm=32)
    np.savez(folder / "segment.npz", **{"384x640": rows[:, :6].detach().numpy()})

    first = model.model[0].conv
    first.weight = nn.Parameter(first.weight.sum(dim=1, keepdim=True))
    first.in_channels = 1
    save(model, folder / "grey.pt")
    grey = as_input(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None])
    (rows,) = non_max_suppression(load(folder / "grey.pt")(grey)[0])
    np.savez(folder / "grey.npz", **{"384x640": rows.detach().numpy()})

    for name, add in {
        "attention": lambda net: setattr(net.model[4], "attention", nn.Conv2d(32, 32, 1)),
        "weighted-concat": lambda net: setattr(net.model[12], "w", nn.Parameter(torch.ones(2))),
        "group-norm": lambda net: setattr(net.model[1], "bn", nn.GroupNorm(4, 32)),
        "plain-norm": lambda net: setattr(net.model[9], "norm", nn.BatchNorm2d(256, affine=False)),
    }.items():
        changed = torch.load(folder / "n.pt")["model"]
        add(changed)
        save(changed, folder / f"{name}.pt")


def trainer_states(folder):
    """The weights of `n.pt`, saved in other ways."""
    model = torch.load(folder / "n.pt")["model"]
    raw = build("n", thin=True).requires_grad_()
    optimizer = torch.optim.SGD(raw.parameters(), lr=0.01, momentum=0.9)
    sum(level.sum() for level in raw.train()(torch.rand(2, 3, 64, 64))).backward()
    optimizer.step()
    optimizer.param_groups[0]["lr"] = np.float64(0.01)
    averaged = copy.deepcopy(model)
    averaged.hyp, averaged.class_weights = {"box": np.float64(0.05)}, torch.ones(2, dtype=torch.float64)
    unfinished = {
        "epoch": 3,
        "best_fitness": np.array([0.4]),
        "model": raw.half(),
        "ema": averaged,
        "updates": 40,
        "optimizer": optimizer.state_dict(),
        "opt": {"weights": Path("yolov5n.pt"), "freeze": [0], "resume": False, "cache": None},
        "git": {"remote": None, "branch": "master", "commit": "0123abc"},
        "date": "2024-01-01T00:00:00",
    }
    unnamed = copy.deepcopy(model)
    del unnamed.names
    states = {
        "unfinished": unfinished,
        "float32": {"model": copy.deepcopy(model).float(), "ema": None},
        "fused": {"model": copy.deepcopy(model).float().fuse()},
        "data-parallel": {"model": nn.DataParallel(model)},
        "bare": model,
        "unnamed": {"model": unnamed},
        "state-dict": model.state_dict(),
        "backbone": {"model": model.model[:10]},
    }
    for name, content in states.items():
        torch.save(content, folder / f"{name}.pt")


def fitted(folder, name):
    """`<name>.pt` at its true size, with a head that is fitted to the fly frames."""
    model, inputs, truths = build(name, thin=False).eval(), [], []
    step, random, examples = int(model.stride.max()), np.random.default_rng(0), fitting.fly_examples()
    # Patched copies too, so that the head does not only learn four frames by heart.
    examples += [(fitting.patched(frame, random), *truth) for frame, *truth in examples * 3]
    for frame, boxes, classes in examples:
        gain = 640 / frame.shape[1]
        resized = cv2.resize(frame, (640, round(frame.shape[0] * gain)))
        pad = -len(resized) % step // 2
        inputs.append(as_input(np.pad(resized, [(pad, pad), (0, 0), (0, 0)], constant_values=114)))
        truths.append((boxes * gain + (0, pad, 0, pad), classes))
    fitting.calibrate(model, lambda: model(torch.cat(inputs[:2])))
    head = model.half().float().model[-1]  # the features as they will be once saved
    features = fitting.inputs_of(head.m, lambda: [model(each) for each in inputs])
    for level, conv in enumerate(head.m):
        conv.bias.view(head.na, -1)[:, 4] = fitting.BACKGROUND_LOGIT
        if head.stride[level] in (16, 32):
            fit_level(head, level, features[level], truths)
    save(model, folder / f"{name}.pt")


def fit_level(head, level, maps, truths):
    """As in training, the few cells around a box's centre answer for it, with every anchor."""
    stride, cells = float(head.stride[level]), []
    for each, (boxes, classes) in zip(maps, truths, strict=True):
        centres = fitting.cell_centres(each.shape[2:], stride)
        nearest, _ = fitting.assign(centres, boxes)
        low, high = boxes[nearest, :2], boxes[nearest, 2:]
        cells.append(np.c_[((low + high) / 2 - centres) / stride, (high - low) / stride, classes[nearest]])
    offset, size, classes = torch.from_numpy(np.concatenate(cells)).split(2, dim=1)
    rows, distance = fitting.rows_of(maps), offset.norm(dim=1, keepdim=True)
    near = distance[:, 0] < 0.95
    objectness = fitting.fit_logistic(rows, torch.where(near[:, None], 0.85 - 0.3 * distance, 1e-4), ridge=0.3)
    for anchor, anchor_size in enumerate(head.anchors[level]):
        chances = [0.5 + offset / 2, (size / anchor_size).sqrt() / 2, (classes == torch.arange(head.nc)).double()]
        weight, bias = fitting.fit_linear(rows[near], torch.cat(chances, 1)[near].logit(eps=0.03), ridge=1e-2)
        first = anchor * head.no
        fitting.set_linear(head.m[level], weight, bias, [first + k for k in range(head.no) if k != 4])
        fitting.set_linear(head.m[level], objectness[0], objectness[1] - 0.3 * anchor, [first + 4])


def exported(folder, weights, size):
    """`export.onnx`, as YOLOv5's export script makes it."""
    import onnx

    model = load(weights)
    model.model[-1].export, model.model[-1].inplace = True, False
    image = torch.zeros(1, 3, int(size), int(size))
    model(image)
    torch.onnx.export(model, (image,), folder / "export.onnx", opset_version=17, input_names=["images"], dynamo=False)
    graph = onnx.load(folder / "export.onnx")
    onnx.helper.set_model_props(graph, {"stride": str(int(max(model.stride))), "names": str(model.names)})
    onnx.save(graph, folder / "export.onnx")


if __name__ == "__main__":
    jobs = {"variants": variants, "fitted": fitted, "in_float16": in_float16, "exported": exported}
    jobs[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
