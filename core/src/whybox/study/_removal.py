"""Removing items from a project, and undoing that."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

from whybox._items import Item
from whybox.errors import Remedy, WhyboxError
from whybox.files import locked
from whybox.progress import warn
from whybox.store._project import Project
from whybox.store._removed import Removal, RemovalFolder
from whybox.store.records import ModelRecord, SourceRecord
from whybox.study._items import RECORD_KINDS, item_kinds
from whybox.study._removal_plan import plan_for
from whybox.study.lookup import PathLike, as_list


def remove(project: PathLike, items: str | Iterable[str]) -> Removal:
    """Remove items from a project, with all that belongs to them. `undo_removal` brings them back.

    A video's events go with it, and so do a model's events and runs. No file is deleted. Videos, weights and detection
    tables stay where they are, and what whybox has made is moved to the project's folder `.removed`.

    Args:
        project: The project's folder.
        items: The id or the name of an item, or of several. `list_items` gives them.

    Raises:
        WhyboxError: If there is no such item, or one of its files is in use. Nothing is removed then.
    """
    root = Project.open(project).root
    folder = None
    try:
        with Project.editing(root) as edited:
            plan = plan_for(edited, as_list(items))
            going = [*plan.asked, *plan.going_too]
            _check_not_in_use(edited, going)
            folder = RemovalFolder(root, edited.new_removal_id())
            folder.write(going, plan.summary, [item.id for item in going if item.kind in RECORD_KINDS])
            folder.put_aside(going)
            for item_id, aside in folder.ids_aside(going).items():
                _move_name(edited, item_id, aside)
            for kind in reversed(item_kinds().values()):
                if of_kind := [item for item in going if item.kind == kind.name]:
                    kind.take_out(edited, of_kind)
    except BaseException:
        if folder:
            with contextlib.suppress(WhyboxError):  # it is then still listed, and can be undone later
                _undo(root, folder)
        raise
    return folder.removal()


def _move_name(project: Project, old_id: str, new_id: str) -> None:
    """A name stays with its file, so that a new report in the place of a removed one does not get it."""
    if name := project.given_names.get(old_id):
        project.set_name(old_id, "")
        project.set_name(new_id, name)


def _check_not_in_use(project: Project, items: Sequence[Item]) -> None:
    for item in items:
        for path in item.paths:
            lock = project.root / path / ".lock"
            if lock.exists():
                with locked(lock, f"whybox is working on the {item.kind} {item.name}. Wait for it, or stop it."):
                    pass  # Windows moves no folder in which a file is open


def list_removals(project: PathLike) -> list[Removal]:
    """The removals that can be undone, newest first.

    Args:
        project: The project's folder.
    """
    return _removals(Project.open(project))


def _removals(project: Project) -> list[Removal]:
    found = []
    recorded = set()
    for folder in RemovalFolder.all(project.root):
        try:
            found.append(folder.removal())
            recorded.update(folder.record_ids())
        except WhyboxError as error:
            warn(error.message)
    for record_id, record in project.removed_records.items():
        if record_id not in recorded:
            found.append(Removal(record_id, None, f"the {_kind_of(record)} {project.shown_name(record_id)}"))
    return found


def _kind_of(record: SourceRecord | ModelRecord) -> str:
    return record.kind if isinstance(record, SourceRecord) else "model"


def undo_removal(project: PathLike, removal_id: str | None = None) -> Removal:
    """Bring back all that a removal took away.

    Args:
        project: The project's folder.
        removal_id: One of `list_removals`. By default, the newest.

    Raises:
        WhyboxError: If something else has taken the place of an item, or an item belongs to one that was removed later.
    """
    opened = Project.open(project)
    removal = next((each for each in _removals(opened) if removal_id in (None, each.removal_id)), None)
    if removal is None and removal_id is None:
        raise WhyboxError("missing_data", "Nothing has been removed, so there is nothing to undo.")
    if removal is None:
        remedy = Remedy("`whybox undo DIR {--list}` shows those that can be.", action="list_removals")
        raise WhyboxError("missing_data", f"There is no removal {removal_id} that can be undone.", remedy)
    if removal.removal_id in opened.removed_records:
        with Project.editing(opened.root) as edited:
            edited.restore_records([edited.stored(removal.removal_id)])
    else:
        _undo(opened.root, RemovalFolder(opened.root, removal.removal_id))
    return removal


def _undo(root: PathLike, folder: RemovalFolder) -> None:
    """Each step passes over what is in its place already, so this also mends what a crash has left."""
    kinds = item_kinds()
    with Project.editing(root) as edited:
        items = folder.items()
        if lacking := {item.kind for item in items if not item.paths} - kinds.keys():
            raise WhyboxError("missing_data", f"No plugin knows the kind {min(lacking)}. Install it again.")
        _check_owners(edited, items, folder)
        if taken := folder.taken_paths(items):
            raise WhyboxError("output_failed", f"There is a newer {taken[0]}. Remove or move that first.")
        for kind in kinds.values():
            if of_kind := [item for item in items if item.kind == kind.name]:
                with folder.blamed():
                    kind.put_back(edited, of_kind)
        folder.bring_back(items)
        for item_id, aside in folder.ids_aside(items).items():
            _move_name(edited, aside, item_id)
    folder.delete()


def _check_owners(project: Project, items: Sequence[Item], own: RemovalFolder) -> None:
    """What belongs to an item that a later removal took cannot come back without it."""
    owners = {owner for item in items for owner in item.belongs_to} - {item.id for item in items}
    for later in RemovalFolder.all(project.root):
        if later.removal_id == own.removal_id:
            return
        try:
            is_needed = owners and not owners.isdisjoint(item.id for item in later.items())
            summary = later.removal().summary
        except WhyboxError:
            continue  # it cannot be undone, so to wait for it would be for ever
        if is_needed:
            cause = f"This needs something that was removed later. First undo the removal of {summary}."
            remedy = Remedy("That is `whybox undo DIR {removal}`.", action="undo_first", removal=later.removal_id)
            raise WhyboxError("invalid_config", cause, remedy)
