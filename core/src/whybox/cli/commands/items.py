"""`whybox list`, `rename`, `remove` and `undo`: what is in a project."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import whybox
from whybox.cli.listing import echo_table
from whybox.cli.options import json_option
from whybox.cli.output import echo_json
from whybox.text import counted

if TYPE_CHECKING:
    from whybox import Item

_MOST_OF_A_KIND = 30
_project = click.argument("project", metavar="DIR")


@click.command("list")
@_project
@click.argument("kind", required=False)
@json_option
def list_(project: str, kind: str | None, as_json: bool) -> None:
    """Show a project's videos, models, runs and results, with their ids.

    Give a KIND, such as video, model, run or report, to see only those.
    """
    items = whybox.list_items(project, kind)
    if as_json:
        echo_json({"items": _rows(items)})
    elif not items:
        click.echo(f"The project has no {kind}." if kind else "The project is empty.")
    elif kind:
        _echo_items(items)
    else:
        _echo_briefly(items)


@click.command()
@_project
@click.argument("item", metavar="ID")
@click.argument("name")
@json_option
def rename(project: str, item: str, name: str, as_json: bool) -> None:
    """Give a name to a model, a run or a result.

    No file is renamed. An empty NAME gives it its usual name again.
    """
    renamed = whybox.rename(project, item, name)
    if as_json:
        echo_json(_rows([renamed])[0])
    else:
        click.echo(f"The {renamed.kind} {renamed.id} is now called {renamed.name}.")


@click.command()
@_project
@click.argument("items", metavar="ID...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Only say what depends on them. Remove nothing.")
@json_option
def remove(project: str, items: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Remove videos, models, runs or results from a project.

    Give their ids or names. What belongs to them is removed too, such as a video's events. No file is deleted, and
    `whybox undo` brings everything back.
    """
    plan = whybox.plan_removal(project, items)
    removal = None if dry_run else whybox.remove(project, [item.id for item in plan.asked])
    if as_json:
        parts = {name: _rows(listed) for name, listed in vars(plan).items()}
        echo_json({"removal_id": removal and removal.removal_id, **parts})
        return
    click.echo(f"Removed {plan.title}." if removal else f"This would remove {plan.title}.")
    click.echo(" ".join(plan.sentences()))
    if removal:
        click.echo(f"To undo this: whybox undo DIR {removal.removal_id}")
    else:
        _echo_briefly(plan.going_too)


@click.command()
@_project
@click.argument("removal_id", metavar="[REMOVAL]", required=False)
@click.option("--list", "only_list", is_flag=True, help="Only show what has been removed.")
@json_option
def undo(project: str, removal_id: str | None, only_list: bool, as_json: bool) -> None:
    """Bring back what was removed from a project.

    Without a REMOVAL, such as rm-001, the newest is undone.
    """
    if only_list:
        _list_removals(project, as_json)
        return
    removal = whybox.undo_removal(project, removal_id)
    if as_json:
        echo_json(vars(removal))
    else:
        click.echo(f"Brought back {removal.summary}.")


def _list_removals(project: str, as_json: bool) -> None:
    removals = whybox.list_removals(project)
    if as_json:
        echo_json({"removals": [vars(removal) for removal in removals]})
    elif removals:
        echo_table([{"removal": each.removal_id, "time": each.time, "of": each.summary} for each in removals])
    else:
        click.echo("Nothing has been removed.")


def _rows(items: Sequence[Item]) -> list[dict[str, Any]]:
    return [{"kind": item.kind, "id": item.id, "name": item.name, "detail": item.detail} for item in items]


def _echo_items(items: Sequence[Item]) -> None:
    echo_table([{**row, "name": None} if row["name"] == row["id"] else row for row in _rows(items)])


def _echo_briefly(items: Sequence[Item]) -> None:
    """A table for each kind. Of a kind with many items, only their number."""
    for kind in dict.fromkeys(item.kind for item in items):
        of_kind = [item for item in items if item.kind == kind]
        if len(of_kind) > _MOST_OF_A_KIND:
            click.echo(f'{counted(len(of_kind), kind)}: see whybox list DIR "{kind}"')
        else:
            _echo_items(of_kind)
        click.echo()
