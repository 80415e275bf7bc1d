"""What commands print: progress and messages on standard error, results on standard output."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whybox.registry import chatter_to_stderr

if TYPE_CHECKING:
    from whybox.progress import Progress

__all__ = ["echo_json", "progress_bars", "short"]

_LAYOUT = "{desc:>8} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}, {remaining} left]"


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar with the time left for each thing that is being counted, if standard error is a terminal.

    What a detector prints meanwhile goes to standard error too.
    """
    bars: dict[str, Any] = {}

    def show(what: str, done: int, total: int) -> None:
        if what not in bars:
            from tqdm import tqdm  # a command that counts nothing starts sooner without it

            bars[what] = tqdm(desc=what, total=total, leave=False, disable=None, bar_format=_LAYOUT, smoothing=0.05)
        bars[what].total = total
        bars[what].update(done - bars[what].n)
        if done >= total:
            bars.pop(what).close()

    try:
        with chatter_to_stderr():
            yield show
    finally:
        for bar in reversed(bars.values()):
            bar.close()


def tell(sentence: str) -> None:
    """The program's listener, which `say` and `warn` reach: a line on standard error, above any progress bars."""
    # Without tqdm there are no bars, and a broken installation must still be able to say what is wrong.
    tqdm = sys.modules.get("tqdm")
    with tqdm.tqdm.external_write_mode(file=sys.stderr) if tqdm else contextlib.nullcontext():
        click.echo(sentence, err=True)


def echo_json(document: Mapping[str, Any]) -> None:
    """Print `document` as one JSON object on standard output. It may hold paths and NumPy's numbers."""
    from whybox.store.documents import plain

    click.echo(json.dumps(plain(document), indent=2))


def short(path: Path) -> Path:
    """`path` from the current folder, if it lies within that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
