"""What a removal takes with it, and what it leaves out of date."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from whybox._items import Item
from whybox.errors import WhyboxError
from whybox.store._project import Project
from whybox.study._items import RECORD_KINDS, ItemFinder, items_of
from whybox.study.lookup import PathLike, as_list
from whybox.text import counted, listed, some_of


@dataclass(frozen=True)
class RemovalPlan:
    """What a removal would do.

    Args:
        asked: The items that were named.
        going_too: The items that belong to those, and are removed with them.
        affected: The items that stay, but were made from something that is removed.
    """

    asked: list[Item]
    going_too: list[Item]
    affected: list[Item]

    @property
    def title(self) -> str:
        """The items that were named, such as `the video a.mp4` or `3 videos`."""
        if len(self.asked) == 1:
            return f"the {self.asked[0].kind} {self.asked[0].name}"
        return _counts(self.asked)

    @property
    def summary(self) -> str:
        """All that is removed, such as `the video a.mp4, with 12 events`."""
        named = self.title
        if len(self.asked) > 1:
            named += f" ({some_of([item.name for item in self.asked])})"
        return f"{named}, with {_counts(self.going_too)}" if self.going_too else named

    def sentences(self) -> list[str]:
        """What depends on the items, in words."""
        said = []
        if self.going_too:
            said.append(f"This also removes {_counts(self.going_too)}.")
        if self.affected:
            ending = "stays, but is" if len(self.affected) == 1 else "stay, but are"
            said.append(f"{_counts(self.affected)} {ending} then out of date.")
        if not said:
            said.append(f"Nothing else in the project depends on {'it' if len(self.asked) == 1 else 'them'}.")
        if any(item.kind in (*RECORD_KINDS, "table") for item in self.asked):
            said.append("Your own files are not deleted or changed.")
        return said


def _counts(items: Sequence[Item]) -> str:
    return listed([counted(count, kind) for kind, count in Counter(item.kind for item in items).items()])


def plan_removal(project: PathLike, items: str | Iterable[str]) -> RemovalPlan:
    """Say what `remove` would do. Nothing is changed.

    Args:
        project: The project's folder.
        items: The id or the name of an item, or of several.
    """
    return plan_for(Project.open(project), as_list(items))


def plan_for(project: Project, names: Sequence[str]) -> RemovalPlan:
    """The plan for an open project."""
    if not names:
        raise WhyboxError("invalid_config", "Name what is to be removed.")
    every = items_of(project)
    finder = ItemFinder(project, every)
    asked = {item.id: item for item in map(finder.one, names)}
    owned = _dependants(every, lambda item: item.belongs_to)
    going = _reached(asked, owned)
    going = _reached([*going, *_stills_within(project, going, every)], owned)
    touched = _reached(going, _dependants(every, lambda item: (*item.belongs_to, *item.uses)))
    return RemovalPlan(
        asked=list(asked.values()),
        going_too=[item for item in every if item.id in going and item.id not in asked],
        affected=[item for item in every if item.id in touched and item.id not in going],
    )


def _dependants(items: Iterable[Item], needs: Callable[[Item], Iterable[str]]) -> dict[str, list[str]]:
    """For each id, those of the items that need it."""
    found = defaultdict(list)
    for item in items:
        for needed in needs(item):
            found[needed].append(item.id)
    return found


def _reached(start: Iterable[str], dependants: Mapping[str, list[str]]) -> set[str]:
    reached = set(start)
    queue = list(reached)
    for item_id in queue:  # the list grows meanwhile
        new = set(dependants.get(item_id, ())) - reached
        reached |= new
        queue += new
    return reached


def _stills_within(project: Project, going: set[str], every: Sequence[Item]) -> Iterator[str]:
    """The ids of the project's images that are among the files to be moved, as a grabbed frame may be.

    Raises:
        WhyboxError: If a file of the user's own is among them.
    """
    moving = {project.root / path: item for item in every if item.id in going for path in item.paths}
    if not moving:
        return
    for record_id, record in (*project.sources.items(), *project.models.items(), *project.removed_records.items()):
        for name in (record.path, *getattr(record, "tables", ())):
            path = Path(name)
            holder = next((moving[place] for place in (path, *path.parents) if place in moving), None)
            if holder is None or not os.path.lexists(path):
                continue
            is_image = name == record.path and record.get("kind") == "image"
            if not is_image or not (path in moving or record.get("incidental")):
                raise WhyboxError(
                    "invalid_config",
                    f"The {holder.kind} {holder.name} contains your own file {path}. Move that elsewhere first.",
                )
            yield record_id
