"""Pascal VOC annotations, one XML file for each image."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from whybox.text import read_user_text
from whybox_evaluation.readers import tidy
from whybox_evaluation.readers.shapes import Drawn, Shape, is_slanted, turned_box
from whybox_evaluation.readers.xml_document import Document

_MOST_ELEMENTS = 200_000
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read_voc(paths: Sequence[str | None]) -> Drawn:
    drawn = Drawn()
    for image, path in enumerate(paths):
        if path is None:
            drawn.add_image("", (0, 0))
            continue
        document = Document(path, read_user_text(path), _MOST_ELEMENTS)
        root = document.root
        if root.tag != "annotation":
            raise document.error(root, "not a VOC file, which starts with <annotation>. Move it elsewhere")
        size = root.find("size")
        sides = (0.0, 0.0) if size is None else (document.number(size, "width"), document.number(size, "height"))
        drawn.add_image(path, sides)
        _refuse_other_boxes(document)
        for element in root.findall("object"):
            drawn.add(path, _read_object(document, element, image))
    return drawn


def _refuse_other_boxes(document: Document) -> None:
    """A rotated box, or one in an unusual place, would otherwise be left out silently."""
    root = document.root
    known = {*root.findall("object/bndbox"), *root.findall("object/part/bndbox")}
    for element in root.iter():
        if element.tag == "robndbox" or (element.tag == "bndbox" and element not in known):
            raise document.error(element, f"this <{element.tag}> is not VOC's. Save the labels as VOC or YOLO-OBB")


def _read_object(document: Document, element: Element, image: int) -> Shape:
    box = document.one(element, "bndbox")
    name = tidy(document.one(element, "name").text or "")
    x1, y1, x2, y2 = (document.number(box, tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
    difficult = _FLAGS.get(element.findtext("difficult", "").strip().lower())
    if x2 < x1 or y2 < y1:
        raise document.error(box, "the box ends before it starts. Swap its min and max")
    if 0 < max(x2, y2) <= 1 and (x2 % 1 or y2 % 1):
        raise document.error(box, "the box seems to be in fractions of the image. Give it in pixels")
    if not name or difficult is None:
        raise document.error(element, "an <object> needs a <name>, and 0 or 1 as <difficult>. Correct it")
    degrees = 0.0
    for attribute in element.iterfind("attributes/attribute[name='rotation']"):  # CVAT's
        degrees = document.number(attribute, "value")
    corners = turned_box((x1, y1), (x2, y2), degrees)
    return Shape(image, document.lines[element], name, corners, is_slanted(degrees), difficult)
