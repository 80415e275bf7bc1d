"""Any file gives figures, or a WhyboxError that names it. Not a part of the test run; it needs `pip install atheris`.

python tests/evaluation/fuzz_readers.py labels -max_total_time=30
"""

import json
import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["whybox_evaluation"]):
    from support.labels import BOX, voc, write_coco, write_folder
    from whybox import WhyboxError
    from whybox_evaluation import LabelFolder, evaluate
    from whybox_evaluation.readers import groups, yolo  # noqa: F401 - so that they are instrumented
    from whybox_evaluation.readers import voc as _  # noqa: F401

TURNED = "0.5 0.3 0.7 0.5 0.5 0.7 0.3 0.5"
WORDS = [
    *(
        f"{number}"
        for number in (0, -1, 1e308, -1e308, 1e-320, 1e155, -1.25e200, 2**31, 2**63, "9" * 400, "9" * 5000, "nan")
    ),
    *(
        '""',
        "null",
        "[]",
        "{}",
        "true",
        '"nan"',
        '"inf"',
        '"\\ud800"',
        '"\\u0000"',
        '"²"',
        f'"{"9" * 5000}"',
        "[" * 3000,
    ),
    *(
        "\r",
        "\n",
        "\0",
        "\ufeff",
        "求愛",
        "<object>",
        "<part>",
        "&amp;",
        '<?xml version="1.0" encoding="x"?>',
        ";",
        '"',
    ),
]


def cases(root):
    """By name: the file that is changed, and the arguments of `evaluate`."""
    found = {"v_1_yolo.txt": f"0 0.8 {BOX}\n1 0.7 {TURNED}\n", "classes.txt": "fly\nwasp\n"}
    flat = write_folder(root / "flat", {**found, "v_1.txt": f"0 {BOX}\n1 {TURNED}\n"}, ["v_1.png"])
    xml = write_folder(root / "xml", {**found, "v_1.xml": voc(("fly", 80, 40, 120, 60, 0))}, ["v_1.png"])
    table = write_folder(root, {"groups.csv": "video,unit_id\nv,male 1\nw,male 2\n"}) / "groups.csv"
    box = {"bbox": [10, 10, 20.5, 20]}
    coco = {**write_coco(root, [{**box, "area": 9, "iscrowd": 0}], [{**box, "score": 0.5}] * 2, (1, 2)), "ap": "coco"}
    sized = {
        "images": [{"id": 1, "file_name": "v_1.png", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "fly"}],
    }
    whole = root / "whole.json"
    whole.write_text(json.dumps({**sized, "annotations": [{**box, "image_id": 1, "category_id": 1, "score": 0.5}]}))
    return {
        "labels": (flat / "v_1.txt", {"folder": flat}),
        "predictions": (flat / "v_1_yolo.txt", {"folder": flat}),
        "classes": (flat / "classes.txt", {"folder": flat}),
        "groups": (table, {"folder": flat, "groups": table, "draws": 2}),
        "voc": (xml / "v_1.xml", {"folder": xml, "ap": "voc11"}),
        "coco-truth": (whole, {"folder": flat, "truth": whole, "groups": "video", "draws": 2, "ap": "coco"}),
        "coco-list": (coco["predictions"], coco),
        "coco-whole": (whole, {"folder": flat, "predictions": whole}),
    }


def mutate(data, most, seed):
    """Mostly, a whole word or number becomes an awkward one, or another of the file's."""

    dice, words = random.Random(seed), list(re.finditer(rb'"[^"]*"|[\w.+-]+', data))
    if not words or dice.random() < 0.25:
        return atheris.Mutate(data, most)
    word = dice.choice(words)
    other = dice.choice(WORDS).encode() if dice.random() < 0.8 else dice.choice(words)[0]
    return (data[: word.start()] + other + data[word.end() :])[:most]


def check(content, path, arguments):
    path.write_bytes(content)
    try:
        result = evaluate(**arguments)
        json.dumps([result.to_json(), [vars(error) for error in result.errors], result.curves()], allow_nan=False)
        assert result.map is None or 0 <= result.map <= 1 + 1e-9
        if path.name == "v_1.txt":
            assert len(LabelFolder(path.parent).read("v_1.png").labels) == result.to_json()["labels"]
    except WhyboxError as error:
        assert len(error.message) < 1000, error.message[:300]
        assert str(path.parent) in error.message and ". " in error.message, error.message


if __name__ == "__main__":
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as scratch:
        path, arguments = cases(Path(scratch))[sys.argv[1]]
        corpus = write_folder(Path(scratch, "corpus"), {"seed": path.read_bytes()})
        options = [sys.argv[0], str(corpus), "-max_len=12000", "-len_control=0", "-timeout=20", *sys.argv[2:]]
        atheris.Setup(options, lambda content: check(content, path, arguments), custom_mutator=mutate)
        atheris.Fuzz()
