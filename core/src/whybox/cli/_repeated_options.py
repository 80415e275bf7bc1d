"""Of an option that is given twice, click keeps the last value and says nothing. Here that is refused."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import click


def refuse_repeats(ctx: click.Context, args: Sequence[str]) -> None:
    """Raise a usage error if `args` give different values to a single-valued option of a command or its subcommands."""
    # Some commands take long to make all their options, so those that are at hand are tried first.
    parsed = _parse(ctx, ctx.command.params, args) or _parse(ctx, ctx.command.get_params(ctx), args)
    if parsed is None:
        return  # the command itself will say what is wrong
    options, given, rest = parsed
    for option in options:
        values = given.get(str(option.name), [])
        if others := [value for value in values if value != values[0]]:
            same_name = [other for other in options if other.name == option.name]
            raise click.UsageError(_message(same_name, values[0], others[0]), ctx)
    if isinstance(ctx.command, click.Group) and rest:
        name, *its_args = rest
        if command := ctx.command.get_command(ctx, name):
            refuse_repeats(click.Context(command, ctx, name, **command.context_settings), its_args)


def _parse(
    ctx: click.Context, params: Sequence[click.Parameter], args: Sequence[str]
) -> tuple[list[click.Option], dict[str, Any], list[str]] | None:
    """The single-valued options, every value that each was given, and the other words. None if `args` do not fit."""
    options = [copy.copy(param) for param in params if isinstance(param, click.Option)]
    single = [option for option in options if not (option.multiple or option.count)]
    for option in single:
        option.multiple = True
    parser = click.Command(None, params=[*options], add_help_option=False).make_parser(ctx)
    try:
        given, rest, _ = parser.parse_args(list(args))
    except click.UsageError:
        return None
    return single, given, rest


def _message(options: Sequence[click.Option], first: object, second: object) -> str:
    if options[0].is_flag:
        flags = [names[0] for option in options for names in (option.opts, option.secondary_opts) if names]
        return f"Give only one of {' and '.join(flags)}."
    values = f": {first} and {second}" if isinstance(first, str) and isinstance(second, str) else ""
    return f"{max(options[0].opts, key=len)} takes one value, but was given different ones{values}. Give it once."
