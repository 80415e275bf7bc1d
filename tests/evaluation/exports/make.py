"""Writes the datasets in this folder with the vendors' own exporters.

Run it in an environment of its own, with datumaro 1.7 (CVAT's exporter), label-studio-sdk 2.1 and labelme 6.3.
The images are 200×100. In `a`, `solo` is at 80,40 to 120,60 and `pair` at 10,5 to 30,15. `b` has that `solo` alone.
"""

import json
import shutil
import tempfile
from pathlib import Path

import datumaro
import numpy as np
from label_studio_sdk.converter import Converter
from PIL import Image

HERE = Path(__file__).parent
PIXELS = np.full((100, 200, 3), 128, np.uint8)
CLASSES = ["pair", "solo"]
SOLO = ("solo", 80, 40, 40, 20)
PAIR = ("pair", 10, 5, 20, 10)
BOXES = {"a": [SOLO, PAIR], "b": [SOLO]}


def cvat():
    def item(name, subset, boxes):
        labels = [datumaro.Bbox(*box, label=CLASSES.index(label)) for label, *box in boxes]
        image = datumaro.Image.from_numpy(PIXELS, ext=".png")
        return datumaro.DatasetItem(name, subset=subset, media=image, annotations=labels)

    items = [item(name, "val", boxes) for name, boxes in BOXES.items()] + [item("t", "train", [PAIR])]
    for form in ("yolo", "yolo_ultralytics", "coco_instances", "voc_detection", "cvat"):
        dataset = datumaro.Dataset.from_iterable(items, categories=CLASSES)
        dataset.export(str(HERE / f"datumaro-{form}"), form, save_media=True)


def label_studio():
    def region(label, x, y, width, height):
        value = {"x": x / 2, "y": y, "width": width / 2, "height": height, "rotation": 0, "rectanglelabels": [label]}
        size = {"original_width": 200, "original_height": 100}
        return {"from_name": "label", "to_name": "image", "type": "rectanglelabels", "value": value, **size}

    labels = "".join(f'<Label value="{name}"/>' for name in CLASSES)
    config = f'<View><Image name="image" value="$image"/><RectangleLabels name="label" toName="image">{labels}'
    tasks = [
        {
            "id": number,
            "data": {"image": f"/data/upload/1/{name}.png"},
            "annotations": [{"id": number, "completed_by": 1, "result": [region(*box) for box in boxes]}],
        }
        for number, (name, boxes) in enumerate(BOXES.items(), 1)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "tasks.json")
        source.write_text(json.dumps(tasks))
        for form in ("YOLO", "COCO", "JSON"):
            out = HERE / f"label-studio-{form.lower()}"
            (out / "images").mkdir(parents=True)
            converter = Converter(f"{config}</RectangleLabels></View>", scratch, download_resources=False)
            converter.convert(str(source), str(out), form, is_dir=False)
            for name in BOXES:
                Image.fromarray(PIXELS).save(out / "images" / f"{name}.png")


def labelme():
    from labelme._label_file import write_label_file

    out = HERE / "labelme"
    out.mkdir()
    for name, boxes in BOXES.items():
        Image.fromarray(PIXELS).save(out / f"{name}.png")
        shapes = [
            {"label": label, "points": [[x + width, y + height], [x, y]], "shape_type": "rectangle", "group_id": None}
            for label, x, y, width, height in boxes
        ]
        write_label_file(
            str(out / f"{name}.json"), shapes=shapes, image_path=f"{name}.png", image_height=100, image_width=200
        )


if __name__ == "__main__":
    for earlier in filter(Path.is_dir, HERE.iterdir()):
        shutil.rmtree(earlier)
    cvat()
    label_studio()
    labelme()
