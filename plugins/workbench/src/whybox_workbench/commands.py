"""`whybox view`."""

from __future__ import annotations

import click


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="P", help="Default: the project's usual one, or any free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def view(folder: str, port: int | None, no_browser: bool) -> None:
    """Open the workbench on a project, or on a folder that is to become one."""
    from whybox.progress import say
    from whybox_workbench.server import Workbench

    workbench = Workbench(folder, port=port)
    click.echo(workbench.address)
    say("The workbench is at this address, for this computer alone. Ctrl-C quits.")
    workbench.serve(browser=not no_browser)
