"""Listing and naming what is in a project: the core's own kinds of item, and those of the plugins."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

from whybox._items import Item, ItemKind
from whybox.errors import Message, Remedy, WhyboxError, describe
from whybox.progress import warn
from whybox.registry import installed
from whybox.store._project import Project
from whybox.store._runs import Run
from whybox.store.records import TABLE_KEYS
from whybox.store.tables import as_name
from whybox.study.lookup import PathLike, SourceNames, folded, full_path
from whybox.text import counted, printable

MAX_NAME_LENGTH = 100
RECORD_KINDS = ("video", "image", "model")

_LIST = Remedy("`whybox list DIR` shows what it has.", action="list_items")


def _sources(kind: str, project: Project) -> Iterator[Item]:
    for source_id, source in project.sources.items():
        if (source.kind == "image") == (kind == "image"):
            yield Item(kind, source_id, project.shown_name(source_id), source.path, content=project.stored(source_id))


def _models(project: Project) -> Iterator[Item]:
    for model_id, model in project.models.items():
        yield Item("model", model_id, project.shown_name(model_id), model.path, content=project.stored(model_id))


def _take_out_records(project: Project, items: Sequence[Item]) -> None:
    project.remove_records([item.id for item in items])


def _put_back_records(project: Project, items: Sequence[Item]) -> None:
    project.restore_records([item.content for item in items])


def _tables(project: Project) -> Iterator[Item]:
    """A table's id is its path. Its content is where it is listed: the source's id, the key and the entry."""
    places: dict[str, list[tuple[str, str, Any]]] = {}
    for source_id, source in project.sources.items():
        for key in TABLE_KEYS:
            for entry in source.get(key) or ():
                places.setdefault(entry["path"], []).append((source_id, key, entry))
    for path, listed in places.items():
        owners = [listed[0][0]] if len(listed) == 1 else []
        of = project.shown_name(owners[0]) if owners else counted(len(listed), "image")
        yield Item("table", path, PureWindowsPath(path).name, f"of {of}", belongs_to=owners, content=listed)


def _set_tables(project: Project, items: Sequence[Item], *, attached: bool) -> None:
    for item in items:
        for source_id, key, entry in item.content:
            if source := project.sources.get(source_id):
                entries = source.get(key) or []
                others = [other for other in entries if other["path"] != item.id]
                if not attached:
                    project.update(source_id, **{key: others})
                elif others == entries:
                    project.update(source_id, **{key: [*others, entry]})


def _events(project: Project) -> Iterator[Item]:
    for row, (event_id, event) in zip(project.event_rows, project.events.items(), strict=True):
        detail = f"{event.detection.class_name} on frame {event.frame_index} of {project.shown_name(event.source_id)}"
        owners = [event.source_id, event.model_id] if event.model_id else [event.source_id]
        yield Item("event", event_id, event_id, detail, belongs_to=owners, content=row)


def _take_out_events(project: Project, items: Sequence[Item]) -> None:
    project.remove_events([item.id for item in items])


def _put_back_events(project: Project, items: Sequence[Item]) -> None:
    if doubled := project.restore_events([item.content for item in items]):
        warn(f"The project has the detections of {counted(doubled, 'event')} again, so they were not added twice.")
    for event in filter(None, (project.events.get(item.id) for item in items)):
        source = project.sources.get(event.source_id)
        if source and (event.v_flip not in (None, source.v_flip) or event.h_flip not in (None, source.h_flip)):
            cause = f"The flips of {source.name} have changed since these events were made."
            raise WhyboxError("invalid_config", f"{cause} Set them back first, or pick new events.")


def _runs(project: Project) -> Iterator[Item]:
    for folder in sorted(path for path in project.root.glob("runs/[!.]*") if path.is_dir()):
        item = Item("run", folder.name, folder.name, "cannot be read", [f"runs/{folder.name}"])
        try:
            run = Run(folder)
            events = run.config.get("events", [])
        except WhyboxError:
            yield item
            continue
        owners = [model_id] if (model_id := run.config.get("model_id")) else []
        facts = [run.manifest.get("method"), *map(project.shown_name, owners), counted(len(events), "event")]
        if run.manifest.get("status") != "completed":
            facts.append("not finished")
        yield dataclasses.replace(item, detail=", ".join(map(str, facts)), belongs_to=owners, uses=events)


_OWN_KINDS = (
    ItemKind("video", functools.partial(_sources, "video"), _take_out_records, _put_back_records),
    ItemKind("image", functools.partial(_sources, "image"), _take_out_records, _put_back_records),
    ItemKind("model", _models, _take_out_records, _put_back_records),
    ItemKind(
        "table", _tables, functools.partial(_set_tables, attached=False), functools.partial(_set_tables, attached=True)
    ),
    ItemKind("event", _events, _take_out_events, _put_back_events),
    ItemKind("run", _runs),
)


def item_kinds() -> dict[str, ItemKind]:
    """By name. An item belongs only to items of the kinds before it, or to those of plugins."""
    own = {kind.name: kind for kind in _OWN_KINDS}
    return own | {name: kind for name, kind in installed().all("item_kinds").items() if name not in own}


def items_of(project: Project, kinds: Iterable[ItemKind] | None = None) -> list[Item]:
    """The items of these `kinds`, or of all. A kind that cannot be read does not hide the others."""
    found: list[Item] = []
    for kind in item_kinds().values() if kinds is None else kinds:
        try:
            found += kind.find(project)
        except Exception as error:
            cause = error.message if isinstance(error, WhyboxError) else Message(describe(error))
            warn(cause.after(f"The project's {kind.name}s cannot be listed:"))
    names = project.given_names
    return [
        dataclasses.replace(item, name=names[item.id]) if item.id in names and item.kind not in RECORD_KINDS else item
        for item in found
    ]


def list_items(project: PathLike, kind: str | None = None) -> list[Item]:
    """What is in a project: its videos, images, models, tables, events and runs, and what its plugins have stored.

    Args:
        project: The project's folder.
        kind: Only the items of this kind, such as `run`.
    """
    opened = Project.open(project)
    if kind is None:
        return items_of(opened)
    kinds = item_kinds()
    chosen = kinds.get(kind.lower()) or kinds.get(kind.lower().removesuffix("s"))
    if chosen is None:
        raise WhyboxError("invalid_config", f"There is no kind {kind!r}. The kinds are: {', '.join(kinds)}.")
    return items_of(opened, [chosen])


class ItemFinder:
    """Finds the one item that a user means: by its id, by its name, or by its file."""

    def __init__(self, project: Project, items: Sequence[Item]) -> None:
        self._project = project
        self._by_id = {item.id: item for item in items}

    def one(self, name: str) -> Item:
        if name in self._by_id:
            return self._by_id[name]
        if name in self._project.removed_ids:
            raise WhyboxError("missing_data", f"{self._project.shown_name(name)} has been removed already.")
        found = self._with_name(name) or self._of_file(name)
        if len(found) == 1:
            return found[0]
        if found:
            choices = " or ".join(f"the {item.kind} {item.id}" for item in found[:4])
            raise WhyboxError("invalid_config", f"{name} could be {choices}. Give its id.")
        raise WhyboxError("missing_data", f"The project has nothing that is called {name}.", _LIST)

    def _with_name(self, name: str) -> list[Item]:
        return self._by_name.get(folded(name), [])

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Item]]:
        named: dict[str, list[Item]] = {}
        for item in self._by_id.values():
            named.setdefault(folded(item.name), []).append(item)
        return named

    @functools.cached_property
    def _source_names(self) -> SourceNames:
        return SourceNames(self._project)

    def _of_file(self, name: str) -> list[Item]:
        path = full_path(name)
        ids = [source.source_id for source in self._source_names.all(name) or self._source_names.all(str(path))]
        for model_id, model in self._project.models.items():
            if model.path == str(path) or folded(model.name) == folded(name):
                ids.append(model_id)
        ids.append(str(path))
        if path.is_relative_to(self._project.root):
            ids.append(path.relative_to(self._project.root).as_posix().removeprefix("runs/"))
        return [self._by_id[item_id] for item_id in ids if item_id in self._by_id]


def rename(project: PathLike, item: str, name: str) -> Item:
    """Give a name to a video, a model, a run or a stored result. No file is renamed.

    Args:
        project: The project's folder.
        item: The item's id, or its present name.
        name: The new name. An empty one gives the item its usual name again.

    Returns:
        The item with its new name.

    Raises:
        WhyboxError: If there is no such item, or another of its kind has that name.
    """
    name = as_name(name)
    if len(name) > MAX_NAME_LENGTH or printable(name) != name:
        raise WhyboxError("invalid_config", f"A name has at most {MAX_NAME_LENGTH} printable letters. Choose another.")
    with Project.editing(Project.open(project).root) as edited:
        items = items_of(edited)
        found = ItemFinder(edited, items).one(item)
        if not found.paths and found.kind not in RECORD_KINDS:
            raise WhyboxError("invalid_config", f"The {found.kind} {found.name} cannot be renamed in this way.")
        for other in items:
            has_name = other.kind == found.kind and folded(other.name) == folded(name)
            if other.id != found.id and (has_name or other.id == name):
                raise WhyboxError("invalid_config", f"Another {other.kind} is called {name}. Choose another name.")
        edited.set_name(found.id, name)
    return ItemFinder(edited, items_of(edited, [item_kinds()[found.kind]])).one(found.id)
