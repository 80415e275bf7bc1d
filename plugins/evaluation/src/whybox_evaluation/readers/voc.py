"""Pascal VOC annotations, one XML file for each image."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.text import read_user_text
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.readers import FARTHEST_PX, tidy, unreadable

_DEEPEST, _MOST_ELEMENTS = 32, 200_000
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


class _Document:
    """A parsed file that knows the line of each element. Tags lose their namespace and letter case."""

    def __init__(self, path: str) -> None:
        self.path, builder, parser = path, TreeBuilder(), expat.ParserCreate()
        self.lines: dict[Element, int] = {}
        self.depth = 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.depth += 1
            if self.depth > _DEEPEST or len(self.lines) >= _MOST_ELEMENTS:
                limits = f"over {_MOST_ELEMENTS:,} elements, or over {_DEEPEST} within each other"
                raise unreadable(path, parser.CurrentLineNumber, f"{limits}. Check that it is the right file")
            self.lines[builder.start(tag.rpartition(":")[2].lower(), attributes)] = parser.CurrentLineNumber

        def end(tag: str) -> None:
            self.depth -= 1
            builder.end(tag.rpartition(":")[2].lower())

        def entity(*_: object) -> None:
            raise unreadable(path, parser.CurrentLineNumber, "an entity, which labels do not have. Remove it")

        parser.StartElementHandler, parser.CharacterDataHandler = start, builder.data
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
            if abs(value := float(text)) <= FARTHEST_PX and "_" not in text:
                return value
        except ValueError:
            pass
        raise self.error(element, f"<{tag}> is {text[:40]!r}. Write a number such as 12.5")


def read_voc(paths: Sequence[str | None]) -> tuple[Boxes, list[str], Array]:
    """The boxes, each one's class name, and the images' sizes, which are 0 where a file gives none."""
    rows, classes, sizes = [], [], np.zeros((len(paths), 2))
    for image, path in enumerate(paths):
        if path is None:
            continue
        document = _Document(path)
        if (size := document.root.find("size")) is not None:
            sizes[image] = document.number(size, "width"), document.number(size, "height")
        objects = document.root.findall("object")
        known = {box for item in objects for box in [*item.findall("bndbox"), *item.findall("part/bndbox")]}
        for stray in document.root.iter():
            if stray.tag == "robndbox" or (stray.tag == "bndbox" and stray not in known):
                raise document.error(stray, f"this <{stray.tag}> is not VOC's. Save the labels as VOC or YOLO-OBB")
        for item in objects:
            box, name = document.one(item, "bndbox"), tidy(document.one(item, "name").text or "")
            x1, y1, x2, y2 = (document.number(box, tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
            difficult = _FLAGS.get(item.findtext("difficult", "").strip().lower())
            if x2 < x1 or y2 < y1:
                raise document.error(box, "the box ends before it starts. Swap its min and max")
            if 0 < max(x2, y2) <= 1 and (x2 % 1 or y2 % 1):
                raise document.error(box, "the box seems to be in fractions of the image. Give it in pixels")
            if not name or difficult is None:
                raise document.error(item, "an <object> needs a <name>, and 0 or 1 as <difficult>. Correct it")
            rows.append((image, document.lines[item], difficult, x1, y1, x2 - x1, y2 - y1))
            classes.append(name)
    table = np.array(rows, float).reshape(-1, 7)
    image_of, line, flags = table[:, :3].astype(int).T
    return Boxes(image_of, np.zeros_like(line), table[:, 3:], line, difficult=flags > 0), classes, sizes
