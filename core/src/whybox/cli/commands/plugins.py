from __future__ import annotations

import typing

import click

from whybox.cli.options import json_option
from whybox.cli.output import echo_json
from whybox.registry import Kind, installed


@click.command()
@json_option
def plugins(as_json: bool) -> None:
    """List the plugins and all that they bring."""
    registry = installed()
    offered = {
        kind: [
            {"name": name, "plugin": plugin, "description": _description(item)}
            for name, offers in registry.offers(kind).items()
            for plugin, item in offers
        ]
        for kind in typing.get_args(Kind)
    }
    clashes = [clash for kind in typing.get_args(Kind) for clash in registry.clashes(kind)]
    if as_json:
        echo_json({"plugins": [vars(plugin) for plugin in registry.plugins.values()], **offered, "clashes": clashes})
        return
    click.secho("Plugins", bold=True)
    for plugin in registry.plugins.values():
        failure = f"  FAILED: {plugin.error}" if plugin.error else ""
        click.echo(f"  {plugin.name:<18} {plugin.package} {plugin.version}{failure}")
    for kind, items in offered.items():
        click.secho(kind.capitalize(), bold=True)
        for item in items:
            click.echo(f"  {item['name']:<18} {item['description']}")
    for clash in clashes:
        click.echo(clash)


def _description(item: typing.Any) -> str:
    return item.get_short_help_str(90) if isinstance(item, click.Command) else str(item.description)
