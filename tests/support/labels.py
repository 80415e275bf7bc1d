"""Small sets of labels and predictions, in the formats that people have them."""

import json

import cv2
import numpy as np

BOX, ELSEWHERE = "0.5 0.5 0.2 0.2", "0.1 0.1 0.1 0.1"


def write_folder(folder, files, images=()):
    """`files` maps names to text or bytes. Each of `images` is a grey picture of 200×100."""
    for name in [*files, *images]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    for name in images:
        cv2.imencode(".png" if name.endswith("png") else ".jpg", np.full((100, 200, 3), 128, np.uint8))[1].tofile(
            folder / name
        )
    return folder


def write_coco(folder, labels, predictions, images=(1,), classes=(1,)):
    """The keyword arguments of `evaluate`. A box is of image 1 and class 1 unless it says otherwise."""
    usual = {"image_id": 1, "category_id": 1}
    truth = {
        "info": {},
        "images": [{"id": image, "file_name": f"{image}.png"} for image in images],
        "categories": [{"id": key, "name": f"c{key}"} for key in classes],
        "annotations": [{**usual, "id": number, **label} for number, label in enumerate(labels, 1)],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "found.json").write_text(json.dumps([{**usual, **found} for found in predictions]))
    return {"truth": folder / "truth.json", "predictions": folder / "found.json"}


def voc(*objects):
    """Of name, xmin, ymin, xmax, ymax and difficult."""
    item = (
        "<object><name>{0}</name><difficult>{5}</difficult>\n<bndbox><xmin>{1}</xmin><ymin>{2}</ymin>"
        "<xmax>{3}</xmax><ymax>{4}</ymax></bndbox></object>\n"
    )
    size = "<size><width>200</width><height>100</height></size>"
    return f"<annotation>{size}\n{''.join(item.format(*one) for one in objects)}</annotation>\n"
