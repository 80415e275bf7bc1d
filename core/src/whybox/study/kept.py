"""Results that a project keeps. Each has an id, is never changed, and can say why it is out of date."""

from __future__ import annotations

import contextlib
import datetime
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from whybox._items import Item
from whybox.errors import WhyboxError, reading, writing
from whybox.files import full_path, new_folder, patiently, write_atomically
from whybox.hashes import json_sha256
from whybox.store._project import Project
from whybox.store.documents import json_bytes, pack_remedies, parse_nested, plain, read_text, unpack_remedies
from whybox.store.records import ModelRecord
from whybox.study._made_from import Inputs, KeptModel, MadeFrom, Stored, changes, is_model
from whybox.text import listed

__all__ = ["FOLDER", "Kept", "KeptModel", "MadeFrom", "keep", "kept_items", "kept_result", "kept_results"]

FOLDER = "validation"
_HEADER = "kept.json"
_INPUTS = "made-from.json"
_DOCUMENT = "result.json"
_ID = re.compile(r"[0-9]{8}-[0-9]{6}_[a-z]+_[0-9a-f]{6}")


class _Header(Stored):
    kind: Literal["whybox_kept_result"]
    version: Literal[1]
    of: str
    created: datetime.datetime
    title: str
    answer: list[str]
    models: list[KeptModel]
    settings: dict[str, Any]
    fingerprint: str


