"""`whybox plugins`: what is installed, and the check of a model's adapter."""

from __future__ import annotations

import typing

import click

from whybox.cli.options import DeclaredCommand, json_option, loading_options, open_model, split_options
from whybox.cli.output import echo_json
from whybox.registry import Kind, installed


@click.command(cls=DeclaredCommand, declared=[loading_options])
@click.option("--check", metavar="MODEL", help="Test the adapter, which is the code that runs this model.")
@click.option("--image", metavar="FILE", help="The image to check it on. Default: the demo's two flies.")
@json_option
def plugins(check: str | None, image: str | None, as_json: bool, **options: typing.Any) -> None:
    """List the plugins and all that they bring, or check a model's adapter."""
    for_model, _ = split_options(options)
    if check is not None:
        _check({**for_model, "model": check}, image, as_json)
    elif for_model or image is not None:
        raise click.UsageError("--image and the model's options go with --check MODEL.")
    else:
        _list(as_json)


def _check(for_model: dict[str, typing.Any], image: str | None, as_json: bool) -> None:
    from whybox._model.frames import as_frame
    from whybox.conformance import check_model, demo_frame

    frame = demo_frame() if image is None else as_frame(image)
    model = open_model(for_model)
    verdicts = []
    for verdict in check_model(model, frame):
        verdicts.append(verdict)
        if not as_json:
            click.echo(f"{verdict.status:<8} {verdict.name:<17} {verdict.reason or ''}".rstrip())
    counts = {name: sum(each.status == name for each in verdicts) for name in ("passed", "failed", "skipped")}
    if as_json:
        facts = {"status": "failed" if counts["failed"] else "passed", "model": model.path, "adapter": model.backend}
        echo_json({**facts, "image": image, "checks": [vars(verdict) for verdict in verdicts]})
    else:
        click.echo(", ".join(f"{count} {name}" for name, count in counts.items()))
    if counts["failed"]:
        click.get_current_context().exit(1)


def _list(as_json: bool) -> None:
    registry = installed()
    offered = {
        kind: [
            {"name": name, "plugin": plugin, "description": _description(item), **_own_options(item)}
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
        click.secho(kind.capitalize().replace("_", " "), bold=True)
        for item in items:
            click.echo(f"  {item['name']:<18} {item['description']}")
            for name, meaning in item.get("options", {}).items():
                click.echo(f"    --adapter-option {name}=...  {meaning}")
    for clash in clashes:
        click.echo(clash)


def _own_options(item: typing.Any) -> dict[str, typing.Any]:
    """For an adapter that declares options, what each means."""
    from whybox.adapter import Backend

    fields = item.options.model_fields if isinstance(item, Backend) else {}
    meanings = {name: f"{field.description or ''} [default: {field.default!r}]" for name, field in fields.items()}
    return {"options": meanings} if meanings else {}


def _description(item: typing.Any) -> str:
    return item.get_short_help_str(90) if isinstance(item, click.Command) else str(item.description)
