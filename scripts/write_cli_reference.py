"""Writes docs/cli.md from the commands' own help. A test fails when the page is out of date."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import click

from whybox.cli import program
from whybox.cli.commands.events import filter_options
from whybox.cli.options import declared_options, model_options, run_options
from whybox.registry import installed
from whybox.study._selection import Selection

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cli.md"
INTRODUCTION = """<!-- Written by scripts/write_cli_reference.py, from the commands' own help. -->

# Commands

Results go to standard output, and progress and messages to standard error. With `--json` the result is one JSON object,
also after a failure. The exit status is 0 if all was done, 1 if anything failed, 2 for misuse and 130 after Ctrl-C.
Every command has `--help`. `whybox --version` shows the version, and `whybox --debug COMMAND` the traceback of an
unexpected error."""


class Row(NamedTuple):
    option: str
    meaning: str
    default: str


def rows(options: Iterable[click.Parameter]) -> list[Row]:
    return [described(option) for option in options if isinstance(option, click.Option) and not option.hidden]


def described(option: click.Option) -> Row:
    context = click.Context(program, show_default=True)
    meaning, *written = re.split(r"\s*(?:\[default|Default): ", option.help or "", maxsplit=1)
    extra = option.get_help_extra(context)
    default = written[0].rstrip("].") if written else extra.get("default") or extra.get("required", "")
    name = " / ".join([*option.opts, *option.secondary_opts])
    form = "" if option.is_flag else option.make_metavar(context).removesuffix(" RANGE")
    if form.startswith("["):
        form, meaning = "NAME", f"{meaning} One of `{'`, `'.join(form.strip('[]').split('|'))}`."
    return Row(f"{name} {form}".strip(), meaning.strip(), default)


def prose(text: str) -> str:
    """Help as Markdown: options and names with placeholders become code."""
    code = r"`[^`]*`|(?<![\w-])--[a-z][\w-]*|\S*<\S*[^\s.,]"
    return re.sub(code, lambda match: f"`{match[0].strip('`')}`", text)


def table(header: Iterable[str], body: Iterable[Iterable[str]]) -> str:
    titles = list(header)
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in (titles, *body)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def option_table(listed: Iterable[Row], last: str = "Default") -> str:
    return table(("Option", "Meaning", last), ((f"`{name}`", *map(prose, rest)) for name, *rest in listed))


def link(heading: str, text: str) -> str:
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def shared_options() -> dict[str, list[Row]]:
    """The sets of options that several commands take, by their headings."""
    filters = rows(filter_options())
    return {
        "Model options": [row for row in rows(model_options()) if not row.option.startswith("--model ")],
        "Event filters": filters,
        "Draw options": [row for row in rows(declared_options(Selection)) if row not in filters],
        "Run options": rows(run_options()),
    }


def method_settings() -> Iterator[Row]:
    """Each setting once, with the methods that have it and their defaults."""
    explainers = installed().all("explainers")
    spellings = {option.name: described(option).option for option in run_options()}
    settings: dict[tuple[str, str], dict[str, list[str]]] = {}
    for method, explainer in explainers.items():
        for option in declared_options(explainer.settings):
            _, meaning, default = described(option)
            settings.setdefault((spellings[option.name], meaning), {}).setdefault(default or "off", []).append(method)
    for key, defaults in settings.items():
        owners = {value: "all" if len(of) == len(explainers) else ", ".join(of) for value, of in defaults.items()}
        yield Row(*key, "; ".join(f"{methods}: **{value}**" for value, methods in owners.items()))


def commands(parent: click.Context) -> Iterator[click.Context]:
    """Every command that can be run, subcommands included."""
    if not isinstance(group := parent.command, click.Group):
        yield parent
        return
    for name in group.list_commands(parent):
        yield from commands(click.Context(group.get_command(parent, name), parent, name))


def section(context: click.Context, shared: dict[str, list[Row]]) -> Iterator[str]:
    command = context.command
    yield f"### {context.command_path}"
    yield f"```text\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```"
    yield prose(inspect.cleandoc(command.help or ""))
    own, also = rows(command.get_params(context)), []
    names = {row.option for row in own}
    for heading, listed in shared.items():
        if {row.option for row in listed} <= names:
            own, also = [row for row in own if row not in listed], [*also, link(heading, heading.lower())]
    if "--json" in names:
        also.append("`--json`")
    if own := [row for row in own if not row.option.endswith(("--json", "--help"))]:
        yield option_table(own)
    if also:
        yield f"{'Also' if own else 'Options'}: {', '.join(also)}."


def parts() -> Iterator[str]:
    every, shared = list(commands(click.Context(program, None, "whybox"))), shared_options()
    yield INTRODUCTION
    summaries = {each.command_path: prose(each.command.get_short_help_str(200)) for each in every}
    yield table(("Command", "Does"), ((link(path, f"`{path[7:]}`"), text) for path, text in summaries.items()))
    yield "## Each command"
    for context in every:
        yield from section(context, shared)

    of_methods = {
        option.name for each in installed().all("explainers").values() for option in declared_options(each.settings)
    }
    shared["Run options"] = rows(option for option in run_options() if option.name not in of_methods)
    yield "## Options of several commands"
    for heading, listed in shared.items():
        yield f"### {heading}"
        yield option_table(listed)
    yield "The further run options are the settings of the chosen method."
    yield option_table(method_settings(), "Methods, and their default")

    yield "## Methods, scores and baselines"
    for option, kind in {"--method": "explainers", "--score": "scores", "--baseline": "baselines"}.items():
        offered = installed().all(kind).items()
        yield table((f"`{option}`", "Meaning"), ((f"`{name}`", prose(each.description)) for name, each in offered))


def reference() -> str:
    return "\n\n".join(parts()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
