"""What a plugin tells whybox of the things that it stores, so that they can be listed, named and removed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Item:
    """Something in a project that can be listed, named and removed.

    Args:
        kind: The name of its `ItemKind`.
        id: No other item of the project has it.
        name: What it is called. In a list of items, a name that the user has given takes its place.
        detail: A few words that tell it from others of its kind.
        paths: Its files and folders, from the project's folder and with `/`. They are put aside when it is removed.
        belongs_to: The ids of other items. It is removed with any of them.
        uses: The ids of other items. It stays if one of them is removed, but is then out of date.
        content: JSON values that its kind's `put_back` needs.
    """

    kind: str
    id: str
    name: str
    detail: str = ""
    paths: Sequence[str] = ()
    belongs_to: Sequence[str] = ()
    uses: Sequence[str] = ()
    content: Any = None

    @classmethod
    def stored(
        cls,
        project: Any,
        kind: str,
        path: Path,
        *further: Path,
        name: str | None = None,
        detail: str = "",
        belongs_to: Iterable[str] = (),
        uses: Iterable[str] = (),
    ) -> Item:
        """An item that is a file or a folder within a project's folder. Its path there is its id.

        Args:
            project: The open `Project`.
            kind: The name of its `ItemKind`.
            path: The file or folder.
            further: Other files that are part of it, such as the labels of a frame. They need not exist.
            name: What it is called. By default, the file's name.
            detail: A few words that tell it from others of its kind.
            belongs_to: The ids of the items with which it is removed.
            uses: The ids of the items without which it is out of date.
        """
        paths = [each.relative_to(project.root).as_posix() for each in (path, *further)]
        return cls(kind, paths[0], name or path.name, detail, paths, tuple(belongs_to), tuple(uses))


def _nothing_more(project: Any, items: Sequence[Item]) -> None:
    """whybox itself moves an item's paths."""


@dataclass(frozen=True)
class ItemKind:
    """A kind of `Item`. Only one whose items are entries of a shared file needs `take_out` and `put_back`.

    Args:
        name: A noun for one item, such as `evaluation`.
        find: Gives the items of an open `Project`, also the damaged ones.
        take_out: Is given the project and some items, and takes their entries out of the file.
        put_back: Puts them back from their `content`. It passes over an entry that is there and the same, and raises
            `WhyboxError` if another has taken its place.
        description: A line for `whybox plugins`.
    """

    name: str
    find: Callable[[Any], Iterable[Item]]
    take_out: Callable[[Any, Sequence[Item]], None] = _nothing_more
    put_back: Callable[[Any, Sequence[Item]], None] = _nothing_more
    description: str = ""
