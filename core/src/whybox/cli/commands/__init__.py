"""The built-in commands. Each imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

import click

import whybox
from whybox.cli.commands import demo, detect, doctor, events, explain, plugins, project, run

WHYBOX_API = 1


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    return [
        project.init,
        project.add,
        events.events,
        project.excel,
        demo.demo,
        detect.detect,
        doctor.doctor,
        explain.explain,
        plugins.plugins,
        run.run,
    ]
