"""An XML file of labels, read within limits and without entities."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from whybox.errors import WhyboxError
from whybox_evaluation.readers import FARTHEST_PX, unreadable

_DEEPEST = 32


def _bare(tag: str) -> str:
    return tag.rpartition(":")[2].lower()


class Document:
    """A parsed file that knows the line of each element. Tags lose their namespace and letter case."""

    def __init__(self, path: str, text: str, most_elements: int) -> None:
        self.path = path
        self.lines: dict[Element, int] = {}
        self.depth = 0
        builder = TreeBuilder()
        parser = expat.ParserCreate()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.depth += 1
            if self.depth > _DEEPEST or len(self.lines) >= most_elements:
                limits = f"over {most_elements:,} elements, or over {_DEEPEST} within each other"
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
        # Nothing may precede a declaration, so blank lines move behind it.
        body = text.lstrip()
        try:
            parser.Parse(body.replace("?>", "?>" + text[: len(text) - len(body)], 1), True)
        except expat.ExpatError as error:
            problem = f"not valid XML ({expat.ErrorString(error.code)}). Correct it, or save the labels again"
            raise unreadable(path, error.lineno, problem) from None
        self.root = builder.close()

    def error(self, element: Element, problem: str) -> WhyboxError:
        return unreadable(self.path, self.lines[element], problem)

    def one(self, parent: Element, tag: str) -> Element:
        found = parent.findall(tag)
        if len(found) != 1:
            raise self.error(parent, f"<{parent.tag}> has {len(found)} <{tag}>. Give it one")
        return found[0]

    def number(self, parent: Element, tag: str) -> float:
        element = self.one(parent, tag)
        return self.parse(element, f"<{tag}>", "".join(element.itertext()).strip())

    def attribute(self, element: Element, name: str) -> float:
        return self.parse(element, name, element.get(name, ""))

    def parse(self, element: Element, what: str, text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if abs(value) <= FARTHEST_PX and "_" not in text:
            return value
        raise self.error(element, f"{what} is {text[:40]!r}. Write a number such as 12.5")
