"""Input past the limits, and what fuzzing found: each gives an error that names the file, the cause and the remedy."""

import json
import subprocess
import sys

import pytest

from support.labels import BOX, voc, write_coco, write_folder
from whybox import WhyboxError
from whybox_evaluation import evaluate

pytestmark = pytest.mark.filterwarnings("error")

FOUND = {"a.txt": f"0 {BOX}\n", "a_yolo.txt": f"0 0.8 {BOX}\n"}
SQUARE = {"bbox": [0, 0, 10, 10]}
CAPPED = """
import json, resource, sys
import cv2, shapely, whybox, whybox_evaluation.api
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (500 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for arguments in json.loads(sys.argv[1]):
    try:
        print("accepted", whybox_evaluation.evaluate(**arguments).map)
    except whybox.WhyboxError as error:
        print(error.message)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps on memory")
def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    """A number stands for a sparse file of so many MiB."""
    categories = json.dumps({"images": [{"id": 1}], "annotations": [], "categories": [{"id": n} for n in range(5001)]})
    cases = [
        ({"a.txt": 33}, "a.txt is over the limit of 32 MiB"),
        ({"a.txt": "\n" * 2**24 + "0"}, "a.txt: it has over 250,000 lines"),
        ({"a.txt": "\r" * 2**20 + "0"}, "a.txt: it has over 250,000 lines"),
        ({"a.txt": "0 " * 15_000_000}, "a.txt, line 1: too large a number of fields"),
        ({"a.txt": "1" * 2**20 + "x"}, "is not a number"),
        ({"classes.txt": 17}, "classes.txt is over the limit of 16 MiB"),
        ({"classes.txt": "a\n" * 2**22}, "classes.txt: it lists over 5,000 classes"),
        ({"a.txt": "".join(f"{n} {BOX}\n" for n in range(5001))}, "5,001 classes"),
        ({"a.txt": FOUND["a.txt"] * 20_000, "a_yolo.txt": FOUND["a_yolo.txt"] * 20_000}, "over 2,000,000 pairs"),
        ({"a.txt": None, "a.xml": 17}, "a.xml is over the limit of 16 MiB"),
        ({"a.txt": None, "a.xml": "<a>" * 2**20}, "a.xml, line 1: over 200,000 elements, or over 32 within"),
        ({"a.txt": None, "a.xml": "<annotation>" + "<a/>" * 2**21}, "a.xml, line 1: over 200,000 elements"),
        ({"truth": 1025}, "truth is over the limit of 1,024 MiB"),
        ({"truth": categories}, "truth: it lists over 5,000 classes"),
        ({"truth": '{"info":' + "[" * 2**22}, "truth, line 1: not valid JSON"),
        ({"predictions": '[{"more":' + "[" * 2**22}, "predictions, line 1: not valid JSON"),
        ({"groups": 17}, "groups is over the limit of 16 MiB"),
    ]
    calls = []
    for number, (files, _) in enumerate(cases):
        texts = {name: text for name, text in {**FOUND, **files}.items() if isinstance(text, str)}
        folder = write_folder(tmp_path / str(number), texts)
        for name, mib in files.items():
            if isinstance(mib, int):
                with (folder / name).open("wb") as file:
                    file.truncate(mib << 20)
        calls.append({"folder": str(folder), **{name: str(folder / name) for name in files if "." not in name}})
    done = subprocess.run([sys.executable, "-c", CAPPED, json.dumps(calls)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (_, words), said in zip(cases, done.stdout.splitlines(), strict=True):
        assert words in said


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("truth", "[0, 0, 10, 10]", "[0, 0, 1e308, 1e308]", "box 1: .* too large"),
        ("truth", '"id": 1,', '"width": 1e308, "id": 1,', "no possible size"),
        ("truth", '"id": 1,', '"width": "nan", "id": 1,', "no possible size"),
        ("truth", '"id": 1,', '"id": ' + "[" * 3000, "Expected"),
        ("predictions", "[0, 0, 10, 10]", "[-1e308, 0, 1e200, 1e200]", "box 1: .* too large"),
        ("predictions", "[0, 0,", "[null, " + "[" * 3000, "Expected"),
        ("predictions", '"image_id": 1', f'"image_id": "{"9" * 5000}"', "not among the labelled images"),
    ],
    ids=lambda text: text[:20],
)
def test_absurd_coco_values(tmp_path, name, old, new, words):
    files = write_coco(tmp_path, [SQUARE], [{**SQUARE, "score": 0.5}])
    files[name].write_text(files[name].read_text().replace(old, new, 1))
    with pytest.raises(WhyboxError, match=f"{files[name].name}.*{words}") as refusal:
        evaluate(**files)
    assert len(refusal.value.message) < 600


def test_an_image_name_that_no_file_can_have(tmp_path):
    files = write_coco(tmp_path, [SQUARE], [{**SQUARE, "score": 0.5}])
    files["truth"].write_text(files["truth"].read_text().replace("1.png", f"v_{'9' * 5000}.png"))
    assert evaluate(tmp_path, **files, groups="video").map == 1


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({**FOUND, "a.txt": f"0 {BOX} -1.25e200 0 {BOX}"}, "a.txt, line 1: .* not a number"),
        ({"a.xml": voc(("fly", -1e308, 0, 1e308, 9, 0)), "a_yolo.txt": ""}, "a.xml, line 3: <xmin>"),
        ({**FOUND, "groups.csv": "video,unit_id\nb,male\n"}, "groups.csv name no unit_id for a"),
    ],
)
def test_absurd_values_in_a_folder(tmp_path, files, words):
    with pytest.raises(WhyboxError, match=words):
        evaluate(write_folder(tmp_path, files), groups=tmp_path / "groups.csv" if "groups.csv" in files else None)
