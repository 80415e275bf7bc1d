"""Writes docs/cli.md from the commands' own help. A test fails when the page is out of date."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from whybox.cli import program

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cli.md"
INTRODUCTION = """# Commands

`python scripts/write_cli_reference.py` writes this page from the commands' own help.

Results go to standard output, and progress and messages to standard error. With `--json` the result is one JSON object,
also after a failure. The exit status is 0 if all was done, 1 if anything failed, 2 for misuse and 130 after Ctrl-C.
"""


def sections(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=116, help_option_names=["-h", "--help"])
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            if child := command.get_command(context, each):
                yield from sections(child, each, context)


def reference() -> str:
    return "\n".join([INTRODUCTION, *sections(program, "whybox")])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
