"""The built-in commands. Each imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

import click

import whybox
from whybox.cli.commands import demo, detect, doctor, events, explain, items, plugins, project, report, run

WHYBOX_API = 1


@whybox.hookimpl
def whybox_item_kinds() -> list[whybox.ItemKind]:
    from whybox.questions._report_files import report_items

    return [whybox.ItemKind("report", report_items, description="A page that `whybox report` has written.")]


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    return [
        project.init,
        project.add,
        events.events,
        project.excel,
        items.list_,
        items.rename,
        items.remove,
        items.undo,
        demo.demo,
        detect.detect,
        doctor.doctor,
        explain.explain,
        plugins.plugins,
        report.report,
        run.run,
        report.validate,
    ]
