"""`whybox init`, `add` and `excel`: a project and its files."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import whybox
from whybox.cli.listing import echo_notes, echo_table
from whybox.cli.options import DeclaredCommand, given_options, json_option, levels_option, loading_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.text import counted

if TYPE_CHECKING:
    from whybox.store.records import ModelRecord, SourceRecord
    from whybox.study._project_files import Added, AddedTable

_SEEKING = {"passed": "safe", "failed": "unsafe"}


@click.command(cls=DeclaredCommand, declared=[loading_options])
@click.argument("project", metavar="DIR")
@click.option("--yoru", metavar="config.yaml", help="Add the trained model of this YORU project.")
@json_option
def init(project: str, yoru: str | None, as_json: bool, **options: Any) -> None:
    """Make a project."""
    with progress_bars():
        added = whybox.init_project(project, yoru=yoru, **given_options(options))
    wanted = "the videos" if added.models else "the detector and the videos"
    _report(added, as_json, f"The project is in {short(added.root)}. Give it {wanted} with `whybox add`.")


@click.command(cls=DeclaredCommand, declared=[loading_options])
@click.argument("project", metavar="DIR")
@click.argument("files", metavar="FILE...", nargs=-1)
@click.option("--v-flip/--no-v-flip", default=None, help="Flip these frames top to bottom before detection.")
@click.option("--h-flip/--no-h-flip", default=None, help="Flip these frames left to right before detection.")
@levels_option
@click.option("--unit", metavar="NAME", help="The name of the animal in these videos. Videos with one name count once.")
@click.option("--group", metavar="NAME", help="Their group, such as a genotype.")
@click.option("--units", metavar="FILE.csv", help="A table of video, unit_id and group, and perhaps track.")
@click.option(
    "--video", metavar="NAME", help="The video that these detection tables belong to, if their names do not show it."
)
@click.option("--recursive", is_flag=True, help="Search subfolders too.")
@json_option
def add(project: str, files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Add videos, images, models and detection tables to a project.

    A folder gives its videos, images and tables. Nothing is copied. Add a file again to change its settings.
    """
    with progress_bars() as progress:
        added = whybox.add_files(project, files, progress=progress, **given_options(options))
    kinds = Counter(source.kind for source in added.sources) + Counter(model=len(added.models), table=len(added.tables))
    counts = ", ".join(counted(count, kind) for kind, count in kinds.items()) or "nothing"
    _report(added, as_json, f"Added to {short(added.root)}: {counts}.")


@click.command()
@click.argument("project", metavar="DIR")
@click.option("--semicolons", is_flag=True, help="For an Excel with decimal commas, as in most of Europe.")
@json_option
def excel(project: str, semicolons: bool, as_json: bool) -> None:
    """Copy a project's tables to DIR/excel, so that Excel reads them correctly."""
    copies = whybox.excel_copies(project, semicolons=semicolons)
    if as_json:
        echo_json({"files": copies})
    else:
        click.echo("\n".join(str(short(path)) for path in copies))


def _report(added: Added, as_json: bool, summary: str) -> None:
    if as_json:
        sources = [source.model_dump() for source in added.sources]
        models = [model.model_dump() for model in added.models]
        echo_json({**vars(added), "sources": sources, "models": models})
    else:
        echo_table([_source_row(source) for source in added.sources])
        echo_table([_model_row(model) for model in added.models])
        echo_table([_table_row(table) for table in added.tables])
        click.echo(summary)
    echo_notes(added.notes)
    echo_notes(f"Error: {failure}" for failure in added.failures)
    if added.failures:
        click.get_current_context().exit(1)


def _model_row(model: ModelRecord) -> dict[str, Any]:
    return {
        "model": model.model_id,
        "file": model.name,
        "adapter": model.adapter,
        "sha256": model.sha256[:12],
        "classes": ", ".join(model.get("class_names"))[:60],
        "options": ", ".join(_option_in_words(name, value) for name, value in model.load_options().items()),
    }


def _option_in_words(name: str, value: Any) -> str:
    if isinstance(value, bool):
        value = "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{key}={each}" for key, each in value.items())
    return f"{name} {value}"


def _table_row(table: AddedTable) -> dict[str, Any]:
    return {
        "table": table["path"].name,
        "layout": table["layout"],
        "of": of_sources(table["sources"]),
        "detections": table["detections"],
        "rejected": table["rejected"] or None,
    }


def of_sources(ids: list[str]) -> str:
    """What a table is of: one source, or a number of images."""
    return ids[0] if len(ids) == 1 else f"{len(ids)} images"


def _source_row(source: SourceRecord) -> dict[str, Any]:
    from whybox.study.units import animals_of

    video = source.kind == "video"
    return {
        "source": source.source_id,
        "file": source.name,
        "size": f"{source.get('width')}x{source.get('height')}",
        "fps": f"{source.get('fps') or 0:.5g}" if video else None,
        "frames": source.get("frame_count") if video else None,
        "flips": "+".join(name for name, used in (("v", source.v_flip), ("h", source.h_flip)) if used) or "none",
        "levels": ":".join(map(str, source.levels or ())) or None,
        "seeking": _SEEKING.get((source.get("seek_check") or {}).get("status", "")),
        "unit": ", ".join(sorted(animals_of(source).unit_ids)) or None,
        "group": source.get("group"),
    }
