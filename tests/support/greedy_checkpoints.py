"""Small checkpoints that ask for huge memory. As a program, it prints each refusal and the peak memory as JSON."""

import importlib
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch

import whybox
from support.opcodes import adding, call, make, named, value
from support.shared import FLIES

HUGE = 1_200_000_000
BEST = Path("best.pt")
KEEP, AGAIN = b"r\x00\x00\x01\x00", b"j\x00\x00\x01\x00"
"""Put the last object in a place of the memo that no real one has, and get it from there."""


def with_entry(opcodes, *, padding=0):
    """The flies' YOLOv5n with one more entry, and with a record of zeros if there is `padding`."""
    with (
        zipfile.ZipFile(FLIES / "models" / "yolov5n.pt") as old,
        zipfile.ZipFile(BEST, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, adding(opcodes)(old.read(name)) if name.endswith("data.pkl") else old.read(name))
        with new.open(name.partition("/")[0] + "/data/zeros", "w") as member:
            for _ in range(padding >> 20):
                member.write(bytes(2**20))


def legacy(opcodes):
    head = [pickle.dumps(part, 2) for part in (torch.serialization.MAGIC_NUMBER, 1001, {})]
    content = b"\x80\x02}" + value("model") + make("models.yolo.Model") + pickle.SETITEM + pickle.STOP
    BEST.write_bytes(b"".join([*head, adding(opcodes)(content), pickle.dumps([], 2)]))


def storage(count):
    parts = value("storage") + named("torch.FloatStorage") + value("0") + value("cpu") + value(count) + value(None)
    return pickle.MARK + parts + pickle.TUPLE + pickle.BINPERSID


def tensor(stored, shape, strides):
    return call("torch._utils._rebuild_tensor_v2", storage(stored), *map(value, (0, shape, strides, False, {})))


def listed(*items):
    return pickle.EMPTY_LIST + pickle.MARK + b"".join(items) + pickle.APPENDS


def doubled(times):
    opcodes = value(b"ab")
    for _ in range(times):
        opcodes = call("_codecs.encode", opcodes, value("hex"))
    return opcodes


def nested(depth):
    lists = ["fly"]
    for _ in range(depth):
        lists = [lists] * 10
    return lists


def ultralytics(change):
    from support.ultralytics_models import vendor

    vendor("nn.tasks")
    content = torch.load(FLIES / "models" / "yolo11n.pt", weights_only=False)
    change(content["model"])
    torch.save(content, BEST)


def yolov5_head(**settings):
    """A head that says it has these settings."""
    head = make("models.yolo.Detect", **{name: value(setting) for name, setting in settings.items()})
    with_entry(head)


def torchvision(weights):
    torch.save({"model_type": "fasterrcnn", "model_state_dict": weights}, BEST)


CASES = {
    "bytearray": lambda: with_entry(call("__builtin__.bytearray", value(HUGE))),
    "many bytearrays": lambda: with_entry(listed(*[call("__builtin__.bytearray", value(HUGE // 1000))] * 1000)),
    "bytearray of a NumPy number": lambda: with_entry(call("__builtin__.bytearray", value(np.int64(HUGE)))),
    "bytearray as __setstate__": lambda: with_entry(
        make("models.common.Conv", __setstate__=named("__builtin__.bytearray")) + value(HUGE) + pickle.BUILD
    ),
    "one text encoded often": lambda: with_entry(
        listed(value("a" * 10**6) + KEEP, *[call("_codecs.encode", AGAIN, value("latin1"))] * 1200)
    ),
    "one list copied often": lambda: with_entry(
        listed(value(list(range(10**4))) + KEEP, *[call("__builtin__.set", AGAIN)] * 3000)
    ),
    "a codec that doubles": lambda: with_entry(doubled(30)),
    "empty sets": lambda: with_entry(listed(pickle.EMPTY_SET * 6_000_000)),
    "torch.Tensor": lambda: with_entry(call("torch.Tensor", value(HUGE))),
    "a far place in the memo": lambda: with_entry(value(1) + b"r\xff\xff\xff\x7f"),
    "zip bomb": lambda: with_entry(value(1), padding=200 * 2**20),
    "declared storage": lambda: legacy(storage(HUGE)),
    "a tensor beyond its storage": lambda: legacy(tensor(1, (2,), (HUGE,))),
    "a set of a tensor's elements": lambda: legacy(call("__builtin__.set", tensor(10**7, (10**7,), (1,)))),
    "a NumPy array of empty rows": lambda: ultralytics(lambda net: setattr(net, "names", np.empty((HUGE, 0)))),
    "names in shared lists": lambda: ultralytics(lambda net: setattr(net, "names", {0: nested(9), 1: "solo"})),
    "expanded weights": lambda: ultralytics(
        lambda net: setattr(net.model[0].conv.weight, "data", torch.zeros(1).half().expand(16, 3, 5000, 5000))
    ),
    "classes of Ultralytics": lambda: ultralytics(lambda net: setattr(net.model[-1], "nc", HUGE)),
    "stride": lambda: ultralytics(lambda net: setattr(net, "stride", torch.tensor([8.0, 16, 7000]))),
    "padding": lambda: ultralytics(lambda net: setattr(net.model[0].conv, "padding", (10_000, 10_000))),
    "upsampling": lambda: ultralytics(lambda net: setattr(net.model[11], "scale_factor", 500.0)),
    "width": lambda: ultralytics(lambda net: setattr(net.model[0].conv, "out_channels", HUGE)),
    "classes of YOLOv5": lambda: yolov5_head(nc=HUGE),
    "classes of torchvision": lambda: torchvision(
        {"roi_heads.box_predictor.cls_score.bias": torch.zeros(1).expand(HUGE)}
    ),
    "one tensor under many keys": lambda: torchvision(dict.fromkeys(map(str, range(2000)), torch.zeros(500, 500).T)),
}

if __name__ == "__main__":
    import resource  # Windows has none

    resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
    importlib.import_module("whybox_torchvision.loading")  # so that no import counts as a file's memory
    for model in ("yolov5n.pt", "yolo11n.pt"):
        whybox.load_model(FLIES / "models" / model, device="cpu")
    for name in sys.argv[1:] or CASES:
        CASES[name]()
        before, message = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, "It was loaded."
        try:
            whybox.load_model(BEST, device="cpu")
        except whybox.WhyboxError as error:
            message = str(error)
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(json.dumps([name, [message, BEST.stat().st_size, grown * 1024]]), flush=True)
