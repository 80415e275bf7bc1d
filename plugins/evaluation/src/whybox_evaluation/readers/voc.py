"""Pascal VOC annotations, one XML file for each image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.text import read_user_text
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.readers import FARTHEST_PX, tidy, unreadable

_DEEPEST = 32
_MOST_ELEMENTS = 200_000
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def _bare(tag: str) -> str:
    return tag.rpartition(":")[2].lower()


class _Document:
    """A parsed file that knows the line of each element. Tags lose their namespace and letter case."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lines: dict[Element, int] = {}
        self.depth = 0
        builder = TreeBuilder()
        parser = expat.ParserCreate()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.depth += 1
            if self.depth > _DEEPEST or len(self.lines) >= _MOST_ELEMENTS:
                limits = f"over {_MOST_ELEMENTS:,} elements, or over {_DEEPEST} within each other"
                raise unreadable(path, parser.CurrentLineNumber, f"{limits}. Check that it is the right file")
            element = builder.start(_bare(tag), attributes)
            self.lines[element] = parser.CurrentLineNumber

        def end(tag: str) -> None:
            self.depth -= 1
            builder.end(_bare(tag))

        def entity(*_: object) -> None:
            raise unreadable(path, parser.CurrentLineNumber, "an entity, which labels do not have. Remove it")

        parser.StartElementHandler = start
        parser.CharacterDataHandler = builder.data
        parser.EndElementHandler = end
        parser.EntityDeclHandler = entity
        text = read_user_text(path)
        # Nothing may precede a declaration, so blank lines move behind it.
        body = text.lstrip()
        try:
            parser.Parse(body.replace("?>", "?>" + text[: len(text) - len(body)], 1), True)
        except expat.ExpatError as error:
            problem = f"not valid XML ({expat.ErrorString(error.code)}). Correct it, or save the labels again"
            raise unreadable(path, error.lineno, problem) from None
        self.root = builder.close()
        if self.root.tag != "annotation":
            raise self.error(self.root, "not a VOC file, which starts with <annotation>. Move it elsewhere")

    def error(self, element: Element, problem: str) -> WhyboxError:
        return unreadable(self.path, self.lines[element], problem)

    def one(self, parent: Element, tag: str) -> Element:
        found = parent.findall(tag)
        if len(found) != 1:
            raise self.error(parent, f"<{parent.tag}> has {len(found)} <{tag}>. Give it one")
        return found[0]

    def number(self, parent: Element, tag: str) -> float:
        element = self.one(parent, tag)
        text = "".join(element.itertext()).strip()
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if abs(value) <= FARTHEST_PX and "_" not in text:
            return value
        raise self.error(element, f"<{tag}> is {text[:40]!r}. Write a number such as 12.5")


class _Object(NamedTuple):
    image: int
    line: int
    name: str
    difficult: bool
    xywh: tuple[float, float, float, float]


def read_voc(paths: Sequence[str | None]) -> tuple[Boxes, list[str], Array]:
    """The boxes, each one's class name, and the images' sizes, which are 0 where a file gives none."""
    objects = []
    sizes = np.zeros((len(paths), 2))
    for image, path in enumerate(paths):
        if path is None:
            continue
        document = _Document(path)
        size = document.root.find("size")
        if size is not None:
            sizes[image] = document.number(size, "width"), document.number(size, "height")
        _refuse_other_boxes(document)
        objects += [_read_object(document, element, image) for element in document.root.findall("object")]
    boxes = Boxes(
        image=np.array([item.image for item in objects], int),
        class_id=np.zeros(len(objects), int),
        xywh=np.array([item.xywh for item in objects], float).reshape(-1, 4),
        line=np.array([item.line for item in objects], int),
        difficult=np.array([item.difficult for item in objects], bool),
    )
    return boxes, [item.name for item in objects], sizes


def _refuse_other_boxes(document: _Document) -> None:
    """A rotated box, or one in an unusual place, would otherwise be left out silently."""
    root = document.root
    known = {*root.findall("object/bndbox"), *root.findall("object/part/bndbox")}
    for element in root.iter():
        if element.tag == "robndbox" or (element.tag == "bndbox" and element not in known):
            raise document.error(element, f"this <{element.tag}> is not VOC's. Save the labels as VOC or YOLO-OBB")


def _read_object(document: _Document, element: Element, image: int) -> _Object:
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
    return _Object(image, document.lines[element], name, difficult, (x1, y1, x2 - x1, y2 - y1))