class Kept:
    """One kept result. `kept_results` lists them.

    Attributes:
        folder: Where its files are.
        result_id: The name of that folder.
        kind: Such as `evaluation`, `robustness` or `behaviour`.
        created: When it was made, with the time zone.
        title: What was measured, in a few words.
        answer: The main results, in sentences.
        models: Each with its `name`, `sha256`, `model_id` and `settings`. There is none if only tables were read.
        settings: A few facts by which its plugin tells it from others.
    """

    def __init__(self, folder: Path) -> None:
        with _parsing(folder / _HEADER) as stored:
            header = _Header.model_validate(stored)
        self.folder = folder
        self.result_id = folder.name
        self.kind = header.of
        self.created = header.created.astimezone()
        self.title = header.title
        self.answer = header.answer
        self.models = header.models
        self.settings = header.settings
        self._fingerprint = header.fingerprint

    def __repr__(self) -> str:
        return f"<Kept {self.result_id}: {self.title}, of {self.model_names}>"

    @property
    def model_names(self) -> str:
        """Its models, in words."""
        return listed([model.name for model in self.models]) or "the detection tables"

    def is_of(self, record: ModelRecord) -> bool:
        """Whether one of its models is the one that has this `record` in the project."""
        return any(is_model(model, record) for model in self.models)

    def source_ids(self) -> list[str]:
        """The videos and images of the project that it was made from."""
        return list(self._inputs().sources)

    def document(self) -> dict[str, Any]:
        """All its figures and sentences, as its plugin gave them."""
        with _parsing(self.folder / _DOCUMENT) as stored:
            return unpack_remedies(stored)

    def files(self) -> list[str]:
        """The names of the files that its plugin wrote, from its `folder`."""
        with reading(self.folder):
            names = [path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*") if path.is_file()]
        return sorted(name for name in names if name not in (_HEADER, _INPUTS) and not name.startswith("."))

    def out_of_date(self, project: Project | None = None) -> list[str]:
        """What has changed since it was made, in sentences. Give the `project` if it is open already."""
        try:
            inputs = self._inputs()
        except WhyboxError as error:
            return [error.message]
        return list(changes(inputs, self.models, project or Project.open(self.folder.parent.parent)))

    def _inputs(self) -> Inputs:
        with _parsing(self.folder / _INPUTS) as stored:
            return Inputs.model_validate(stored)


@contextlib.contextmanager
def _parsing(path: Path) -> Iterator[dict[str, Any]]:
    try:
        stored = parse_nested(json.loads, read_text(path))
        if not isinstance(stored, dict):
            raise ValueError(path)
        yield stored
    except ValueError:
        raise WhyboxError("invalid_config", f"{path} is damaged, or is of a later whybox.") from None


def kept_results(project: Project | str | os.PathLike[str], kind: str | None = None) -> list[Kept]:
    """The results that a project keeps, the newest first. One that cannot be read is not among them.

    Args:
        project: The project, or its folder.
        kind: Such as `robustness`, for only those.
    """
    found = []
    for folder in _folders(project, kind):
        with contextlib.suppress(WhyboxError):
            found.append(Kept(folder))
    return sorted(found, key=lambda kept: (kept.created, kept.result_id), reverse=True)


def kept_result(project: Project | str | os.PathLike[str], result_id: str) -> Kept:
    """The result that has the id `result_id` in `project`, which may be given as its folder."""
    folder = _place(project) / result_id
    if not _ID.fullmatch(result_id) or not os.path.isdir(folder):  # noqa: PTH112 - never raises
        raise WhyboxError("missing_data", f"The project has no result {result_id}. It may have been removed.")
    return Kept(folder)


def kept_items(project: Project, kind: str, noun: str) -> Iterator[Item]:
    """The results of one kind, also damaged ones, for the hook `whybox_item_kinds`.

    Args:
        project: The project.
        kind: As it was given to `keep`.
        noun: The name of the `ItemKind`.
    """
    for folder in _folders(project, kind):
        try:
            kept = Kept(folder)
            source_ids = kept.source_ids()
        except WhyboxError:
            yield Item.stored(project, noun, folder, detail="damaged")
            continue
        model_ids = [model_id for model_id, record in project.models.items() if kept.is_of(record)]
        names = [model.name_in(project) for model in kept.models]
        yield Item.stored(
            project,
            noun,
            folder,
            name=kept.title,
            detail=f"{listed(names) or kept.model_names}, {kept.created:%Y-%m-%d %H:%M}",
            belongs_to=model_ids if len(kept.models) == len(model_ids) == 1 else (),
            uses=[*model_ids, *source_ids],
        )


def keep(
    made_from: MadeFrom,
    kind: str,
    *,
    title: str,
    answer: Sequence[str],
    document: Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    write: Callable[[Path], object] | None = None,
) -> Kept:
    """Keep a result in its project, whole or not at all.

    If the newest result of this kind and these models is the same in every way, no second one is made.

    Args:
        made_from: The project, and all that the result depends on.
        kind: One word in small letters, such as `robustness`.
        title: What was measured, in a few words.
        answer: The main results, in sentences.
        document: All figures and sentences, as JSON values.
        settings: A few facts by which the plugin tells it from others without reading the `document`.
        write: Writes further files into the folder that it is given. That folder is renamed afterwards.
    """
    if not re.fullmatch("[a-z]+", kind):
        raise ValueError(f"The kind {kind!r} is not one word in small letters.")
    settings = plain(settings or {})
    fingerprint = json_sha256(plain([made_from.fingerprint(), document, settings]))
    weights = [model.sha256 for model in made_from.models]
    alike = [it for it in kept_results(made_from.project, kind) if [model.sha256 for model in it.models] == weights]
    if alike and alike[0]._fingerprint == fingerprint and not alike[0].out_of_date(made_from.project):
        return alike[0]

    now = datetime.datetime.now().astimezone()
    header = _Header(
        kind="whybox_kept_result",
        version=1,
        of=kind,
        created=now,
        title=title,
        answer=list(answer),
        models=made_from.models,
        settings=settings,
        fingerprint=fingerprint,
    )
    token = secrets.token_hex(3)
    folder = _place(made_from.project) / f"{now:%Y%m%d-%H%M%S}_{kind}_{token}"
    draft = folder.with_name(f".{token}.part")
    with new_folder(draft):
        try:
            if write:
                write(draft)
            write_atomically(
                {
                    draft / _DOCUMENT: json_bytes(pack_remedies(document)),
                    draft / _INPUTS: json_bytes(made_from.inputs.model_dump()),
                    draft / _HEADER: json_bytes({**header.model_dump(), "created": now.isoformat()}),
                }
            )
            with writing(folder):
                patiently(lambda: draft.rename(folder))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return Kept(folder)


def _folders(project: Project | str | os.PathLike[str], kind: str | None) -> list[Path]:
    place = _place(project)
    _, names, _ = next(os.walk(place), ("", [], []))
    return [place / name for name in sorted(names) if _ID.fullmatch(name) and kind in (None, name.split("_")[1])]


def _place(project: Project | str | os.PathLike[str]) -> Path:
    return (project.root if isinstance(project, Project) else full_path(project)) / FOLDER
