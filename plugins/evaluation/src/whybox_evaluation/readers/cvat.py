"""The XML file of CVAT's export "CVAT for images"."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element

from whybox.text import decode
from whybox_evaluation.readers import read_at_most, tidy
from whybox_evaluation.readers.shapes import Drawn, Point, Shape, around_ellipse, is_slanted, turned_box
from whybox_evaluation.readers.xml_document import Document

_MOST_MIB = 256
_MOST_ELEMENTS = 2_000_000


def text_of(path: Path) -> str:
    return decode(read_at_most(path, _MOST_MIB), path)


def read_cvat(path: Path, subset: str | None) -> Drawn:
    """The images of one `subset` of a project, or all."""
    document = Document(str(path), text_of(path), _MOST_ELEMENTS)
    root = document.root
    if root.tag != "annotations":
        raise document.error(root, "not a file of CVAT, which starts with <annotations>. Give the folder of VOC files")
    if (track := root.find("track")) is not None:
        raise document.error(track, 'this is "CVAT for video", which has tracks. Export it as "CVAT for images"')
    drawn = Drawn()
    for label in root.iterfind("meta/*/labels/label"):
        if not label.findtext("parent") and (name := tidy(label.findtext("name", ""))):
            drawn.classes.append(name)
    for image in root.iterfind("image"):
        if subset not in (None, image.get("subset")):
            continue
        drawn.add_image(image.get("name", ""), _pair(document, image, "width", "height"))
        for element in image:
            if element.get("outside") == "1":
                continue
            degrees = document.attribute(element, "rotation") if element.get("rotation") else 0
            points = _points(document, element, degrees)
            if points is None:
                drawn.leave_out(element.tag)
                continue
            rotated = element.tag == "box" and is_slanted(degrees)
            line = document.lines[element]
            drawn.add(path, Shape(len(drawn.images) - 1, line, element.get("label", ""), points, rotated))
    return drawn


def _points(document: Document, element: Element, degrees: float) -> list[Point] | None:
    """None for a shape without an area."""
    match element.tag:
        case "box":
            return turned_box(_pair(document, element, "xtl", "ytl"), _pair(document, element, "xbr", "ybr"), degrees)
        case "ellipse":
            return around_ellipse(_pair(document, element, "cx", "cy"), _pair(document, element, "rx", "ry"), degrees)
        case "mask":
            left, top = _pair(document, element, "left", "top")
            width, height = _pair(document, element, "width", "height")
            return [(left, top), (left + width, top + height)]
        case "polygon":
            pairs = (point.partition(",") for point in element.get("points", "").split(";"))
            return [(document.parse(element, "x", x), document.parse(element, "y", y)) for x, _, y in pairs]
    return None


def _pair(document: Document, element: Element, first: str, second: str) -> Point:
    return document.attribute(element, first), document.attribute(element, second)
