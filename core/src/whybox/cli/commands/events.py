"""`whybox events`: drawing, listing, removing and correcting a project's events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import whybox
from whybox.cli.commands.project import of_sources
from whybox.cli.listing import echo_notes, echo_table
from whybox.cli.options import DeclaredCommand, declared_options, given_options, json_option, model_options, under
from whybox.cli.output import echo_json, progress_bars
from whybox.progress import say
from whybox.text import counted

if TYPE_CHECKING:
    from whybox.store._events import Event, Purpose
    from whybox.study._events import Chosen, TableReport

_LISTED_REJECTIONS = 10
_project = click.argument("project", metavar="DIR")
_ids = click.argument("ids", metavar="[ID]...", nargs=-1)
_video = click.option("--video", multiple=True, metavar="NAME", help="Only this video or image. May be repeated.")
_note = click.option("--note", metavar="TEXT", help="A note to keep with each new event.")


def filter_options() -> list[click.Option]:
    from whybox.study._selection import Filter

    return under("Event filters", declared_options(Filter))


def _draw_options() -> list[click.Option]:
    from whybox.study._selection import Selection

    filters = {option.name for option in filter_options()}
    return under("Draw options", (option for option in declared_options(Selection) if option.name not in filters))


def _any_model() -> list[click.Option]:
    return model_options(required=False)


@click.group()
def events() -> None:
    """Choose the detections to explain, which are called events."""


@events.command(cls=DeclaredCommand, declared=[filter_options, _draw_options, _any_model])
@_project
@_video
@click.option("--scan", type=int, metavar="N", help="Detect on N evenly spaced frames of each video.  [default: 100]")
@_note
@json_option
def pick(project: str, as_json: bool, **options: Any) -> None:
    """Run the model on the project's videos and images, and pick events at random."""
    with progress_bars() as progress:
        chosen = whybox.pick_events(project, progress=progress, **given_options(options))
    _report(project, chosen, as_json)


@events.command("import", cls=DeclaredCommand, declared=[filter_options, _draw_options, _any_model])
@_project
@click.argument("tables", metavar="[TABLE]...", nargs=-1)
@_video
@click.option("--verify/--no-verify", default=True, help="Find the flips and channel order, and check each event.")
@_note
@json_option
def import_(project: str, tables: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Pick events at random from YORU's detection tables.

    Without a TABLE or a folder of them, those that were added are used. A table goes with the video whose name it
    has; for a single table, --video says which.
    """
    with progress_bars() as progress:
        chosen = whybox.import_events(project, tables, progress=progress, **given_options(options))
    _report(project, chosen, as_json)


@events.command("list", cls=DeclaredCommand, declared=[filter_options])
@_project
@_ids
@_video
@json_option
def list_(project: str, ids: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show the project's events."""
    listed = whybox.list_events(project, ids, **given_options(options))
    _show(project, listed, as_json, f"{counted(len(listed), 'event')}.")


@events.command(cls=DeclaredCommand, declared=[filter_options])
@_project
@_ids
@_video
@click.option("--all", "everything", is_flag=True, help="Remove every event.")
@json_option
def remove(project: str, ids: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Remove events, by id or by condition. Their results stay, and `whybox undo` brings them back."""
    removed = whybox.remove_events(project, ids, **given_options(options))
    _show(project, removed, as_json, f"{counted(len(removed), 'event')} removed. Any results are still in the runs.")


@events.command(cls=DeclaredCommand, declared=[filter_options])
@_project
@click.argument("purpose", type=click.Choice(["drawn", "chosen", "error"]))
@_ids
@_video
@click.option("--all", "everything", is_flag=True, help="Change every event.")
@json_option
def purpose(project: str, purpose: Purpose, ids: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Correct why events are in the project.

    Statistics count the events that were drawn. They leave out those that were chosen by hand, and the errors that
    an evaluation added.
    """
    changed = whybox.set_purpose(project, purpose, ids, **given_options(options))
    _show(project, changed, as_json, f"The purpose of {counted(len(changed), 'event')} is now {purpose}.")


def _report(project: str, chosen: Chosen, as_json: bool) -> None:
    summary = f"{counted(len(chosen.events), 'event')} of {counted(chosen.eligible, 'detection')}, {chosen.new:,} new."
    if as_json:
        echo_json({**vars(chosen), "events": _as_json(chosen.events)})
    else:
        _echo_events(project, chosen.events)
        if chosen.tables:
            click.echo()
            echo_table([_table_row(table) for table in chosen.tables])
        click.echo(summary)
    for table in chosen.tables:
        _say_rows_left_out(table)
    echo_notes(chosen.notes)


def _say_rows_left_out(table: TableReport) -> None:
    name = table["path"].name
    for row in table["rejected_rows"][:_LISTED_REJECTIONS]:
        say(f"{name}, line {row['line']}: rejected, as {row['reason']}")
    if len(table["rejected_rows"]) > _LISTED_REJECTIONS:
        for reason, count in table["rejected"].items():
            say(f"{name}: {count} rejected in all, as {reason}")
    for what, count in table["skipped"].items():
        say(f"{name}: skipped {count} {what}")
    for note in table["notes"]:
        say(f"{name}: {note}")


def _table_row(table: TableReport) -> dict[str, Any]:
    from whybox.store.records import flips_in_words

    fit = table["setting"]
    made = None
    found = None
    if fit:
        made = f"{flips_in_words(fit['v_flip'], fit['h_flip'])}, {fit['channel_order']}"
        found = f"{fit['found']} of {fit['tried']}, scores within {fit['score_difference']:.1g}"
    return {
        "table": table["path"].name,
        "of": of_sources(table["sources"]),
        "detections": table["detections"],
        "rejected": sum(table["rejected"].values()),
        "made": made,
        "boxes found": found,
    }


def _show(project: str, listed: Sequence[Event], as_json: bool, summary: str) -> None:
    if as_json:
        echo_json({"events": _as_json(listed)})
    else:
        _echo_events(project, listed)
        click.echo(summary)


def _as_json(listed: Sequence[Event]) -> list[dict[str, Any]]:
    from whybox.store._schema import EVENT_COLUMNS

    names = [name for name in (*EVENT_COLUMNS, "purpose") if name not in ("schema_version", "created")]
    rows = (event.cells() for event in listed)
    return [{name: cells[name] for name in names} for cells in rows]


def _echo_events(project: str, listed: Sequence[Event]) -> None:
    files = {source_id: source.name for source_id, source in whybox.Project.open(project).sources.items()}
    echo_table([_event_row(event, files.get(event.source_id, event.source_id)) for event in listed])


def _event_row(event: Event, file: str) -> dict[str, Any]:
    return {
        "event": event.event_id,
        "source": file,
        "frame": event.frame_index,
        "time": _clock(event.timestamp_ms),
        "class": event.detection.class_name,
        "score": f"{event.detection.score:.3f}",
        "track": event.track_id,
        "box": ",".join(f"{side:.0f}" for side in event.detection.box),
        "purpose": event.purpose,
        "note": event.note,
    }


def _clock(time_ms: float | None) -> str | None:
    if time_ms is None:
        return None
    minutes, rest_ms = divmod(round(time_ms), 60_000)
    return f"{minutes}:{rest_ms / 1000:06.3f}"
